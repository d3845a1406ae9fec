"""`--until-decided`: sample each cell until it passes or fails. Its bounds hold at every look."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.runner.adaptive.budget import pricing, tokens_spent
from handover_audit.runner.driver import Driver
from handover_audit.scorers.cells import gets_verdict
from handover_audit.scorers.estimates import ThreadMean, fails_among, thread_means
from handover_audit.scorers.intervals import lower_bound, upper_bound
from handover_audit.scorers.records import Condition, Record, not_measured
from handover_audit.tasks.inspect_ai.task import ProbeWork

FIRST_ROUND = 24
"""Threads that every cell gets. A flawless cell needs more than this to pass a bar of 0.9."""
_EARLY_LOOKS = (6, 12)
"""A gate looks within the first round too, since a cell that is all wrong fails after five."""
_MOST_THREADS = 1_000
"""For a bar of 0.9. A cell that sits on the bar would never be decided."""
_FEWEST_MORE, _GROWTH = 6, 1.08
CellName = tuple[Condition, str]


def with_rounds(plan: Plan, bar: float) -> Plan:
    """--threads, or a file's size, becomes the most that a cell may take."""
    own = plan.options.threads or plan.options.dataset or plan.options.transcripts
    most = (
        min(each.threads for each in plan.designs)
        if own
        else round(_MOST_THREADS * 0.1 / (1 - bar))
    )
    designs = tuple(replace(design, threads=min(FIRST_ROUND, most)) for design in plan.designs)
    return replace(plan, designs=designs, most_threads=most)


def round_ends(first: int, most: int) -> Iterator[int]:
    while first < most:
        yield first
        first = max(first + _FEWEST_MORE, round(first * _GROWTH))
    yield most


def is_open(means: Sequence[ThreadMean], bar: float, cells: int) -> bool:
    """Whether more threads could still decide it."""
    worst, best = [mean.worst for mean in means], [mean.best for mean in means]
    if lower_bound(worst, anytime=True) >= bar or fails_among(means, bar, cells, anytime=True):
        return False
    # With this many unsettled replies it can do neither.
    return not upper_bound(worst, anytime=True) < bar <= lower_bound(best, anytime=True)


class Decider:
    """Each round follows from the records so far, so a resumed run retraces them for free."""

    def __init__(
        self, driver: Driver, plan: Plan, bar: float, budget: int | None, gated: str | None = None
    ) -> None:
        self.probes: list[Probe] = []
        """All that were chosen."""
        self.gate_failed = False
        """A cell of the gated arm failed the run, so the others were left as they stood."""
        self._gated = gated
        self._driver, self._plan, self._bar, self._budget = driver, plan, bar, budget
        self._cells: dict[CellName, list[Record]] = {}

    def run(self) -> str | None:
        """Why it stopped with cells undecided, unless they had taken their most threads."""
        assert self._plan.most_threads
        done, wanted, first = 0, None, self._plan.designs[0].threads
        early = [end for end in _EARLY_LOOKS if self._gated and end < first]
        for end in (*early, *round_ends(first, self._plan.most_threads)):
            probes = self._probes(done, end, wanted)
            stage = f"Threads {done + 1:,} to {end:,}"
            # A budget is spent a little at a time, as each reply shows the provider's real count.
            while probes:
                if not (afforded := self._afforded(probes)):
                    return (
                        f"The budget of {self._budget:,} tokens ran out. Raise --budget to go on."
                    )
                self._ask(afforded, stage)
                probes = probes[len(afforded) :]
            done, judged = end, self._judged()
            if self._fails_the_gate(judged):
                self.gate_failed = True
                break
            if end >= first and not (wanted := self._still_open(judged, wanted)):
                break
        return None

    def _probes(self, start: int, end: int, wanted: set[CellName] | None) -> list[Probe]:
        names = {name for (name, *_), _ in wanted or ()}
        designs = [d for d in self._plan.designs if wanted is None or d.measurement in names]
        plan = replace(self._plan, designs=tuple(replace(d, threads=end) for d in designs))
        probes = plan.probes(balanced=False, start=start)
        return [p for p in probes if wanted is None or (p.condition, p.arm) in wanted]

    def _afforded(self, probes: list[Probe]) -> list[Probe]:
        if self._budget is None:
            return probes
        seen = [record for records in self._cells.values() for record in records]
        paid = {record.id: tokens_spent([record]) for record in self._driver.recorded(probes)}
        price, left = pricing(seen), self._budget - tokens_spent(seen) - self._driver.grading_tokens
        totals = accumulate(paid.get(probe.id) or price(probe.tokens) for probe in probes)
        count = bisect_right(list(totals), left)
        # The first reply shows what the provider adds to a prompt.
        return probes[: count if seen else min(count, 1)]

    def _ask(self, probes: list[Probe], stage: str) -> None:
        self.probes += probes
        for record in self._driver.run_with_retry(ProbeWork(self._plan), probes, stage):
            self._cells.setdefault((record.condition, record.arm), []).append(record)

    def _judged(self) -> list[CellName]:
        ruled_out = not_measured(record for each in self._cells.values() for record in each)
        return [
            (condition, arm)
            for condition, arm in self._cells
            if condition not in ruled_out and gets_verdict(*condition[:2], arm)
        ]

    def _fails_the_gate(self, judged: Sequence[CellName]) -> bool:
        if self._gated and any(record.leak for each in self._cells.values() for record in each):
            return True
        gated = [self._cells[cell] for cell in judged if cell[1] == self._gated]
        return any(fails_among(thread_means(each), self._bar, len(gated), True) for each in gated)

    def _still_open(self, judged: Sequence[CellName], among: set[CellName] | None) -> set[CellName]:
        sizes = Counter(arm for _, arm in judged)
        return {
            cell
            for cell in (judged if among is None else among.intersection(judged))
            if is_open(thread_means(self._cells[cell]), self._bar, sizes[cell[1]])
            and not any(record.leak for record in self._cells[cell])
        }
