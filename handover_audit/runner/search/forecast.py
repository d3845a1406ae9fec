"""A guess at the recall curve. It picks levels and stakes, and decides nothing.

A reader that fits none of these curves costs more tokens or gets a wider bracket, not a wrong one.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import comb, expit, logit

from handover_audit.scorers.sequential import Floats, log_gain

_POWERS = (0.5, 1, 2, 4, 40)
"""The odds of failing grow with this power of the level. The last is a sharp edge."""
_SLIPS = (0.01, 0.5)
"""Failures at every level, as a share of those that the bar allows."""
_TOGETHER = (0.02, 0.3, 0.95)
"""The chance that a thread's probes are all right or all wrong as one."""
_BEYOND = np.log([1.1, 1.5, 2, 4, 8, 30, 1_000])
"""Crossings this far outside the levels."""
_LEAST_RECALL = 0.01
_STAKES = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97])
_MOST_QUESTIONS = 8


def log_levels(levels: Sequence[int]) -> Floats:
    """Level 0 counts as half of the next."""
    zero = levels[1] / 2 if len(levels) > 1 else 1
    return np.log([level or zero for level in levels])


class Forecast:
    """Weights over a family of curves, by Bayes' rule. Levels are numbered from 0 upwards."""

    def __init__(self, levels: Sequence[int], bar: float, questions: int) -> None:
        self._bar, self._questions = bar, min(questions, _MOST_QUESTIONS)
        self._passing, self._chances = _curves(tuple(levels), bar, self._questions)
        self._weights = np.full(len(self._passing), 1 / len(self._passing))

    def learn(self, level: int, means: Sequence[float]) -> None:
        right = np.rint(np.array(means) * self._questions).astype(int)
        fit = np.log(self._chances[:, level, right]).sum(axis=1) + np.log(self._weights + 1e-300)
        weights = np.exp(fit - fit.max())
        self._weights = weights / weights.sum()

    def chance_of_failing(self) -> Floats:
        levels = self._chances.shape[1]
        return np.cumsum(np.bincount(self._passing, self._weights), dtype=np.float64)[:levels]

    def best_stakes(self, passing: bool) -> tuple[Floats, Floats]:
        """For each level, the stake that gains fastest, and its expected log gain per thread."""
        stakes = _STAKES if passing else -_STAKES
        means = np.linspace(0, 1, self._questions + 1)
        expected = np.einsum("c,clk->lk", self._weights, self._chances)
        gains = expected @ log_gain(stakes, means[:, None], self._bar)
        return stakes[gains.argmax(axis=1)], gains.max(axis=1)


@lru_cache(maxsize=8)
def _curves(levels: tuple[int, ...], bar: float, questions: int) -> tuple[np.ndarray, Floats]:
    """How many levels each curve passes, and its chances of 0, 1, ... right answers by level."""
    at = log_levels(levels)
    crossings = np.concatenate([at[0] - _BEYOND, (at[1:] + at[:-1]) / 2, at[-1] + _BEYOND])
    crossing, power, slips, together = (
        axis.reshape(-1, 1, 1) for axis in np.meshgrid(crossings, _POWERS, _SLIPS, _TOGETHER)
    )
    best = 1 - slips * (1 - bar)
    recall = best * expit(logit(bar / best) - power * (at[:, None] - crossing))
    recall = np.maximum(recall, _LEAST_RECALL * bar)
    right = np.arange(questions + 1)
    apart = comb(questions, right) * recall**right * (1 - recall) ** (questions - right)
    as_one = recall * (right == questions) + (1 - recall) * (right == 0)
    return np.searchsorted(at, crossing.ravel()), (1 - together) * apart + together * as_one
