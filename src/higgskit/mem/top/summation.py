"""From random numbers to sums on the grid, a block of points at a time, so as to stay in cache.

A point's weight on the grid is the outer product of two vectors: one over the masses, from the
matrix element, and one over the scales, from the jets' tables.
"""

from typing import NamedTuple

import numpy as np

from higgskit.amplitudes.top_pair import Couplings, top_pair
from higgskit.compute.jit import formula, lean_kernel
from higgskit.compute.lanes import (
    BLOCK,
    LANES,
    batches,
    blocks,
    empty_lanes,
    load,
    load_across,
    store,
)
from higgskit.mem.top.jet_tables import Responses, look_up
from higgskit.mem.top.mapping import Partons, Points, Space, map_partons
from higgskit.mem.top.theory import weigh_beams


class Model(NamedTuple):
    densities: np.ndarray
    sqrts: float
    couplings: Couplings
    poles: np.ndarray
    responses: Responses
    tables: np.ndarray  # that of each jet


class Room(NamedTuple):
    """For one block."""

    partons: Partons
    luminosities: np.ndarray
    by_mass: np.ndarray  # (mass, point)
    by_scale: np.ndarray  # (point, scale)

    @staticmethod
    def of(masses: int, scales: int) -> "Room":
        # Rows whose length is a power of two would compete for the same sets of the cache.
        by_mass, by_scale = empty_lanes(masses, BLOCK + LANES), empty_lanes(BLOCK, scales)
        return Room(Partons.empty(BLOCK), empty_lanes(2, BLOCK), by_mass, by_scale)


@formula
def _add_outer_products(room: Room, first: int, count: int, sums: np.ndarray) -> None:
    by_mass, last = room.by_mass, len(sums) - 1
    # Four masses at a time, so that each row of `by_scale` is fetched once for them.
    for mass in range(0, len(sums), 4):
        second, third, fourth = min(mass + 1, last), min(mass + 2, last), min(mass + 3, last)
        for scale in batches(sums.shape[1]):
            a, b = load(sums, (mass, scale)), load(sums, (second, scale))
            c, d = load(sums, (third, scale)), load(sums, (fourth, scale))
            for point in range(np.uint64(first), np.uint64(first + count)):
                row = load(room.by_scale, (point, scale))
                a += by_mass[mass, point] * row
                b += by_mass[second, point] * row
                c += by_mass[third, point] * row
                d += by_mass[fourth, point] * row
            for index, value in ((mass, a), (second, b), (third, c), (fourth, d)):
                store(sums, (index, scale), value)


@formula
def _add_squares(room: Room, emphasis: np.ndarray, squares: np.ndarray) -> None:
    for point in batches(BLOCK):
        total = load(squares, (point,))
        for scale in range(emphasis.shape[1]):
            response, inner = load_across(room.by_scale, (point, scale)), total - total
            for mass in range(len(emphasis)):
                value = load(room.by_mass, (mass, point))
                inner += emphasis[mass, scale] * value * value
            total += inner * response * response
        store(squares, (point,), total)


@lean_kernel
def add_points(
    points: Points,
    space: Space,
    model: Model,
    room: Room,
    sums: np.ndarray,
    emphasis: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Add each point's values to `sums[replica, mass, scale]`, one replica's points after another.

    If `sums` is empty, add Σ emphasis[mass, scale] × value² to `squares[point]` instead.
    The number of points is a power of two, from `BLOCK` up.
    """
    partons, size = room.partons, points.u.shape[1]
    for start in blocks(size):
        map_partons(points, start, space, partons)
        weigh_beams(
            partons.momenta, partons.weights, model.densities, model.sqrts, room.luminosities
        )
        top_pair(partons.momenta, room.luminosities, model.poles, model.couplings, room.by_mass)
        look_up(model.responses, model.tables, partons.jet_pt, room.by_scale)
        if len(sums):
            each = size // len(sums)
            for first in range(0, BLOCK, each):
                _add_outer_products(room, first, min(each, BLOCK), sums[(start + first) // each])
        else:
            _add_squares(room, emphasis, squares[start : start + BLOCK])
