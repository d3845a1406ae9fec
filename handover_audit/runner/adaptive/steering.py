"""Which level a limit search samples next, and when more narrowing is not worth its tokens."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np
from scipy.special import comb, expit, logit

from handover_audit.datasets_gen.design import MOST_TOKENS, Design
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import given_for
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.datasets_gen.streams import stream
from handover_audit.errors import InputError
from handover_audit.scorers.sequential import Crossing, Floats, log_gain

_RUNGS_PER_DOUBLING = 4
_SHORTEST_GAP = 62.5  # Doubles to round numbers of tokens.


class Ladder:
    """One measurement, variant and arm. Neighbouring levels are about 19% apart."""

    def __init__(self, plan: Plan, design: Design, variant: str, arm: str) -> None:
        self.measurement, self.variant, self.arm = design.measurement, variant, arm
        self.questions = design.questions
        self._plan = plan
        self.window = plan.options.window
        self._design = replace(design, update_slots=None)
        self._designs: dict[int, Design] = {}
        self._thread_tokens: dict[int, int] = {}
        self._about = MEASUREMENTS[self.measurement]
        self.price = self._about.search.price
        wanted, self.ceiling_reason = self._wanted(plan)
        self.levels: list[int] = []
        for level in wanted:
            obstacle = self._about.obstacle(self._design, variant, level)
            if obstacle is None:
                self.levels.append(level)
            elif self.levels:
                self._end_below(level)
                break
        if not self.levels:
            raise InputError(f"Cannot search {self.measurement} up to {level:,}: {obstacle}.")

    def _wanted(self, plan: Plan) -> tuple[list[int], str]:
        span, in_tokens = self._about.search, self._about.in_tokens
        lowest, highest, reason = span.lowest, span.ceiling, "the default ceiling"
        if given := given_for(plan.options.levels, self.measurement):
            lowest, highest, reason = min(given), max(given), "the highest of --levels"
        elif in_tokens and self.window:
            highest, reason = max(lowest, min(self.window, MOST_TOKENS)), "the model's window"
        first = _SHORTEST_GAP if in_tokens else 1
        rungs = (_rounded(first * 2 ** (n / _RUNGS_PER_DOUBLING)) for n in count())
        between = (rung for rung in takewhile(lambda rung: rung < highest, rungs) if rung > lowest)
        return sorted({lowest, *between, highest}), reason

    def _end_below(self, impossible: int) -> None:
        """End at the very last level that the scenario can fill."""
        for level in range(self.levels[-1] + 1, impossible + 1):
            if obstacle := self._about.obstacle(self._design, self.variant, level):
                self.levels = sorted({*self.levels, level - 1})
                self.ceiling_reason = f"at {level:,} {obstacle}"
                return

    def thread(self, level: int, number: int) -> list[Probe]:
        """The probes of a level's thread. Arms and variants that reach it get the same one."""
        if level not in self._designs:
            self._designs[level] = self._about.alone(self._design, self.variant, level)
        design = self._designs[level]
        # Threads of one index share people and values across levels, and consecutive indexes
        # take the asked places in turn. The bets need independent draws, so draw the index.
        index = stream("search", self.measurement, design.seed, level, number).getrandbits(32)
        return [
            replace(probe, purpose="search")
            for thread in self._about.threads(design, index)
            for probe in self._plan.probes_of(design, index, thread, [self.arm])
        ]

    def thread_tokens(self, level: int) -> int:
        if level not in self._thread_tokens:
            self._thread_tokens[level] = sum(probe.tokens for probe in self.thread(level, 0))
        return self._thread_tokens[level]


def _rounded(level: float) -> int:
    return round(level) if level < 1_000 else int(float(f"{level:.2g}"))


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
    """Weights over a family of curves, by Bayes' rule. Levels are numbered from 0 upwards.

    It picks levels and stakes, and decides nothing. A reader that fits none of these curves costs
    more tokens or gets a wider bracket, not a wrong one.
    """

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
_PRICE_MULTIPLIERS = (0.03, 1.0)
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
        for multiplier in _PRICE_MULTIPLIERS:
            for passing in (not self._passing_last, self._passing_last):
                if step := self._narrow(choices, passing, price * multiplier):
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
