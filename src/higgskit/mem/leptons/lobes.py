"""Splits a transfer function that has two peaks, or a broad one under a narrow one, into lobes.

Each choice of a lobe for every lepton is an integral with one peak, which its points cannot miss.
The shares of the lobes add up to 1 at every pT, so a poor split adds no bias.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from higgskit.mem.shapes import CrystalBall, Shape
from higgskit.mem.transfer import Transfer

_PT = np.geomspace(5, 320, 7)  # at which the lobes are fitted
_LEVELS = (np.arange(256) + 0.5) / 256
_STEPS = 40
# A shape is split if more than this share lies so many widths from its larger lobe.
_FAR_SHARE, _FAR = 0.01, 5.0
# `LeptonMap` follows a Crystal Ball's tail by itself, and faster, unless its share is above the
# first number or its core is narrower than the second.
_HEAVY_TAIL, _NARROW_CORE = 0.1, 0.004
_WHOLE = np.array([[1.0, 0.0], [0.0, 0.0], [1.0, 1.0]])


def _log_heights(z: Any, share: Any, centre: Any, width: Any) -> np.ndarray:
    return np.log(share / width) - 0.5 * np.square((z - centre) / width)


def _two_gaussians(z: np.ndarray) -> np.ndarray:
    """Rows of share, centre and width for these values, by expectation–maximisation."""
    fits = []
    for second in np.abs(z) > 1.5, z < z.mean(), z > z.mean() + z.std():
        owned = np.clip(np.array([~second, second], float), 1e-3, None)
        for _ in range(_STEPS):
            size = owned.sum(axis=1, keepdims=True) + 1e-9
            centre = owned @ z[:, np.newaxis] / size
            variance = (owned * np.square(z - centre)).sum(axis=1, keepdims=True) / size
            lobes = np.array([size / len(z), centre, np.sqrt(variance + 1e-4)])
            heights = _log_heights(z, *lobes)
            total = logsumexp(heights, axis=0)
            owned = np.exp(heights - total)
        fits.append((total.sum(), lobes[..., 0]))
    best = max(fits, key=lambda fit: fit[0])[1]
    return best[:, np.argsort(-best[0])]


def fitted_lobes(shape: Shape) -> np.ndarray:
    """(pT, quantity, lobe): the share, and the centre and width in units of the shape's core."""
    found = np.tile(_WHOLE, (len(_PT), 1, 1))
    for row, pt in zip(found, _PT, strict=True):
        centre, width = shape.core(pt)
        z = (np.maximum(shape.exceeded(_LEVELS, pt), 0) - centre) / width
        if np.abs(z).max() > _FAR or np.diff(-z).max() > 0.5:
            lobes = _two_gaussians(z)
            most = _FAR_SHARE
            if isinstance(shape, CrystalBall):
                most = _HEAVY_TAIL if width > _NARROW_CORE else 0.0
            if (np.abs(z - lobes[1, 0]) > _FAR * lobes[2, 0]).mean() > most:
                row[:] = lobes
    return found


class Kind(NamedTuple):
    """The electrons or the muons."""

    function: Transfer
    leptons: np.ndarray  # (lepton, event): which are of this kind
    lobes: np.ndarray  # the `fitted_lobes` of each region of η


class Lobes:
    """Each event once for every choice of lobes. Those copies lie along the last axis.

    The arguments are measured values (lepton, event), where an error of 0 is unknown. `pt` is the
    likely true pT in each lobe, and `widths` are relative to it.
    """

    def __init__(
        self, kinds: Sequence[Kind], measured: np.ndarray, eta: np.ndarray, errors: np.ndarray
    ) -> None:
        self._kinds, self._measured = kinds, (measured, eta, errors)
        (pt, widths), lobes = np.empty((2, *eta.shape)), np.empty((*eta.shape, 3, 2))
        for function, own, table in kinds:
            pt[own], widths[own] = function.likely(measured[own], eta[own])
            nearest = np.abs(np.log(pt[own, np.newaxis] / _PT)).argmin(axis=1)
            lobes[own] = table[function.response.region(eta[own]), nearest]
        widths = np.where(errors > 0, errors / measured, widths)
        self._lobes, self._pt, self._widths = lobes, pt, widths

        is_split = any(kind.lobes[..., 0, 1].any() for kind in kinds)
        choices = np.array(list(itertools.product(range(1 + is_split), repeat=4))).T
        self.copies, self._choices = choices.shape[1], np.tile(choices, pt.shape[1])
        chosen = np.take_along_axis(lobes, choices[:, np.newaxis, np.newaxis], axis=3)
        share, centre, width = np.moveaxis(chosen, 2, 0)
        ratio = np.maximum(1 + widths[..., np.newaxis] * centre, 0.1)
        self.pt = (pt[..., np.newaxis] / ratio).reshape(4, -1)
        self.widths = (widths[..., np.newaxis] * width / ratio).reshape(4, -1)
        self.exists = (share > 0).all(axis=0)  # (event, copy)

    def density(self, true: np.ndarray, copies: Any = slice(None)) -> np.ndarray:
        """Of the lobes of some copies, at true pT (lepton, copy, point)."""
        events = np.arange(self.pt.shape[1])[copies] // self.copies
        whole = self._response(true, events)
        if self.copies == 1:
            return whole
        z = (self._pt[:, events, np.newaxis] / true - 1) / self._widths[:, events, np.newaxis]
        first, second = self._lobes[:, events, ..., np.newaxis].transpose(3, 2, 0, 1, 4)
        odds = _log_heights(z, *second) - _log_heights(z, *first)
        return whole * expit(np.where(self._choices[:, copies, np.newaxis], odds, -odds))

    def _response(self, true: np.ndarray, events: np.ndarray) -> np.ndarray:
        """W″, before it is split."""
        found, pt, eta, errors = np.empty(true.shape), *(a[:, events] for a in self._measured)
        for kind, given in itertools.product(self._kinds, (False, True)):
            if (own := kind.leptons[:, events] & ((errors > 0) == given)).any():
                error = errors[own, None] if given else None
                measured, place = pt[own, None], eta[own, None]
                found[own] = kind.function.density(measured, true[own], place, error=error)
        return found
