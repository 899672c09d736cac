"""Squared matrix elements of hypotheses over `Events`."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from higgskit.amplitudes.electroweak import Electroweak
from higgskit.compute.devices import CPU, Device, device_named
from higgskit.compute.lanes import LANES
from higgskit.errors import InputError
from higgskit.events.container import ChunkVisitor, Events
from higgskit.kinematics.frames import to_rest_frame
from higgskit.processes.catalogue import hypothesis
from higgskit.processes.hypotheses import Hypothesis
from higgskit.processes.luminosity import parton_luminosities
from higgskit.processes.partonic import PartonicProcesses, Term, add_weighted
from higgskit.processes.settings import PdfLike, Settings, make_settings

HypothesisLike = str | Hypothesis
Hypotheses = str | Iterable[str] | Mapping[str, HypothesisLike]


class MatrixElements(dict[str, np.ndarray]):
    """|M|² by hypothesis. Beside it, per event, a `Status` code, the mass and the final state."""

    status: np.ndarray
    m4l: np.ndarray
    same_flavour: np.ndarray  # 11 for 4e, 13 for 4μ, 0 for 2e2μ

    def on(self, device: Device) -> "MatrixElements":
        moved = MatrixElements({label: device.put(values) for label, values in self.items()})
        vars(moved).update({name: device.put(values) for name, values in vars(self).items()})
        return moved


class Partial(NamedTuple):
    """One chunk, before the sum over initial states."""

    pieces: Iterable[tuple[Term, np.ndarray]]
    luminosities: np.ndarray
    status: np.ndarray
    mass: np.ndarray
    same_flavour: np.ndarray


def matrix_elements(
    events: Events,
    hypotheses: Hypotheses,
    pdf: PdfLike = None,
    sqrts: float | None = None,
    convention: str = "standard",
    threads: int | None = None,
    *,
    identical: str = "full",
    electroweak: Electroweak | None = None,
    device: str | None = None,
) -> MatrixElements:
    """|M|² of each hypothesis for each event: NaN for a bad event, and never normalised.

    Parameters
    ----------
    hypotheses
        Names, or a mapping from labels to names and `Resonance` objects.
    pdf
        The name or folder of a PDF set, to weight each initial state with f(x1) f(x2) at Q = m4l.
    sqrts
        The collision energy in GeV. Needed with `pdf`.
    convention
        "standard", or "mekd" for the frames and factors of the original program.
    threads
        By default, one for each core.
    identical
        How 4e and 4μ are treated: "full", "symmetrised" (both pairings without their
        interference) or "one-pairing" (arXiv:1210.0896, Eqs. 18 and 19).
    electroweak
        Other values of m_Z, Γ_Z, α, G_F or sin²θ_W.
    device
        "cpu" or "cuda". By default, where the events are. The results go to where the events are.
    """
    settings = make_settings(pdf, sqrts, convention, identical, electroweak)
    used = events.device if device is None else device_named(device)
    return evaluate(events, labelled(hypotheses), settings, threads, used).on(events.device)


def labelled(hypotheses: Hypotheses) -> dict[str, HypothesisLike]:
    """Hypotheses by label; a name is its own label."""
    if isinstance(hypotheses, Mapping):
        return dict(hypotheses)
    names = [hypotheses] if isinstance(hypotheses, HypothesisLike) else list(hypotheses)
    if not all(isinstance(name, str) for name in names):
        raise InputError("give custom hypotheses a label, as in {'mine': Resonance(...)}")
    return {name: name for name in names}


@functools.lru_cache(maxsize=32)
def prepare(hypotheses: tuple[HypothesisLike, ...], settings: Settings) -> PartonicProcesses:
    """Remembered, since for a few events this would take longer than the kernels."""
    return PartonicProcesses([hypothesis(h, settings.electroweak) for h in hypotheses], settings)


def evaluate(
    events: Events,
    hypotheses: Mapping[str, HypothesisLike],
    settings: Settings,
    threads: int | None = None,
    device: Device = CPU,
    visit: ChunkVisitor | None = None,
) -> MatrixElements:
    """`matrix_elements` with arguments that are already checked. The results stay on `device`.

    `visit` spares other work on the same events from ordering them again.
    """
    for each in hypotheses.values():
        if not isinstance(each, HypothesisLike):
            raise InputError(f"a hypothesis is one name or one Resonance, not {each!r}")
    processes = prepare(tuple(hypotheses.values()), settings)

    def at_rest(chunk: slice) -> Partial:
        momenta, flavour, codes = events.ordered(chunk, device)
        if visit:
            visit(chunk, momenta)
        system = to_rest_frame(momenta, settings.frame, device)
        luminosities = parton_luminosities(system, processes.states, settings, codes, device)
        pieces = processes.pieces(momenta, flavour, system.mass, device)
        return Partial(pieces, luminosities, codes, system.mass, flavour)

    return collect(events, list(hypotheses), at_rest, threads, device)


def collect(
    events: Events,
    labels: Sequence[str],
    compute: Callable[[slice], Partial],
    threads: int | None,
    device: Device,
) -> MatrixElements:
    """Sums the initial states in each chunk, and puts the chunks together."""
    size, xp = len(events), device.xp
    totals = xp.zeros((len(labels), LANES * math.ceil(size / LANES)))
    status, same_flavour, m4l = xp.empty(size, np.uint8), xp.empty(size, np.uint8), xp.empty(size)

    def fill(chunk: slice) -> None:
        pieces, luminosities, codes, mass, flavour = compute(chunk)
        add_weighted(pieces, luminosities, totals, chunk.start, device)
        count = chunk.stop - chunk.start
        status[chunk], m4l[chunk] = codes[:count], mass[:count]
        same_flavour[chunk] = flavour[:count]
        if np.count_nonzero(status[chunk]):
            totals[:, chunk.start + np.flatnonzero(status[chunk])] = np.nan

    device.map(fill, events.chunks(device, threads), threads)
    result = MatrixElements({label: totals[row, :size] for row, label in enumerate(labels)})
    result.status, result.m4l, result.same_flavour = status, m4l, same_flavour
    return result
