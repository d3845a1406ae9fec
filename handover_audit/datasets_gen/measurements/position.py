from collections.abc import Iterator

from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import (
    Measurement,
    fact_obstacle,
    share_obstacle,
)
from handover_audit.datasets_gen.threads import Question, Thread


class Position(Measurement):
    """Recall by the asked fact's place in a list. One list serves all levels, so they pair."""

    name = "position"
    title = "Position"
    unit = "% of the way through"
    variants = ("lookalike",)
    facts = 24
    has_limit = False

    def obstacle(self, design: Design, variant: str, level: int) -> str | None:
        assert design.facts
        return share_obstacle(level) or fact_obstacle(design, design.facts, least=3)

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        assert design.facts
        draft = Draft(design, index)
        facts = draft.facts(design.facts)
        questions = []
        for variant, level in design.conditions:
            fact = facts[round(level / 100 * (len(facts) - 1))]
            questions.append(Question(variant, level, 0, fact, draft.ask(fact)))
        yield Thread("list", [*draft.states(facts)], questions)
