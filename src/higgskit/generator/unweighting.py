"""Turns trials into events, exactly and in constant memory.

A trial of weight w gets the priority w/r, with r uniform. After T trials a stream keeps those
whose priority exceeds T/L, where L is the luminosity of the sample. That is hit-or-miss, and
exact as long as no weight exceeds T/L. So a stream that meets a larger weight goes on until T
has caught up: no weight is ever capped, and the other streams do not pay for it. Until then,
the candidates wait on disk.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from higgskit.compute.chunks import chunk_slices
from higgskit.compute.lanes import LANES
from higgskit.compute.spread import spread
from higgskit.generator.trials import CHUNK_SIZE, PRODUCTION, Stream

CANDIDATE = np.dtype(
    [
        ("priority", "f8"),
        ("weight", "f8"),
        ("momenta", "f8", (4, 4)),
        ("mass", "f8"),
        ("rapidity", "f8"),
        ("initial_state", "i4"),
        ("flavours", "i2", (2,)),
    ]
)

_LEAST_TRIALS = 200_000  # so that even a few events come with a good cross section
# A stream's share of a round, in chunks. It grows as the ceiling settles: under one that is too
# low, many trials become candidates for nothing.
_FIRST_SHARE, _GROWTH, _LARGEST_SHARE = 8, 4, 2**12
_OUTPUT_SIZE = 32_768


class CrossSection(NamedTuple):
    """A value in fb and its Monte Carlo error."""

    value: float
    error: float


class _Chunk(NamedTuple):
    stream: int
    number: int
    trials: int
    floor: float  # the lowest priority that can still become an event


def _candidates(streams: Sequence[Stream], seed: int, chunk: _Chunk) -> tuple[np.ndarray, ...]:
    """And the sums of all the trials' weights and of their squares."""
    stream = streams[chunk.stream]
    rng = np.random.default_rng([seed, PRODUCTION, chunk.stream, chunk.number])
    points, weights, _ = stream.trials(rng, chunk.trials)
    priorities = weights / (1.0 - rng.random(len(weights)))
    kept = np.flatnonzero(priorities > chunk.floor)

    candidates = np.empty(len(kept), CANDIDATE)
    candidates["priority"], candidates["weight"] = priorities[kept], weights[kept]
    candidates["momenta"] = np.moveaxis(points.momenta[:, :, kept], 2, 0)
    candidates["mass"], candidates["rapidity"] = points.mass[kept], points.rapidity[kept]
    candidates["flavours"] = stream.part.flavours
    candidates["initial_state"] = stream.integrand.initial_states(points, kept, rng)
    return candidates, np.array([weights.sum(), np.square(weights).sum()])


class _Ledger:
    """What one stream has done so far."""

    def __init__(self, stream: Stream, path: Path) -> None:
        self.stream, self.path = stream, path
        self.trials = self.chunks = 0
        self.sum = self.sum_of_squares = 0.0
        self.ceiling = stream.largest_weight
        path.touch()

    def above(self, threshold: float) -> Iterator[np.ndarray]:
        with self.path.open("rb") as file:
            while len(block := np.fromfile(file, CANDIDATE, 4096)):
                yield block.compress(block["priority"] > threshold)


class Pool:
    """At least `count` events, kept in `folder`. `progress` is told the share that is done."""

    def __init__(
        self,
        streams: Sequence[Stream],
        count: int,
        weighted: bool,
        seed: int,
        threads: int | None,
        folder: Path,
        progress: Callable[[float], object],
    ) -> None:
        self._ledgers = [_Ledger(stream, folder / str(i)) for i, stream in enumerate(streams)]
        self._count, self._weighted, self._seed, self._threads = count, weighted, seed, threads
        self._progress = progress
        ceilings = sum(stream.largest_weight for stream in streams)
        yield_per_luminosity = ceilings if weighted else sum(s.mean_weight for s in streams)
        wanted = count + 3 * math.sqrt(count) + 3
        self._luminosity = max(wanted / yield_per_luminosity, _LEAST_TRIALS / ceilings)
        while True:
            while self._run_round():
                pass
            self._found = np.array([sum(map(len, self._events(e))) for e in self._ledgers])
            if self._found.sum() >= count:
                break
            self._luminosity *= wanted / max(self._found.sum(), 1)

    @property
    def trials(self) -> int:
        return sum(ledger.trials for ledger in self._ledgers)

    @property
    def cross_section(self) -> CrossSection:
        means = [e.sum / e.trials for e in self._ledgers]
        variances = [(e.sum_of_squares - e.sum**2 / e.trials) / e.trials**2 for e in self._ledgers]
        return CrossSection(float(sum(means)), math.sqrt(max(sum(variances), 0.0)))

    def _targets(self) -> list[tuple[_Ledger, int]]:
        needed = [ledger.ceiling * self._luminosity for ledger in self._ledgers]
        # A stream that has found nothing so far is still searched.
        least = sum(needed) / (50 * len(needed))
        return [
            (ledger, LANES * math.ceil(max(trials, least) / LANES))
            for ledger, trials in zip(self._ledgers, needed, strict=True)
        ]

    def _run_round(self) -> bool:
        """Run trials that are missing; False if none are."""
        chunks: list[_Chunk] = []
        for number, (ledger, target) in enumerate(self._targets()):
            room = min(max(_GROWTH * ledger.chunks, _FIRST_SHARE), _LARGEST_SHARE) * CHUNK_SIZE
            floor = 0.0 if self._weighted else float(ledger.ceiling)
            for some in chunk_slices(min(target - ledger.trials, room), CHUNK_SIZE):
                chunks.append(_Chunk(number, ledger.chunks, some.stop - some.start, floor))
                ledger.chunks += 1
        if not chunks:
            return False
        work = partial(_candidates, [ledger.stream for ledger in self._ledgers], self._seed)
        results = spread(work, chunks, self._threads, brief=True)
        for chunk, (candidates, sums) in zip(chunks, results, strict=True):
            ledger = self._ledgers[chunk.stream]
            ledger.trials += chunk.trials
            ledger.sum += sums[0]
            ledger.sum_of_squares += sums[1]
            if not self._weighted:
                ledger.ceiling = candidates["weight"].max(initial=ledger.ceiling)
            with ledger.path.open("ab") as file:
                file.write(candidates.data)
            self._progress(self.trials / sum(max(n, e.trials) for e, n in self._targets()))
        return True

    def _events(self, ledger: _Ledger) -> Iterator[np.ndarray]:
        for block in ledger.above(0.0 if self._weighted else ledger.trials / self._luminosity):
            block["weight"] = block["weight"] / ledger.trials if self._weighted else 1.0
            yield block

    def shuffled(self, seed: Sequence[int]) -> Iterator[np.ndarray]:
        """`count` of the events, in random order and in chunks. Weights are relative."""
        rng, left = np.random.default_rng(seed), self._found.copy()
        sources = [_Reader(self._events(ledger)) for ledger in self._ledgers]
        for chunk in chunk_slices(self._count, _OUTPUT_SIZE):
            counts = rng.multivariate_hypergeometric(left, chunk.stop - chunk.start)
            left -= counts
            events = np.concatenate([s.take(n) for s, n in zip(sources, counts, strict=True)])
            yield events.take(rng.permutation(len(events)))


class _Reader:
    """Hands out blocks of candidates in portions of any size."""

    def __init__(self, blocks: Iterator[np.ndarray]) -> None:
        self._blocks, self._held = blocks, np.empty(0, CANDIDATE)

    def take(self, count: int) -> np.ndarray:
        parts, size = [self._held], len(self._held)
        while size < count:
            parts.append(next(self._blocks))
            size += len(parts[-1])
        joined = np.concatenate(parts)
        self._held = joined[count:].copy()
        return joined[:count]
