"""One measurement with every option settled."""

from dataclasses import dataclass
from functools import cached_property

from pydantic import BaseModel, ConfigDict

from handover_audit.datasets_gen.filler import Filler
from handover_audit.datasets_gen.scenario import Layout, Scenario
from handover_audit.datasets_gen.streams import digest
from handover_audit.datasets_gen.tools import Tool, offered_tools, tools_tokens
from handover_audit.datasets_gen.transcripts import Transcripts

MOST_TOKENS = 2_000_000
MOST_UPDATES = 20_000


@dataclass(frozen=True, eq=False)
class Design:
    measurement: str
    version: int
    scenario: Scenario
    filler: Filler
    layout: Layout
    seed: int
    threads: int
    conditions: tuple[tuple[str, int], ...]
    """Each (variant, level) to measure."""
    questions: int
    facts: int | None = None
    update_slots: int | None = None
    rows_version: int = 1
    transcripts: Transcripts | None = None
    revision_worded: tuple[str, ...] = ()
    """The measurement's variants that use the scenario's revision wording."""

    @cached_property
    def tools(self) -> tuple[Tool, ...]:
        return offered_tools(self.scenario) if self.layout == "tools" else ()

    @cached_property
    def tools_tokens(self) -> int:
        return tools_tokens(self.tools)

    @property
    def shape(self) -> tuple[int | None, ...]:
        return self.questions, self.facts, self.update_slots

    @property
    def uses_revision_wording(self) -> bool:
        return any(variant in self.revision_worded for variant, _ in self.conditions)

    @property
    def fingerprint(self) -> str:
        """Everything but its condition and index that decides a probe's text."""
        return self._fingerprints[self.uses_revision_wording]

    def fingerprint_of(self, variant: str) -> str:
        """A variant's ids do not depend on which others run beside it."""
        return self._fingerprints[variant in self.revision_worded]

    @cached_property
    def _fingerprints(self) -> tuple[str, ...]:
        sources = [self.scenario.digest, self.filler.digest, self.layout]
        sources += [self.scenario.tools.model_dump_json()] if self.tools else []
        sources += [self.transcripts.digest] if self.transcripts else []
        return tuple(
            digest(self.measurement, self.rows_version, self.seed, each, self.shape)[:8]
            for each in (sources, [*sources, self.scenario.revision_digest])
        )


class StoredDesign(BaseModel):
    """The fields of a Design that differ between measurements."""

    model_config = ConfigDict(from_attributes=True)

    version: int
    rows_version: int = 1
    layout: Layout
    threads: int
    conditions: tuple[tuple[str, int], ...]
    questions: int
    facts: int | None
    update_slots: int | None
