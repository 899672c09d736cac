"""The matrix element method: one top mass beside MadWeight, four leptons, and a whole workload."""

import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from peers_madweight import madweight
from timing import SCRIPTS, call, command, duration, heading, result, row

import higgskit as hk
from higgskit import mem

EVENTS = 1087
WORKLOAD = """measurement = "top"
theory = { sqrts = 1960, beams = "ppbar" }
recoil = { mean = 10 }
[grid]
mass = { start = 158, stop = 189, points = 32 }
jes = { start = 0.875, stop = 1.125, points = 26 }
"""


def single():
    """Gaussian resolutions of 8% and 2%, two b tags and so four assignments, no recoil."""
    jet = mem.TypeI(mem.Gaussian(0.08))
    process = mem.TopPair(
        mem.TopTheory(top_width=1.4915),
        light_jet=jet,
        b_jet=jet,
        tagging=mem.Tagging(1.0, 0.0),
        recoil=mem.Recoil(mean=0),
    )
    events = process.simulate(1000, seed=1)
    events = events[events.lepton_id == -13][:12]
    calculator, accuracy = mem.Calculator(process, threads=1), mem.Accuracy(error=0.005)
    found = calculator.weights(events, accuracy)
    ours = call(calculator.weights, events, accuracy).cpu / len(events)
    with TemporaryDirectory() as folder:
        theirs, rows = madweight(Path(shutil.which("mg5_aMC")), events, Path(folder))
    ratios = found.values.ravel() / rows[:, 0]
    print("MadWeight's errors:", np.round(rows[:, 1] / rows[:, 0], 4), file=sys.stderr)
    print("ratios of the weights:", np.round(ratios / np.median(ratios), 3), file=sys.stderr)
    row(
        "a tt̄ weight at one mass, four assignments, 0.5%",
        duration(ours),
        f"MadWeight: {duration(theirs)}",
        result(theirs / ours, at_least=50),
    )


def leptons():
    """Signal and background weights, of a sample that is half signal."""
    gaussian = mem.FourLeptons()
    tailed = replace(gaussian, electron=mem.TypeI(mem.CrystalBall(0.022, 1.5, 6.0)))
    for label, higgs in ("Gaussian leptons", gaussian), ("Crystal Ball electrons", tailed):
        channels = {"signal": higgs, "background": replace(higgs, hypothesis="ZZ")}
        events = hk.Events.concatenate([c.simulate(1000, seed=1) for c in channels.values()])
        calculator = mem.Calculator(channels, {"mass": np.linspace(118, 132, 30)}, threads=1)
        calculator.weights(events[::20])
        each = call(calculator.weights, events).cpu / len(events)
        rate = result(1 / each, " events/s", at_least=200)
        row(f"4ℓ, signal at 30 masses and background, 1%, {label}", duration(each), "", rate)


def workload():
    """Through the command, which is killed halfway and started again."""
    groups = -(-EVENTS // mem.TopPair.events_at_once)
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "top.toml").write_text(WORKLOAD)
        generate = "generate", "top.toml", "-n", EVENTS, "--seed", 1, "-o", "top.lhco"
        command("higgskit", "mem", *generate, folder=folder)
        fit = "mem", "fit", "top.toml", "top.lhco", "-o", "out", "--threads=2"
        start = time.perf_counter()
        with subprocess.Popen([SCRIPTS / "higgskit", *fit], cwd=folder) as first:
            while len(list(folder.glob("out/*/*.npz"))) < groups // 2 and first.poll() is None:
                time.sleep(0.5)
            first.kill()
        command("higgskit", *fit, folder=folder)
        minutes = (time.perf_counter() - start) / 60
        converged = mem.Weights.load(folder / "out/weights.npz").converged.mean()
    work = "`mem fit` of 1,087 pp̄ events on a 32 × 26 grid at 1%, killed and resumed, two threads"
    row(work, f"{converged:.1%} converge", "", result(minutes, " minutes", at_most=10))


if __name__ == "__main__":
    heading()
    single()
    leptons()
    workload()
