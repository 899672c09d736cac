"""Runs Pythia 8, and hands over its events in batches."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import awkward as ak
import numpy as np
import pythia8mc

from higgskit.errors import InputError
from higgskit.events.particles import offsets_of
from higgskit.io.hepmc_record import Record
from higgskit.vbf.simulation.early_filter import EarlyFilter
from higgskit.vbf.simulation.powheg import PowhegVeto
from higgskit.vbf.simulation.settings import Settings

_SEEDS = 900_000_000
_FB_PER_MB = 1e12
_COMPONENTS = ("px", "py", "pz", "e")


def configured(commands: Sequence[str], rng: np.random.Generator) -> Any:
    pythia = pythia8mc.Pythia("", False)
    seeded = ["Print:quiet = on", "Random:setSeed = on", f"Random:seed = {rng.integers(1, _SEEDS)}"]
    for command in (*commands, *seeded):
        if not pythia.readString(command, False):
            raise InputError(f"Pythia does not know the setting {command!r}")
    return pythia


def start(pythia: Any) -> None:
    if not pythia.init():
        raise InputError("Pythia cannot start with these settings")


def record_of(particles: ak.Array) -> Record:
    """From the `prt` of `Pythia.nextBatch`."""
    counts, flat = ak.to_numpy(ak.num(particles)), ak.flatten(particles)
    mother = ak.to_numpy(flat["mother1"]) + np.repeat(offsets_of(counts)[:-1], counts)
    return Record(
        counts,
        ak.to_numpy(flat["id"]),
        ak.to_numpy(flat["status"]) > 0,
        mother,
        np.array([ak.to_numpy(flat["p", name]) for name in _COMPONENTS]),
        np.array([ak.to_numpy(ak.fill_none(flat["vProd", name], 0)) for name in _COMPONENTS[:3]]),
    )


class Batch(NamedTuple):
    record: Record
    hard_event: np.ndarray  # counts from 0, vetoed events too: the place in an LHE file
    weight: np.ndarray
    prescale: np.ndarray  # the weight that the early filter gives, or would give if it were on


class Shower:
    def __init__(
        self, settings: Settings, rng: np.random.Generator, lhe: str = "", ids: Sequence[int] = ()
    ) -> None:
        """Pythia's own process, or the file `lhe`, whose unknown `ids` become neutral."""
        self._pythia = pythia = configured(settings.commands(bool(lhe)), rng)
        pythia.settings.word("Beams:LHEF", lhe)  # `readString` would cut it at a space
        for code in (code for code in ids if not pythia.particleData.isParticle(code)):
            pythia.readString(f"{code}:new = x xbar 1 0 0 0.")
        self._filter = EarlyFilter(pythia, settings.cuts, settings.early_filter, rng)
        self._hooks = [self._filter]  # Pythia does not keep the Python objects alive
        if settings.matching == "powheg":
            self._hooks.append(PowhegVeto(pythia))
        if settings.matching == "mlm":
            self._hooks.insert(0, pythia8mc.JetMatchingMadgraph())
        for hook in self._hooks:
            pythia.addUserHooksPtr(hook)
        start(pythia)

    def batch(self, attempts: int) -> Batch | None:
        """The events that come out of so many attempts; None if there are none."""
        self._filter.finished.clear()
        events = self._pythia.nextBatch(attempts, "none")
        if not self._filter.finished:
            return None
        place, prescale = map(np.array, zip(*self._filter.finished, strict=True))
        weight = prescale if self._filter.enforce else np.ones(len(place))
        return Batch(record_of(ak.drop_none(events, axis=0)["prt"]), place, weight, prescale)

    @property
    def exhausted(self) -> bool:
        return bool(self._pythia.infoPython().atEndOfFile())

    @property
    def tried(self) -> int:
        return self._filter.tried

    @property
    def failed(self) -> list[int]:
        """The hard events that Pythia has given up on."""
        return self._filter.failed

    @property
    def luminosity(self) -> float:
        """The count of events so far, in 1/fb. Pythia leaves vetoed events out of both terms."""
        info = self._pythia.infoPython()
        return float(info.nAccepted() / (info.sigmaGen() * _FB_PER_MB))
