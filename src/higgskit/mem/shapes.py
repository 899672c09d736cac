"""The shape of a detector's response: the density of r = measured pT / true pT, given the true pT.

A parameter is one number, or the coefficients of 1, 1/√pT and 1/pT. They add linearly in a mean
and in quadrature in a width, so (0.05, 0.8, 2) is 5% ⊕ 80%/√pT ⊕ 2 GeV/pT.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtr, ndtri

from higgskit.errors import InputError

Curve = float | tuple[float, ...]

_ROOT_2PI = math.sqrt(2 * math.pi)
_BISECTIONS = 36


def _terms(curve: Curve) -> tuple[float, ...]:
    return curve if isinstance(curve, tuple) else (curve,)


def linear(curve: Curve, pt: Any) -> Any:
    first, *others = _terms(curve)
    return first + sum(c * pt ** -(power / 2) for power, c in enumerate(others, start=1) if c)


def quadrature(curve: Curve, pt: Any) -> Any:
    first, *others = (term * term for term in _terms(curve))
    return np.sqrt(first + sum(c / pt**power for power, c in enumerate(others, start=1) if c))


def checked_curve(name: str, curve: Any, is_width: bool) -> Curve:
    terms = np.atleast_1d(np.asarray(curve, dtype=float))
    if terms.ndim != 1 or not 1 <= len(terms) <= 3 or not np.isfinite(terms).all():
        raise InputError(f"{name} must be a number, or those of 1, 1/√pT and 1/pT, not {curve!r}")
    if is_width and ((terms < 0).any() or not terms.any()):
        raise InputError(f"{name} must be positive, not {curve!r}")
    return tuple(terms.tolist()) if np.ndim(curve) else float(curve)


def normal(ratio: Any, mean: Any, width: Any) -> Any:
    return np.exp(np.square(ratio - mean) * (-0.5 / np.square(width))) * (1 / (_ROOT_2PI * width))


class Shape(ABC):
    """Normalised over all r. A draw of r ≤ 0 stands for an object that is lost."""

    name: ClassVar[str]
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    def __post_init__(self) -> None:
        for key, value in vars(self).items():
            if key.endswith(("mean", "width")):
                object.__setattr__(self, key, checked_curve(key, value, key.endswith("width")))

    @abstractmethod
    def density(self, ratio: Any, pt: Any) -> Any:
        """Of `ratio`, the measured over the true pT, at the true `pt`."""

    @abstractmethod
    def above(self, ratio: Any, pt: Any) -> Any:
        """The probability of a larger ratio."""

    @abstractmethod
    def core(self, pt: Any) -> tuple[Any, Any]:
        """The centre and the width of the peak."""

    def exceeded(self, probability: Any, pt: Any) -> Any:
        """The inverse of `above`."""
        centre, width = self.core(pt)
        # Bisection in t, where r = centre + width × sinh t reaches far into both tails.
        t, step = np.zeros(np.broadcast(probability, pt).shape), 4.0
        for _ in range(_BISECTIONS):
            t += np.where(self.above(centre + width * np.sinh(t), pt) > probability, step, -step)
            step /= 2
        return centre + width * np.sinh(t)


@dataclass(frozen=True)
class Delta(Shape):
    """A perfect measurement. Its `density` is the factor that the integral over it leaves."""

    name = "delta"

    def density(self, ratio: Any, pt: Any) -> Any:
        return np.where(ratio == 1, pt, 0.0)

    def above(self, ratio: Any, pt: Any) -> Any:
        return np.where(ratio < 1, 1.0, 0.0)

    def core(self, pt: Any) -> tuple[Any, Any]:
        return 1.0, 0.0


@dataclass(frozen=True)
class Gaussian(Shape):
    """A Gaussian in measured pT / true pT.

    A parameter is one number, or the coefficients of 1, 1/√pT and 1/pT. They add linearly in
    `mean` and in quadrature in `width`.
    """

    width: Curve
    mean: Curve = 1.0

    name = "gaussian"

    def density(self, ratio: Any, pt: Any) -> Any:
        return normal(ratio, *self.core(pt))

    def above(self, ratio: Any, pt: Any) -> Any:
        mean, width = self.core(pt)
        return ndtr((mean - ratio) / width)

    def core(self, pt: Any) -> tuple[Any, Any]:
        return linear(self.mean, pt), quadrature(self.width, pt)

    def exceeded(self, probability: Any, pt: Any) -> Any:
        mean, width = self.core(pt)
        return mean - width * ndtri(probability)


@dataclass(frozen=True)
class DoubleGaussian(Shape):
    """A core, and a second Gaussian that holds `tail_fraction` of the objects."""

    width: Curve
    tail_width: Curve
    tail_fraction: float
    mean: Curve = 1.0
    tail_mean: Curve = 1.0

    name = "double-gaussian"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.tail_fraction <= 1:
            raise InputError(f"tail_fraction must be from 0 to 1, not {self.tail_fraction!r}")

    def _parts(self, pt: Any) -> list[tuple[float, Any, Any]]:
        return [
            (1 - self.tail_fraction, linear(self.mean, pt), quadrature(self.width, pt)),
            (self.tail_fraction, linear(self.tail_mean, pt), quadrature(self.tail_width, pt)),
        ]

    def density(self, ratio: Any, pt: Any) -> Any:
        return sum(share * normal(ratio, mean, width) for share, mean, width in self._parts(pt))

    def above(self, ratio: Any, pt: Any) -> Any:
        return sum(share * ndtr((mean - ratio) / width) for share, mean, width in self._parts(pt))

    def core(self, pt: Any) -> tuple[Any, Any]:
        return self._parts(pt)[int(self.tail_fraction > 0.5)][1:]


@dataclass(frozen=True)
class CrystalBall(Shape):
    """A Gaussian that turns, `alpha` widths below its mean, into a tail that falls as a `power`."""

    width: Curve
    alpha: float
    power: float
    mean: Curve = 1.0

    name = "crystal-ball"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (0 < self.alpha < 10 and 1 < self.power < math.inf):
            raise InputError(
                "a Crystal Ball needs 0 < alpha < 10 and power > 1, "
                f"not {self.alpha!r} and {self.power!r}"
            )

    def _areas(self) -> tuple[float, float]:
        """Of the tail and of the whole, for a peak of height 1 and width 1."""
        tail = self.power / (self.alpha * (self.power - 1)) * math.exp(-0.5 * self.alpha**2)
        return tail, tail + _ROOT_2PI * ndtr(self.alpha)

    def _depth(self, z: Any) -> Any:
        return 1 + self.alpha / self.power * np.maximum(-self.alpha - z, 0)

    def density(self, ratio: Any, pt: Any) -> Any:
        mean, width = self.core(pt)
        z = (ratio - mean) / width
        exponent = 0.5 * np.square(np.maximum(z, -self.alpha)) + self.power * np.log(self._depth(z))
        return np.exp(-exponent) / (self._areas()[1] * width)

    def above(self, ratio: Any, pt: Any) -> Any:
        (mean, width), (tail, whole) = self.core(pt), self._areas()
        z = (ratio - mean) / width
        in_tail = tail * (1 - self._depth(z) ** (1 - self.power))
        return (_ROOT_2PI * ndtr(-np.maximum(z, -self.alpha)) + in_tail) / whole

    def core(self, pt: Any) -> tuple[Any, Any]:
        return linear(self.mean, pt), quadrature(self.width, pt)

    def exceeded(self, probability: Any, pt: Any) -> Any:
        (mean, width), (tail, whole) = self.core(pt), self._areas()
        in_core = np.minimum(probability * whole, whole - tail)
        left = np.clip((1 - probability) * whole / tail, 1e-12, 1)
        beyond = self.power / self.alpha * (left ** (1 / (1 - self.power)) - 1)
        return mean - width * (ndtri(in_core / _ROOT_2PI) + beyond)
