"""The transfer functions of an event's jets, tabulated in true pT for every energy scale.

A point's weight on the grid is then the outer product of two vectors: one over the masses, from
the matrix element, and one over the scales, from four rows of these tables.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from higgskit.compute.jit import formula, lean_kernel
from higgskit.compute.lanes import LANES, empty_lanes, load, load_across, sqrt, store, where
from higgskit.mem.transfer import Transfer

NODES = 256  # at even steps of √pT

# A table ends where the function has fallen by this factor, or ten times away from its peak.
_NEGLIGIBLE, _REACH = 1e-8, np.log(10.0)
_SURVEY = np.linspace(-1, 1, 97)
_BLOCK = 64


class JetTable(NamedTuple):
    values: np.ndarray  # (node, scale)
    lowest: float
    highest: float
    centre: float  # of the true pT, over all scales
    width: float
    resolution: float  # relative, at one scale


def tabulate(
    function: Transfer, pt: float, eta: float, error: float | None, scales: np.ndarray
) -> JetTable:
    centre, resolution = function.likely(pt / np.sqrt(scales[0] * scales[-1]), eta)
    spread = np.hypot(error / pt if error else resolution, np.log(scales[-1] / scales[0]) / 4)
    survey = centre * np.exp(spread * np.sinh(_SURVEY * np.arcsinh(_REACH / spread)))
    extremes = scales[[0, len(scales) // 2, -1]]
    heights = function.density(pt, survey[:, np.newaxis], eta, extremes, error).max(axis=1)
    inside = np.flatnonzero(~(heights < _NEGLIGIBLE * heights.max()))
    lowest, highest = survey[max(inside[0] - 1, 0)], survey[min(inside[-1] + 1, len(survey) - 1)]

    true = np.square(np.linspace(np.sqrt(lowest), np.sqrt(highest), NODES))
    values = function.density(pt, true[:, np.newaxis], eta, scales, error)
    # The spectrum of partons falls, which tempers the tail towards high pT.
    centre, width = _moments(true, values.sum(axis=1) / true)
    middle, narrow = _moments(true, values[:, len(scales) // 2] / true)
    return JetTable(values, lowest, highest, centre, width, narrow / middle)


def _moments(x: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    mean = weights @ x / weights.sum()
    return mean, np.sqrt(weights @ np.square(x - mean) / weights.sum())


class Responses(NamedTuple):
    """The tables of an assignment's four jets, with room for a block of points."""

    values: np.ndarray  # (node, scale): one table after another, and then two rows of 0
    ranges: np.ndarray  # each table's first √pT, and its nodes per unit
    chosen: np.ndarray  # each jet's table
    places: np.ndarray  # (jet, point)
    by_scale: np.ndarray  # (point, scale)

    @staticmethod
    def of(tables: Sequence[JetTable]) -> "Responses":
        scales = tables[0].values.shape[1]
        values = empty_lanes(len(tables) * NODES + 2, scales)
        values[:] = 0.0
        values[:-2, :scales] = np.concatenate([table.values for table in tables])
        first, last = np.sqrt([(table.lowest, table.highest) for table in tables]).T
        ranges = np.column_stack([first, (NODES - 1) / (last - first)])
        room = empty_lanes(4, _BLOCK), empty_lanes(_BLOCK, scales)
        return Responses(values, ranges, np.arange(4), *room)


@formula
def _between(values: np.ndarray, place: float, scale: int) -> float:
    row = int(place)
    below = load(values, (row, scale))
    return below + (place - row) * (load(values, (row + 1, scale)) - below)


@formula
def _look_up(tables: Responses, jet_pt: np.ndarray, start: int, count: int) -> None:
    """Π W(jet) of `count` points from `start` on, into `tables.by_scale`."""
    values, places = tables.values, tables.places
    for jet in range(4):
        table = tables.chosen[jet]
        for point in range(0, count, LANES):
            root = sqrt(load(jet_pt, (jet, start + point)))
            node = (root - tables.ranges[table, 0]) * tables.ranges[table, 1]
            inside = (node >= 0.0) & (node < NODES - 1.0)
            store(places, (jet, point), where(inside, node + table * NODES, len(values) - 2.0))
    for point in range(count):
        a, b, c, d = places[0, point], places[1, point], places[2, point], places[3, point]
        for scale in range(0, values.shape[1], LANES):
            b_quarks = _between(values, a, scale) * _between(values, b, scale)
            light = _between(values, c, scale) * _between(values, d, scale)
            store(tables.by_scale, (point, scale), b_quarks * light)


@lean_kernel
def add_outer_products(
    by_mass: np.ndarray, jet_pt: np.ndarray, tables: Responses, sums: np.ndarray
) -> None:
    """Add Σ by_mass[mass, point] Π W(jet)[scale] to `sums[replica, mass, scale]`.

    The points lie one replica after another, each in whole lanes.
    """
    replicas, masses, scales = sums.shape
    size = jet_pt.shape[1] // replicas
    for replica in range(replicas):
        for start in range(replica * size, (replica + 1) * size, _BLOCK):
            count = min(_BLOCK, (replica + 1) * size - start)
            _look_up(tables, jet_pt, start, count)
            # Four masses at a time, so that each row of `by_scale` is fetched once for them.
            for mass in range(0, masses, 4):
                second, third = min(mass + 1, masses - 1), min(mass + 2, masses - 1)
                fourth = min(mass + 3, masses - 1)
                for scale in range(0, scales, LANES):
                    a, b = load(sums, (replica, mass, scale)), load(sums, (replica, second, scale))
                    c, d = load(sums, (replica, third, scale)), load(sums, (replica, fourth, scale))
                    for point in range(count):
                        row, at = load(tables.by_scale, (point, scale)), np.uint64(start + point)
                        a += by_mass[mass, at] * row
                        b += by_mass[second, at] * row
                        c += by_mass[third, at] * row
                        d += by_mass[fourth, at] * row
                    for index, value in ((mass, a), (second, b), (third, c), (fourth, d)):
                        store(sums, (replica, index, scale), value)


@lean_kernel
def add_squares(
    by_mass: np.ndarray,
    jet_pt: np.ndarray,
    tables: Responses,
    emphasis: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add Σ emphasis[mass, scale] (by_mass[mass, point] Π W(jet)[scale])² to `out[point]`."""
    for start in range(0, len(out), _BLOCK):
        count = min(_BLOCK, len(out) - start)
        _look_up(tables, jet_pt, start, count)
        for point in range(0, count, LANES):
            total = load(out, (start + point,))
            for scale in range(emphasis.shape[1]):
                response, inner = load_across(tables.by_scale, (point, scale)), total - total
                for mass in range(len(emphasis)):
                    value = load(by_mass, (mass, start + point))
                    inner += emphasis[mass, scale] * value * value
                total += inner * response * response
            store(out, (start + point,), total)
