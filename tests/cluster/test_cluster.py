"""A real Dask cluster on this machine gives what a single thread gives."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from file_samples import cartesian, flat, toy
from mem_checks import Falling
from numpy.testing import assert_array_equal

import higgskit as hk
from higgskit import InputError, mem, vbf
from higgskit.compute.spread import spread
from higgskit.io.writers import TableWriter
from higgskit.vbf.simulation import simulate

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def files(tmp_path):
    """Six files, one of them without events, with weights, text and a bad event."""
    paths = [tmp_path / f"{number}.parquet" for number in range(6)]
    for seed, path in enumerate(paths):
        ids, momenta = toy(300, seed)
        momenta[seed] = np.nan
        columns = flat("{q}{i}", {"id": ids, **cartesian(momenta)})
        columns |= {"weight": np.linspace(-0.1, 1, 300), "tag": [f"é{n}" for n in range(300)]}
        pq.write_table(pa.table(columns)[: 300 * (seed != 2)], path, row_group_size=100)
    return paths


def scored(files, output, **options):
    options = {"select": "mekd", "keep": "tag", "pdf": "CTEQ6L", "sqrts": 8000} | options
    return hk.score(files, output, ["0+", "0-"], **options), output.read_bytes()


def test_scores_survive_a_killed_worker(unreliable, files, tmp_path):
    with hk.cluster(unreliable):
        found = scored(files, tmp_path / "cluster.parquet")
    assert found == scored(files, tmp_path / "serial.parquet", threads=1)
    table = pq.read_table(tmp_path / "cluster.parquet")
    events = hk.read(files, select="mekd")
    assert_array_equal(table["kd_0m_ZZ"], hk.kd(events, "0-", pdf="CTEQ6L", sqrts=8000))
    assert not list(tmp_path.glob("*.parts"))


def test_toys_survive_a_killed_worker(unreliable):
    model = hk.stats.counting(signal=5, background=10, observed=12, background_error=2)
    with hk.cluster(unreliable):
        found = model.cls(1.0, toys=120_000, seed=3)
    alone = model.cls(1.0, toys=120_000, seed=3, threads=1)
    assert (found.observed, found.expected) == (alone.observed, alone.expected)


def test_events_survive_the_death_of_a_worker_that_we_started(assassin):
    with hk.cluster(2) as client:
        client.register_plugin(assassin)
        found = hk.generate("ZZ", 2000, "2e2mu", seed=3)
    assert_array_equal(found.momenta, hk.generate("ZZ", 2000, "2e2mu", seed=3, threads=1).momenta)


def test_scoring_resumes_with_the_files_that_have_not_changed(client, files, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("no space")

    with monkeypatch.context() as patch, hk.cluster(client):
        patch.setattr(TableWriter, "_finish", full_disk)
        with pytest.raises(OSError, match="no space"):
            scored(files, tmp_path / "kd.csv")
    assert not (tmp_path / "kd.csv").exists()
    parts = {path: path.stat().st_mtime_ns for path in (tmp_path / "kd.csv.parts").iterdir()}
    pq.write_table(pq.read_table(files[0])[:50], files[0])
    sizes = sorted(parts, key=lambda path: path.stat().st_size)
    for path, left in (sizes[0], 0), (sizes[1], 3000), (sizes[2], 0):
        path.write_bytes(path.read_bytes()[:left])
        del parts[path]

    with monkeypatch.context() as patch, hk.cluster(client):
        patch.setattr("higgskit.stream.scoring.discard_parts", lambda folder: None)
        found = scored(files, tmp_path / "kd.csv")
    assert found == scored(files, tmp_path / "serial.csv")
    assert parts == {path: path.stat().st_mtime_ns for path in parts}
    assert (len(parts), len(list((tmp_path / "kd.csv.parts").iterdir()))) == (3, 7)


def test_a_bad_file_gives_the_same_message(client, files, tmp_path):
    lines = (EXAMPLES / "events.dat").read_text().splitlines()
    (tmp_path / "bad.dat").write_text("\n".join([*lines, "11 -11 13"] * 2))
    with pytest.raises(InputError, match=r"bad\.dat") as alone:
        hk.score([files[0], tmp_path / "bad.dat"], tmp_path / "kd.csv")
    with hk.cluster(client), pytest.raises(InputError) as found:
        hk.score([files[0], tmp_path / "bad.dat"], tmp_path / "kd.csv")
    assert str(found.value) == str(alone.value)


JOBS = """
import sys
import higgskit as hk

with hk.cluster(sys.argv[1], resume="parts"):
    hk.score(sys.argv[2].replace("counting.txt", "events.dat"), "kd.csv")
    sample = hk.generate("ZZ", 3000, "4mu", seed=2)
    model = hk.stats.load(sys.argv[2])
    print(sample.momenta.sum(), sample.cross_section, model.cls(1.0, toys=2000).observed)
    sys.exit(int(sys.argv[3]) or None)
"""


def test_another_process_resumes_events_and_toys(client, tasks, tmp_path):
    def attempt(status):
        arguments = client.scheduler.address, EXAMPLES / "counting.txt", str(status)
        environment = os.environ | {"PYTHONHASHSEED": str(status)}
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        result = subprocess.run([sys.executable, "-c", JOBS, *arguments], **options)
        assert result.returncode == status, result.stderr
        return result.stdout

    interrupted, first = attempt(3), tasks()
    lost, damaged, *_ = (tmp_path / "parts").glob("*.npz")
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:300])
    sample = hk.generate("ZZ", 3000, "4mu", seed=2, threads=1)
    cls = hk.stats.load(EXAMPLES / "counting.txt").cls(1.0, toys=2000, threads=1).observed
    assert attempt(4) == interrupted == f"{sample.momenta.sum()} {sample.cross_section} {cls}\n"
    assert tasks() == 1 + 2 < first  # A worker looks whether the file's part is whole.


def test_weights_resume_and_leave_only_the_users_files(client, tasks, tmp_path):
    model, grid = Falling(), {"slope": np.linspace(12, 32, 5)}
    events = model.simulate(600, seed=1)
    (tmp_path / "parts").mkdir()
    (users := tmp_path / "parts" / f"{'0a' * 16}.npz").touch()
    with hk.cluster(client, resume=tmp_path / "parts"):
        first, again = (mem.weights(model, events, grid) for _ in range(2))
        other = mem.weights(model, events, grid, seed=1)
    assert tasks() == 2 * 3
    for found in (first, again):
        assert_array_equal(found.values, mem.weights(model, events, grid, threads=1).values)
    assert not np.array_equal(other.values, first.values)
    assert list((tmp_path / "parts").iterdir()) == [users]


def test_showers(client, tasks, monkeypatch):
    pytest.importorskip("pythia8mc")
    monkeypatch.setattr(simulate, "SHARD_SIZE", 3)
    with hk.cluster(client):
        found = vbf.simulate("vbf", 5, pythia=["PartonLevel:MPI = off"])
    assert tasks() == 2
    alone = vbf.simulate("vbf", 5, pythia=["PartonLevel:MPI = off"], threads=1)
    assert found.events.tolist() == alone.events.tolist()


def test_the_command_line(client, tasks, files, run, tmp_path):
    on_cluster = "--scheduler", client.scheduler.address
    found = run("higgskit", "kd", *files, "-d", "spin0", "-o", "a.csv", "--json", *on_cluster)
    assert tasks() == len(files)
    alone = run("higgskit", "kd", *files, "-d", "spin0", "-o", "b.csv", "--json")
    assert json.loads(found.stdout) == json.loads(alone.stdout) | {"output": "a.csv"}
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    assert not list(tmp_path.glob("*.parts"))
    assert "one of" in run("higgskit", "kd", *files, "--workers", 1, *on_cluster, status=2).stderr


@pytest.mark.parametrize("workers", [0, 10**6, None, 1.5, "nonsense://x"])
def test_odd_workers_are_refused(workers):
    with pytest.raises(InputError), hk.cluster(workers):
        pass


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_keep_the_order_and_stop_at_an_error(threads):
    started = []

    def work(number):
        started.append(number)
        return 1 / (number - 20)

    assert list(spread(work, range(20), threads)) == [1 / (n - 20) for n in range(20)]
    with pytest.raises(ZeroDivisionError):
        list(spread(work, range(10**5), threads))
    assert len(started) < 10**5


def test_few_results_wait_behind_a_slow_task():
    started = []

    def work(number):
        started.append(number)
        time.sleep(0.3 * (number == 0))

    next(spread(work, range(1000), 2))
    assert len(started) <= 17


def test_own_workers_leave_a_mistake_its_one_message(run, tmp_path):
    lines = (EXAMPLES / "events.dat").read_text().splitlines()
    (tmp_path / "bad.dat").write_text("\n".join([*lines * 10, "11 -11 13"] * 2))
    result = run("higgskit", "kd", "bad.dat", "-o", "kd.csv", "--workers", 1, status=2)
    assert len(result.stderr.splitlines()) == 1
