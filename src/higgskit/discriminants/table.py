"""The columns that `higgskit kd` writes for each event."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from higgskit.compute.chunks import thread_count
from higgskit.compute.devices import CPU, device_named
from higgskit.discriminants.kd import log_densities, log_ratio
from higgskit.discriminants.mela import MelaDiscriminants
from higgskit.discriminants.names import column_name
from higgskit.errors import InputError
from higgskit.events.angles import angles_to_fill
from higgskit.events.container import Events
from higgskit.events.status import Status
from higgskit.processes.hypotheses import describe, terms_of
from higgskit.processes.matrix_elements import (
    Hypotheses,
    HypothesisLike,
    evaluate,
    labelled,
    prepare,
)
from higgskit.processes.settings import make_settings


class Scorer:
    """Signals against one background, with the keywords of `matrix_elements`, checked once."""

    def __init__(
        self,
        signals: Hypotheses,
        background: str | Mapping[str, HypothesisLike] = "ZZ",
        threads: int | None = None,
        device: str = "cpu",
        mela: MelaDiscriminants | None = None,
        **keywords: Any,
    ) -> None:
        self._signals = labelled(signals)
        [(self._background, against)] = labelled(background).items()
        self._hypotheses = {**self._signals, self._background: against}
        if self._signals.get(self._background, against) != against:
            raise InputError(f"two different hypotheses are both called {self._background!r}")
        if len({column_name(label) for label in self._hypotheses}) < len(self._hypotheses):
            raise InputError(f"the labels {list(self._hypotheses)} give the same column twice")
        self._settings, self._threads = make_settings(**keywords), threads
        thread_count(threads)
        device_named(device)
        self._device, self._mela = device, mela
        prepare(tuple(self._hypotheses.values()), self._settings)

    def __call__(self, events: Events) -> dict[str, np.ndarray]:
        """`status`, masses and angles, each `me_<h>`, each `kd_<s>_<b>` and each of MELA's D."""
        device = device_named(self._device)
        job = self._hypotheses, self._settings, self._threads, device
        angles, fill_angles = angles_to_fill(len(events), device)
        squared = evaluate(events, *job, visit=fill_angles)
        values = dict(angles)
        values |= {f"me_{column_name(label)}": CPU.put(me) for label, me in squared.items()}
        status, logs = CPU.put(squared.status), log_densities(squared, *job)
        scores = {
            f"kd_{label}_{self._background}": log_ratio(logs[label], logs[self._background])
            for label in self._signals
        }
        scores |= self._mela(events, self._threads, device) if self._mela else {}
        for name, score in scores.items():
            values[column_name(name)] = discriminant = CPU.put(score)
            status[np.isnan(discriminant) & (status == Status.OK)] = Status.ZERO_PROBABILITY
        bad = np.flatnonzero(status)
        for column in values.values():
            column[bad] = np.nan
        return {"status": status, **values}

    def settings(self) -> dict[str, Any]:
        """All that the numbers depend on, ready for JSON."""
        custom = {
            label: [describe(term) for term in terms_of(hypothesis)]
            for label, hypothesis in self._hypotheses.items()
            if not isinstance(hypothesis, str)
        }
        names = {"signals": list(self._signals), "background": self._background}
        extras = {"custom": custom, "mela": self._mela and self._mela.as_json()}
        return (
            names | {key: each for key, each in extras.items() if each} | self._settings.as_json()
        )
