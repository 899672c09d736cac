"""What is known so far of an integral, and where its next points go.

Each part starts as one cell, the whole cube. A cell that adds much to the error gets twice the
points or, while the error is still far too large, is halved, each half with a `Warp` of its own.
"""

import math
from collections.abc import Sequence

import numpy as np

from higgskit.mem import sampler
from higgskit.mem.sampler import REPLICAS, Integrand, Task
from higgskit.mem.warp import Warp, is_informative

# A first look at a cell may have missed its peak, so none falls behind by more than this.
_LARGEST_LAG = 128
_FASTEST_FALL = 4.0  # of a variance, when the points are doubled
# A cell is adapted once it has so many points in a replica, if the variance has yet to fall by the
# second number. Where it cannot be halved, that waits until its points have grown by the third.
_ADAPT_FROM, _WORTH_ADAPTING, _ADAPT_EVERY = 256, 12.0, 8
_MOST_HALVINGS, _LARGEST_SURVEY = 32, 2**14
_MOST_HALVED_VALUES = 2**15  # halvings × grid points, since each cell holds a whole grid
_ROOM = 8  # cells that are added to every event when one needs more


class Cells:
    """Of one `Integrand`. Each event has its own `streams` of random numbers."""

    def __init__(self, integrand: Integrand, streams: Sequence[np.random.Generator]) -> None:
        self._integrand, self._streams = integrand, streams
        self._parts, size = integrand.active.shape[1], math.prod(integrand.shape)
        self._most_halvings = min(_MOST_HALVINGS, _MOST_HALVED_VALUES // size)
        self._replicas = integrand.dimensions, REPLICAS
        record = [
            ("active", bool),
            ("part", int),
            ("count", int),  # the points of each replica so far
            ("due", int),  # the count from which it may be adapted
            ("shifts", np.uint32, self._replicas),
            ("sums", float, (REPLICAS, size)),
            ("mean", float, (size,)),
            ("variance", float, (size,)),
        ]
        cells = np.zeros(integrand.active.shape, np.dtype(record, align=True))
        self._cells: np.ndarray = cells
        cells["active"], cells["part"] = integrand.active, np.arange(self._parts)
        cells["shifts"] = [sampler.new_shifts(s, self._parts, *self._replicas) for s in streams]
        cells["due"] = _ADAPT_FROM
        self._warps: dict[tuple[int, int], Warp] = {}
        self._extend(np.nonzero(integrand.active), 0, integrand.first)

    def total(self, field: str, events: np.ndarray) -> np.ndarray:
        """The "mean" or the "variance" of some events, as (event, grid point)."""
        # Cell after cell: `sum` would round in a way that depends on the room that others need.
        return sum(self._cells[field][events].swapaxes(0, 1), np.zeros(()))

    def refine(self, events: np.ndarray, tolerance: np.ndarray, most_points: int) -> np.ndarray:
        """Work on the cells that add most, for their cost, to an error above its tolerance.

        Says which of the `events` got more points.
        """
        counts, variance, active, due = (
            self._cells[field][events] for field in ("count", "variance", "active", "due")
        )
        excess = self.total("variance", events) / np.square(tolerance)
        largest = excess.max(axis=1, keepdims=True)
        urgent = excess > np.maximum(0.5 * largest, 1)
        gain = variance * urgent[:, np.newaxis] / np.maximum(counts, 1)[..., np.newaxis]
        leading = (gain > 0.6 * gain.max(axis=1, keepdims=True)).any(axis=2)
        lagging = counts * _LARGEST_LAG <= counts.max(axis=1, keepdims=True)
        affordable = REPLICAS * counts.sum(axis=1, keepdims=True) < most_points
        wanted = (leading | lagging) & active & (largest > 1) & affordable

        adapting = wanted & leading & (counts >= due) & (largest > _WORTH_ADAPTING)
        for row, cell in np.argwhere(adapting).tolist():
            self._adapt(int(events[row]), cell, tolerance[row] ** -2.0)
        for done in np.unique(counts[wanted & ~adapting]).tolist():
            rows, cells = np.nonzero(wanted & ~adapting & (counts == done))
            self._extend((events[rows], cells), done, 2 * done)
        return wanted.any(axis=1)

    def _adapt(self, event: int, cell: int, emphasis: np.ndarray) -> None:
        """Learn new warps from points of their own, and forget what was summed with the old one."""
        count, part = (int(self._cells[field][event, cell]) for field in ("count", "part"))
        size, stream = min(REPLICAS * count, _LARGEST_SURVEY), self._streams[event]

        def survey(warp: Warp) -> tuple[np.ndarray, np.ndarray]:
            return sampler.survey(self._integrand, Task(event, part, warp), emphasis, size, stream)

        if not (warp := self._warps.get((event, cell))):
            warp = Warp.identity(self._integrand.dimensions)
            warp = warp.adapted(*survey(warp))
        u, squares = survey(warp)
        halvings = int(self._cells["active"][event, self._parts :].sum())
        if halvings < self._most_halvings and len(u) > 1 and is_informative(squares):
            places = cell, self._parts + halvings
            for place, half in zip(places, warp.halves(u, squares), strict=True):
                self._start(event, place, part, half, count, due=count)
        else:
            self._start(
                event, cell, part, warp.adapted(u, squares), 2 * count, _ADAPT_EVERY * count
            )

    def _start(self, event: int, cell: int, part: int, warp: Warp, count: int, due: int) -> None:
        if cell == self._cells.shape[1]:
            wider = np.zeros((len(self._cells), cell + _ROOM), self._cells.dtype)
            wider[:, :cell] = self._cells
            self._cells = wider
        shifts = sampler.new_shifts(self._streams[event], *self._replicas)
        self._cells[event, cell] = True, part, 0, due, shifts, 0.0, 0.0, 0.0
        self._warps[event, cell] = warp
        self._extend((np.array([event]), np.array([cell])), 0, count)

    def _extend(self, places: tuple[np.ndarray, ...], start: int, stop: int) -> None:
        cells = self._cells
        tasks = [
            Task(event, part, self._warps.get((event, cell)))
            for event, cell, part in np.transpose([*places, cells["part"][places]]).tolist()
        ]
        found = sampler.sums(self._integrand, tasks, cells["shifts"][places], start, stop)
        found += cells["sums"][places]
        mean = np.einsum("trg->tg", found) / REPLICAS
        cells["sums"][places], cells["count"][places], cells["mean"][places] = (
            found,
            stop,
            mean / stop,
        )
        found -= mean[:, np.newaxis]
        scatter = np.einsum("trg,trg->tg", found, found) / (REPLICAS * (REPLICAS - 1) * stop**2)
        # Refining stops when the scatter is small, also by luck. So it may fall only so fast.
        cells["variance"][places] = np.maximum(scatter, cells["variance"][places] / _FASTEST_FALL)
