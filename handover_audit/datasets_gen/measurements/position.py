from collections.abc import Iterator

from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import (
    Levels,
    Measurement,
    Risk,
    fact_obstacle,
    share_obstacle,
)
from handover_audit.datasets_gen.threads import Question, Thread

_FACTS = 24
_QUARTERS = (0, 25, 50, 75, 100)
_EVERY_PLACE = tuple(round(100 * place / (_FACTS - 1)) for place in range(_FACTS))


class Position(Measurement):
    """Recall by the asked fact's place in a list. One list serves all levels, so they pair."""

    name = "position"
    version = 3
    title = "Position"
    asks = "Does it matter where in the thread the fact is?"
    load = "Places in the thread"
    unit = "% of the way through"
    levels = Levels(quick=_QUARTERS, standard=_QUARTERS, essay=_EVERY_PLACE, long=_QUARTERS)
    variants = {"lookalike": ""}
    facts = _FACTS
    has_limit = False

    def risks(self, variant: str, level: int) -> list[Risk]:
        return ["position"] if 0 < level < 100 else []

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
