"""A driver whose records are read by today's rules, whoever asked them, and then by a grader."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.results.rescoring import with_raw_reply
from handover_audit.runner.driver import InspectDriver, Item, Work
from handover_audit.runner.grading import Grader
from handover_audit.runner.progress import Watcher
from handover_audit.scorers.outcomes import READING_VERSION
from handover_audit.scorers.probe_scoring import ProbeScorer
from handover_audit.scorers.records import Record, Reply
from handover_audit.systems.system import System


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

    def run(self, work: Work, items: Sequence[Item], stage: str) -> list[Any]:
        records = super().run(work, items, stage)
        if not (self._grader and isinstance(work, Plan)):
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
