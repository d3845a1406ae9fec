"""Which level to sample next, and when more narrowing is not worth its tokens."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handover_audit.runner.search.forecast import Forecast, log_levels
from handover_audit.runner.search.ladder import Ladder
from handover_audit.scorers.sequential import Crossing

# Counts of threads are for a bar of 0.9, and grow as the bar nears 0 or 1.
_SCOUTS = 2
_FEWEST_IN_A_STEP, _MOST_IN_A_STEP = 6, 24
_MOST_THREADS = 1_000
_STEPS_TO_DECIDE = 3
_WIDEN_UNTIL = 0.6
"""The chance that the highest level tried fails."""
_WIDEN_BY = math.log(2.05)
_PRICE_THREADS = (130, 3_000)
"""Bounds on the ladder's price, in threads at the likely limit."""
_HALF_PRICE_AFTER = 0.22
"""The price has halved once this share of it is spent, which ends an unlucky search."""
_THRIFT = (0.03, 1.0)
"""A cheap bracket comes first, so that a search cut short has one to show."""
_BONUS = 2.0


class Step(NamedTuple):
    level: int
    """Numbered from 0 upwards."""
    threads: int
    stake: float


class Steering:
    """Every choice follows from the replies so far, so a resumed search makes the same ones."""

    def __init__(self, ladder: Ladder, bar: float) -> None:
        levels = ladder.levels
        self.crossing = Crossing(len(levels), bar)
        self.open_levels = len(levels)
        """Levels from this number up cannot be measured."""
        self._levels, self._tokens = levels, ladder.thread_tokens
        self._price = ladder.price
        self._at = log_levels(levels)
        self._forecast = Forecast(levels, bar, ladder.questions)
        self._scale = 0.09 / (bar * (1 - bar))
        self._highest = -1
        self._threads = self._spent = 0
        self._passing_last = True

    def learn(self, step: Step, worst: Sequence[float], best: Sequence[float]) -> None:
        self.crossing.bet(step.level, step.stake, worst, best)
        self._forecast.learn(step.level, worst if step.stake > 0 else best)
        self._highest = max(self._highest, step.level)
        self._threads += step.threads
        self._spent += step.threads * self._tokens(self._levels[step.level])
        self._passing_last = step.stake > 0

    def next_step(self) -> Step | None:
        undecided = self.crossing.undecided
        reach = np.searchsorted(self._at, self._at[self._highest] + _WIDEN_BY)
        stop = min(undecided.stop, self.open_levels, max(int(reach), self._highest + 2))
        choices = range(undecided.start, stop)
        if not choices or self._threads >= _MOST_THREADS * self._scale:
            return None
        if self._highest < 0:
            return self._scout(0)
        failing = self._forecast.chance_of_failing()
        if choices[-1] > self._highest and failing[self._highest] < _WIDEN_UNTIL:
            return self._scout(choices[-1])
        likely = min(int(np.searchsorted(failing, 0.5)), choices[-1])
        fewest, most = (
            threads * self._scale * self._tokens(self._levels[likely]) for threads in _PRICE_THREADS
        )
        price = min(max(self._price, fewest), most)
        price /= 1 + (self._spent / (_HALF_PRICE_AFTER * price)) ** 4
        for thrift in _THRIFT:
            for passing in (not self._passing_last, self._passing_last):
                if step := self._narrow(choices, passing, price * thrift):
                    return step
        return None

    def _scout(self, level: int) -> Step:
        stakes, gains = self._forecast.best_stakes(passing=False)
        stake = float(stakes[level]) if gains[level] > 0 else 0.0
        return Step(level, math.ceil(_SCOUTS * self._scale), stake)

    def _narrow(self, choices: range, passing: bool, price: float) -> Step | None:
        """Work on the level whose decision would narrow the bracket most, net of its cost."""
        stakes, gains = self._forecast.best_stakes(passing)
        shortfall = self.crossing.shortfall(passing)
        needed = {level: shortfall[level] / gains[level] for level in choices if gains[level] > 0}
        worth = {
            level: self._narrowing(level, passing)
            - max(1, threads) * self._tokens(self._levels[level]) / price
            for level, threads in needed.items()
        }
        level = max(worth, key=worth.__getitem__, default=None)
        if level is None or worth[level] <= 0:
            return None
        threads = min(needed[level] / _STEPS_TO_DECIDE, _MOST_IN_A_STEP * self._scale)
        at_least = min(needed[level], _FEWEST_IN_A_STEP * self._scale)
        return Step(level, math.ceil(max(threads, at_least, 1)), float(stakes[level]))

    def _narrowing(self, level: int, passing: bool) -> float:
        """In log levels, with a bonus for a bracket's first end and for settling the range."""
        undecided = self.crossing.undecided
        end = undecided.start - 1 if passing else undecided.stop
        known = min(max(end, 0), len(self._levels) - 1)
        settles = level == (self.open_levels - 1 if passing else 0)
        return float(abs(self._at[level] - self._at[known])) + _BONUS * (end != known or settles)
