"""Reading a branch basket by basket, against uproot's own way."""

import awkward as ak
import numpy as np
import pytest
import uproot
from hypothesis import given
from hypothesis import strategies as st

from higgskit.io.root import open_root, tree_names
from higgskit.io.root_baskets import Baskets, SharedFile, holds_numbers

SIZES = [3, 1, 7, 2, 200, 90, 1, 5]  # the smallest do not compress, and are stored as they are


@pytest.fixture(scope="module", params=[None, uproot.ZLIB(1), uproot.LZ4(1)], ids=str)
def path(tmp_path_factory, request):
    rng, path = np.random.default_rng(3), tmp_path_factory.mktemp("baskets") / "tree.root"
    types = {"flat": "f4", "flag": bool, "rows": ("i2", (3,)), "lists": "var * float64"}
    with uproot.recreate(path, compression=request.param) as file:
        tree = file.mktree("tree", types | {"text": "string"})
        for size in SIZES:
            counts = rng.integers(3, size=size)
            tree.extend(
                {
                    "flat": rng.random(size),
                    "flag": rng.random(size) < 0.5,
                    "rows": rng.integers(99, size=(size, 3)),
                    "lists": ak.unflatten(rng.random(counts.sum()), counts),
                    "text": ak.Array(["e" * count for count in counts]),
                }
            )
    return path


def assert_same_entries(branch, start, stop):
    found = ak.Array(Baskets(branch).array(start, stop))
    expected = branch.array(entry_start=start, entry_stop=stop)
    assert ak.array_equal(found, expected, equal_nan=True, same_content_types=False), branch.name


@given(st.lists(st.integers(0, sum(SIZES) + 2), min_size=2, max_size=2).map(sorted))
def test_any_range_has_the_entries_that_uproot_finds(path, ends):
    with open_root(path) as directory:
        for branch in directory["tree"].branches:
            assert_same_entries(branch, *ends)


@pytest.mark.parametrize(
    "name",
    [
        "real/cms_sim_mela/ntuple_4mu_gg.root",
        "real/atlas_opendata_2020/data_A.4lep.root",
        "real/nanoaod/nano_dy.root",
        "vbf/vbf_dipole_30.root",
    ],
)
def test_so_have_the_branches_that_root_wrote(reference, name):
    with open_root(reference / name) as directory:
        tree = directory[tree_names(directory)[0]]
        leaves = [b for b in tree.itervalues() if not b.branches and holds_numbers(b)]
        assert leaves
        # uproot cannot read the bits of a TObject either.
        for branch in [b for b in leaves if not b.name.endswith("fBits")][:80]:
            assert_same_entries(branch, tree.num_entries // 3, tree.num_entries - 1)


@pytest.mark.parametrize("name", ["flat", "rows", "lists"])
def test_a_range_costs_only_its_own_baskets(path, monkeypatch, name):
    read, chunk = [], SharedFile.chunk
    with open_root(path) as directory:
        branch = directory["tree"][name]
        baskets = Baskets(branch)
        monkeypatch.setattr(SharedFile, "chunk", lambda f, a, b: read.append(a) or chunk(f, a, b))
        monkeypatch.delattr(uproot.TBranch, "entry_offsets")
        assert len(baskets.array(4, 13)) == 9
    assert read == branch.member("fBasketSeek")[2:4].tolist()


def test_lists_without_a_table_take_their_lengths_from_the_counter(path, monkeypatch):
    """As ROOT writes them with kGenerateOffsetMap, which uproot cannot."""
    basket = Baskets._basket
    monkeypatch.setattr(Baskets, "_basket", lambda *a: basket(*a)._replace(table=b""))
    with open_root(path) as directory:
        assert_same_entries(directory["tree/lists"], 2, 250)


@pytest.mark.parametrize(("entry", "shift"), [(0, 8), (1, 800), (2, -800)])
def test_a_list_that_leaves_its_place_is_damage(tmp_path, entry, shift):
    with uproot.recreate(path := tmp_path / "tree.root", compression=None) as file:
        tree = file.mktree("tree", {"x": "var * float64"})
        for _ in range(2):
            tree.extend({"x": ak.Array([[1.0] * 40] * 3)})
    with uproot.open(path) as file:
        table = file["tree/x"].member("fBasketSeek")[0] + file["tree/x"].basket(0).member("fLast")
    content = bytearray(path.read_bytes())
    np.frombuffer(content, ">i4", 4, table)[1 + entry] += shift
    path.write_bytes(content)
    with open_root(path) as directory, pytest.raises(ValueError, match="do not fit their baskets"):
        Baskets(directory["tree/x"]).array(0, 6)
