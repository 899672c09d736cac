"""Writing and reading back, several files, chunks, and outputs that are whole or absent."""

import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pylhe
import pytest
import uproot
from file_samples import assert_same, cartesian, flat, mekd_text, toy
from hypothesis import given
from hypothesis import strategies as st

import higgskit as hk
from higgskit.io.root_baskets import Baskets

IDS, MOMENTA = toy(23)
CARRIED = {
    "run": np.full(23, 5),
    "event": np.arange(23) - 4,
    "weight": np.linspace(-1, 2, 23),
    "pt_error": MOMENTA[..., 3] / 100,
}
EVENTS = hk.Events(IDS, MOMENTA, columns=CARRIED)
TABLES = ["csv", "csv.gz", "tsv", "parquet", "root"]


@pytest.mark.parametrize("extension", [*TABLES, "dat", "dat.gz", "lhe", "lhe.gz"])
def test_every_format_gives_back_the_same_bits(tmp_path, extension, pieces):
    path = tmp_path / f"events.{extension}"
    hk.write((EVENTS[start : start + 6] for start in range(0, 30, 6)), path)
    events = hk.read(path)
    assert_same(events, IDS, MOMENTA, tolerance=0)
    np.testing.assert_array_equal(hk.kd(events), hk.kd(EVENTS))
    for name in CARRIED if extension in TABLES else ["weight"] * ("lhe" in extension):
        np.testing.assert_array_equal(events.columns[name], CARRIED[name])
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("extension", [*TABLES, "dat"])
def test_bad_events_keep_their_rows_in_a_file(tmp_path, extension):
    ids, momenta = IDS.copy(), MOMENTA.copy()
    ids[0], momenta[0], momenta[5, 1, 2], ids[7, 0] = 0, np.nan, np.nan, 15
    rejected = np.where(np.arange(23) == 9, hk.Status.FAILED_SELECTION, 0)
    events = hk.Events(ids, momenta, status=rejected)
    hk.write(events, tmp_path / f"events.{extension}")
    kd = hk.kd(hk.read(tmp_path / f"events.{extension}"))
    assert np.flatnonzero(np.isnan(kd)).tolist() == [0, 5, 7, 9]
    np.testing.assert_array_equal(kd, hk.kd(events))


@pytest.mark.filterwarnings("ignore:.*is empty")
@pytest.mark.parametrize("extension", [*TABLES, "dat", "lhe"])
def test_no_events_can_be_written_and_read(tmp_path, extension):
    hk.write(EVENTS[:0], tmp_path / f"events.{extension}")
    assert len(hk.read(tmp_path / f"events.{extension}")) == 0


def test_outputs_carry_the_version_and_settings(tmp_path):
    for extension in ("parquet", "root", "lhe"):
        hk.write(EVENTS, tmp_path / f"out.{extension}", {"seed": "</higgskit>"})
    stored = [
        pq.read_metadata(tmp_path / "out.parquet").metadata[b"higgskit"],
        str(uproot.open(tmp_path / "out.root")["higgskit"]),
        (tmp_path / "out.lhe").read_text().split("higgskit>")[1].removesuffix("</"),
    ]
    expected = {"format_version": 1, "version": hk.__version__, "settings": {"seed": "</higgskit>"}}
    assert [json.loads(text) for text in stored] == [expected] * 3


def test_a_generated_sample_keeps_its_partons_and_cross_section(tmp_path):
    sample = hk.generate("0+", 5, "2e2mu", seed=1, threads=1)
    hk.write(sample, tmp_path / "out.lhe")
    file = pylhe.LHEFile.fromfile(tmp_path / "out.lhe")
    assert file.init.procInfo[0].xSection == pytest.approx(sample.cross_section.value / 1000)
    gluons = [[(p.id, p.color1) for p in event.particles[:2]] for event in file.events]
    assert gluons == [[(21, 501), (21, 502)]] * 5
    with pytest.raises(hk.InputError, match="its own `settings`"):
        hk.write(sample, tmp_path / "out.lhe", {"note": 1})


def test_text_and_lists_in_tables(tmp_path):
    jets = np.fromiter([np.zeros(0), np.array([1.5, 2.5])], object)
    columns = {"=name": ["=1+1", 'a,"b"'], "flag": [True, False], "jets": jets}
    for extension in ("csv", "parquet", "root"):
        hk.write(columns, tmp_path / f"out.{extension}")
    assert pd.read_csv(tmp_path / "out.csv").to_dict("list") == {
        "'=name": ["'=1+1", 'a,"b"'], "flag": [True, False], "jets": ["[]", "[1.5, 2.5]"],
    }  # fmt: skip
    expected = columns | {"jets": [[], [1.5, 2.5]]}
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == expected
    tree = uproot.open(tmp_path / "out.root")["events"]
    assert {name: tree[name].array().tolist() for name in columns} == expected


@pytest.mark.parametrize("extension", [*TABLES, "dat", "lhe"])
def test_a_failure_leaves_the_old_output_and_nothing_else(tmp_path, extension):
    def chunks():
        yield EVENTS
        raise KeyboardInterrupt

    path = tmp_path / f"out.{extension}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        hk.write(chunks(), path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_an_output_that_is_an_input_is_refused(tmp_path):
    hk.write(EVENTS, tmp_path / "in.csv")
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    with pytest.raises(hk.InputError, match="also an input"):
        hk.write(hk.iterate(tmp_path / "in.csv"), tmp_path / "link.csv")


def test_mistakes_in_writing(tmp_path):
    for name, data, message in [
        ("out.xlsx", EVENTS, "must end in one of"),
        ("out.lhe", {"x": [1]}, "must end in one of"),
        ("out.root.gz", EVENTS, "must end in one of"),
        ("out.csv", {"x": [1], "y": [1, 2]}, "different lengths"),
        ("out.csv", [{"x": [1]}, {"y": [1]}], "only some chunks have"),
        ("out.root", [{"x": [1]}, {"x": [1.5]}], "changes from int64 to float64"),
        ("absent/out.csv", EVENTS, "cannot write there"),
    ]:
        with pytest.raises(hk.InputError, match=message):
            hk.write(data, tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("extension", ["parquet", "root", "csv.gz", "lhe.gz"])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.98])
def test_a_truncated_file_is_an_error(tmp_path, extension, share):
    path = tmp_path / f"events.{extension}"
    hk.write(EVENTS, path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(hk.InputError, match=f"events.{extension}.*truncated"):
        hk.read(path)


def test_several_files_and_patterns_share_their_columns(tmp_path):
    hk.write(EVENTS[:10], tmp_path / "b.root")
    hk.write(EVENTS[10:20], tmp_path / "c[1]:x.root")
    (tmp_path / "a.dat").write_text(mekd_text(IDS[20:], MOMENTA[20:]))
    events = hk.read([str(tmp_path / "*.root"), tmp_path / "a.dat"])
    assert_same(events, IDS, MOMENTA)
    assert events.columns["file"].tolist() == [0] * 10 + [1] * 10 + [2] * 3
    assert events.columns["entry"].tolist() == [*range(10), *range(10), *range(3)]
    assert events.columns["weight"].tolist() == [*CARRIED["weight"][:20], 1, 1, 1]
    assert len(hk.read(tmp_path / "c[1]:x.root")) == 10


def test_every_input_is_checked_before_any_is_read(tmp_path):
    hk.write(EVENTS, tmp_path / "in.csv")
    for other, message in [("*.root", "no such file"), (".", "not a regular file")]:
        with pytest.raises(hk.InputError, match=message):
            hk.iterate([tmp_path / "in.csv", tmp_path / other])


@given(st.integers(1, 30), st.integers(1, 3))
def test_chunks_and_threads_change_nothing(tmp_path_factory, chunk_size, threads):
    path = tmp_path_factory.mktemp("chunks") / "in.parquet"
    hk.write(EVENTS, path)
    chunks = list(hk.iterate(path, chunk_size=chunk_size, threads=threads))
    assert max(map(len, chunks)) == min(chunk_size, 23)
    events = hk.Events.concatenate(chunks)
    assert_same(events, IDS, MOMENTA, tolerance=0)
    assert events.columns["entry"].tolist() == list(range(23))


@pytest.mark.parametrize("pieces", ["many pieces"], indirect=True)
@pytest.mark.parametrize("extension", ["csv", "dat", "lhe", "parquet", "root"])
def test_files_are_read_piece_by_piece(tmp_path, extension, pieces):
    path = tmp_path / f"events.{extension}"
    hk.write((EVENTS[start : start + 5] for start in range(0, 23, 5)), path)
    assert max(map(len, hk.iterate(path))) <= 5


@pytest.mark.parametrize("pieces", ["many pieces"], indirect=True)
@pytest.mark.parametrize("threads", [1, 3])
def test_a_large_basket_is_unpacked_once_and_worked_on_in_pieces(
    tmp_path, monkeypatch, pieces, threads
):
    hk.write(EVENTS, tmp_path / "events.root")
    read, array = [], Baskets.array
    monkeypatch.setattr(Baskets, "array", lambda b, *ends: read.append(b) or array(b, *ends))
    chunks = list(hk.iterate(tmp_path / "events.root", threads=threads))
    assert list(map(len, chunks)) == [5, 5, 5, 5, 3]
    assert len(read) == len(set(read)) > 20
    assert_same(hk.Events.concatenate(chunks), IDS, MOMENTA, tolerance=0)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_damaged_basket_is_an_error_with_its_entries(tmp_path, pieces, threads):
    path = tmp_path / "events.root"
    with uproot.recreate(path) as file:
        file.mktree("tree", flat("{q}{i}", cartesian(MOMENTA) | {"id": np.full((23, 4), 13)}))
    with uproot.open(path) as file:
        branch = file["tree/id4"]
        end = branch.member("fBasketSeek")[0] + branch.member("fBasketBytes")[0]
    content = path.read_bytes()
    path.write_bytes(content[: end - 6] + bytes(6) + content[end:])
    with pytest.raises(hk.InputError, match="entries 0 to 22: the file is truncated or damaged"):
        hk.read(path, threads=threads)


def test_brackets_in_a_name_leave_a_root_file_readable(tmp_path):
    with hk.TableWriter(tmp_path / "out.root") as writer:
        writer.write({"x[2]": np.arange(3.0)})
    assert uproot.open(tmp_path / "out.root")["events/x"].array().tolist() == [0, 1, 2]
    with (
        pytest.raises(hk.InputError, match=r"x\[0\] and x\[1\] apart"),
        hk.TableWriter(tmp_path / "two.root") as writer,
    ):
        writer.write({"x[0]": np.zeros(3), "x[1]": np.ones(3)})
    assert [path.name for path in tmp_path.iterdir()] == ["out.root"]
