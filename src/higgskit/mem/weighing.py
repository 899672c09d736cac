"""P_i(y|a) of every event, channel and point of a grid."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.lib.npyio import NpzFile

from higgskit.compute.chunks import chunk_slices, map_chunks
from higgskit.compute.parts import Arrays, part_path
from higgskit.compute.spread import Task, spread
from higgskit.errors import InputError
from higgskit.events.status import Status
from higgskit.files import whole_file
from higgskit.io.table import blaming_the_file
from higgskit.mem.channel import NORMALISATION_ERROR, Channel, Grid, checked_grid, shape_of
from higgskit.mem.integrator import integrate
from higgskit.progress import Progress, silent
from higgskit.version import __version__

FORMAT_VERSION = 1

_PER_EVENT = ("values", "errors", "status", "converged")
# Events × grid points in a group. Each cell of their integrals holds 18 times as many numbers.
_GROUP_SIZE = 2**14


@dataclass(frozen=True)
class Weights:
    """`values` and `errors` have shape (event, channel, *grid), and are NaN in a bad event.

    `status` holds a `Status` code for each event, and `converged` says whether it has reached the
    error that was asked for. `cross_sections` is σA in fb, of shape (channel, *grid).
    """

    channels: tuple[str, ...]
    grid: Grid
    values: np.ndarray
    errors: np.ndarray
    status: np.ndarray
    converged: np.ndarray
    cross_sections: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        axes = " × ".join(f"{len(axis)} {name}" for name, axis in self.grid.items())
        return f"<Weights: {len(self)} events, channels {list(self.channels)}, grid {axes}>"

    def __getitem__(self, events: Any) -> "Weights":
        """The events that a slice, a mask or a list of numbers picks."""
        events = [events] if isinstance(events, Integral) else events
        return replace(self, **{name: getattr(self, name)[events] for name in _PER_EVENT})

    def probability(self, channel: str) -> np.ndarray:
        """P_i(y|a), of shape (event, *grid)."""
        if channel not in self.channels:
            raise InputError(
                f"there is no channel {channel!r}; there is {', '.join(self.channels)}"
            )
        return self.values[:, self.channels.index(channel)]

    def save(self, path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
        """As a NumPy .npz file."""
        header = {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "channels": self.channels,
            "grid": {name: axis.tolist() for name, axis in self.grid.items()},
        }
        arrays = {name: getattr(self, name) for name in (*_PER_EVENT, "cross_sections")}
        with whole_file(path, inputs) as temporary, temporary.open("wb") as file:
            np.savez(file, header=json.dumps(header), **arrays)

    @staticmethod
    def load(path: str | Path) -> "Weights":
        with Path(path).open("rb") as file, blaming_the_file(str(path)):
            if file.read(2) != b"PK" or "header" not in (stored := NpzFile(file)):
                raise InputError(f"{path}: not a file of weights")
            header = json.loads(str(stored["header"]))
            if (version := header["format_version"]) != FORMAT_VERSION:
                raise InputError(
                    f"{path}: has format {version}; this higgskit reads {FORMAT_VERSION}"
                )
            arrays = {name: stored[name] for name in (*_PER_EVENT, "cross_sections")}
            return Weights(tuple(header["channels"]), checked_grid(header["grid"]), **arrays)


@dataclass(frozen=True)
class Accuracy:
    """When to stop refining an event.

    `error` is relative, and holds at every grid point and in every channel whose P is at least
    `floor` times the event's largest. Smaller values get the absolute error of that level.
    An event that has used `most_points` in a channel is left as it is, with `converged` False.
    """

    error: float = 0.01
    floor: float = 0.05
    most_points: int = 2**24

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    def __post_init__(self) -> None:
        if not (0 < self.error <= 1 and 0 <= self.floor <= 1 and self.most_points >= 1):
            raise InputError(f"needs 0 < error ≤ 1, 0 ≤ floor ≤ 1 and most_points ≥ 1, not {self}")


class Calculator:
    """Channels on a grid, with their σ(a)A(a), ready for any number of samples.

    `normalisation_error` is the relative error of σA, most of which is common to the whole grid.
    """

    def __init__(
        self,
        channels: Channel | Mapping[str, Channel],
        grid: Mapping[str, Any] | None = None,
        threads: int | None = None,
        normalisation_error: float = NORMALISATION_ERROR,
    ) -> None:
        self.channels = {"signal": channels} if isinstance(channels, Channel) else dict(channels)
        if not self.channels or not all(isinstance(c, Channel) for c in self.channels.values()):
            raise InputError("give one process, or a mapping from names to processes")
        self.grid, self._threads = checked_grid(grid or {}), threads
        known = list(dict.fromkeys(n for c in self.channels.values() for n in c.parameters))
        if unknown := [name for name in self.grid if name not in known]:
            raise InputError(
                f"no channel depends on the grid's {unknown[0]!r}; they have: {', '.join(known)}"
            )
        self._processes = list(self.channels.values())
        self._grids = [channel.own_grid(self.grid) for channel in self._processes]
        self._normalisations = map_chunks(
            lambda channel: channel.cross_section(self.grid, normalisation_error).values,
            self._processes,
            threads,
        )
        self.cross_sections = self._on_grid([n[np.newaxis] for n in self._normalisations])[0]

    def _on_grid(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """Arrays (event, *a channel's own grid) as one of shape (event, channel, *grid)."""
        joined = np.empty((len(arrays[0]), len(arrays), *shape_of(self.grid)))
        for index, (array, own) in enumerate(zip(arrays, self._grids, strict=True)):
            names = list(own)
            shared = [1 + names.index(name) for name in self.grid if name in own]
            ordered = np.moveaxis(array, shared, range(1, 1 + len(shared)))
            joined[:, index] = ordered.reshape(-1, *(len(own.get(n, [0])) for n in self.grid))
        return joined

    def weights(
        self,
        events: Any,
        accuracy: Accuracy | None = None,
        seed: int = 0,
        checkpoint: str | Path | None = None,
        progress: Progress = silent,
    ) -> Weights:
        """See `higgskit.mem.weights`."""
        if not (isinstance(seed, Integral) and seed >= 0):
            raise InputError(f"the seed must be a whole number from 0 up, not {seed!r}")
        accuracy = accuracy or Accuracy()
        observed = [channel.observe(events) for channel in self._processes]
        status = observed[0].status.astype(np.uint8)
        if any(not np.array_equal(other.status, status) for other in observed):
            raise InputError("the channels select different events; give them all the same cuts")
        values, errors = np.full((2, len(status), *self.cross_sections.shape), np.nan)
        converged, good = np.zeros(len(status), bool), np.flatnonzero(status == Status.OK)
        room = max(_GROUP_SIZE // self.cross_sections[0].size, 1)
        at_once = min(room, *(channel.events_at_once for channel in self._processes))
        groups = [good[some] for some in chunk_slices(len(good), at_once)]
        chunks = [[each.rows[group] for each in observed] for group in groups]
        work = partial(self._computed, accuracy, int(seed))
        keep = checkpoint is None or partial(self._part, Path(checkpoint), accuracy, int(seed))
        results, finished = spread(work, chunks, self._threads, keep=keep), 0
        for group, found in zip(groups, results, strict=True):
            values[group], errors[group], status[group], converged[group] = found
            finished += len(group)
            progress(finished / len(good), f"{finished:,} events")
        names = tuple(self.channels)
        return Weights(names, self.grid, values, errors, status, converged, self.cross_sections)

    def _part(self, folder: Path, accuracy: Accuracy, seed: int, task: Task) -> Path:
        described = repr((self.channels, list(self.grid), accuracy, seed))
        # σA changes with the code of a user's process, which its description does not show.
        arrays = (*chain(*task), *self.grid.values(), self.cross_sections)
        return part_path(folder, "npz", described.encode(), *(each.tobytes() for each in arrays))

    def _computed(self, accuracy: Accuracy, seed: int, rows: list[np.ndarray]) -> Arrays:
        """The fields of `Weights` that each event has."""
        # Seeded by its own numbers, an event gets the same weight wherever it stands in a file.
        digests = [hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in rows[0]]
        seeds = [[seed, int.from_bytes(digest)] for digest in digests]
        with np.errstate(all="ignore"):
            parts = zip(self._processes, rows, self._grids, strict=True)
            integrands = [channel.integrand(own, grid) for channel, own, grid in parts]
        scales = [1 / normalisation for normalisation in self._normalisations]
        found, converged = integrate(integrands, scales, seeds, **vars(accuracy))
        values = self._on_grid([each.values for each in found])
        errors = self._on_grid([each.errors for each in found])
        flat, status = values.reshape(len(values), -1), np.zeros(len(values), np.uint8)
        status[~(flat > 0).any(axis=1)] = Status.ZERO_PROBABILITY
        status[~(np.isfinite(flat) & (flat >= 0)).all(axis=1)] = Status.NOT_FINITE
        values[status > 0] = errors[status > 0] = np.nan
        return values, errors, status, converged & (status == Status.OK)


def weights(
    channels: Channel | Mapping[str, Channel],
    events: Any,
    grid: Mapping[str, Any] | None = None,
    *,
    error: float = Accuracy.error,
    floor: float = Accuracy.floor,
    most_points: int = Accuracy.most_points,
    seed: int = 0,
    threads: int | None = None,
    checkpoint: str | Path | None = None,
) -> Weights:
    """P_i(y|a) = Ω(y) / (σ_i A_i) ∫ W″ |M|² T dx, with its error.

    Parameters
    ----------
    channels
        A process, or several by name.
    grid
        The values of each parameter to scan, such as {"mass": [...], "jes": [...]}.
    error, floor, most_points
        See `Accuracy`.
    seed
        An event's weights depend on this and on the event, not on its neighbours or on `threads`.
    checkpoint
        A folder for finished groups of events. A later call with the same inputs resumes from it.
    """
    accuracy = Accuracy(error, floor, most_points)
    return Calculator(channels, grid, threads).weights(events, accuracy, seed, checkpoint)
