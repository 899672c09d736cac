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
    # A point that overflows makes its own event NaN, which the caller flags.
    with np.errstate(all="ignore"):
        states = [Cells(integrand, streams) for integrand in integrands]
        refined = [True]
        while any(refined):
            values = [s.total("mean") * factor for s, factor in zip(states, factors, strict=True)]
            level = floor * np.max([value.max(axis=1, keepdims=True) for value in values], axis=0)
            tolerances = [error * np.maximum(value, level) for value in values]
            refined = [
                state.refine(tolerance / factor, most_points)
                for state, tolerance, factor in zip(states, tolerances, factors, strict=True)
            ]
        errors = [np.sqrt(s.total("variance")) * f for s, f in zip(states, factors, strict=True)]
    reached = [(e <= t * (1 + 1e-9)).all(axis=1) for e, t in zip(errors, tolerances, strict=True)]
    results = [
        Integrals(value.reshape(-1, *integrand.shape), spread.reshape(-1, *integrand.shape))
        for value, spread, integrand in zip(values, errors, integrands, strict=True)
    ]
    return results, np.all(reached, axis=0)
