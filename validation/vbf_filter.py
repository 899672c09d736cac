"""Cross sections with and without the early filter, from the same CPU time each."""

import argparse
import time

import numpy as np

from higgskit.vbf.detector import builtin
from higgskit.vbf.detector.truth import truth_of
from higgskit.vbf.selection import decisions
from higgskit.vbf.simulation.settings import PROCESSES, Settings
from higgskit.vbf.simulation.shower import Shower


def cut_flow(settings, seconds):
    """After each cut: the cross section in fb, its error, and the number of events."""
    shower = Shower(settings, rng := np.random.default_rng([settings.seed, settings.early_filter]))
    sums, start = 0, time.process_time()
    while time.process_time() - start < seconds:
        batch = shower.batch(200)
        cuts = decisions(builtin.reconstruct(truth_of(batch.record, ""), rng), settings.cuts)
        alive = np.logical_and.accumulate(list(cuts.values()))
        sums = sums + alive @ batch.weight[:, np.newaxis] ** [1, 2, 0]
    unit = 1 / shower.luminosity
    return {
        cut: f"{unit * total:9.1f} ± {unit * squares**0.5:6.1f} ({n:5.0f})"
        for cut, (total, squares, n) in zip(cuts, sums, strict=True)
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("process", choices=PROCESSES)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    filtered, plain = (
        cut_flow(Settings(options.process, early_filter=on, seed=options.seed), options.seconds)
        for on in (True, False)
    )
    print(f"{'fb (events)':<22}{'with the filter':>26}{'without':>29}")
    for cut in plain:
        print(f"{cut:<22}{filtered[cut]}   {plain[cut]}")
