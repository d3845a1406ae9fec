from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice

from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import (
    Measurement,
    fact_obstacle,
    length_obstacle,
)
from handover_audit.datasets_gen.threads import Question, Statement, Thread

# Past this many other facts a similar gap changes them instead, which bounds the sheet.
MOST_OTHER_FACTS = 2_000


class Delay(Measurement):
    """Recall after a gap. If only a gap of look-alikes hurts, the cause is crowding, not length."""

    name = "delay"
    title = "Delay"
    unit = "tokens of gap"
    variants = ("neutral", "similar")
    facts = 4
    contrasts = (("similar", "neutral"),)

    def obstacle(self, design: Design, variant: str, level: int) -> str | None:
        assert design.facts
        return length_obstacle(level) or fact_obstacle(
            design, design.facts + (variant == "similar")
        )

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        assert design.facts
        for variant, level in design.conditions:
            draft = Draft(design, index)
            facts = draft.facts(design.facts)
            gap = draft.gap(level)
            if variant == "similar":
                gap = gap._replace(look_alikes=partial(_look_alikes, design, index, level))
            questions = [
                Question(variant, level, number, facts[place], draft.ask(facts[place]))
                for number, place in enumerate(draft.places(design.questions, len(facts)))
            ]
            yield Thread(f"{variant}.{level}", [*draft.states(facts), gap], questions)


def _look_alikes(design: Design, index: int, tokens: int) -> Iterator[Statement]:
    assert design.facts
    draft = Draft(design, index)
    draft.states(
        draft.facts(design.facts)
    )  # Deal the asked facts' values first, as the thread did.
    others = islice(draft.all_facts(design.facts), design.facts, design.facts + MOST_OTHER_FACTS)
    current: dict[object, str] = {}
    for fact in cycle(others):
        earlier = [current[fact]] if fact in current else []
        current[fact] = draft.deal(fact, earlier)
        statement = draft.say("update" if earlier else "state", fact, current[fact])
        if tokens < statement.tokens / 2:
            return
        tokens -= statement.tokens
        yield statement
