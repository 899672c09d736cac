"""pp → 4ℓ as a channel of the matrix element method: a narrow resonance, or the continuum."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from higgskit.amplitudes.electroweak import Electroweak
from higgskit.compute.lanes import LANES
from higgskit.errors import InputError
from higgskit.events.container import Events
from higgskit.events.particles import ELECTRON
from higgskit.events.status import Status
from higgskit.generator.cuts import Cuts, Flavours
from higgskit.generator.integrand import FINAL_STATES, Integrand, Part, Scale
from higgskit.kinematics import phase_space
from higgskit.kinematics.frames import to_rest_frame
from higgskit.kinematics.maps import Propagator
from higgskit.mem import sampler
from higgskit.mem.channel import Channel, Grid, Observed, per_part, shape_of
from higgskit.mem.leptons.guess import Guess
from higgskit.mem.leptons.integrand import lepton_integrand
from higgskit.mem.leptons.lobes import Kind, Lobes, fitted_lobes
from higgskit.mem.leptons.mapping import LeptonMap
from higgskit.mem.recoil import Recoil, direction, measure, moving, polar
from higgskit.mem.shapes import Gaussian
from higgskit.mem.transfer import Transfer, TypeI, usable
from higgskit.mem.unweighting import simulated
from higgskit.processes import catalogue, mekd
from higgskit.processes.hypotheses import Continuum, Resonance
from higgskit.processes.luminosity import weigh_partons
from higgskit.processes.matrix_elements import HypothesisLike
from higgskit.processes.partonic import add_weighted
from higgskit.processes.settings import make_settings

# Rows of the unit cube in σA: the generator's, then m4l, the recoil and the four measurements.
_GENERATOR = 1 + phase_space.DIMENSIONS
_DIMENSIONS = _GENERATOR + 1 + 3 + 4
# True events are made this far beyond the cuts on masses, so that they can migrate across them.
_PAIR_MARGIN, _WINDOW_MARGINS = 0.7, (0.85, 1.3)
_SIGNS = np.array([1, -1, 1, -1])
_FLAVOURS = [flavours for state in FINAL_STATES.values() for flavours in state]


@dataclass(frozen=True)
class FourLeptons(Channel):
    """A resonance depends on its `mass`, and is narrower than the resolution; "ZZ" on nothing.

    y is the flavour, pT, η and φ of each lepton, with `cuts` and `window` on measured values.
    With `own_errors`, the column `pt_error` of the events sets each lepton's width.
    """

    hypothesis: HypothesisLike = "0+"
    sqrts: float = 8000.0
    pdf: str = "CTEQ6L"
    cuts: Cuts = field(default_factory=Cuts)
    window: tuple[float, float] = (105.0, 145.0)
    electron: Transfer = field(default=TypeI(Gaussian(0.025)))
    muon: Transfer = field(default=TypeI(Gaussian(0.015)))
    recoil: Recoil = field(default_factory=Recoil)
    own_errors: bool = True
    electroweak: Electroweak = field(default_factory=Electroweak)

    node_step = 0.015

    def __post_init__(self) -> None:
        for name in ("electron", "muon"):
            function = usable(getattr(self, name), name)
            object.__setattr__(self, name, function)
            if function.response.is_exact or function.response.angular:
                raise InputError(f"{name}: leptons need a resolution in pT, and exact directions")
        self.electron.require_known_above(self.cuts.electron_pt)
        self.muon.require_known_above(self.cuts.muon_pt)
        if not (len(self.window) == 2 and self.cuts.threshold < self.window[0] < self.window[1]):
            raise InputError(
                f"window must be the lowest and the highest m4l, above {self.cuts.threshold:g} "
                f"GeV, not {self.window!r}"
            )
        if self.recoil.resolution:
            raise InputError("four leptons measure their own recoil: leave out its resolution")
        if self._theory.settings.pdf is None or self.window[1] > self.sqrts / 2:
            raise InputError("four leptons need a PDF set, and a window below half of sqrts")
        object.__setattr__(self, "parameters", {"mass": 125.0} if self._is_narrow else {})

    @cached_property
    def _is_narrow(self) -> bool:
        found = catalogue.hypothesis(self.hypothesis)
        if not isinstance(found, Continuum | Resonance) or getattr(found, "mass", None):
            raise InputError("give the continuum, or a resonance without a mass of its own")
        return isinstance(found, Resonance)

    @cached_property
    def _theory(self) -> Integrand:
        settings = make_settings(self.pdf, self.sqrts, electroweak=self.electroweak)
        masses = {k: _PAIR_MARGIN * v for k, v in vars(self.cuts).items() if k.endswith("mass")}
        hypothesis = catalogue.hypothesis(self.hypothesis, self.electroweak)
        return Integrand(
            [hypothesis], settings, replace(self.cuts.masses_only(), **masses), Scale()
        )

    def _peak_area(self, mass: np.ndarray) -> np.ndarray:
        """∫ |propagator|² dm with the Higgs boson's width, and the running of its gluon loop."""
        if not (self.window[0] < mass.min() and mass.max() < self.window[1]):
            raise InputError(f"the masses to scan must lie inside the window {self.window}")
        width = mekd.higgs_width(np.clip(mass, *mekd.WIDTH_FIT_RANGE))
        loop = mekd.gluon_coupling(mass) / catalogue.LOOP_COUPLING
        return math.pi / (2 * mass**2 * width) * loop**2

    def _functions(self, flavours: np.ndarray) -> list[tuple[Transfer, np.ndarray]]:
        return [(self.electron, flavours == ELECTRON), (self.muon, flavours != ELECTRON)]

    def _by_flavour(self, method: str, flavours: np.ndarray, *arrays: Any, **named: Any) -> Any:
        """A method of each lepton's transfer function. `flavours` spans the arrays' first axes."""
        found = np.empty(arrays[0].shape)
        for function, chosen in self._functions(flavours):
            own = {name: array[chosen] for name, array in named.items()}
            found[chosen] = getattr(function, method)(*(a[chosen] for a in arrays), **own)
        return found

    def _selected(self, pt: np.ndarray, unit: np.ndarray, flavours: Flavours) -> np.ndarray:
        """Ω, for pT (lepton, event) and directions (lepton, component, event)."""
        size, momenta = pt.shape[1], pt[:, np.newaxis] * unit
        total = momenta.sum(axis=0)
        mass2 = np.square(total[3]) - np.square(total[:3]).sum(axis=0)
        padded = np.ascontiguousarray(np.pad(momenta, ((0, 0), (0, 0), (0, -size % LANES))))
        passed = np.zeros(padded.shape[2], bool)
        passed[self.cuts.passing(padded, np.zeros(len(passed)), flavours)] = True
        inside = (self.window[0] ** 2 < mass2) & (mass2 < self.window[1] ** 2)
        return passed[:size] & inside & (pt > 0).all(axis=0)

    def observe(self, events: Any) -> Observed:
        """A row is the flavours, pT, η, φ and errors of (ℓ⁻, ℓ⁺, ℓ′⁻, ℓ′⁺)."""
        if not isinstance(events, Events):
            raise InputError("four leptons need Events, as `higgskit.read` gives")
        status, rows = events.status.copy(), np.zeros((len(events), 5, 4))
        good = np.flatnonzero(status == Status.OK)
        ids, momenta = events.ids[good], events.momenta[good]
        errors = events.columns.get("pt_error") if self.own_errors else None
        errors = np.zeros(ids.shape) if errors is None else errors[good]
        with np.errstate(divide="ignore", invalid="ignore"):
            pt, eta, phi = polar(momenta.swapaxes(1, 2))
        order = np.lexsort((-pt, -ids))[:, np.newaxis, [0, 3, 1, 2]]
        rows[good] = np.take_along_axis(np.stack([np.abs(ids), pt, eta, phi, errors], 1), order, 2)
        status[good[~(np.isfinite(errors) & (errors >= 0)).all(axis=1)]] = Status.NOT_FINITE
        for flavours in _FLAVOURS:
            chosen = np.flatnonzero((rows[:, 0, ::2] == flavours).all(axis=1) & (status == 0))
            _, pt, eta, phi, _ = rows[chosen].transpose(1, 2, 0)
            with np.errstate(invalid="ignore"):
                passed = self._selected(pt, direction(eta, phi, axis=1), flavours)
            status[chosen[~passed]] = Status.FAILED_SELECTION
        return Observed(rows.reshape(-1, 20), status)

    def integrand(self, rows: np.ndarray, grid: Grid) -> sampler.Integrand:
        flavours, pt, eta, phi, errors = rows.reshape(-1, 5, 4).transpose(1, 2, 0)
        pairs = zip(self._functions(flavours), self._lobe_tables, strict=True)
        lobes = Lobes([Kind(*each, table) for each, table in pairs], pt, eta, errors)
        unit = np.repeat(direction(eta, phi, axis=1), lobes.copies, axis=2)
        identical, masses = np.repeat(flavours[0] == flavours[2], lobes.copies), grid.get("mass")
        space = LeptonMap(lobes, unit, masses, balanced=not self.recoil.mean)
        guess = Guess.of(lobes, unit, identical, z=self.electroweak, recoil=self.recoil)
        areas = np.ones(()) if masses is None else self._peak_area(masses)
        return lepton_integrand(lobes, space, guess, self._squared, measure(4, self.sqrts) * areas)

    @cached_property
    def _lobe_tables(self) -> list[np.ndarray]:
        responses = self.electron.response, self.muon.response
        return [np.array([fitted_lobes(shape) for shape in each.shapes]) for each in responses]

    def _squared(self, momenta: np.ndarray, same_flavour: np.ndarray) -> np.ndarray:
        """π(q) Σ f f |M|² / ŝ, in whole lanes; 0 beyond the beams."""
        theory, pdf = self._theory, self._theory.settings.pdf
        assert pdf is not None
        prior = self.recoil.density(*momenta[:, :2].sum(axis=0)) if self.recoil.mean else 1.0
        system = to_rest_frame(momenta, theory.settings.frame)
        fractions = system.partons * (2 / self.sqrts)
        luminosities, _ = weigh_partons(pdf, fractions, system.mass, theory.processes.states)
        total = np.zeros((1, len(system.mass)))
        pieces = theory.processes.pieces(momenta, same_flavour, system.mass)
        add_weighted(pieces, luminosities, total)
        return np.where(luminosities[-1] == 1, prior * total[0] / np.square(system.mass), 0.0)

    def _produced(self, part: Part, mass: float | None, u: np.ndarray) -> tuple[np.ndarray, ...]:
        """The places among `u` of some true events, their weights in fb and their momenta."""
        if mass is None:
            z, (low, high) = self.electroweak, np.square(np.multiply(self.window, _WINDOW_MARGINS))
            low, line = (
                max(low, self._theory.cuts.threshold**2),
                Propagator(z.z_mass, z.z_width, 0.3),
            )
            s = line.sample(u[_GENERATOR], low, high)
            masses, factor = np.sqrt(s), 0.5 / (np.sqrt(s) * line.density(s, low, high))
        else:
            masses = np.full(u.shape[1], float(mass))
            factor = np.broadcast_to(self._peak_area(masses[:1]), masses.shape)
        points = self._theory(part, masses, np.ascontiguousarray(u[:_GENERATOR]))
        index, size = points.places, len(points.places)
        recoil = self.recoil.draw(u[_GENERATOR + 1 : _GENERATOR + 4, index])
        momenta = moving(points.momenta[..., :size], masses[index], points.rapidity[:size], *recoil)
        return index, np.nan_to_num(points.values[0]) * factor[index], momenta

    @cached_property
    def _parts(self) -> list[Part]:
        return [part for state in FINAL_STATES for part in self._theory.parts(state)]

    def accepted(self, grid: Grid) -> sampler.Integrand:
        masses = list(grid.get("mass", [None]))

        def values(number: int, u: np.ndarray) -> np.ndarray:
            found, part = np.zeros((len(masses), u.shape[1])), self._parts[number]
            for row, mass in zip(found, masses, strict=True):
                index, weights, momenta = self._produced(part, mass, u)
                (true, eta, _), flavours = polar(momenta), np.repeat(part.flavours, 2)
                pt = self._by_flavour("measure", flavours, true, u[-4:, index], eta)
                row[index] = weights * self._selected(pt, momenta / true[:, None], part.flavours)
            return found

        return per_part(values, _DIMENSIONS, shape_of(grid), len(self._parts), first=128)

    def simulate(
        self, n: int, mass: float = 125.0, seed: int | None = None, error_spread: float = 0.2
    ) -> Events:
        """`n` events of this very model that pass the cuts.

        With `own_errors`, each lepton's width varies by the relative `error_spread` about that of
        its transfer function, and is reported in the column `pt_error`.
        """

        def draw(rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
            weights, rows = [], []
            for part in self._parts:
                u = rng.random((_DIMENSIONS, size // 4))
                _, weight, momenta = self._produced(part, mass if self._is_narrow else None, u)
                flavours = np.broadcast_to(np.repeat(part.flavours, 2), (len(weight), 4))
                weights.append(weight)
                rows.append(np.stack([flavours.T, *polar(momenta)]).transpose(2, 0, 1))
            return np.concatenate(weights), np.concatenate(rows)

        def detect(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            flavours, true, eta, phi = truth.swapaxes(0, 1)
            phi = phi + rng.uniform(0, 2 * math.pi, (len(truth), 1))
            stretch = np.exp(self.own_errors * error_spread * rng.standard_normal(true.shape))
            pt = self._by_flavour(
                "measure", flavours, true, rng.random(true.shape), eta, stretch=stretch
            )
            errors = stretch * pt * self._by_flavour("resolution", flavours, true, eta)
            rows = np.dstack([flavours * _SIGNS, errors, pt[..., None] * direction(eta, phi, 2)])
            return rows[self.observe(self._events(rows)).status == Status.OK]

        return self._events(simulated(draw, detect, n, seed))

    def _events(self, rows: np.ndarray) -> Events:
        columns = {"pt_error": rows[..., 1]} if self.own_errors else {}
        return Events(rows[..., 0], rows[..., 2:], columns=columns, check=False)
