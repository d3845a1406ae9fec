"""A driver whose records are read by today's rules, whoever asked them, and then by a grader.
It stops a run whose replies neither can read."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.results.migrations import with_raw_reply
from handover_audit.runner.driver import InspectDriver, Item, Stopped, Work
from handover_audit.runner.grading import Grader
from handover_audit.runner.progress import Watcher
from handover_audit.scorers.intervals import lower_bound
from handover_audit.scorers.outcomes import READING_VERSION
from handover_audit.scorers.probe_scoring import ProbeScorer
from handover_audit.scorers.records import Record, Reply
from handover_audit.systems.system import System

_FIRST_LOOK, _LOOKS_APART = 50, 1.25


class ReadingDriver(InspectDriver):
    def __init__(
        self,
        system: System,
        folder: Path,
        watcher: Watcher,
        earlier: Mapping[str, Reply],
        plan: Plan | None,
        grader: Grader | None,
    ) -> None:
        super().__init__(system, folder, watcher, earlier)
        self._values = plan.scenario.values if plan else {}
        self._scorer, self._grader = ProbeScorer(self._values), grader
        self._replied: list[str] = []
        self._next_look: float = _FIRST_LOOK

    @property
    def grading_tokens(self) -> int:
        return self._grader.tokens_spent(self.journal) if self._grader else 0

    @property
    def unreadable(self) -> bool:
        """Most replies so far are neither right nor wrong, and not by chance."""
        records = (self.journal.get(name) for name in self._replied)
        unsettled = [float(r.correct is None) for r in records if isinstance(r, Record)]
        return len(unsettled) >= _FIRST_LOOK and lower_bound(unsettled, anytime=True) > 0.5

    def run(self, work: Work, items: Sequence[Item], stage: str) -> list[Any]:
        while True:
            if self._breaker.halted and self.unreadable:
                raise Stopped("Stopped: most replies cannot be read.")
            self._breaker.halted = False
            records = self._graded(work, super().run(work, items, stage))
            if not self._breaker.halted or len(records) == len(items):
                return records

    def close(self) -> None:
        super().close()
        if self._grader:
            self._grader.close()

    def _keep(self, work: Work, entry: Any) -> Any:
        entry = super()._keep(work, entry)
        if isinstance(entry, Record) and entry.outcome and entry.in_a_cell:
            self._replied.append(entry.id)
            if len(self._replied) >= self._next_look:
                self._next_look *= _LOOKS_APART
                self._breaker.halted |= self.unreadable
        return entry

    def _graded(self, work: Work, records: list[Any]) -> list[Any]:
        if not (self._grader and work.is_graded):
            return records
        # Earlier grades come from the store again, so that a resumed run reports them all.
        ungraded = [self._scorer.score(each) if each.graded else each for each in records]
        graded = self._grader.grade(ungraded, self._values, self.journal, self._watcher)
        for before, after in zip(records, graded, strict=True):
            if after != before:
                self.journal.add(after)
        return graded

    def recorded(self, items: Sequence[Item]) -> list[Any]:
        for item in items:
            entry = self.journal.get(item.id)
            if isinstance(item, Probe) and isinstance(entry, Record) and _is_outdated(entry):
                self.journal.add(self._scorer.score(with_raw_reply(entry, item)))
        return super().recorded(items)


def _is_outdated(record: Record) -> bool:
    return bool(record.outcome) and record.reading_version < READING_VERSION and not record.redacted
