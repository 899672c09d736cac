"""Masses and angles over `Events`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from higgskit.compute.chunks import map_chunks
from higgskit.compute.devices import CPU, Device
from higgskit.events.container import ChunkVisitor, Events
from higgskit.kinematics.angles import masses_and_angles


@dataclass(frozen=True, eq=False)
class Angles(Mapping[str, np.ndarray]):
    """One array per observable, by attribute or by key. Masses in GeV, angles in radians."""

    m4l: np.ndarray
    mZ1: np.ndarray
    mZ2: np.ndarray
    costheta_star: np.ndarray
    costheta1: np.ndarray
    costheta2: np.ndarray
    phi: np.ndarray
    phi1: np.ndarray

    def __getitem__(self, name: str) -> np.ndarray:
        return vars(self)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))


def angles(events: Events, threads: int | None = None) -> Angles:
    """The masses and MELA's five angles; NaN for a bad event.

    Z1 is the opposite-sign same-flavour pair nearest to 91.1876 GeV. The four-lepton frame is
    reached by one boost, so `costheta_star` and `phi1` change under a boost along the beam.
    """
    found, fill = angles_to_fill(len(events))
    map_chunks(
        lambda chunk: fill(chunk, events.ordered(chunk).momenta),
        events.chunks(threads=threads),
        threads,
    )
    return found


def angles_to_fill(size: int, device: Device = CPU) -> tuple[Angles, ChunkVisitor]:
    """Room for `size` events, and what fills a chunk of it."""
    values = np.empty((8, size))

    def fill(chunk: slice, momenta: np.ndarray) -> None:
        padded = CPU.put(masses_and_angles(momenta, device))
        values[:, chunk] = padded[:, : chunk.stop - chunk.start]

    return Angles(*values), fill
