"""Narrow the serving diagnosis with probes between and below the eviction levels."""

from collections.abc import Sequence

from handover_audit.audit.diagnosis_probes import Place, lone_fact_probe
from handover_audit.audit.driver import Driver
from handover_audit.datasets_gen.plan import Plan
from handover_audit.results import serving_recall as recall
from handover_audit.results.serving import NARROW, Bracket, Observed, diagnose
from handover_audit.scorers.records import Record

MOST_REQUESTS = 240
_MOST_STEPS = 12
_FINE = 1.06
_SHORTEST = 0
"""The level of a prompt that holds one fact, its question and nothing else."""
_BATCH = 8
_THREADS_TO_COUNT = 2
_THREADS_TO_BISECT = 5
_MOST_THREADS = 24
_CONTROL_SHARE = 0.8


def narrow(driver: Driver, plan: Plan, records: list[Record]) -> list[Record]:
    """The records of at most MOST_REQUESTS further probes. None is longer than a level asked."""
    seen = Observed(records)
    nothing_dropped = seen.all_parts_seen() and not seen.by_counts() and not seen.by_refusals()
    if nothing_dropped or not (seen.answered or seen.refused):
        return []
    search = _Search(driver, plan, records)
    search.run()
    return list(search.extra.values())


class _Search:
    """Each step depends only on the records so far, so a resumed run retraces it for free."""

    def __init__(self, driver: Driver, plan: Plan, records: list[Record]) -> None:
        self._driver, self._plan, self._grid = driver, plan, records
        self._design = next(each for each in plan.designs if each.measurement == "eviction")
        self.extra: dict[str, Record] = {}
        self._seen = Observed(records)
        self._longest = max((record.level for record in self._seen.answered), default=0)

    def run(self) -> None:
        self._ask(["start"], _SHORTEST, _THREADS_TO_COUNT)
        if self._seen.by_counts():
            self._bisect_counts()
        elif self._longest and not self._seen.all_parts_seen():
            self._bisect_recall()
        serving = diagnose([*self._grid, *self.extra.values()])
        if serving and serving.silent and serving.whole_up_to:
            self._examine_cut(serving.whole_up_to)
        else:
            self._bisect_refusals()

    def _ask(self, places: Sequence[Place], level: float, threads: int) -> bool:
        """Whether there was anything new to ask, within the bound."""
        wanted = [
            lone_fact_probe(self._design, place, round(level), index)
            for place in places
            for index in range(threads)
        ]
        probes = [probe for probe in wanted if probe.id not in self.extra]
        if not probes or len(self.extra) + len(probes) > MOST_REQUESTS:
            return False
        for record in self._driver.run(self._plan, probes, "Serving diagnosis"):
            self.extra[record.id] = record
        self._seen = Observed([*self._grid, *self.extra.values()])
        return True

    def _bisect_refusals(self) -> None:
        for _ in range(_MOST_STEPS):
            bracket = self._seen.by_refusals()
            if not bracket or bracket.low is None or bracket.within(_FINE):
                return
            if not self._ask(["start"], bracket.middle, 1):
                return

    def _bisect_counts(self) -> None:
        for _ in range(_MOST_STEPS):
            counts, bracket = self._seen.counts, self._seen.by_counts()
            if not counts or not bracket:
                return
            if counts.whole[-1].counted < counts.most / 2:
                # Too far to extrapolate: first learn the tokenizer's rate nearer the window.
                level = counts.scale.estimated(0.7 * counts.most)
            elif bracket.within(NARROW if counts.fills_window else _FINE):
                return
            elif counts.fills_window:
                # Just past the count: cut if that is the window, whole if it is half of it.
                level = counts.scale.estimated(1.15 * counts.most)
            else:
                level = bracket.middle
            if not self._ask(["start"], min(level, bracket.high), _THREADS_TO_COUNT):
                return

    def _bisect_recall(self) -> None:
        self._ask(["start"], _SHORTEST, _BATCH)
        if not recall.pooled(self._seen.lone["start"]).hits:
            return
        part = self._find_suspect()
        if part is None:
            return
        self._ask([part], _SHORTEST, _BATCH)
        for _ in range(_MOST_STEPS):
            step = recall.find_step(self._seen.lone[part])
            if step is None or self._seen.by_counts():
                break
            bracket = Bracket(step.below[-1].estimated, step.above[0].estimated)
            if not bracket.within(_FINE) and self._ask([part], bracket.middle, _THREADS_TO_BISECT):
                continue
            # Bisection finds a step in any noise. Only a real one shows again on fresh threads.
            levels = (bracket.middle / 1.1, min(bracket.middle * 1.1, self._longest))
            for level in levels:
                self._ask([part], level, 2 * _BATCH)
            again = recall.find_step(self._seen.lone[part])
            if (
                again is None
                or again.above[0].estimated <= levels[1] < 1.2 * again.above[0].estimated
            ):
                break
        self._bisect_counts()

    def _find_suspect(self) -> recall.Part | None:
        for threads in range(_BATCH, _MOST_THREADS + 1, _BATCH):
            self._ask(recall.PARTS, self._longest, threads)
            if (part := recall.suspect(self._seen.lone)) or self._seen.all_parts_seen():
                return part
        return None

    def _examine_cut(self, whole: int) -> None:
        """Which part goes, if that is still open, and whether the system prompt goes with it."""
        if not self._seen.part_cut(whole) and not self._seen.by_recall():
            self._name_part(whole)
        for threads in range(_BATCH, 2 * _BATCH + 1, _BATCH):
            self._ask(["system"], self._longest, threads)
            if recall.pooled(self._seen.system[-1:]).seen:
                return
            self._ask(["system"], _CONTROL_SHARE * whole, threads)
            if recall.lost_past(self._seen.system, whole):
                return

    def _name_part(self, whole: int) -> None:
        part = self._find_suspect()
        for threads in range(_BATCH, _MOST_THREADS + 1, _BATCH):
            if part is None or self._seen.part_cut(whole):
                return
            self._ask([part], self._longest, threads)
            self._ask([part], _CONTROL_SHARE * whole, threads)
            part = recall.suspect(self._seen.lone)
