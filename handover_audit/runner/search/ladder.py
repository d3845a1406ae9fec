"""The levels that one search may visit, and their threads."""

from dataclasses import replace
from itertools import count, takewhile

from handover_audit.datasets_gen.design import MOST_TOKENS, Design
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import given_for
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.datasets_gen.streams import stream
from handover_audit.errors import InputError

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
