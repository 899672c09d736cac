"""The parton momenta of one assignment of jets, sampled along all four resonances.

On the hadronic side the virtualities of the W and the top fix two energies in closed form. On the
leptonic side the W's virtuality leaves an ellipse in the b quark's pT and the neutrino's pz.
Solving for the top's virtuality too would give a quartic, whose Jacobian diverges where two roots
meet. Instead the ellipse is cut into arcs, and a point is drawn along it by the top's propagator.
"""

from typing import NamedTuple

import numpy as np

from higgskit.amplitudes.top_pair import (
    B_HADRONIC,
    B_LEPTONIC,
    DOWN_TYPE,
    LEPTON,
    NEUTRINO,
    UP_TYPE,
    load_vector,
)
from higgskit.compute.jit import formula, lean_kernel
from higgskit.compute.lanes import (
    LANES,
    absolute,
    empty_lanes,
    load,
    rough_ratio,
    sqrt,
    store,
    where,
)
from higgskit.kinematics.vectors import FourVector, choose, dot, store_vector
from higgskit.mem.maps import (
    Poles,
    bell,
    bell_density,
    bell_inverse,
    bell_slope,
    clipped,
    nearest_pole,
    peak,
    resonance_or_peak,
    rough_bell_inverse,
)

DIMENSIONS = 6

_ARCS = 8  # on each half of the ellipse
_DISTANCE, _AREA, _PT, _SHARE = range(4)


class Peaks(NamedTuple):
    """Where the transfer functions are large, as true pT."""

    leptonic: float
    leptonic_width: float
    lowest: float  # outside these two, that of the leptonic b quark vanishes
    highest: float
    hadronic: float
    hadronic_width: float
    product: float  # of the two light quarks
    product_width: float
    root_ratio: float  # the square root of their ratio, once they make a W boson
    root_ratio_width: float  # relative


class Space(NamedTuple):
    peaks: Peaks
    w_pole: Poles
    top_poles: Poles


class Points(NamedTuple):
    u: np.ndarray
    # The lepton, the leptonic and the hadronic b and the two light jets at unit pT, for every point
    # or for one batch.
    directions: np.ndarray
    given: np.ndarray  # rows of the lepton's pT, the system's qx and qy, and a weight


class Partons(NamedTuple):
    momenta: np.ndarray
    jet_pt: np.ndarray
    weights: np.ndarray  # the given one times Π d³p/2E per unit of `u` and angle
    scratch: np.ndarray

    @staticmethod
    def empty(size: int) -> "Partons":
        shapes = (6, 4, size), (4, size), (size,), (4, 2 * _ARCS + 2, LANES)
        return Partons(*(empty_lanes(*shape) for shape in shapes))


class Ellipse(NamedTuple):
    """Polynomials in the b quark's pT, in the frame where the lepton has no pz."""

    pz_squared: tuple[float, float, float]  # of the neutrino
    distance: tuple[float, float, float]  # of the top from its pole in half-widths, at pz = 0
    tilt: float  # what pT × pz adds to that
    low: float
    high: float
    bias: float  # √(high/low), which spreads the arcs evenly in ln pT


@formula
def _polynomial(coefficients: tuple[float, float, float], x: float) -> float:
    return coefficients[0] + x * (coefficients[1] + x * coefficients[2])


@formula
def _along(ellipse: Ellipse, t: float) -> tuple[float, float, float]:
    """The b quark's pT, |pz| and dpT/dt, for t from 0 to 1. Both ends are approached slowly."""
    smooth = t * t * (3.0 - 2.0 * t)
    inverse = 1.0 / (smooth + (1.0 - smooth) * ellipse.bias)
    length = (ellipse.high - ellipse.low) * inverse
    pt = ellipse.low + length * smooth
    pz = sqrt(absolute(_polynomial(ellipse.pz_squared, pt)))
    return pt, pz, length * inverse * ellipse.bias * (6.0 * t * (1.0 - t))


@formula
def _draw_on(
    ellipse: Ellipse, u: float, peaks: Peaks, scratch: np.ndarray
) -> tuple[float, float, float]:
    """The b quark's pT, the neutrino's pz, and dpT / (|pz| du)."""
    last = 2 * _ARCS + 1
    for node in range(_ARCS + 1):
        pt, pz, _ = _along(ellipse, node / _ARCS)
        middle = _polynomial(ellipse.distance, pt)
        for place, sign in ((node, 1.0), (last - node, -1.0)):
            distance = middle + sign * ellipse.tilt * pt * pz
            store(scratch, (_DISTANCE, place, 0), distance)
            store(scratch, (_AREA, place, 0), rough_bell_inverse(distance))
            store(scratch, (_PT, place, 0), pt)
            store(scratch, (_SHARE, place, 0), pz)

    # An arc's share: its length, its mean propagator, and the jet's response nearest the pole.
    total = u - u
    for arc in range(last):
        start, pt = load(scratch, (_DISTANCE, arc, 0)), load(scratch, (_PT, arc, 0))
        rise = load(scratch, (_DISTANCE, arc + 1, 0)) - start
        step = load(scratch, (_PT, arc + 1, 0)) - pt
        area = load(scratch, (_AREA, arc + 1, 0)) - load(scratch, (_AREA, arc, 0))
        pz = load(scratch, (_SHARE, arc, 0)) + load(scratch, (_SHARE, arc + 1, 0))
        pull = pt + step * clipped(rough_ratio(-start, rise), 0.0, 1.0) - peaks.leptonic
        response = 1.0 + pull * pull * (0.125 / peaks.leptonic_width**2)
        divisor = (absolute(rise) + 1e-9) * (pz + 1e-9) * response * response * response
        share = rough_ratio(absolute(step) * (absolute(area) + 1e-7), divisor)
        share = where(share > 0.0, share, 0.0)
        store(scratch, (_SHARE, arc, 0), share)
        total += share

    target = u * total
    chosen = start = end = within = share = running = u - u
    for arc in range(last):
        here = running <= target
        chosen, within = where(here, 1.0 * arc, chosen), where(here, target - running, within)
        start = where(here, load(scratch, (_DISTANCE, arc, 0)), start)
        end = where(here, load(scratch, (_DISTANCE, arc + 1, 0)), end)
        share = where(here, load(scratch, (_SHARE, arc, 0)), share)
        running += load(scratch, (_SHARE, arc, 0))

    # Along the arc the top's distance from its pole is taken as a parabola.
    sign = where(chosen < _ARCS, 1.0, -1.0)
    first = where(chosen < _ARCS, chosen, last - chosen)
    rise = where(absolute(end - start) < 1e-2, 1e-2, end - start)
    before = bell_inverse(start)
    area = bell_inverse(start + rise) - before
    v = before + area * within / share
    linear = clipped((bell(v) - start) / rise, 0.0, 1.0)
    pt, pz, _ = _along(ellipse, (first + 0.5 * sign) * (1.0 / _ARCS))
    halfway = _polynomial(ellipse.distance, pt) + sign * ellipse.tilt * pt * pz
    bend = clipped(4.0 * (halfway - start) / rise - 2.0, -0.8, 0.8)
    steepness = sqrt((1.0 + bend) * (1.0 + bend) - 4.0 * bend * linear)
    fraction = 2.0 * linear / (1.0 + bend + steepness)
    pt, pz, slope = _along(ellipse, (first + sign * fraction) * (1.0 / _ARCS))
    density = _ARCS * share * bell_slope(v) * rise * steepness
    return pt, sign * pz, slope * total * area / (density * (pz + 1e-6))


@formula
def _transverse_mass2(lepton_pt: float, along: float, across: float) -> float:
    return 2.0 * lepton_pt * (sqrt(along * along + across * across) - along)


@formula
def _leptonic_side(
    u: tuple[float, float],
    lepton: tuple[float, FourVector],
    jet: FourVector,
    balance: tuple[float, float],
    poles: tuple[Poles, float, float],
    peaks: Peaks,
    scratch: np.ndarray,
) -> tuple[float, FourVector, float]:
    """The b quark's pT, the neutrino, and dpT dpz / (2E du²). Together they have pT `balance`."""
    (lepton_pt, axis), (w_pole, top_pole, half_width) = lepton, poles
    kx, ky = balance[0] * axis.x + balance[1] * axis.y, balance[1] * axis.x - balance[0] * axis.y
    nx, ny = jet.x * axis.x + jet.y * axis.y, jet.y * axis.x - jet.x * axis.y
    cosh, sinh = jet.t * axis.t - jet.z * axis.z, jet.z * axis.t - jet.t * axis.z

    # The W boson is at least as heavy as its transverse mass, which may keep it off its pole.
    least = likely = _transverse_mass2(
        lepton_pt, kx - peaks.leptonic * nx, ky - peaks.leptonic * ny
    )
    for pull in (-2.0, 2.0):
        pt = peaks.leptonic + pull * peaks.leptonic_width
        other = _transverse_mass2(lepton_pt, kx - pt * nx, ky - pt * ny)
        least = where(other < least, other, least)
    beyond = clipped(least - w_pole.low, 0.0, np.inf)
    pole = Poles(w_pole.low + beyond, w_pole.low + beyond, w_pole.half_width + 0.3 * beyond)
    likely = clipped(likely, 0.7 * w_pole.low, np.inf)
    s, slope = resonance_or_peak(u[0], pole, likely, 0.3 * w_pole.low)

    gap = 0.5 * s / lepton_pt  # the neutrino's energy less its momentum along the lepton
    a, b, c = ny * ny + 1e-18, ky * ny - gap * nx, gap * (gap + 2.0 * kx) - ky * ky
    far = b + where(b < 0.0, -1.0, 1.0) * sqrt(b * b + a * c)
    one, other = far / a, -c / far
    low, high = where(one < other, one, other), where(one < other, other, one)
    low = where(low < peaks.lowest, peaks.lowest, low)
    high = where(high > peaks.highest, peaks.highest, high)
    unit = 2.0 / half_width
    distance = (
        0.5 * unit * (s - top_pole),
        unit * (cosh * (lepton_pt + gap + kx) - nx * (lepton_pt + kx) - ny * ky),
        unit * (1.0 - cosh * nx),
    )
    ellipse = Ellipse((c, 2.0 * b, -a), distance, -unit * sinh, low, high, sqrt(high / low))
    pt, pz, measure = _draw_on(ellipse, u[1], peaks, scratch)

    energy = gap + kx - pt * nx
    neutrino = FourVector(
        balance[0] - pt * jet.x,
        balance[1] - pt * jet.y,
        axis.t * pz + axis.z * energy,
        axis.t * energy + axis.z * pz,
    )
    return pt, neutrino, where((high > low) & (s > 0.0), 0.25 * slope * measure / lepton_pt, 0.0)


@lean_kernel
def map_partons(points: Points, start: int, space: Space, out: Partons) -> None:
    """Fill `out` from the points from `start` on."""
    (u, directions, given), (peaks, w_pole, top_poles) = points, space
    momenta, jet_pt, weights, scratch = out
    for place in range(0, len(weights), LANES):
        point = start + place
        at = point if directions.shape[2] > LANES else 0
        lepton_axis, leptonic_axis = load_vector(directions, 0, at), load_vector(directions, 1, at)
        hadronic_axis = load_vector(directions, 2, at)
        first_axis, second_axis = load_vector(directions, 3, at), load_vector(directions, 4, at)

        opening = 2.0 * dot(first_axis, second_axis)
        centre, width = opening * peaks.product, opening * peaks.product_width
        w_squared, w_slope = resonance_or_peak(load(u, (3, point)), w_pole, centre, width)
        z, z_slope = peak(load(u, (2, point)))
        z = z * peaks.root_ratio_width
        cosh, mean = sqrt(1.0 + z * z), sqrt(w_squared / opening)
        root_ratio = peaks.root_ratio * (cosh + z)
        first_pt, second_pt = mean * root_ratio, mean / root_ratio
        first, second = first_pt * first_axis, second_pt * second_axis

        lever = 2.0 * dot(hadronic_axis, first + second)
        centre, width = w_squared + lever * peaks.hadronic, lever * peaks.hadronic_width
        top_squared, top_slope = resonance_or_peak(load(u, (0, point)), top_poles, centre, width)
        hadronic_pt = (top_squared - w_squared) / lever
        hadronic = hadronic_pt * hadronic_axis

        # Mostly the second top follows the first, to within both their widths. The other points
        # are spread over all masses, for when one of the two is far off its shell. The numbers
        # change only the efficiency.
        length, follows = top_poles.high - top_poles.low, nearest_pole(top_squared, top_poles)
        narrow = top_poles.half_width + min(top_poles.half_width, 0.25 * length)
        middle, wide = top_poles.low + 0.5 * length, 7.0 * top_poles.half_width + 0.45 * length
        spread = 0.11 + 0.18 * length / wide
        choice = load(u, (1, point))
        is_spread = choice < spread
        choice = where(is_spread, choice / spread, (choice - spread) / (1.0 - spread))
        pole, half_width = where(is_spread, middle, follows), where(is_spread, wide, narrow)
        lepton_pt = load(given, (0, point))
        lepton = lepton_pt * lepton_axis
        seen = first + second + hadronic + lepton
        leptonic_pt, neutrino, measure = _leptonic_side(
            (load(u, (4, point)), choice),
            (lepton_pt, lepton_axis),
            leptonic_axis,
            (load(given, (1, point)) - seen.x, load(given, (2, point)) - seen.y),
            (w_pole, pole, half_width),
            peaks,
            scratch,
        )

        top = leptonic_pt * leptonic_axis + lepton + neutrino
        by_narrow = bell_density(dot(top, top) - follows, narrow)
        by_wide = bell_density(dot(top, top) - middle, wide)
        measure *= where(is_spread, by_wide, by_narrow) / (
            by_narrow + spread * (by_wide - by_narrow)
        )

        # Either light jet may be the down-type quark.
        swap = load(u, (5, point)) < 0.5
        measure *= 2.0 * w_slope * z_slope * peaks.root_ratio_width * top_slope
        measure *= lepton_pt * leptonic_pt * hadronic_pt * first_pt * second_pt
        measure *= load(given, (3, point)) / (32.0 * opening * cosh * lever)
        store(weights, (place,), where((hadronic_pt > 0.0) & (measure > 0.0), measure, 0.0))
        store_vector(momenta, B_LEPTONIC, place, leptonic_pt * leptonic_axis)
        store_vector(momenta, LEPTON, place, lepton)
        store_vector(momenta, NEUTRINO, place, neutrino)
        store_vector(momenta, B_HADRONIC, place, hadronic)
        store_vector(momenta, DOWN_TYPE, place, choose(swap, second, first))
        store_vector(momenta, UP_TYPE, place, choose(swap, first, second))
        for jet, pt in enumerate((leptonic_pt, hadronic_pt, first_pt, second_pt)):
            store(jet_pt, (jet, place), pt)
