"""What the matrix element method needs to know of a production channel."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from higgskit.errors import InputError
from higgskit.mem.integrator import integrate
from higgskit.mem.sampler import Integrand

# The values of each parameter. Arrays over a grid have its axes in this order.
Grid = dict[str, np.ndarray]

MOST_GRID_POINTS = 100_000
NORMALISATION_ERROR = 0.005

_NORMALISATION_POINTS = 2**25


class Observed(NamedTuple):
    """A row of numbers for each event, which holds all that its weight depends on."""

    rows: np.ndarray
    status: np.ndarray  # `Status` codes


class CrossSection(NamedTuple):
    """σ(a) A(a) over a grid, in fb. The errors are almost fully correlated."""

    values: np.ndarray
    errors: np.ndarray


class Channel(ABC):
    """A process together with a detector and a selection.

    Both integrals of P(y|a) come from here, so that they cannot disagree on any of the three.
    """

    # The parameters that the channel depends on, and their values when a grid leaves them out.
    parameters: Mapping[str, float]
    # Events that are integrated together, and are saved together in a checkpoint.
    events_at_once = 256
    # σA is interpolated between values of each parameter that differ by this fraction.
    node_step: float | None = None

    @abstractmethod
    def observe(self, events: Any) -> Observed:
        """Apply the selection Ω."""

    @abstractmethod
    def integrand(self, rows: np.ndarray, grid: Grid) -> Integrand:
        """∫ W″(y|x,a) |M|² T dx of some good events."""

    @abstractmethod
    def accepted(self, grid: Grid) -> Integrand:
        """∫ ε(x,a) |M|² T dx, as the integral of a single event."""

    def own_grid(self, grid: Mapping[str, Any]) -> Grid:
        """The axes of `parameters`, in their order."""
        return checked_grid(
            {name: grid.get(name, value) for name, value in self.parameters.items()}
        )

    def cross_section(
        self,
        grid: Mapping[str, Any] | None = None,
        error: float = NORMALISATION_ERROR,
        seed: int = 0,
    ) -> CrossSection:
        """σ(a) A(a) on the axes of `parameters`."""
        if not 0 < error < 1:
            raise InputError(
                f"the error of the normalisation must be between 0 and 1, not {error!r}"
            )
        wanted = self.own_grid(grid or {})
        nodes = {name: _nodes(axis, self.node_step) for name, axis in wanted.items()}
        (found,), _ = integrate(
            [self.accepted(nodes)], [1.0], [[seed]], error, 0.0, _NORMALISATION_POINTS
        )
        if not ((found.values > 0) & np.isfinite(found.values)).all():
            raise InputError(
                f"{type(self).__name__}: the accepted cross section is 0 or not finite at some "
                "point of the grid; check the grid's range, the cuts and the beam energy"
            )
        logarithms = np.log(found.values[0])
        for index, name in enumerate(wanted):
            if nodes[name] is not wanted[name]:
                logarithms = CubicSpline(nodes[name], logarithms, axis=index)(wanted[name])
        values = np.exp(logarithms)
        return CrossSection(values, values * (found.errors / found.values).max())


def _nodes(axis: np.ndarray, step: float | None) -> np.ndarray:
    if step is None or axis[0] <= 0:
        return axis
    count = max(4, 1 + int(np.ceil(np.log(axis[-1] / axis[0]) / step)))
    return np.geomspace(axis[0], axis[-1], count) if count < len(axis) else axis


def checked_grid(grid: Mapping[str, Any]) -> Grid:
    axes = {}
    for name, values in grid.items():
        try:
            axis = np.atleast_1d(np.array(values, dtype=float))
        except (TypeError, ValueError):
            axis = np.empty(0)
        if axis.ndim != 1 or not (len(axis) and np.isfinite(axis).all() and all(np.diff(axis) > 0)):
            raise InputError(f"the grid's {name} must be one number or a list of rising numbers")
        axes[name] = axis
    if np.prod([float(len(axis)) for axis in axes.values()]) > MOST_GRID_POINTS:
        raise InputError(f"the grid has more than {MOST_GRID_POINTS:,} points")
    return axes


def shape_of(grid: Grid) -> tuple[int, ...]:
    return tuple(len(axis) for axis in grid.values())


def per_part(
    values: Callable[[int, np.ndarray], np.ndarray],
    dimensions: int,
    shape: tuple[int, ...],
    parts: int = 1,
    first: int = 1024,
) -> Integrand:
    """One integral, of `values(part, u)`, which maps (dimension, point) to (*shape, point)."""

    def sums(events: np.ndarray, part: np.ndarray, u: np.ndarray, weights: Any) -> np.ndarray:
        found = values(int(part[0]), u.reshape(dimensions, -1)) * weights.ravel()
        return found.reshape(-1, *u.shape[2:]).sum(axis=2).T[np.newaxis]

    return Integrand(sums, dimensions, shape, np.ones((1, parts), bool), first, most_tasks=1)
