"""Entries with any number of leptons: what a reader gives and a selection takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from higgskit.errors import InputError

ELECTRON, MUON, PHOTON = 11, 13, 22


class RowError(InputError):
    """A complaint about one of some `Entries`, whose place in the file only the caller knows."""

    def __init__(self, row: int, complaint: str) -> None:
        super().__init__(complaint)
        self.row = row


def is_lepton(ids: np.ndarray) -> np.ndarray:
    return (np.abs(ids) == ELECTRON) | (np.abs(ids) == MUON)


def offsets_of(counts: np.ndarray) -> np.ndarray:
    """Where each of consecutive runs of these lengths starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def runs(starts: np.ndarray, counts: np.ndarray, step: int = 1) -> np.ndarray:
    """`start, start + step, ...` for each of `starts`, with `counts` terms each, joined."""
    offsets = offsets_of(counts)
    return np.repeat(starts - step * offsets[:-1], counts) + step * np.arange(offsets[-1])


@dataclass(frozen=True)
class Particles:
    """The particles of many entries, one entry after another.

    `counts` has one number per entry. `ids`, `momenta` (px, py, pz, E in GeV) and each of
    `details` have one row per particle. A detail that is not known for a particle is NaN.
    `stored_polar` is `polar` where the file has it.
    """

    counts: np.ndarray
    ids: np.ndarray
    momenta: np.ndarray
    details: dict[str, np.ndarray] = field(default_factory=dict)
    stored_polar: np.ndarray | None = None

    @cached_property
    def offsets(self) -> np.ndarray:
        return offsets_of(self.counts)

    @cached_property
    def entry(self) -> np.ndarray:
        """The entry of each particle."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def polar(self) -> np.ndarray:
        """Rows of pT, η and φ."""
        if self.stored_polar is not None:
            return self.stored_polar
        px, py, pz, _ = np.ascontiguousarray(self.momenta.T)
        with np.errstate(all="ignore"):
            pt = np.sqrt(px * px + py * py)
            return np.array([pt, np.arcsinh(pz / pt), np.arctan2(py, px)])

    @cached_property
    def _kind(self) -> np.ndarray:
        return 4 * self.entry + 2 * (np.abs(self.ids) == MUON) + (self.ids < 0)

    def has_two_pairs(self, chosen: np.ndarray) -> np.ndarray:
        """Whether each entry's `chosen` leptons make two opposite-sign, same-flavour pairs."""
        counts = np.bincount(self._kind, chosen, 4 * len(self.counts))
        return np.minimum(counts[0::4], counts[1::4]) + np.minimum(counts[2::4], counts[3::4]) >= 2

    def count(self, chosen: np.ndarray) -> np.ndarray:
        """How many particles of each entry the mask `chosen` holds."""
        return np.bincount(self.entry, chosen, len(self.counts)).astype(np.int64)

    def where(self, chosen: np.ndarray) -> "Particles":
        """The same entries with only the particles in the mask `chosen`."""
        return self if chosen.all() else self._take(self.count(chosen), np.flatnonzero(chosen))

    def _take(self, counts: np.ndarray, index: np.ndarray) -> "Particles":
        details = {name: values[index] for name, values in self.details.items()}
        polar = None if self.stored_polar is None else self.stored_polar.take(index, axis=1)
        return Particles(counts, self.ids[index], self.momenta.take(index, axis=0), details, polar)

    @staticmethod
    def merge(parts: Sequence["Particles"]) -> "Particles":
        """Several collections of the same entries, such as electrons and muons, as one."""
        if len(parts) == 1:
            return parts[0]
        details = {
            name: np.concatenate([p.details.get(name, np.full(len(p.ids), np.nan)) for p in parts])
            for name in dict.fromkeys(name for part in parts for name in part.details)
        }
        joined = Particles(
            np.concatenate([part.counts for part in parts]),
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.momenta for part in parts]),
            details,
            np.concatenate([part.polar for part in parts], axis=1),
        )
        counts = joined.counts.reshape(len(parts), -1)
        starts = joined.offsets[:-1].reshape(len(parts), -1)
        return joined._take(counts.sum(axis=0), runs(starts.T.ravel(), counts.T.ravel()))


@dataclass(frozen=True)
class Entries:
    """A stretch of a file.

    `columns` have one row per entry and `lepton_columns` names the details of `leptons` that
    travel on with the candidate. `triggered` is None where the file does not say.
    """

    leptons: Particles
    photons: Particles | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    lepton_columns: tuple[str, ...] = ()
    triggered: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.leptons.counts)
