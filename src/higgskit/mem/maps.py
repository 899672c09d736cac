"""Maps from the unit interval that follow a peak.

Those that kernels use need no function beyond the square root, and their tails fall as powers.
"""

from typing import Any, NamedTuple

from higgskit.compute.jit import formula
from higgskit.compute.lanes import absolute, rough_ratio, rough_sqrt, sqrt, where

# Student's t with two degrees of freedom, scaled to suit a unit Gaussian.
_PEAK_SCALE = 1.3
# `bell` is within 12% of a Breit–Wigner whose half-width is 1 / _BELL_SCALE.
_BELL_SCALE = 1.4


@formula
def peak(u: Any) -> tuple[Any, Any]:
    """A number of standard deviations, and its derivative by `u`."""
    v = 2.0 * u - 1.0
    stretch = 1.0 / sqrt(4.0 * u * (1.0 - u))
    return _PEAK_SCALE * v * stretch, 2.0 * _PEAK_SCALE * stretch * stretch * stretch


@formula
def peak_density(z: Any) -> Any:
    square = 1.0 + z * z * (1.0 / _PEAK_SCALE**2)
    return (0.5 / _PEAK_SCALE) / (square * sqrt(square))


@formula
def bell(v: Any) -> Any:
    """A number of half-widths from a pole, for `v` between −1 and 1."""
    return _BELL_SCALE * v / ((1.0 - v) * (1.0 + v))


@formula
def bell_inverse(z: Any) -> Any:
    z = z * (2.0 / _BELL_SCALE)
    return z / (1.0 + sqrt(1.0 + z * z))


@formula
def rough_bell_inverse(z: Any) -> Any:
    """In single precision, for loops whose time goes into divisions."""
    half = 0.5 * _BELL_SCALE
    return rough_ratio(z, half + rough_sqrt(half * half + z * z))


@formula
def bell_slope(v: Any) -> Any:
    """dv/dz."""
    rest = (1.0 - v) * (1.0 + v)
    return rest * rest / (_BELL_SCALE * (1.0 + v * v))


@formula
def bell_density(offset: Any, half_width: Any) -> Any:
    scale = _BELL_SCALE * half_width
    root = sqrt(scale * scale + 4.0 * offset * offset)
    return scale / (root * (root + scale))


class Poles(NamedTuple):
    """Resonances at every virtuality from `low` to `high`, each with mΓ = `half_width`."""

    low: float
    high: float
    half_width: float


@formula
def clipped(x: Any, low: Any, high: Any) -> Any:
    return where(x < low, low, where(x > high, high, x))


@formula
def nearest_pole(s: Any, poles: Poles) -> Any:
    return clipped(s, poles.low, poles.high)


@formula
def resonance_or_peak(u: Any, poles: Poles, centre: Any, width: Any) -> tuple[Any, Any]:
    """A virtuality for a resonance times a measured peak at `centre`, and its derivative by `u`.

    Most points go to the resonance. If the peak lies far from it, they go to the peak.
    """
    length, tails = poles.high - poles.low, 2.0 * _BELL_SCALE * poles.half_width
    # Each of the two has the height of the other one there as its share.
    distance = absolute(centre - nearest_pole(centre, poles))
    pull = distance * distance / (width * width)
    gaussian = 1.0 + 0.125 * pull
    gaussian = gaussian * gaussian
    off_shell = 0.5 * poles.half_width * gaussian * gaussian
    share = clipped(off_shell / (off_shell + (width + length) * (1.0 + pull)), 0.12, 0.8)

    at_peak = u < share
    v = clipped(where(at_peak, u / share, (u - share) / (1.0 - share)), 1e-13, 1.0 - 1e-13)
    area = v * (length + tails) - 0.5 * tails
    flat = clipped(area, 0.0, length)
    on_shell = poles.low + flat + poles.half_width * bell((area - flat) * (2.0 / tails))
    s = where(at_peak, centre + width * peak(v)[0], on_shell)

    beyond = bell_density(s - nearest_pole(s, poles), poles.half_width)
    density = (1.0 - share) * beyond * tails / (length + tails)
    return s, width / (width * density + share * peak_density((s - centre) / width))
