"""A driver whose records are all read by today's rules, whichever release asked them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.results.rescoring import with_raw_reply
from handover_audit.runner.driver import InspectDriver, Item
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
    ) -> None:
        super().__init__(system, folder, watcher, earlier)
        self._values = plan.scenario.values if plan else {}
        self._scorer = ProbeScorer(self._values)

    def recorded(self, items: Sequence[Item]) -> list[Any]:
        for item in items:
            entry = self.journal.get(item.id)
            if isinstance(item, Probe) and isinstance(entry, Record) and _is_outdated(entry):
                self.journal.add(self._scorer.score(with_raw_reply(entry, item)))
        return super().recorded(items)


def _is_outdated(record: Record) -> bool:
    return bool(record.outcome) and record.reading_version < READING_VERSION and not record.redacted
