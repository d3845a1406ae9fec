from collections.abc import Iterator

from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import (
    LONG_LENGTHS,
    Levels,
    Measurement,
    length_obstacle,
)
from handover_audit.datasets_gen.messages import message_tokens
from handover_audit.datasets_gen.streams import digest
from handover_audit.datasets_gen.threads import Question, Thread, Verbatim


class OwnTranscripts(Measurement):
    """A team's conversations as they were, and with filler between each one and its question."""

    name = "transcripts"
    version = 2
    title = "Transcripts"
    asks = "In your own conversations, does it give the answer that you labelled as current?"
    load = "Filler before the question"
    unit = "tokens of filler"
    in_tokens = True
    levels = Levels(quick=(0,), standard=(0, 1_000, 4_000), essay=(0,), long=(0, *LONG_LENGTHS))
    variants = {"own": ""}

    def obstacle(self, design: Design, variant: str, level: int) -> str | None:
        return length_obstacle(level)

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        assert design.transcripts
        rows = design.transcripts.conversations[index]
        # Rows that share a history share its thread, so an agent is told it once.
        first: dict[str, int] = {}
        threads = [
            first.setdefault(digest(row.history, row.facts and sorted(row.facts.items())), number)
            for number, row in enumerate(rows)
        ]
        for variant, level in design.conditions:
            gap = [Draft(design, index).gap(level)] if level else []
            for number, row in enumerate(rows):
                said = Verbatim(row.history, row.facts or {}, sum(map(message_tokens, row.history)))
                question = Question(
                    variant, level, number, row.asked, row.question, label=row.label, row=row.digest
                )
                yield Thread(f"{level}.{threads[number]}", [said, *gap], [question])
