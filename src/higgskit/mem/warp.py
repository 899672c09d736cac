"""An adaptive map of the unit cube on to a box inside it, one axis at a time, after Lepage's VEGAS.

Its Jacobian is continuous, so that quasi-random points keep their advantage. One such map cannot
follow a ridge that runs aslant, but its halves, and theirs, can.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from higgskit.compute.jit import lean_kernel

_BINS = 64
# The share of the points that stay where they were, lest a chance gap starve a region.
_KEPT = 0.5
_STEPS = np.linspace(0, 1, _BINS + 1)
_WITH_ENDS = np.r_[0, :_BINS, _BINS - 1]  # the bins, the outer ones twice
_COARSE = 8  # bins, when the axis to halve is chosen


class Warp(NamedTuple):
    """The image of each of `_BINS` + 1 even steps along each axis, and the slope there."""

    edges: np.ndarray
    slopes: np.ndarray

    @staticmethod
    def through(edges: np.ndarray) -> "Warp":
        """Close to the map that takes even steps to these edges, and on to the same box."""
        around = np.diff(edges)[:, _WITH_ENDS]
        slopes = np.sqrt(around[:, 1:] * around[:, :-1])
        rise = _running(slopes[:, 1:] + slopes[:, :-1])
        scale = (edges[:, -1:] - edges[:, :1]) / rise[:, -1:]
        return Warp(edges[:, :1] + scale * rise, 2 * _BINS * scale * slopes)

    @staticmethod
    def identity(dimensions: int) -> "Warp":
        return Warp.through(np.tile(_STEPS, (dimensions, 1)))

    def apply(self, u: np.ndarray, jacobian: np.ndarray, task: int) -> None:
        """In place, on one task's points among `u` (axis, task, replica, point)."""
        flat = jacobian[task].reshape(-1)
        _apply(self.edges, self.slopes, u.reshape(*u.shape[:2], -1), task, flat)

    def adapted(self, u: np.ndarray, squares: np.ndarray) -> "Warp":
        """The map that lowers the mean of `squares`, found at the images of the points `u`."""
        if not is_informative(squares):
            return self
        bins = (u * _BINS).astype(int)
        wanted = np.sqrt([np.bincount(axis, squares, _BINS) for axis in bins])
        around = wanted[:, _WITH_ENDS]
        wanted = 2 * wanted + around[:, 2:] + around[:, :-2]
        shares = (1 - _KEPT) * wanted / wanted.sum(axis=1, keepdims=True) + _KEPT / _BINS
        pairs = zip(_running(shares), self.edges, strict=True)
        return Warp.through(np.array([np.interp(_STEPS, *pair) for pair in pairs]))

    def halves(self, u: np.ndarray, squares: np.ndarray) -> Iterator["Warp"]:
        """Two maps that share this one's box, each `adapted` to its own half."""
        axis = _most_entangled(u, squares)
        for side in range(2):
            edges, inside = self.edges.copy(), (u[axis] >= 0.5) == side
            edges[axis] = np.interp((side + _STEPS) / 2, _STEPS, edges[axis])
            own = u[:, inside]
            own[axis] = 2 * own[axis] - side
            yield Warp.through(edges).adapted(own, squares[inside])


def _running(steps: np.ndarray) -> np.ndarray:
    """The sums along each row, from 0 on."""
    return np.concatenate([np.zeros_like(steps[:, :1]), steps.cumsum(axis=1)], axis=1)


def is_informative(squares: np.ndarray) -> bool:
    return bool(np.count_nonzero(squares) >= _BINS and np.isfinite(squares.sum()))


def _most_entangled(u: np.ndarray, squares: np.ndarray) -> int:
    """The axis whose two halves differ most in where they want points along the other axes."""
    bins, weights = (u * _COARSE).astype(int), np.sqrt(squares)
    overlaps = []
    for axis, upper in enumerate(u >= 0.5):
        others = np.delete(bins, axis, axis=0) + _COARSE * upper
        found = np.array([np.bincount(other, weights, 2 * _COARSE) for other in others])
        shares = found.reshape(-1, 2, _COARSE)
        # Bhattacharyya's coefficient, which is 1 for equal shapes.
        common = np.sqrt(shares.prod(axis=1)).sum(axis=1) / np.sqrt(shares.sum(axis=2).prod(axis=1))
        overlaps.append(common.prod())
    # A half without any weight gives NaN, and is the best thing to cut off.
    return int(np.argmin(np.nan_to_num(overlaps)))


@lean_kernel
def _apply(
    edges: np.ndarray, slopes: np.ndarray, u: np.ndarray, task: int, jacobian: np.ndarray
) -> None:
    for axis in range(len(u)):
        row = u[axis, task]
        for point in range(len(jacobian)):
            position = row[point] * _BINS
            cell = np.uint32(position)
            t, start = position - cell, slopes[axis, cell]
            slope = start + t * (slopes[axis, cell + np.uint32(1)] - start)
            image = edges[axis, cell] + t * (start + slope) * (0.5 / _BINS)
            row[point] = min(image, 1.0 - 1e-15)
            jacobian[point] *= slope
