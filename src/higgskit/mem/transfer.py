"""The three types of transfer function of arXiv:1101.2259, for one kind of object.

Each is a density in the measured pT. The energy scale `jes` multiplies what the detector gives,
before any cut. Only `TypeI` and `TypeIII` can enter a likelihood: a `TypeII` has to be given its
efficiency first.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from higgskit.errors import InputError
from higgskit.mem.efficiency import Efficiency
from higgskit.mem.maps import peak
from higgskit.mem.shapes import Curve, Delta, Shape, checked_curve, quadrature

_TINY = 1e-300


@dataclass(frozen=True)
class Response:
    """What all types share.

    `shape` is one `Shape`, or one for each region of |η| between `eta_edges`; nothing is smoothed
    across an edge. `angular` is the Gaussian width in η and in φ, or None for exact directions.
    """

    shape: Shape | Sequence[Shape]
    eta_edges: tuple[float, ...] = ()
    angular: Curve | None = None

    def __post_init__(self) -> None:
        edges = tuple(map(float, self.eta_edges))
        if not (np.diff([0.0, *edges]) > 0).all():
            raise InputError(f"eta_edges must be rising values of |η|, not {self.eta_edges!r}")
        shapes = self.shapes
        if len(shapes) != len(edges) + 1 or not all(isinstance(s, Shape) for s in shapes):
            raise InputError(f"{len(edges)} eta_edges need {len(edges) + 1} shapes, one a region")
        if len({isinstance(shape, Delta) for shape in shapes}) > 1:
            raise InputError("a delta function must apply in all regions of η or in none")
        object.__setattr__(self, "eta_edges", edges)
        if self.angular is not None:
            object.__setattr__(self, "angular", checked_curve("angular", self.angular, True))

    @property
    def shapes(self) -> tuple[Shape, ...]:
        return tuple(self.shape) if isinstance(self.shape, Sequence) else (self.shape,)

    @property
    def is_exact(self) -> bool:
        return isinstance(self.shapes[0], Delta)

    def region(self, eta: Any) -> Any:
        return np.searchsorted(self.eta_edges, np.abs(eta), side="right")

    def by_region(self, function: Callable[..., Any], eta: Any, *arrays: Any) -> Any:
        """`function(region, *arrays)`, with each element in the region of its η."""
        if not (self.eta_edges and np.ndim(eta)):
            return function(int(self.region(eta)) if self.eta_edges else 0, *arrays)
        regions, *columns = np.broadcast_arrays(self.region(eta), *arrays)
        result = np.empty(regions.shape)
        for region in range(len(self.shapes)):
            inside = regions == region
            result[inside] = function(region, *(column[inside] for column in columns))
        return result

    def angular_width(self, true: Any) -> Any:
        return 0.0 if self.angular is None else quadrature(self.angular, true)


class Transfer(ABC):
    """A function that carries its efficiency, and so may stand in the integral for P(y|a)."""

    response: Response

    @abstractmethod
    def _factor(self, region: int, true: Any) -> Any:
        """What multiplies the shape's own density."""

    @abstractmethod
    def require_known_above(self, cut: float, jes: Any = 1.0) -> None:
        """Refuse a cut that lets in objects of which the function knows nothing."""

    def density(
        self, measured: Any, true: Any, eta: Any = 0.0, jes: Any = 1.0, error: Any = None
    ) -> Any:
        """Of `measured`, given `true`. An object's own `error` in GeV rescales the width."""

        def in_region(region: int, ratio: Any, true: Any, relative: Any = None) -> Any:
            shape, squeeze = self.response.shapes[region], 1.0
            if relative is not None:
                centre, width = shape.core(true)
                squeeze = width / (relative * centre)
                ratio = centre + (ratio - centre) * squeeze
            return shape.density(ratio, true) * (self._factor(region, true) * squeeze / true)

        own = () if error is None else (error / measured,)
        return self.response.by_region(in_region, eta, measured / jes / true, true, *own) / jes

    def efficiency(self, true: Any, cut: float, eta: Any = 0.0, jes: Any = 1.0) -> Any:
        """ε = ∫ Ω W dy: the probability to be measured above `cut`."""
        self.require_known_above(cut, jes)

        def in_region(region: int, ratio: Any, true: Any) -> Any:
            return self.response.shapes[region].above(ratio, true) * self._factor(region, true)

        return self.response.by_region(in_region, eta, cut / jes / true, true)

    def measure(
        self, true: Any, u: Any, eta: Any = 0.0, jes: Any = 1.0, stretch: Any = 1.0
    ) -> np.ndarray:
        """A measured pT for each uniform number `u`, or 0 for an object that is lost."""

        def in_region(region: int, true: Any, u: Any, stretch: Any) -> Any:
            shape, factor = self.response.shapes[region], self._factor(region, true)
            found = u < factor * shape.above(self._lowest / true, true)
            ratio = shape.exceeded(np.where(found, u / np.maximum(factor, _TINY), 0.5), true)
            centre = shape.core(true)[0]
            return np.where(found, np.maximum(centre + stretch * (ratio - centre), 0) * true, 0.0)

        return jes * self.response.by_region(in_region, eta, true, u, stretch)

    @property
    def _lowest(self) -> float:
        return 0.0

    def resolution(self, true: Any, eta: Any = 0.0) -> Any:
        """The relative width of the peak."""

        def in_region(region: int, true: Any) -> Any:
            centre, width = self.response.shapes[region].core(true)
            return width / centre + 0.0 * true

        return self.response.by_region(in_region, eta, true)

    def likely(self, measured: Any, eta: Any = 0.0) -> tuple[Any, Any]:
        """Roughly, the true pT of an object measured at this one, and its relative width."""
        shapes, true = self.response.shapes, measured
        for _ in range(2):
            centre = self.response.by_region(lambda region, x: shapes[region].core(x)[0], eta, true)
            true = measured / np.clip(centre, 0.25, 4.0)
        return true, np.abs(self.resolution(true, eta))

    def around(self, measured: Any, u: Any, eta: Any = 0.0, error: Any = None) -> tuple[Any, Any]:
        """A map of the unit interval on to true pT that follows the peak, and its Jacobian."""
        if self.response.is_exact:
            return measured + 0.0 * u, np.ones_like(u)
        centre, width = self.likely(measured, eta)
        width = width if error is None else error / measured
        z, slope = peak(u)
        cosh = np.sqrt(1 + np.square(width * z))
        true = centre * (cosh + width * z)
        return true, true * width * slope / cosh


def _response(shape: Any, eta_edges: Sequence[float], angular: Curve | None) -> Response:
    return shape if isinstance(shape, Response) else Response(shape, tuple(eta_edges), angular)


def _checked_cut(cut: float) -> float:
    if not 0 <= cut < np.inf:
        raise InputError(f"a cut on pT must be finite and at least 0, not {cut!r}")
    return float(cut)


@dataclass(frozen=True, init=False)
class TypeI(Transfer):
    """W′, normalised over every measured value, so that its efficiency follows from a cut."""

    response: Response

    def __init__(
        self,
        shape: Shape | Sequence[Shape] | Response,
        eta_edges: Sequence[float] = (),
        angular: Curve | None = None,
    ) -> None:
        object.__setattr__(self, "response", _response(shape, eta_edges, angular))

    def _factor(self, region: int, true: Any) -> Any:
        return 1.0

    def require_known_above(self, cut: float, jes: Any = 1.0) -> None:
        _checked_cut(cut)

    def to_type2(self, cut: float) -> "TypeII":
        """The same shape, normalised above `cut`."""
        return TypeII(self.response, cut)

    def to_type3(self, cut: float) -> "TypeIII":
        """Equal to this function above `cut`, but for the interpolation of its efficiency."""
        pt = max(cut, 1.0) * np.geomspace(0.1, 30, 1024)
        efficiencies = [
            Efficiency(tuple(pt), tuple(shape.above(cut / pt, pt)))
            for shape in self.response.shapes
        ]
        return self.to_type2(cut).with_efficiency(efficiencies)


@dataclass(frozen=True, init=False)
class TypeII:
    """W, normalised over the measured values above `cut`. Its shape below `cut` means nothing."""

    response: Response
    cut: float

    def __init__(
        self,
        shape: Shape | Sequence[Shape] | Response,
        cut: float,
        eta_edges: Sequence[float] = (),
        angular: Curve | None = None,
    ) -> None:
        object.__setattr__(self, "response", _response(shape, eta_edges, angular))
        object.__setattr__(self, "cut", _checked_cut(cut))

    def density(self, measured: Any, true: Any, eta: Any = 0.0) -> Any:
        return self.with_efficiency(Efficiency.constant(1.0)).density(measured, true, eta)

    def with_efficiency(self, efficiency: Efficiency | Sequence[Efficiency]) -> "TypeIII":
        """W″ = W ε. `efficiency` is that of `cut`: one for all regions of η, or one for each."""
        if isinstance(efficiency, Efficiency):
            efficiency = [efficiency] * len(self.response.shapes)
        return TypeIII(self.response, self.cut, tuple(efficiency))

    def extrapolated(self) -> TypeI:
        """The type I function with this shape. It is right only if the shape holds below `cut`."""
        return TypeI(self.response)


@dataclass(frozen=True)
class TypeIII(Transfer):
    """W″ = W ε, known above `cut`. An analysis may cut harder: `cut` is then a relaxed one."""

    response: Response
    cut: float
    efficiencies: tuple[Efficiency, ...]

    def __post_init__(self) -> None:
        regions, given = len(self.response.shapes), self.efficiencies
        if len(given) != regions or not all(isinstance(e, Efficiency) for e in given):
            raise InputError(f"give an Efficiency for each of the {regions} regions of η")

    def _factor(self, region: int, true: Any) -> Any:
        above = self.response.shapes[region].above(self.cut / true, true)
        return np.where(above > 1e-200, self.efficiencies[region](true) / (above + _TINY), 0.0)

    @property
    def _lowest(self) -> float:
        return self.cut

    def require_known_above(self, cut: float, jes: Any = 1.0) -> None:
        if _checked_cut(cut) / np.max(jes) < self.cut * (1 - 1e-9):
            raise InputError(
                f"a cut at {cut:g} GeV with an energy scale of {np.max(jes):g} reaches down to "
                f"{cut / np.max(jes):.3g} GeV, but the transfer function is known only above "
                f"{self.cut:g} GeV; learn it with a relaxed cut, or cut harder"
            )

    def density(
        self, measured: Any, true: Any, eta: Any = 0.0, jes: Any = 1.0, error: Any = None
    ) -> Any:
        known = measured / jes >= self.cut
        return np.where(known, super().density(measured, true, eta, jes, error), 0.0)

    def to_type2(self) -> TypeII:
        """The same shape and cut, without the efficiency."""
        return TypeII(self.response, self.cut)


def usable(function: Any, name: str) -> Transfer:
    """`function`, if it may enter a likelihood. A bare `Shape` counts as type I."""
    if isinstance(function, TypeII):
        raise InputError(
            f"{name}: a type II transfer function cannot be used without its efficiency; "
            "give it one with `with_efficiency`, which makes it type III"
        )
    if isinstance(function, Shape):
        return TypeI(function)
    if not isinstance(function, Transfer):
        raise InputError(f"{name} must be a transfer function of type I or III, not {function!r}")
    return function
