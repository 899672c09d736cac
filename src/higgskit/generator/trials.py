"""Weighted trial events, from streams that have learned where the cross section lies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from higgskit.compute.spread import spread
from higgskit.errors import InputError
from higgskit.generator.importance import Importance
from higgskit.generator.integrand import Integrand, Part, Points
from higgskit.generator.spectrum import FixedMass, Window
from higgskit.kinematics.phase_space import DIMENSIONS

CHUNK_SIZE = 8 * 1537
# In chunks. The longer training lowers the largest weights, which only many events pay back.
_SHORT_TRAINING, _LONG_TRAINING = (1, 1, 1), (1, 1, 1, 2, 2, 4)

# Random numbers are seeded by (seed, one of these, ...), never by the thread that draws them.
TRAINING, PRODUCTION, OUTPUT = range(3)


class Trials(NamedTuple):
    """The trials that pass the cuts. Over all trials, the mean weight is the stream's σ in fb."""

    points: Points
    weights: np.ndarray
    u: np.ndarray  # of all trials


@dataclass(frozen=True)
class Stream:
    """One part of the integrand in one window of m4l."""

    integrand: Integrand
    part: Part
    spectrum: FixedMass | Window
    efficiency: Callable[[Part, Points], np.ndarray] | None
    importance: Importance = Importance.uniform(2 + DIMENSIONS)  # noqa: RUF009
    # From the last step of its training:
    mean_weight: float = 0.0
    largest_weight: float = 0.0

    def trials(self, rng: np.random.Generator, size: int) -> Trials:
        u, inverse_density = self.importance.draw(rng, size)
        mass, slope = self.spectrum.sample(u[0])
        points = self.integrand(self.part, mass, u[1:])
        weights = points.values[0] * (inverse_density * slope)[points.places]
        if not np.isfinite(weights).all():
            raise InputError(
                f"these events reach outside the grid of {self.integrand.settings.pdf}: "
                "narrow the range of m4l or η, or choose another scale or PDF set"
                if np.isnan(points.luminosities[-1]).any()
                else "the matrix element overflows: the couplings are too large"
            )
        if self.efficiency is not None:
            weights *= self.efficiency(self.part, points)
        return Trials(points, weights, u)

    def trained(self, rng: np.random.Generator, thorough: bool) -> tuple[np.ndarray, np.ndarray]:
        """The `Importance` that suits it, and then its mean and its largest weight.

        These trials never become events.
        """
        stream = self
        for chunks in _LONG_TRAINING if thorough else _SHORT_TRAINING:
            runs = [stream.trials(rng, CHUNK_SIZE) for _ in range(chunks)]
            u = np.concatenate([run.u[:, run.points.places] for run in runs], axis=1)
            weights = np.concatenate([run.weights for run in runs])
            stream = replace(stream, importance=stream.importance.adapted(u, weights))
        weights = stream.trials(rng, CHUNK_SIZE).weights
        return stream.importance.slots, np.array(
            [weights.sum() / CHUNK_SIZE, weights.max(initial=0.0)]
        )


def train(
    streams: Sequence[Stream], seed: int, thorough: bool, threads: int | None
) -> list[Stream]:
    def trained(number: int) -> tuple[np.ndarray, np.ndarray]:
        return streams[number].trained(np.random.default_rng([seed, TRAINING, number]), thorough)

    found = spread(trained, range(len(streams)), threads)
    result = [
        replace(stream, importance=Importance(slots), mean_weight=mean, largest_weight=largest)
        for stream, (slots, (mean, largest)) in zip(streams, found, strict=True)
    ]
    if not any(stream.largest_weight for stream in result):
        raise InputError(
            "no trial event passed the cuts: the cross section is 0, or too small to find"
        )
    return result
