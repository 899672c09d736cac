"""Two Dask workers beside one, by the clock. They are running, and have loaded their kernels."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from samples import EXAMPLES, leptons
from timing import call, duration, heading, result, row

import higgskit as hk
from higgskit import mem, vbf

OUTPUT = "kd.parquet"


def jobs(folder):
    """By title, functions of a share of the whole job."""
    files = [folder / f"{number}.parquet" for number in range(8)]
    for seed, path in enumerate(files):
        hk.write(hk.Events(*leptons(500_000, np.random.default_rng(seed))), path)
    model = hk.stats.load(EXAMPLES / "counting.txt")
    top = mem.Measurement(EXAMPLES / "mem_top.toml")
    calculator, pairs = top.calculator, top.simulate(600, {}, seed=1)
    output, no_mpi = folder / OUTPUT, ["PartonLevel:MPI = off"]
    return {
        "`hk.score` of 8 files of 500,000 events, with `cms`": lambda share: hk.score(
            files[: round(8 * share)], output, select="cms"
        ),
        "300,000 generated events": lambda share: hk.generate("ZZ", round(3e5 * share), seed=1),
        "2 million toys": lambda share: model.cls(1.0, toys=round(1e6 * share)),
        "the weights of 600 top pairs": lambda share: calculator.weights(
            pairs[: round(600 * share)], top.accuracy
        ),
        "2,000 selected VBF events": lambda share: vbf.simulate(
            "vbf", 2000 if share == 1 else 1, pythia=no_mpi
        ),
    }


def seconds(job, share, client, folder):
    (folder / OUTPUT).unlink(missing_ok=True)  # Replacing it would wait for the disk.
    with hk.cluster(client):
        return call(job, share).wall


def median_pair(job, clients, folder):
    """The clusters take turns, since the speed of a shared machine drifts within minutes."""
    for client in clients:
        seconds(job, 1 / 4, client, folder)
    pairs = [[seconds(job, 1, client, folder) for client in clients] for _ in range(3)]
    print("one worker and two:", np.round(pairs, 1).tolist(), file=sys.stderr)
    return sorted(pairs, key=lambda pair: pair[0] / pair[1])[1]


if __name__ == "__main__":
    heading("work", "two workers", "one", "result (target)")
    with tempfile.TemporaryDirectory() as folder, hk.cluster(1) as small, hk.cluster(2) as large:
        for title, job in jobs(Path(folder)).items():
            one, two = median_pair(job, (small, large), Path(folder))
            row(title, duration(two), duration(one), result(one / two, at_least=1.7))
