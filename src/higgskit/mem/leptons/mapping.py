"""The true pT of four leptons, sampled on their transfer functions under the constraints.

Momentum balance is linear in the four pT, and m4l grows in proportion to them all. So points are
drawn on the plane that holds the constraints to first order, and then scaled to the exact mass.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from higgskit.mem.leptons.lobes import Lobes
from higgskit.mem.shapes import normal

_METRIC = np.array([-1.0, -1.0, -1.0, 1.0])
# The share of a step into the tail that is added to a width. It changes only the efficiency.
_TAIL_GROWTH = 0.8


class Planes(NamedTuple):
    """Arrays (task, mass, ...)."""

    maps: np.ndarray  # (lepton, coefficient): from (z, 1) to the pT
    volumes: np.ndarray  # per unit of z
    masses: np.ndarray  # 0 leaves m4l free
    directions: np.ndarray  # (task, lepton, component)
    half_power: int  # of the scale, in the Jacobian of scaling to the exact mass


class LeptonMap:
    """For the `lobes` of events with these directions (lepton, component, event).

    `masses` adds δ(m4l − mass) for each of them, and `balanced` adds δ²(Σ pT).
    """

    def __init__(
        self, lobes: Lobes, directions: np.ndarray, masses: np.ndarray | None, balanced: bool
    ) -> None:
        pt, sigma = lobes.pt.T, (lobes.pt * lobes.widths).T
        self._directions = directions.transpose(2, 0, 1).copy()
        self._masses = np.zeros(1) if masses is None else masses
        products = np.einsum("ice,jce,c->eij", directions, directions, _METRIC)
        slopes = np.einsum("eij,ej->ei", products, pt)
        measured = np.sqrt(np.einsum("ei,ei->e", slopes, pt))[:, np.newaxis]
        slopes /= measured

        rows = [*directions[:, :2].transpose(1, 2, 0)] * balanced + [slopes] * (masses is not None)
        constraints = np.reshape(rows, (len(rows), *pt.shape)).swapaxes(0, 1)
        targets = np.zeros((1 if masses is None else len(masses), len(rows)))
        if masses is not None:
            targets[:, -1] = masses
        self.dimensions, self._power = 4 - len(rows), 4 - 2 * balanced

        if masses is None:
            sigma = sigma[:, np.newaxis, np.newaxis]
        else:
            sigma = _widened(lobes.density, pt.T, sigma.T, slopes.T, masses - measured)
            sigma = sigma.transpose(1, 2, 0)[:, :, np.newaxis]
        left, singular, right = np.linalg.svd(constraints[:, np.newaxis] * sigma)
        misses = targets - np.einsum("eci,ei->ec", constraints, pt)[:, np.newaxis]
        pulls = (
            misses[:, :, np.newaxis] @ left / singular[:, :, np.newaxis] @ right[:, :, : len(rows)]
        )
        steps = right[:, :, len(rows) :]
        self._maps = (np.concatenate([steps, pulls], axis=2) * sigma).swapaxes(2, 3).copy()
        self._maps[..., -1] += pt[:, np.newaxis]
        self._volume = sigma.prod(axis=(2, 3)) / singular.prod(axis=2)

    def planes(self, events: np.ndarray, masses: np.ndarray) -> Planes:
        """`masses` holds the places of some for each of the `events`."""
        chosen = events[:, np.newaxis], masses
        own = self._maps[chosen], self._volume[chosen], self._masses[masses]
        return Planes(*own, self._directions[events], self._power // 2)


def _widened(
    density: Callable[[np.ndarray], np.ndarray],
    pt: np.ndarray,
    sigma: np.ndarray,
    slopes: np.ndarray,
    rises: np.ndarray,
) -> np.ndarray:
    """The widths (lepton, event, mass), given that m4l is higher by `rises` than measured.

    Either the four peaks share the difference, or one lepton is far out in a tail.
    """
    pt, sigma, slopes = (each[..., np.newaxis] for each in (pt, sigma, slopes))
    error = np.linalg.norm(slopes * sigma, axis=0)
    steps = np.maximum(rises / slopes, -0.99 * pt)
    alone = density(pt + steps) / slopes
    shared = normal(rises, 0.0, error)
    chances = np.nan_to_num(alone / (shared + alone.sum(axis=0)))
    return np.hypot(sigma, _TAIL_GROWTH * np.sqrt(chances) * steps)
