"""The transfer functions of an event's jets, tabulated in true pT for every energy scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from higgskit.compute.jit import formula
from higgskit.compute.lanes import batches, empty_lanes, load, sqrt, store, where
from higgskit.mem.transfer import Transfer

NODES = 256  # at even steps of √pT

# A table ends where the function has fallen by this factor, or ten times away from its peak.
_NEGLIGIBLE, _REACH = 1e-8, np.log(10.0)
_SURVEY = np.linspace(-1, 1, 97)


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
    """The tables of an event's jets, as kernels take them."""

    values: np.ndarray  # (node, scale): one table after another, and then two rows of 0
    ranges: np.ndarray  # each table's first √pT, and its nodes per unit

    @staticmethod
    def of(tables: Sequence[JetTable]) -> "Responses":
        scales = tables[0].values.shape[1]
        values = empty_lanes(len(tables) * NODES + 2, scales)
        values[:] = 0.0
        values[:-2, :scales] = np.concatenate([table.values for table in tables])
        first, last = np.sqrt([(table.lowest, table.highest) for table in tables]).T
        return Responses(values, np.column_stack([first, (NODES - 1) / (last - first)]))


@formula
def _between(values: np.ndarray, place: float, scale: int) -> float:
    row = int(place)
    below = load(values, (row, scale))
    return below + (place - row) * (load(values, (row + 1, scale)) - below)


@formula
def look_up(tables: Responses, chosen: np.ndarray, jet_pt: np.ndarray, out: np.ndarray) -> None:
    """Π W(jet) into `out[point, scale]`. `chosen` names each jet's table; `jet_pt` is used up."""
    values, places = tables.values, jet_pt
    for jet, table in enumerate(chosen):
        for point in batches(len(out)):
            root = sqrt(load(jet_pt, (jet, point)))
            node = (root - tables.ranges[table, 0]) * tables.ranges[table, 1]
            inside = (node >= 0.0) & (node < NODES - 1.0)
            store(places, (jet, point), where(inside, node + table * NODES, len(values) - 2.0))
    for point in range(len(out)):
        a, b, c, d = places[0, point], places[1, point], places[2, point], places[3, point]
        for scale in batches(out.shape[1]):
            b_quarks = _between(values, a, scale) * _between(values, b, scale)
            light = _between(values, c, scale) * _between(values, d, scale)
            store(out, (point, scale), b_quarks * light)
