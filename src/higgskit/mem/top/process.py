"""tt̄ → ℓ + 4 jets as a channel of the matrix element method, and its simulation."""

import math
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

import numpy as np
from scipy.special import ndtri

from higgskit.amplitudes import top_pair
from higgskit.errors import InputError
from higgskit.mem.channel import Channel, Grid, Observed, per_part, shape_of
from higgskit.mem.recoil import Recoil, polar
from higgskit.mem.sampler import Integrand
from higgskit.mem.shapes import DoubleGaussian, Gaussian
from higgskit.mem.top import integrand, theory
from higgskit.mem.top.events import JETS, Tagging, TopCuts, TopEvents
from higgskit.mem.top.theory import TopTheory
from higgskit.mem.transfer import Transfer, TypeI, usable
from higgskit.mem.unweighting import simulated

# The lepton, and then the jets in the order of `TopPair.jets`.
_SEEN = [
    top_pair.LEPTON,
    top_pair.B_LEPTONIC,
    top_pair.B_HADRONIC,
    top_pair.DOWN_TYPE,
    top_pair.UP_TYPE,
]
_CHARGES = 2

# A generic calorimeter. Neutrinos from b decays make their jets softer.
_LIGHT_JET = TypeI(DoubleGaussian((0.04, 0.7), (0.1, 1.2), 0.15, tail_mean=0.95))
_B_JET = TypeI(DoubleGaussian((0.04, 0.75), (0.12, 1.0), 0.25, mean=0.98, tail_mean=0.85))
_LEPTON = TypeI(Gaussian(0.02))


@dataclass(frozen=True)
class TopPair(Channel):
    """Depends on `mass` and on `jes`, the factor on the measured pT of every jet.

    y is the lepton's flavour, charge, pT, η and φ; the same three numbers and a tag for each of
    four unordered jets; and, unless its correction is off, the recoil. With `own_errors`, an
    object whose error is in the file gets that width.
    """

    theory: TopTheory = field(default_factory=TopTheory)
    cuts: TopCuts = field(default_factory=TopCuts)
    light_jet: Transfer = _LIGHT_JET
    b_jet: Transfer = _B_JET
    electron: Transfer = _LEPTON
    muon: Transfer = _LEPTON
    tagging: Tagging = field(default_factory=Tagging)
    recoil: Recoil = field(default_factory=Recoil)
    own_errors: bool = True

    parameters = MappingProxyType({"mass": 173.0, "jes": 1.0})
    events_at_once = 4
    node_step = 0.08

    def __post_init__(self) -> None:
        for name in ("light_jet", "b_jet", "electron", "muon"):
            function = usable(getattr(self, name), name)
            object.__setattr__(self, name, function)
            if name.endswith("jet") and function.response.is_exact:
                raise InputError(f"{name}: a delta function leaves no energy scale to measure")
            if not name.endswith("jet") and function.response.angular:
                raise InputError(f"{name}: the directions of leptons are taken as exact")

    @property
    def jets(self) -> tuple[Transfer, ...]:
        return self.b_jet, self.b_jet, self.light_jet, self.light_jet

    @property
    def smears_directions(self) -> bool:
        return any(function.response.angular for function in self.jets)

    def lepton(self, flavour: float) -> Transfer:
        return self.electron if flavour == 11 else self.muon

    def observe(self, events: Any) -> Observed:
        return self.cuts.observe(events, self.own_errors)

    def integrand(self, rows: np.ndarray, grid: Grid) -> Integrand:
        each = [integrand.EventIntegrand(self, row, grid) for row in rows]

        def sums(events: np.ndarray, parts: np.ndarray, u: np.ndarray, weights: Any) -> np.ndarray:
            return each[events[0]].sums(parts[0], u[:, 0], weights[0])[np.newaxis]

        def squares(event: int, part: int, u: np.ndarray, emphasis: np.ndarray) -> np.ndarray:
            return each[event].squares(part, u, emphasis)

        active = np.array([event.factors > 0 for event in each])
        size, first = integrand.dimensions(self), 8 if integrand.maps_each_mass(grid) else 32
        layout = size, shape_of(grid), active, first
        return Integrand(sums, *layout, most_tasks=1, batch=4096, squares=squares)

    def _seen(self, momenta: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, ...]:
        """True pT, and η and φ as measured for the Gaussian numbers `z`, each (object, event)."""
        pt, eta, phi = polar(momenta[_SEEN])
        if self.smears_directions:
            for index, function in enumerate(self.jets):
                width = function.response.angular_width(pt[1 + index])
                eta[1 + index] += width * z[2 * index]
                phi[1 + index] += width * z[2 * index + 1]
        return pt, eta, phi

    def accepted(self, grid: Grid) -> Integrand:
        cuts, scales = self.cuts, _checked_scales(grid["jes"])[:, np.newaxis]
        factor = _CHARGES * integrand.HADRONIC_DECAYS * self.tagging.at_least(cuts.tags)

        def values(part: int, u: np.ndarray) -> np.ndarray:
            found, z = np.zeros((*shape_of(grid), u.shape[1])), ndtri(u[theory.DIMENSIONS :])
            for row, mass in zip(found, grid["mass"], strict=True):
                momenta, weights = self.theory.sample(mass, self.recoil, u[: theory.DIMENSIONS])
                pt, eta, phi = self._seen(momenta, z)
                kept = np.flatnonzero(cuts.in_view(eta, phi) & (weights > 0))
                pt, eta, leptons = pt[:, kept], eta[:, kept], (self.electron, self.muon)
                total = weights[kept] * sum(
                    f.efficiency(pt[0], cuts.lepton_pt, eta[0]) for f in leptons
                )
                for function, true, place in zip(self.jets, pt[1:], eta[1:], strict=True):
                    total = total * function.efficiency(true, cuts.jet_pt, place, scales)
                row[:, kept] = factor * total
            return found

        size = theory.DIMENSIONS + 2 * JETS * self.smears_directions
        return per_part(values, size, shape_of(grid))

    def simulate(
        self,
        n: int,
        mass: float = 173.0,
        jes: float = 1.0,
        seed: int | None = None,
        selected: bool = True,
    ) -> TopEvents:
        """`n` events of this very model that pass the cuts, with their true `partons`.

        With `selected` False none is dropped, as learning an efficiency needs.
        """
        _checked_scales(np.array(jes))

        def draw(rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
            u = rng.random((theory.DIMENSIONS, size))
            momenta, weights = self.theory.sample(mass, self.recoil, u)
            return weights, np.moveaxis(momenta, 2, 0)

        def detect(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            events = self._measured(np.moveaxis(truth, 0, 2), jes, rng)
            events = events[self.observe(events).status == 0] if selected else events
            arrays = {name: array for name, array in vars(events).items() if array is not None}
            rows = np.empty(len(events), [(name, float, a.shape[1:]) for name, a in arrays.items()])
            for name, array in arrays.items():
                rows[name] = array
            return rows

        rows = simulated(draw, detect, n, seed)
        return TopEvents(**{name: rows[name] for name in rows.dtype.names or ()})

    def _measured(self, momenta: np.ndarray, jes: float, rng: np.random.Generator) -> TopEvents:
        size = momenta.shape[2]
        codes, turn = rng.choice([-13, -11, 11, 13], size), np.exp(2j * math.pi * rng.random(size))
        across = (np.sign(-codes) * momenta[:, 0] + 1j * momenta[:, 1]) * turn
        momenta = np.stack([across.real, across.imag, momenta[:, 2], momenta[:, 3]], axis=1)
        true, eta, phi = self._seen(momenta, rng.standard_normal((2 * JETS, size)))
        u = rng.random(true.shape)
        electron, muon = (f.measure(true[0], u[0], eta[0]) for f in (self.electron, self.muon))
        jets = [f.measure(true[i], u[i], eta[i], jes) for i, f in enumerate(self.jets, start=1)]
        pt = np.array([np.where(np.abs(codes) == 11, electron, muon), *jets])

        noise = self.recoil.resolution * (rng.standard_normal((size, 2)) @ [1, 1j])
        missing = across.sum(axis=0) + noise - (pt * np.exp(1j * phi)).sum(axis=0)
        objects = np.transpose([pt, eta, np.angle(np.exp(1j * phi))])
        objects[pt.T == 0] = np.nan
        tagged = (rng.random((size, JETS)) < self.tagging.rates) & (pt[1:].T > 0)
        order = np.arange(size)[:, np.newaxis], np.argsort(-pt[1:].T, axis=1)
        return TopEvents(
            codes * (pt[0] > 0),
            objects[:, 0],
            objects[:, 1:][order],
            tagged[order],
            np.column_stack([np.abs(missing), np.angle(missing)]),
            partons=np.transpose(polar(momenta[_SEEN[1:]])),
        )


def _checked_scales(scales: np.ndarray) -> np.ndarray:
    if not (scales > 0).all():
        raise InputError("jes is a factor on the jets' pT, near 1, and must be above 0")
    return scales
