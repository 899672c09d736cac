"""Randomised quasi-Monte Carlo, for many events at once and for every point of a grid.

Each integral is done several times, on one Sobol sequence under independent digital shifts.
Every replica is unbiased, and their scatter gives the error.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from higgskit.mem.cells import Cells
from higgskit.mem.sampler import Integrand


class Integrals(NamedTuple):
    """Arrays (event, *shape)."""

    values: np.ndarray
    errors: np.ndarray


def integrate(
    integrands: Sequence[Integrand],
    scales: Sequence[np.ndarray | float],
    seeds: Sequence[Sequence[int]],
    error: float,
    floor: float,
    most_points: int,
) -> tuple[list[Integrals], np.ndarray]:
    """Each integrand times its scale, and whether each event has reached the relative `error`.

    An event's values below `floor` times its largest, in any integrand, need only the absolute
    error of that level. An event depends on its entry in `seeds`, and on no other event.
    """
    streams = [np.random.default_rng(seed) for seed in seeds]
    factors = [np.broadcast_to(s, i.shape).ravel() for s, i in zip(scales, integrands, strict=True)]
    everyone = unfinished = np.arange(len(seeds))
    # A point that overflows makes its own event NaN, which the caller flags.
    with np.errstate(all="ignore"):
        states = list(zip([Cells(each, streams) for each in integrands], factors, strict=True))

        def assessed(events: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
            """The values, and their tolerances."""
            values = [cells.total("mean", events) * factor for cells, factor in states]
            level = floor * np.max([value.max(axis=1, keepdims=True) for value in values], axis=0)
            return values, [error * np.maximum(value, level) for value in values]

        while len(unfinished):
            refined = [
                cells.refine(unfinished, tolerance / factor, most_points)
                for (cells, factor), tolerance in zip(states, assessed(unfinished)[1], strict=True)
            ]
            unfinished = unfinished[np.any(refined, axis=0)]
        values, tolerances = assessed(everyone)
        errors = [np.sqrt(cells.total("variance", everyone)) * factor for cells, factor in states]
    reached = [(e <= t * (1 + 1e-9)).all(axis=1) for e, t in zip(errors, tolerances, strict=True)]
    results = [
        Integrals(value.reshape(-1, *integrand.shape), spread.reshape(-1, *integrand.shape))
        for value, spread, integrand in zip(values, errors, integrands, strict=True)
    ]
    return results, np.all(reached, axis=0)
