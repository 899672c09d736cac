"""The true pT of four leptons, sampled on their transfer functions under the constraints.

Momentum balance is linear in the four pT, and m4l grows in proportion to them all. So points are
drawn on the plane that holds the constraints to first order, and then scaled to the exact mass.
"""

from typing import NamedTuple

import numpy as np

from higgskit.compute.jit import formula, lean_kernel
from higgskit.compute.lanes import LANES, batches, empty_lanes, load, sqrt, store, where
from higgskit.kinematics.vectors import FourVector, dot, store_vector
from higgskit.mem.maps import gaussian_peak, peak

_METRIC = np.array([-1.0, -1.0, -1.0, 1.0])
# How much wider a lepton with a tail is drawn, for each error that m4l must rise by. The number
# changes only the efficiency.
_TAIL_GROWTH = 0.6


class Leptons(NamedTuple):
    """The last axis runs over events, masses and points. A point with a pT below 0 is NaN."""

    pt: np.ndarray
    momenta: np.ndarray  # with a batch of NaN at the end
    weights: np.ndarray  # Π d³p/2E per unit of `u` and angle


class LeptonMap:
    """For events with these likely pT, relative widths (lepton, event) and directions.

    `masses` adds δ(m4l − mass) for each of them, and `balanced` adds δ²(Σ pT).
    The leptons that are `tailed` may have lost much of their pT, and so make up for a higher mass.
    Unless the response is `gaussian`, the points reach far into its tails.
    """

    def __init__(
        self,
        pt: np.ndarray,
        widths: np.ndarray,
        directions: np.ndarray,
        masses: np.ndarray | None,
        balanced: bool,
        tailed: np.ndarray,
        gaussian: bool,
    ) -> None:
        self._peak = gaussian_peak if gaussian else peak
        pt, sigma, self._directions = pt.T, (pt * widths).T, directions.transpose(2, 0, 1).copy()
        self._masses = np.zeros(1) if masses is None else masses  # 0 leaves it free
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

        sigma = sigma[:, np.newaxis]  # (event, mass, lepton), if it depends on the mass
        if masses is not None and tailed.any():
            rise = (masses - measured) / np.linalg.norm(slopes[:, np.newaxis] * sigma, axis=2)
            wider = np.hypot(1, _TAIL_GROWTH * np.maximum(rise + 1, 0))
            sigma = sigma * np.where(tailed.T[:, np.newaxis], wider[..., np.newaxis], 1.0)
        sigma = sigma[:, :, np.newaxis]
        left, singular, right = np.linalg.svd(constraints[:, np.newaxis] * sigma)
        misses = targets - np.einsum("eci,ei->ec", constraints, pt)[:, np.newaxis]
        pulls = (
            misses[:, :, np.newaxis] @ left / singular[:, :, np.newaxis] @ right[:, :, : len(rows)]
        )
        # One matrix for each event and mass takes (z, 1) to the four pT.
        steps = np.broadcast_to(right[:, :, len(rows) :], (*misses.shape[:2], self.dimensions, 4))
        self._maps = (np.concatenate([steps, pulls], axis=2) * sigma).swapaxes(2, 3).copy()
        self._maps[..., -1] += pt[:, np.newaxis]
        volume = sigma.prod(axis=(2, 3)) / singular.prod(axis=2)
        self._volume = np.broadcast_to(volume, misses.shape[:2])

    def __call__(self, events: np.ndarray, masses: np.ndarray, u: np.ndarray) -> Leptons:
        """From `u` (dimension, event, point). `masses` holds the places of some for each event."""
        z, slopes = self._peak(u)
        size, chosen = masses.size * u.shape[2], (events[:, np.newaxis], masses)
        # Rows whose length is a power of two would compete for the same sets of the cache.
        leptons = Leptons(empty_lanes(4, size), empty_lanes(4, 4, size + LANES), empty_lanes(size))
        leptons.momenta[..., size:] = np.nan
        planes = self._maps[chosen], self._volume[chosen], self._directions[events]
        _place(z, slopes, *planes, self._masses[masses], self._power // 2, leptons)
        return leptons


@formula
def _on_plane(maps: np.ndarray, z: np.ndarray, event: int, point: int) -> float:
    pt = maps[len(z)] + maps[0] * load(z, (0, event, point))
    for axis in range(1, len(z)):
        pt += maps[axis] * load(z, (axis, event, point))
    return where(pt > 0.0, pt, np.nan)


@formula
def _direction(row: np.ndarray) -> FourVector:
    return FourVector(row[0], row[1], row[2], row[3])


@lean_kernel
def _place(
    z: np.ndarray,
    slopes: np.ndarray,
    maps: np.ndarray,
    volumes: np.ndarray,
    directions: np.ndarray,
    masses: np.ndarray,
    half_power: int,
    out: Leptons,
) -> None:
    place = 0
    for event, mass in np.ndindex(masses.shape):
        for point in batches(z.shape[2]):
            weight = volumes[event, mass] * load(slopes, (0, event, point))
            for axis in range(1, len(z)):
                weight *= load(slopes, (axis, event, point))
            total = (weight - weight) * _direction(directions[event, 0])
            for lepton in range(4):
                pt = _on_plane(maps[event, mass, lepton], z, event, point)
                store(out.pt, (lepton, place), pt)
                total = total + pt * _direction(directions[event, lepton])
            scale = 1.0 + (weight - weight)
            if masses[event, mass]:
                scale = masses[event, mass] / sqrt(dot(total, total))
            for _ in range(half_power):
                weight *= scale * scale
            for lepton in range(4):
                pt = scale * load(out.pt, (lepton, place))
                weight *= 0.5 * pt
                store(out.pt, (lepton, place), pt)
                store_vector(out.momenta, lepton, place, pt * _direction(directions[event, lepton]))
            store(out.weights, (place,), weight)
            place += LANES
