"""`runKD_MAD` in the place of the original program."""

import shutil

import awkward as ak
import numpy as np
import pytest
import uproot
from file_samples import cartesian, flat, lists, mekd_text, toy, write_root

import higgskit as hk

IDS, MOMENTA = toy()
EVENTS = hk.Events(IDS, MOMENTA)
DEFAULTS = {"pdf": "CTEQ6L", "sqrts": 8000, "convention": "mekd"}


@pytest.fixture(autouse=True)
def _input(tmp_path):
    (tmp_path / "my.events.dat").write_text(mekd_text(IDS, MOMENTA))


def released(tmp_path):
    return np.loadtxt(tmp_path / "my.events_withDiscriminant.dat")


@pytest.mark.parametrize("sample", ["SIG", "BKG"])
def test_the_originals_own_results(call, tmp_path, reference, sample):
    stem = f"{sample}_4l_30evt"
    shutil.copy(reference / f"mekd/original/{stem}.dat", tmp_path)
    call("runKD_MAD", "-f", f"{stem}.dat")
    ours = np.loadtxt(tmp_path / f"{stem}_withDiscriminant.dat")
    theirs = np.loadtxt(reference / f"mekd/original/{stem}_withDiscriminant_REF.dat")
    np.testing.assert_allclose(ours[:, 2], theirs[:, 2], rtol=0, atol=0.01)
    np.testing.assert_allclose(ours[:, :2], theirs[:, :2], rtol=0.01)


def test_both_files_in_the_originals_format_with_no_row_for_the_final_newline(run, tmp_path):
    run("runKD_MAD", "-f", "my.events.dat")
    me = hk.matrix_elements(EVENTS, ["SMHiggs", "ZZ"], **DEFAULTS)
    signal, background, kd = released(tmp_path).T
    np.testing.assert_allclose([signal, background], [me["SMHiggs"], me["ZZ"]], rtol=1e-12)
    np.testing.assert_allclose(kd, np.log(signal / background), rtol=1e-12)
    for ending, order in (("nant", (signal, background)), ("nator", (background, signal))):
        expected = "".join(
            f"{a:.17e} {b:.17e} {c:.17e}\n" for a, b, c in zip(*order, kd, strict=True)
        )
        assert (tmp_path / f"my.events_withDiscrimi{ending}.dat").read_text() == expected


@pytest.mark.parametrize(
    ("flags", "signal", "changes"),
    [
        (["-x", "Higgs0M", "-s", "7"], "Higgs0M", {"sqrts": 7000}),
        (["-xGraviton2PM", "-p", "", "-l", ""], "Graviton2PM", {"pdf": None, "sqrts": None}),
    ],
)
def test_flags(call, tmp_path, flags, signal, changes):
    call("runKD_MAD", "-f", "my.events.dat", *flags)
    expected = hk.kd(EVENTS, signal, "ZZ", **DEFAULTS | changes)
    np.testing.assert_allclose(released(tmp_path)[:, 2], expected, atol=1e-10)


def test_custom_takes_the_card_from_c_or_from_the_originals_place(call, tmp_path, reference):
    path = reference / "mekd/original/param_card_Pseudoscalarlike.dat"
    card = hk.read_card(path)
    expected = hk.kd(EVENTS, card.hypothesis, "ZZ", electroweak=card.electroweak, **DEFAULTS)
    (tmp_path / "src/Cards").mkdir(parents=True)
    shutil.copy(
        reference / "mekd/original/param_card_Higgslike.dat", tmp_path / "src/Cards/param_card.dat"
    )
    call("runKD_MAD", "-f", "my.events.dat", "-x", "Custom", "-c", path)
    np.testing.assert_allclose(released(tmp_path)[:, 2], expected, atol=1e-10)
    assert "src/Cards" in call("runKD_MAD", "-f", "my.events.dat", "-x", "Custom").stdout
    assert not np.allclose(released(tmp_path)[:, 2], expected)


def test_bad_events_keep_their_line_and_the_log_counts_them(call, tmp_path):
    ids, momenta = IDS.copy(), MOMENTA.copy()
    ids[2, 0], momenta[5], momenta[6] = 15, momenta[5] * 0.6, momenta[6] * 6
    (tmp_path / "my.events.dat").write_text(mekd_text(ids, momenta))
    result = call("runKD_MAD", "-f", "my.events.dat", "-l", "run.log")
    assert np.isnan(released(tmp_path)).sum(axis=1).tolist() == [0, 0, 3] + [0] * 9
    assert (tmp_path / "run.log").read_text() == result.stdout
    for words in ("1  status 3", "2 events with m4l outside 90-700 GeV", "`higgskit kd`"):
        assert words in result.stdout


@pytest.mark.parametrize("piece", [5, 100])
def test_a_root_tree_is_copied_with_three_more_branches(call, tmp_path, monkeypatch, piece):
    monkeypatch.setattr("higgskit.io.table.PIECE_ENTRIES", piece)
    components = zip(("pX", "pY", "pZ", "E"), np.moveaxis(MOMENTA, -1, 0), strict=True)
    columns = flat("{q}L{i}", {"id": IDS, **dict(components)})
    jets = lists([[1.5] * (n % 3) for n in range(12)])
    columns |= {"jet": ak.zip({"pt": jets, "eta": -jets}), "fixed": MOMENTA[:, 0].copy()}
    columns |= {"label": ak.Array(list("abcdefghijkl")), "MEKD": np.zeros(12, np.float32)}
    with uproot.recreate(tmp_path / "in.root") as file:
        tree = file.mktree("Ana/passedEvents", {name: v[:8] for name, v in columns.items()})
        tree.extend({name: v[8:] for name, v in columns.items()})
    before = (tmp_path / "in.root").read_bytes()
    call("runKD_MAD", "-f", "in.root", "-t", "Ana/passedEvents")

    assert (tmp_path / "in.root").read_bytes() == before
    old, new = (
        uproot.open(tmp_path / f"in{x}.root")["Ana/passedEvents"] for x in ("", "_withDiscriminant")
    )
    copied = [name for name in old.keys() if name != "MEKD"]  # noqa: SIM118
    assert sorted(new.keys()) == sorted([*copied, "ME_HiggsSM", "ME_ZZ", "MEKD"])
    for name in copied:
        assert (new[name].typename, new[name].array().tolist()) == (
            old[name].typename,
            old[name].array().tolist(),
        )
    np.testing.assert_allclose(
        new["MEKD"].array(), hk.kd(EVENTS, "SMHiggs", **DEFAULTS), atol=1e-10
    )
    np.testing.assert_allclose(
        new["MEKD"].array(), np.log(new["ME_HiggsSM"].array() / new["ME_ZZ"].array())
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-p", "none"], "none"),
        (["-x", "Higgs2"], "Higgs2"),
        (["-x", "Custom"], "Custom needs -c CARD"),
        (["-s", "8000"], "in TeV"),
        (["-l", "my.events.dat"], "also an input"),
    ],
)
def test_a_mistake_writes_nothing(call, tmp_path, flags, message):
    assert message in call("runKD_MAD", "-f", "my.events.dat", *flags, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["my.events.dat"]


def test_h_prints_the_usage(call):
    assert "-f FILE" in call("runKD_MAD", "-h").stdout


def test_an_rntuple_with_lists_is_copied_to_a_tree(call, tmp_path):
    columns = flat("{q}L{i}", {"id": IDS, **cartesian(MOMENTA)})
    jets = lists([[1.5] * (n % 3) for n in range(12)])
    columns |= {"scores": jets, "jet": ak.zip({"pt": jets}), "nested": jets[:, np.newaxis]}
    write_root(tmp_path / "in.root", {"passedEvents": columns}, rntuple=True)
    with pytest.warns(UserWarning, match="cannot copy the objects in nested$"):
        call("runKD_MAD", "-f", "in.root")
    new = uproot.open(tmp_path / "in_withDiscriminant.root")["passedEvents"]
    assert new["scores"].array().tolist() == new["jet.pt"].array().tolist() == jets.tolist()
    np.testing.assert_allclose(
        new["MEKD"].array(), hk.kd(EVENTS, "SMHiggs", **DEFAULTS), atol=1e-10
    )


def test_an_array_in_a_split_class_is_copied_readably(call, tmp_path):
    """ROOT names its branch with its size, which must not be doubled in the copy."""
    columns = flat("{q}L{i}", {"id": IDS, **cartesian(MOMENTA)})
    pairs = np.arange(24.0).reshape(12, 2)
    write_root(path := tmp_path / "in.root", {"passedEvents": columns | {"pair_2_": pairs}})
    path.write_bytes(path.read_bytes().replace(b"\7pair_2_", b"\7pair[2]"))
    assert "pair[2]" in uproot.open(path)["passedEvents"]
    call("runKD_MAD", "-f", "in.root")
    new = uproot.open(tmp_path / "in_withDiscriminant.root")["passedEvents"]
    assert new["pair"].array().tolist() == pairs.tolist()
