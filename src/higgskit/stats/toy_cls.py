"""CLs from toys of both hypotheses."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from higgskit.stats.asymptotic import Asymptotic
from higgskit.stats.likelihood import Data, Tally
from higgskit.stats.results import CLs, Distributions
from higgskit.stats.toys import Hypothesis, Thrower, profile_ratio, reaches

# Below this 1 − p_b, a third sample of toys fills the tail.
_THIN_TAIL = 0.1
_STRONGEST_TILT = 1e4


class Ratio(NamedTuple):
    numerator: float
    denominator: float
    value: float
    error: float


class PooledToys:
    """Equally many toys of a tested hypothesis and of a reference, each serving both.

    A toy counts towards a hypothesis with the chance that it came from it: the balance heuristic
    of Veach and Guibas. A tail of 1e-3 is then measured by the many reference toys that lie in it,
    and not only by the few of its own.
    """

    def __init__(self, statistics: np.ndarray, log_densities: np.ndarray) -> None:
        """`statistics` has a row per sample, and `log_densities` a last axis with the same samples.

        The tested hypothesis is first and the reference second. Any others only fill a tail.
        """
        self.statistics, self._fitted = statistics, ~np.isnan(statistics)
        chances = np.moveaxis(log_densities, -1, 0).copy()
        chances = np.exp(chances - chances.max(axis=0), out=chances)
        self._tested, self._reference = (k / k.sum() for k in chances[:2] / chances.sum(axis=0))

    def _tails(self, threshold: float) -> tuple[Ratio, np.ndarray, np.ndarray]:
        """The ratio without its error, and which toys are in either tail."""
        in_tested = reaches(self.statistics, threshold)
        in_reference = in_tested & self._fitted
        tested = min(float(np.einsum("st,st", self._tested, in_tested)), 1.0)
        reference = min(float(np.einsum("st,st", self._reference, in_reference)), 1.0)
        value = min(tested / reference, 1.0) if reference else math.nan
        return Ratio(tested, reference, value, math.nan), in_tested, in_reference

    def tail_ratio(self, threshold: float) -> Ratio:
        """The ratio of the two tails. A failed fit counts in the numerator alone."""
        ratio, in_tested, in_reference = self._tails(threshold)
        tested, reference = ratio[:2]
        if not reference:
            return ratio
        # Each toy's first-order effect on the ratio; its scatter in each sample gives the error.
        effects = self._tested * (in_tested - tested)
        effects -= tested / reference * self._reference * (in_reference - reference)
        return ratio._replace(
            error=math.sqrt(effects.var(axis=1).sum() * effects.shape[1]) / reference
        )

    def expected_ratios(self, quantiles: Sequence[float]) -> tuple[tuple[float, ...], ...]:
        """The ratios at quantiles of the reference, and errors that include the quantiles' own."""
        falling = -np.sort(-np.nan_to_num(self.statistics[1]))

        def at(share: float) -> float:
            return falling[np.clip(math.ceil(share * falling.size), 1, falling.size) - 1]

        values, errors = [], []
        for quantile in quantiles:
            spread = math.sqrt(quantile * (1 - quantile) / falling.size)
            low, high = (self._tails(at(quantile + step))[0].value for step in (-spread, spread))
            ratio = self.tail_ratio(at(quantile))
            values.append(ratio.value)
            errors.append(math.hypot(ratio.error, 0.5 * (high - low)))
        return tuple(values), tuple(errors)


def _towards_data(signal: Hypothesis, background: Hypothesis) -> Hypothesis:
    """The background, tilted until its mean favours the signal as little as the data do."""

    def log_odds(data: Data) -> float:
        row = Data(data.counts[None], data.auxiliary[None])
        return float(signal.log_density(row)[0] - background.log_density(row)[0])

    target, low, high = log_odds(signal.likelihood.data), -_STRONGEST_TILT, 0.0
    while high - low > 1e-3:
        middle = 0.5 * (low + high)
        too_far = log_odds(background.tilted(signal, middle).means) < target
        low, high = (middle, high) if too_far else (low, middle)
    return background.tilted(signal, high)


def toy_cls(
    asymptotic: Asymptotic, mu: float, quantiles: Sequence[float], toys: int, thrower: Thrower
) -> CLs:
    """The formulae only decide whether a third sample of toys is needed."""
    observed = asymptotic.observed
    likelihood, fitted = observed.likelihood, observed.profile.at(mu, twice=True).values
    sources = [Hypothesis(likelihood, fitted), Hypothesis(likelihood, observed.null.values)]
    if asymptotic.background_tail(mu) < _THIN_TAIL:
        sources.append(_towards_data(*sources))

    def measure(data: Data, tally: Tally, _: np.random.Generator) -> np.ndarray:
        q = profile_ratio(likelihood, data, fitted, mu, (observed.lowest, mu), tally)
        return np.column_stack([q, *(each.log_density(data) for each in sources)])

    # Each μ has its own toys, so that the errors of neighbouring points are independent.
    stream = int(np.float32(mu).view(np.uint32))
    measured = np.array(
        [thrower.run(each, measure, toys, k, stream) for k, each in enumerate(sources)]
    )
    pool, q = PooledToys(measured[..., 0].copy(), measured[..., 1:]), observed.q_mu(mu)
    ratio, (expected, errors) = pool.tail_ratio(q), pool.expected_ratios(quantiles)
    if not observed.is_possible(mu):
        # The toys had to leave out the negative bin. No data can come from such a μ.
        ratio = ratio._replace(numerator=0.0, value=0.0, error=0.0)
        expected = errors = (0.0,) * len(quantiles)
    labels = (f"{observed.name} = {mu:.4g}", "background only")
    return CLs(
        **thrower.record(toys),
        statistic=observed.statistic,
        mu=mu,
        q=q,
        p_mu=ratio.numerator,
        one_minus_p_b=ratio.denominator,
        observed=ratio.value,
        observed_error=ratio.error,
        expected=expected,
        expected_errors=errors,
        quantiles=tuple(quantiles),
        distributions=Distributions(
            observed.statistic, q, dict(zip(labels, pool.statistics[:2], strict=True))
        ),
    )
