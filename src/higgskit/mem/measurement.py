"""A whole measurement, described by a TOML file."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

from higgskit.configuration import read_toml, validated
from higgskit.errors import InputError
from higgskit.events.container import Events
from higgskit.generator.cuts import Cuts
from higgskit.io.writers import EventWriter
from higgskit.mem.calibration import MOST_EXPERIMENTS, Calibration, ensemble
from higgskit.mem.channel import MOST_GRID_POINTS, NORMALISATION_ERROR, Channel, checked_grid
from higgskit.mem.fitting import Fit, fit
from higgskit.mem.leptons.process import FourLeptons
from higgskit.mem.likelihood import Likelihood, Prior
from higgskit.mem.recoil import Recoil
from higgskit.mem.store import from_description, load_transfer
from higgskit.mem.top.events import Tagging, TopCuts
from higgskit.mem.top.files import read_top_events, write_top_events
from higgskit.mem.top.process import TopPair
from higgskit.mem.top.theory import TopTheory
from higgskit.mem.transfer import usable
from higgskit.mem.weighing import Accuracy, Calculator, Weights
from higgskit.progress import Progress, silent
from higgskit.stream.reading import read

Table = dict[str, Any]

_OBJECTS = {"top": ("light_jet", "b_jet", "electron", "muon"), "higgs": ("electron", "muon")}
# The share of signal in a simulated four-lepton sample, unless it is given.
_FRACTION = 0.5


class _Strict:
    __pydantic_config__: ClassVar = {"extra": "forbid"}


@dataclass(frozen=True)
class _Axis(_Strict):
    start: float
    stop: float
    points: int

    def __post_init__(self) -> None:
        if not (
            -math.inf < self.start < self.stop < math.inf and 4 <= self.points <= MOST_GRID_POINTS
        ):
            raise InputError(f"needs start < stop, and from 4 to {MOST_GRID_POINTS:,} points")


@dataclass(frozen=True)
class _HiggsTheory(_Strict):
    sqrts: float = FourLeptons.sqrts
    pdf: str = FourLeptons.pdf
    signal: str = "0+"
    window: tuple[float, float] = FourLeptons.window


@dataclass(frozen=True)
class _Likelihood(_Strict):
    method: Literal["profile", "marginalise"] = "profile"
    fractions: Table = field(default_factory=dict)
    luminosity: float | None = None
    strengths: Table = field(default_factory=dict)
    priors: dict[str, Prior] = field(default_factory=dict)


@dataclass(frozen=True)
class _Ensembles(_Strict):
    points: list[dict[str, float]]
    pool: int = 2000
    size: int = 50
    experiments: int = 400
    accuracy: Accuracy | None = None


@dataclass(frozen=True)
class _File(_Strict):
    measurement: Literal["top", "higgs"]
    grid: Table
    theory: Table
    format_version: Literal[1] = 1
    own_errors: bool = True
    normalisation_error: float = NORMALISATION_ERROR
    cuts: Table = field(default_factory=dict)
    transfer: dict[str, str | Table] = field(default_factory=dict)
    tagging: Tagging | None = None
    recoil: Recoil = field(default_factory=Recoil)
    accuracy: Accuracy = field(default_factory=Accuracy)
    likelihood: _Likelihood = field(default_factory=_Likelihood)
    calibration: _Ensembles | None = None


class Measurement:
    """The channels, the grid and the likelihood that a TOML file sets; docs/mem.md has its keys."""

    def __init__(self, path: str | Path, threads: int | None = None) -> None:
        self.path, self._threads = Path(path), threads
        self.settings = read_toml(path)
        self._file = file = validated(_File, self.settings, str(path))
        # The files that it reads, and that no output may replace.
        self.inputs = [self.path]
        self.accuracy, self._is_top = file.accuracy, file.measurement == "top"
        try:
            self.grid = checked_grid(
                {name: _axis(v, f"grid.{name}") for name, v in file.grid.items()}
            )
            self.channels = self._channels()
            self._options: Table = vars(file.likelihood) | {
                key: {
                    name: _amount(value, f"likelihood.{key}.{name}")
                    for name, value in table.items()
                }
                for key, table in vars(file.likelihood).items()
                if key in ("fractions", "strengths")
            }
            self._require_a_likelihood()
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def _channels(self) -> dict[str, Channel]:
        file, objects = self._file, _OBJECTS[self._file.measurement]
        detector: Table = {"recoil": file.recoil, "own_errors": file.own_errors}
        for name, value in file.transfer.items():
            if name not in objects:
                raise InputError(f"transfer.{name}: there is only {', '.join(objects)}")
            if isinstance(value, str):
                self.inputs.append(self.path.parent / value)
                detector[name] = usable(load_transfer(self.inputs[-1]), value)
            else:
                detector[name] = usable(from_description(value, f"transfer.{name}"), name)
        if "sqrts" not in file.theory:
            raise InputError("theory.sqrts: give the collision energy in GeV")
        if self._is_top:
            theory, cuts = (
                validated(TopTheory, file.theory, "theory"),
                validated(TopCuts, file.cuts, "cuts"),
            )
            return {"signal": TopPair(theory, cuts, tagging=file.tagging or Tagging(), **detector)}
        if unknown := [*file.cuts.keys() - vars(Cuts()).keys(), *["tagging"] * bool(file.tagging)]:
            raise InputError(f"{min(unknown)}: four leptons have no such setting")
        higgs = validated(_HiggsTheory, file.theory, "theory")
        common = higgs.sqrts, higgs.pdf, validated(Cuts, file.cuts, "cuts"), higgs.window
        hypotheses = {"signal": higgs.signal, "background": "ZZ"}
        return {name: FourLeptons(h, *common, **detector) for name, h in hypotheses.items()}

    def _require_a_likelihood(self) -> None:
        """A mistake in it should show before the weights are computed, not after."""
        rates = np.ones((len(self.channels), *map(len, self.grid.values())))
        flags = np.zeros(1, np.uint8)
        blank = Weights(
            tuple(self.channels), self.grid, rates[None], rates[None], flags, flags, rates
        )
        options = {key: value for key, value in self._options.items() if key != "method"}
        if not Likelihood(blank, **options).parameters:
            raise InputError("nothing to fit: give the grid several values of a parameter")

    @cached_property
    def calculator(self) -> Calculator:
        error = self._file.normalisation_error
        try:
            return Calculator(self.channels, self.grid, self._threads, error)
        except InputError as cause:
            raise InputError(f"{self.path}: {cause}") from cause

    def read(self, inputs: Any, tree: str | None = None, **options: Any) -> Any:
        """Events of the right kind. `options` are those of `higgskit.read`, for four leptons."""
        if not self._is_top:
            return read(inputs, tree=tree, threads=self._threads, **options)
        if given := [name for name, value in options.items() if value is not None]:
            raise InputError(f"{given[0]} applies only to four leptons")
        return read_top_events(inputs, tree)

    def write(self, path: str | Path, events: Any) -> None:
        """Write events such as those of `simulate`, in the format of the extension."""
        if self._is_top:
            write_top_events(path, events, self.inputs)
        else:
            with EventWriter(path, self.settings, inputs=self.inputs) as writer:
                writer.write(events)

    def fit(self, weights: Weights) -> Fit:
        """`fit`, with the file's [likelihood]."""
        return fit(weights, **self._options)

    def simulate(
        self, n: int, truth: Mapping[str, float], seed: int | None = None, selected: bool = True
    ) -> Any:
        """`truth` may set mass and jes for top pairs, and mass and fraction_signal for 4ℓ."""
        signal: Any = self.channels["signal"]
        known = [*signal.parameters, *["fraction_signal"] * (not self._is_top)]
        if unknown := truth.keys() - known:
            raise InputError(f"there is no parameter {min(unknown)!r}; there is {', '.join(known)}")
        if self._is_top:
            return signal.simulate(n, seed=seed, selected=selected, **truth)
        values, rng = dict(truth), np.random.default_rng(seed)
        fraction = values.pop("fraction_signal", _FRACTION)
        if not (selected and 0 <= fraction <= 1 and n >= 1):
            raise InputError(
                "needs n ≥ 1 and a fraction from 0 to 1; four leptons are always selected"
            )
        counts = round(fraction * n), n - round(fraction * n)
        channels: Iterable[Any] = self.channels.values()
        parts = [
            channel.simulate(count, seed=int(rng.integers(2**32)), **values)
            for channel, count in zip(channels, counts, strict=True)
            if count
        ]
        return Events.concatenate(parts)[rng.permutation(n)]

    def calibrate(
        self, seed: int = 0, checkpoint: Path | None = None, progress: Progress = silent
    ) -> Calibration:
        """Ensembles at the true values of the file's [calibration]."""
        plan = self._file.calibration
        if plan is None or not plan.points:
            raise InputError(f"{self.path}: needs a table [calibration] with the true `points`")
        if not (1 <= plan.size < plan.pool and 2 <= plan.experiments <= MOST_EXPERIMENTS):
            raise InputError(
                f"{self.path}: calibration needs size < pool, and from 2 to "
                f"{MOST_EXPERIMENTS:,} experiments"
            )
        defaults = dict(self.channels["signal"].parameters)
        defaults |= {} if self._is_top else {"fraction_signal": _FRACTION}
        for name, value in (item for point in plan.points for item in point.items()):
            place, axis = f"{self.path}: calibration.points", self.grid.get(name, np.empty(0))
            if name not in defaults:
                raise InputError(f"{place}: there is no {name!r}; there is {', '.join(defaults)}")
            if len(axis) > 1 and not axis[0] < value < axis[-1]:
                raise InputError(f"{place}: {name} = {value:g} is not inside the grid")
        results = []
        for index, point in enumerate(plan.points):
            truth, own_seed = defaults | point, seed * len(plan.points) + index

            def tell(done: float, text: str, index: int = index) -> None:
                progress((index + done) / len(plan.points), f"pool {index + 1}: {text}")

            events = self.simulate(plan.pool, truth, own_seed)
            pool = self.calculator.weights(
                events, plan.accuracy or self.accuracy, seed, checkpoint, tell
            )
            results.append(
                ensemble(pool, truth, plan.size, plan.experiments, own_seed, **self._options)
            )
        return Calibration(results)


def _axis(value: Any, place: str) -> Any:
    if not isinstance(value, Mapping):
        return value
    axis = validated(_Axis, value, place)
    return np.linspace(axis.start, axis.stop, axis.points)


def _amount(value: Any, place: str) -> Any:
    return validated(Prior, value, place) if isinstance(value, Mapping) else value
