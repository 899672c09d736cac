"""∫ W″ |M|² T dx of four-lepton events, for every mass of a scan.

A part of the integral is a choice of lobes and a few neighbouring masses, and is refined alone.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from higgskit.mem.leptons.choice import CANDIDATES, choose
from higgskit.mem.leptons.guess import Guess
from higgskit.mem.leptons.lobes import Lobes
from higgskit.mem.leptons.mapping import LeptonMap
from higgskit.mem.sampler import Integrand

_MOST_GROUPS, _MOST_PARTS = 15, 64


def lepton_integrand(
    lobes: Lobes,
    space: LeptonMap,
    guess: Guess,
    squared: Callable[[np.ndarray, np.ndarray], np.ndarray],
    factors: np.ndarray,
) -> Integrand:
    """`squared` takes momenta and whether they have one flavour. `factors` spans the grid."""
    size = factors.size
    count = -(-size // min(_MOST_GROUPS, _MOST_PARTS // lobes.copies))
    groups = np.minimum(np.arange(-(-size // count) * count), size - 1).reshape(-1, count)

    def sums(candidates: int, events: Any, parts: Any, u: Any, weights: Any) -> np.ndarray:
        copies, masses = events * lobes.copies + parts // len(groups), groups[parts % len(groups)]
        points = u.reshape(len(u), len(events), -1)
        leptons = choose(space.planes(copies, masses), guess, copies, points, candidates)
        true = leptons.pt.reshape(4, len(events), -1)
        values = leptons.weights * lobes.density(true, copies).prod(axis=0).ravel()
        identical = np.zeros(leptons.momenta.shape[2])
        identical[: len(values)] = np.repeat(guess.identical[copies], true.shape[2])
        theory = squared(leptons.momenta, identical)[: len(values)]
        values = np.where(values > 0, values * theory, 0.0).reshape(len(events), -1, *u.shape[2:])
        found = np.zeros((*u.shape[1:3], size))
        totals = np.einsum("tmrp,trp->trm", values, weights)
        np.put_along_axis(found, masses[:, np.newaxis], totals, axis=2)
        return factors * found

    return Integrand(
        partial(sums, 1),
        space.dimensions + 1,
        factors.shape,
        np.repeat(lobes.exists, len(groups), axis=1),
        # Each doubling is a chance to stop by luck, so the continuum starts nearer to the end.
        first=1 if factors.ndim else 16,
        batch=2 ** max(15 - count.bit_length(), 7),
        unwarped_sums=partial(sums, CANDIDATES),
    )
