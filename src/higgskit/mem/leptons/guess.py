"""A cheap likeness of the four-lepton integrand, by which one of many candidates is chosen.

It holds all that changes quickly: the transfer functions, the Z propagators and the recoil.
A poor guess adds variance and never a bias, as long as it is above 0.
"""

from typing import NamedTuple

import numpy as np

from higgskit.amplitudes.electroweak import Electroweak
from higgskit.compute.jit import formula
from higgskit.compute.lanes import absolute, floor, gather, rough_ratio, rough_sqrt, where
from higgskit.kinematics.vectors import FourVector, dot
from higgskit.mem.leptons.lobes import Lobes
from higgskit.mem.recoil import Recoil

# A table has even steps in z / (|z| + _BEND), where z is the number of widths from the likely pT.
_NODES, _BEND = 160, 16.0
_MIDDLE = (_NODES - 1) / 2
_LAST = _NODES - 1.001  # so that a node above it exists: `gather` checks no bounds
# The tables hold this root of each function, which is so smooth that few nodes follow it.
_SQUARINGS = 4
_ROOT = 0.5**_SQUARINGS
# A root is at least these shares of its neighbours and of the peak, also where the function is 0.
_OF_NEIGHBOURS, _OF_PEAK = 0.85, 1e-9
_PAIRS = np.array([[0, 2, 0, 2], [1, 3, 3, 1]])


class Guess(NamedTuple):
    """Arrays (event, ...)."""

    roots: np.ndarray  # (lepton, node)
    centres: np.ndarray  # (lepton)
    bends: np.ndarray  # (lepton), in GeV
    pairs: np.ndarray  # m²/(mZ² pT pT′) of the pairs 01, 23, 03 and 21
    identical: np.ndarray  # 1 for one flavour, where the last two can be Z bosons as well
    relative_width: float  # of the Z
    recoil_slope: float

    @staticmethod
    def of(
        lobes: Lobes, directions: np.ndarray, identical: np.ndarray, z: Electroweak, recoil: Recoil
    ) -> "Guess":
        """`identical` says which events have one flavour."""
        pt, slope = lobes.pt, 2 / recoil.mean if recoil.mean else 0.0
        bends = _BEND * pt * lobes.widths
        steps = (np.arange(_NODES) - _MIDDLE) / (_NODES / 2)
        true = pt[..., None] + bends[..., None] * steps / (1 - np.abs(steps))
        roots = np.nan_to_num(lobes.density(np.maximum(true, 0.01 * pt[..., None])) ** _ROOT)
        roots /= roots.max(axis=2, keepdims=True)
        around = _OF_NEIGHBOURS * np.pad(roots, ((0, 0), (0, 0), (1, 1)))
        roots = np.fmax(np.max([roots, around[..., 2:], around[..., :-2]], axis=0), _OF_PEAK)
        first, second = (FourVector(*directions[side].swapaxes(0, 1)) for side in _PAIRS)
        pairs = 2 * dot(first, second) / z.z_mass**2
        return Guess(
            roots.swapaxes(0, 1).copy(),
            pt.T.copy(),
            bends.T.copy(),
            pairs.T.copy(),
            identical.astype(float),
            z.z_width / z.z_mass,
            slope,
        )


@formula
def _root(guess: Guess, event: int, lepton: int, pt: float) -> float:
    offset = pt - guess.centres[event, lepton]
    step = rough_ratio(offset, absolute(offset) + guess.bends[event, lepton])
    node = _MIDDLE + _NODES / 2 * step
    node = where(node > 0.0, where(node < _LAST, node, _LAST), 0.0)  # also for NaN
    below = floor(node)
    low = gather(guess.roots, (event, lepton, 0), below)
    return low + (node - below) * (gather(guess.roots, (event, lepton, 1), below) - low)


@formula
def _off_shell(guess: Guess, event: int, pair: int, product: float) -> float:
    distance = guess.pairs[event, pair] * product - 1.0
    return distance * distance + guess.relative_width * guess.relative_width


@formula
def guessed(guess: Guess, event: int, pt: tuple[float, ...], recoil2: float) -> float:
    """At four true pT, whose sum has the square `recoil2`."""
    a, b, c, d = pt
    roots = _root(guess, event, 0, a) * _root(guess, event, 1, b)
    roots *= _root(guess, event, 2, c) * _root(guess, event, 3, d)
    fall = _ROOT * guess.recoil_slope * rough_sqrt(recoil2)
    # The divisor is the start of the series of exp(fall).
    value = rough_ratio(roots, 1.0 + fall * (1.0 + 0.5 * fall))
    for _ in range(_SQUARINGS):
        value *= value
    straight = _off_shell(guess, event, 0, a * b) * _off_shell(guess, event, 1, c * d)
    crossed = _off_shell(guess, event, 2, a * d) * _off_shell(guess, event, 3, c * b)
    both = rough_ratio(crossed + guess.identical[event] * straight, straight * crossed)
    # Each lepton's two spinors give |M|² a factor of its pT.
    return value * both * (a * b) * (c * d)
