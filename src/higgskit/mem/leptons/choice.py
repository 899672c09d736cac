"""Makes each point of a four-lepton integral stand for a whole lattice of candidates.

All candidates are weighed by the cheap `Guess`, and one is drawn in proportion to its weight. Only
that one needs the matrix element. This is resampled importance sampling (Talbot, Cline and Egbert,
2005), which has no bias.
"""

from typing import NamedTuple

import numpy as np

from higgskit.compute.jit import formula, lean_kernel
from higgskit.compute.lanes import LANES, batches, empty_lanes, floor, load, sqrt, store, where
from higgskit.kinematics.vectors import FourVector, dot, store_vector
from higgskit.mem.leptons.guess import Guess, guessed
from higgskit.mem.leptons.mapping import Planes
from higgskit.mem.maps import peak

# A lattice suits an integrand that falls to 0 at every face of the cube.
CANDIDATES, _GENERATOR = 32, (1, 5, 13, 9)


class Leptons(NamedTuple):
    """The last axis runs over tasks, masses and points. A point with no weight may be NaN."""

    pt: np.ndarray
    momenta: np.ndarray  # with a batch of NaN at the end
    weights: np.ndarray  # Π d³p/2E per unit of `u` and angle


class _Candidates(NamedTuple):
    """Of one batch of points. The last two axes are the candidate and the lane."""

    z: np.ndarray  # (axis, ...)
    pt: np.ndarray  # (lepton, ...)
    slopes: np.ndarray  # Π dz/du
    recoil2: np.ndarray
    jacobians: np.ndarray
    guesses: np.ndarray
    starts: np.ndarray  # the sum of Jacobian × guess over the earlier ones


def choose(
    planes: Planes, guess: Guess, events: np.ndarray, u: np.ndarray, candidates: int
) -> Leptons:
    """From `u` (dimension, task, point), which has one dimension more than the planes."""
    size = planes.masses.size * u.shape[2]
    # Rows whose length is a power of two would compete for the same sets of the cache.
    leptons = Leptons(empty_lanes(4, size), empty_lanes(4, 4, size + LANES), empty_lanes(size))
    leptons.momenta[..., size:] = np.nan
    z, pt, others = (empty_lanes(rows, candidates, LANES) for rows in (len(u) - 1, 4, 5))
    room = _Candidates(z, pt, *others)
    _choose(np.ascontiguousarray(u), planes, guess, events, room, leptons)
    return leptons


@formula
def _scatter(u: np.ndarray, task: int, point: int, room: _Candidates) -> None:
    """The lattice, shifted by the point. Along the first axis it repeats after one step."""
    step = 1 / len(room.slopes)
    for one in range(len(room.slopes)):
        z, slopes = peak((load(u, (0, task, point)) + one) * step)
        store(room.z, (0, one, 0), z)
        for axis in range(1, len(room.z)):
            shifted = load(u, (axis, task, point)) + one * _GENERATOR[axis] * step
            z, slope = peak(shifted - floor(shifted))
            store(room.z, (axis, one, 0), z)
            slopes *= slope
        store(room.slopes, (one, 0), slopes)


@formula
def _on_plane(steps: np.ndarray, z: np.ndarray, one: int) -> float:
    pt = steps[len(z)] + steps[0] * load(z, (0, one, 0))
    for axis in range(1, len(z)):
        pt += steps[axis] * load(z, (axis, one, 0))
    return where(pt > 0.0, pt, np.nan)


@formula
def _direction(row: np.ndarray) -> FourVector:
    return FourVector(row[0], row[1], row[2], row[3])


@formula
def _place(planes: Planes, task: int, which: int, room: _Candidates) -> None:
    maps, mass, unit = planes.maps[task, which], planes.masses[task, which], planes.directions[task]
    for one in range(len(room.slopes)):
        a, b = _on_plane(maps[0], room.z, one), _on_plane(maps[1], room.z, one)
        c, d = _on_plane(maps[2], room.z, one), _on_plane(maps[3], room.z, one)
        total = a * _direction(unit[0]) + b * _direction(unit[1])
        total = total + c * _direction(unit[2]) + d * _direction(unit[3])
        jacobian = planes.volumes[task, which] * load(room.slopes, (one, 0))
        if mass:
            scale = mass / sqrt(dot(total, total))
            a, b, c, d, total = scale * a, scale * b, scale * c, scale * d, scale * total
            for _ in range(planes.half_power):
                jacobian *= scale * scale
        store(room.pt, (0, one, 0), a)
        store(room.pt, (1, one, 0), b)
        store(room.pt, (2, one, 0), c)
        store(room.pt, (3, one, 0), d)
        store(room.recoil2, (one, 0), total.x * total.x + total.y * total.y)
        store(room.jacobians, (one, 0), jacobian * (a * b) * (c * d) * 0.5**4)


@formula
def _weigh(guess: Guess, event: int, room: _Candidates) -> float:
    """The sum of Jacobian × guess."""
    total = 0.0
    for one in range(len(room.slopes)):
        a, b = load(room.pt, (0, one, 0)), load(room.pt, (1, one, 0))
        c, d = load(room.pt, (2, one, 0)), load(room.pt, (3, one, 0))
        value = guessed(guess, event, (a, b, c, d), load(room.recoil2, (one, 0)))
        store(room.guesses, (one, 0), value)
        store(room.starts, (one, 0), total)
        weight = value * load(room.jacobians, (one, 0))
        total += where(weight > 0.0, weight, 0.0)
    return total


@formula
def _drawn(numbers: np.ndarray, starts: np.ndarray, target: float) -> float:
    """That of the last candidate which starts below `target`."""
    number = load(numbers, (0, 0))
    for one in range(1, len(starts)):
        number = where(load(starts, (one, 0)) < target, load(numbers, (one, 0)), number)
    return number


@lean_kernel
def _choose(
    u: np.ndarray, planes: Planes, guess: Guess, events: np.ndarray, room: _Candidates, out: Leptons
) -> None:
    masses, points = planes.masses.shape[1], u.shape[2]
    for task in range(len(events)):
        for point in batches(points):
            _scatter(u, task, point, room)
            for which in range(masses):
                _place(planes, task, which, room)
                total = _weigh(guess, events[task], room)
                target = total * load(u, (len(u) - 1, task, point))
                place = (task * masses + which) * points + point
                for lepton in range(4):
                    pt = _drawn(room.pt[lepton], room.starts, target)
                    momentum = pt * _direction(planes.directions[task, lepton])
                    store(out.pt, (lepton, place), pt)
                    store_vector(out.momenta, lepton, place, momentum)
                own = _drawn(room.guesses, room.starts, target)
                store(out.weights, (place,), total / (len(room.slopes) * own))
