"""Evaluates integrands on one Sobol sequence, under random digital shifts and `Warp`s."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from higgskit.compute.chunks import chunk_slices
from higgskit.compute.jit import lean_kernel
from higgskit.mem.warp import Warp

# With half as many, refining stops by luck so often that the errors come out too small.
REPLICAS = 16

_BITS = 32
_SURVEY_BITS = 18  # log₂ of the values that a survey holds at once

Sums = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Integrand(NamedTuple):
    """The integrals of some events, each a sum of parts, such as assignments of jets.

    `sums(events, parts, u, weights)` is given the indices of some tasks, points of the unit cube
    of shape (dimension, task, replica, point), and their weights. It adds up over the last axis,
    and returns an array (task, replica, *shape): the same points serve the whole grid.

    `squares(event, part, u, emphasis)` may give a faster way to Σ emphasis × value² over the grid,
    for each of the points `u` (dimension, point). The points are adapted by it.

    `unwarped_sums` may take the place of `sums` until a part is adapted. Its integral is the
    same, but only over the whole cube.
    """

    sums: Sums
    dimensions: int
    shape: tuple[int, ...]
    active: np.ndarray  # (event, part): whether the part contributes
    first: int = 32  # points of each replica, before any refinement
    most_tasks: int = 1 << 30  # in one call of `sums`
    batch: int = 8192  # about the points in one call
    squares: Callable[[int, int, np.ndarray, np.ndarray], np.ndarray] | None = None
    unwarped_sums: Sums | None = None


class Task(NamedTuple):
    """One part of one event's integral: over the box of `warp`, or without one over the cube."""

    event: int
    part: int
    warp: Warp | None


def new_shifts(stream: np.random.Generator, *shape: int) -> np.ndarray:
    return stream.integers(2**_BITS, size=shape, dtype=np.uint32)


def sums(
    integrand: Integrand, tasks: Sequence[Task], shifts: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """Over the points from `start` to `stop`, as (task, replica, grid point).

    `shifts` has the shape (task, dimension, replica).
    """
    per_replica = max(integrand.batch // REPLICAS, 1)
    at_once = min(max(per_replica // (stop - start), 1), integrand.most_tasks)
    total = np.zeros((len(tasks), REPLICAS, math.prod(integrand.shape)))
    for group, sums_of in _groups(integrand, tasks, at_once):
        events, parts, warps = zip(*(tasks[index] for index in group), strict=True)
        for first in range(start, stop, per_replica):
            u = _points(shifts[group], first, min(first + per_replica, stop))
            jacobian = np.ones(u.shape[1:])
            for index, warp in enumerate(warps):
                if warp:
                    warp.apply(u, jacobian, index)
            found = sums_of(np.array(events), np.array(parts), u, jacobian)
            total[group] += found.reshape(len(events), REPLICAS, -1)
    return total


def _groups(
    integrand: Integrand, tasks: Sequence[Task], at_once: int
) -> Iterator[tuple[np.ndarray, Sums]]:
    """The places of tasks that are summed together, and by which function."""
    functions = [
        integrand.sums if task.warp else integrand.unwarped_sums or integrand.sums for task in tasks
    ]
    for function in dict.fromkeys(functions):
        places = np.flatnonzero([each is function for each in functions])
        for some in chunk_slices(len(places), at_once):
            yield places[some], function


def survey(
    integrand: Integrand, task: Task, emphasis: np.ndarray, size: int, stream: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Fresh points (dimension, point), and Σ emphasis × (value × Jacobian)² at their images."""
    u = _points(new_shifts(stream, 1, integrand.dimensions, 1), 0, size)
    images, jacobian, squares = u.copy(), np.ones(u.shape[1:]), np.empty(size)
    if task.warp:
        task.warp.apply(images, jacobian, 0)
    at_once = integrand.batch
    if not integrand.squares:
        at_once = max(min(at_once, 2 ** (_SURVEY_BITS - len(emphasis).bit_length())), 8)
    squares_of = integrand.squares or functools.partial(_squares, integrand)
    for some in chunk_slices(size, at_once):
        squares[some] = squares_of(task.event, task.part, images[:, 0, 0, some], emphasis)
    return u[:, 0, 0], squares * np.square(jacobian[0, 0])


def _squares(
    integrand: Integrand, event: int, part: int, u: np.ndarray, emphasis: np.ndarray
) -> np.ndarray:
    # As so many replicas of one point each.
    points = u[:, None, :, None], np.ones((1, u.shape[1], 1))
    values = integrand.sums(np.array([event]), np.array([part]), *points)
    values = values.reshape(-1, len(emphasis))
    return np.einsum("pg,pg,g->p", values, values, emphasis)


@functools.lru_cache(maxsize=16)
def _sobol(dimensions: int, size: int) -> np.ndarray:
    from scipy.stats import qmc

    points = qmc.Sobol(dimensions, bits=_BITS, seed=0).random(size)
    return np.ascontiguousarray((points.T * 2.0**_BITS).astype(np.uint32))


def _points(shifts: np.ndarray, start: int, stop: int) -> np.ndarray:
    """As (dimension, task, replica, point), strictly inside the unit cube."""
    tasks, dimensions, replicas = shifts.shape
    sequence = _sobol(dimensions, max(4096, 4 ** -(-(stop - 1).bit_length() // 2)))
    u = np.empty((dimensions, tasks, replicas, stop - start))
    _shift(sequence, start, np.ascontiguousarray(shifts), u)
    return u


@lean_kernel
def _shift(sequence: np.ndarray, start: int, shifts: np.ndarray, u: np.ndarray) -> None:
    for axis, task, replica in np.ndindex(u.shape[:3]):
        digits, shift = sequence[axis, start:], shifts[task, axis, replica]
        for point in range(u.shape[3]):
            u[axis, task, replica, point] = (np.uint32(digits[point] ^ shift) + 0.5) * 2.0**-_BITS
