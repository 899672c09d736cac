"""f(x1) f(x2) |M|² of top pairs in pp or pp̄, and their phase space."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from higgskit.amplitudes.electroweak import Electroweak
from higgskit.amplitudes.top_pair import Couplings, load_vector, top_pair, top_width
from higgskit.compute.jit import formula, lean_kernel
from higgskit.compute.lanes import LANES, empty_lanes, load, sqrt, store, where
from higgskit.errors import InputError
from higgskit.generator.integrand import FEMTOBARNS
from higgskit.kinematics.frames import boost_to_rest
from higgskit.kinematics.maps import Propagator, central_rapidity, kallen
from higgskit.kinematics.vectors import FourVector, dot
from higgskit.mem.recoil import Recoil, moving
from higgskit.processes.settings import make_settings

DIMENSIONS = 18

# At a fixed scale the densities are tabulated at even steps of x^(1/4).
_NODES = 4096
_PARTONS = (21, 2, 1, 3, 4, -2, -1, -3, -4)
_INITIAL_STATES = ("gg", "qq")


@dataclass(frozen=True)
class TopTheory:
    """The beams and the constants, in GeV. `top_width` is by default that of leading order."""

    sqrts: float = 13000.0
    beams: str = "pp"
    pdf: str = "CTEQ6L1"
    scale: float = 173.0
    alpha_s: float = 0.118
    top_width: float | None = None
    w_width: float = 2.0476
    initial_states: tuple[str, ...] = _INITIAL_STATES
    electroweak: Electroweak = field(default=Electroweak(91.188, 2.441404, 132.507, 1.16639e-5))

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    def __post_init__(self) -> None:
        if self.beams not in ("pp", "ppbar"):
            raise InputError(f"beams must be pp or ppbar, not {self.beams!r}")
        if not (self.initial_states and set(self.initial_states) <= set(_INITIAL_STATES)):
            raise InputError(
                f"initial_states must list gg, qq or both, not {self.initial_states!r}"
            )
        for name in ("scale", "alpha_s", "top_width", "w_width"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be a positive number, not {value!r}")
        if not np.isfinite(self.densities).all():
            raise InputError(f"{self.pdf} does not reach the scale {self.scale:g} GeV")

    @cached_property
    def couplings(self) -> Couplings:
        return Couplings.of(self.electroweak, self.w_width, self.alpha_s)

    @cached_property
    def densities(self) -> np.ndarray:
        """x f as (beam, node, parton). The second beam holds the partner of the first one's."""
        pdf = make_settings(self.pdf, self.sqrts).pdf
        if pdf is None:
            raise InputError("top pairs need a PDF set")
        x = np.clip(np.linspace(0, 1, _NODES + 1) ** 4, *np.multiply(pdf.x_range, [1.000001, 1]))
        sign = -1 if self.beams == "pp" else 1
        second = [21, *(sign * quark for quark in _PARTONS[1:])]
        table = np.array([[pdf.xf(p, x, self.scale) for p in beam] for beam in (_PARTONS, second)])
        table[:, 0] *= "gg" in self.initial_states
        table[:, 1:] *= "qq" in self.initial_states
        return np.ascontiguousarray(table.swapaxes(1, 2))

    def poles(self, masses: Any) -> np.ndarray:
        """Rows of (mass, width)."""
        masses, w_mass = np.atleast_1d(masses).astype(float), self.couplings.w_mass
        if not (w_mass + 10 < masses.min() and masses.max() < self.sqrts / 2):
            raise InputError(
                f"the top mass must lie between {w_mass + 10:.0f} and {self.sqrts / 2:g} GeV"
            )
        widths = self.top_width or top_width(masses, w_mass, self.electroweak.fermi_constant)
        return np.column_stack(np.broadcast_arrays(masses, widths))

    def squared(self, momenta: np.ndarray, weights: np.ndarray, poles: np.ndarray) -> np.ndarray:
        """`weights` × Σ f f |M|² / ŝ as (pole, point), in whole lanes. A weight of NaN gives 0."""
        luminosities, values = (empty_lanes(rows, momenta.shape[2]) for rows in (2, len(poles)))
        weigh_beams(momenta, weights, self.densities, float(self.sqrts), luminosities)
        top_pair(momenta, luminosities, poles, self.couplings, values)
        return values

    def sample(self, mass: float, recoil: Recoil, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Momenta (particle, component, point), and weights whose mean is σ in fb.

        σ is that of b e⁺ ν b̄ d ū alone. `u` has `DIMENSIONS` rows.
        """
        poles, (w_mass, w_width, _) = self.poles(mass), self.couplings
        top = Propagator(mass, poles[0, 1], 3 * poles[0, 1] / mass, offset=mass**2)
        boson = Propagator(w_mass, w_width, w_width / w_mass, offset=w_mass**2)
        highest = min(4 * mass, self.sqrts / 2) ** 2
        tops = top.sample(u[5:7], 0.0, highest)
        bosons = boson.sample(u[7:9], 0.0, tops)
        density = (top.density(tops, 0.0, highest) * boson.density(bosons, 0.0, tops)).prod(axis=0)

        # The momentum of each top rises from the threshold, and then falls as a power.
        reach, unit = np.sqrt(kallen(self.sqrts**2, *tops)) / (2 * self.sqrts), 1.1 * mass
        share = np.sqrt(u[0]) * reach / (unit + reach)
        momentum = unit * share / (1 - share)
        energies = np.sqrt(tops + momentum**2)
        total = energies.sum(axis=0)
        slope = momentum / (2 * u[0] * (1 - share)) * momentum * total / energies.prod(axis=0)
        rapidity, spread = central_rapidity(u[1], np.log(self.sqrts / total))

        at_rest = FourVector(0.0, 0.0, 0.0, total)
        pair = _decay(at_rest, total**2, tops[0], tops[1], u[2], 0.0 * total)
        quarks = []
        for side, parent in enumerate(pair):
            b, w = _decay(parent, tops[side], 0.0, bosons[side], *u[9 + 2 * side : 11 + 2 * side])
            quarks += [b, *_decay(w, bosons[side], 0.0, 0.0, u[3 + side], u[13 + side])]
        momenta = moving(np.array(quarks), total, rapidity, *recoil.draw(u[15:]))

        velocities = 2 * momentum / total * (1 - bosons / tops).prod(axis=0)
        space = velocities / ((8 * math.pi) ** 5 * (2 * math.pi) ** 4 * density)
        weights = FEMTOBARNS / self.sqrts**2 * total * slope * spread * space
        momenta = np.ascontiguousarray(momenta)
        return momenta, self.squared(momenta, weights, poles)[0, : len(total)]


def _decay(
    parent: FourVector, s: Any, s1: Any, s2: Any, polar: np.ndarray, azimuth: np.ndarray
) -> tuple[FourVector, FourVector]:
    """Isotropic, from two rows of uniform numbers."""
    mass, cosine = np.sqrt(s), 2 * polar - 1
    p = np.sqrt(kallen(s, s1, s2)) / (2 * mass)
    across, turn = p * np.sqrt(1 - cosine**2), 2 * math.pi * azimuth
    energy = (s + s1 - s2) / (2 * mass)
    first = FourVector(across * np.cos(turn), across * np.sin(turn), p * cosine, energy)
    first = boost_to_rest(first, (1 / mass) * FourVector(-parent.x, -parent.y, -parent.z, parent.t))
    return first, parent - first


@formula
def _node(x: float, counts: bool) -> float:
    return where(counts, _NODES * sqrt(sqrt(x)), 0.0)


@lean_kernel
def weigh_beams(
    momenta: np.ndarray, weights: np.ndarray, densities: np.ndarray, sqrts: float, out: np.ndarray
) -> None:
    """Weight × f f / ŝ of gg and of qq̄, into the rows of `out`."""
    for point in range(0, momenta.shape[2], LANES):
        total = load_vector(momenta, 0, point)
        for particle in range(1, 6):
            total = total + load_vector(momenta, particle, point)
        s, weight = dot(total, total), load(weights, (point,))
        growth = sqrt(s / ((total.t + total.z) * (total.t - total.z))) * (1.0 / sqrts)
        x1, x2 = growth * (total.t + total.z), growth * (total.t - total.z)
        counts = (weight > 0.0) & (x1 > 0.0) & (x1 < 0.999999) & (x2 > 0.0) & (x2 < 0.999999)
        store(out, (0, point), _node(x1, counts))
        store(out, (1, point), _node(x2, counts))
        for lane in range(point, point + LANES):
            i, j = np.uint32(out[0, lane]), np.uint32(out[1, lane])
            up, over = out[0, lane] - i, out[1, lane] - j
            out[1, lane] = 0.0
            for parton in range(len(_PARTONS)):
                first = (1 - up) * densities[0, i, parton] + up * densities[0, i + 1, parton]
                second = (1 - over) * densities[1, j, parton] + over * densities[1, j + 1, parton]
                if parton:
                    out[1, lane] += first * second
                else:
                    out[0, lane] = first * second
        factor = where(counts, weight * (sqrts * sqrts) / (s * s), 0.0)
        for state in range(2):
            store(out, (state, point), factor * load(out, (state, point)))
