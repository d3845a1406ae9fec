from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice

from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import (
    LONG_LENGTHS,
    Levels,
    Measurement,
    Risk,
    SearchRange,
    fact_obstacle,
    length_obstacle,
)
from handover_audit.datasets_gen.threads import Question, Statement, Thread

# Past this many other facts a similar gap changes them instead, which bounds the sheet.
MOST_OTHER_FACTS = 2_000
_FAR_BACK = 300


class Delay(Measurement):
    """Recall after a gap. All gaps are equally long, so no difference between them is length's."""

    name = "delay"
    version = 3
    title = "Delay"
    asks = (
        "Is a fact still read after a gap? A gap can spare a fact that never changed, and still "
        "bring back the old value of one that did."
    )
    load = "Tokens since the fact"
    unit = "tokens of gap"
    in_tokens = True
    levels = Levels(
        quick=(300,), standard=(300, 1_000, 4_000), essay=(0, 100, 400, 1_000), long=LONG_LENGTHS
    )
    search = SearchRange(0, 32_000)
    variants = {
        "neutral": "An unchanged fact, then unrelated text",
        "similar": "An unchanged fact, then similar facts",
        "updated": "A changed fact, then unrelated text",
    }
    facts = 4
    contrasts = (("similar", "neutral"), ("updated", "neutral"))
    to_longest = ("updated",)

    def risks(self, variant: str, level: int) -> list[Risk]:
        if variant != "updated":
            return []
        return ["updates", "distance"] if level >= _FAR_BACK else ["updates"]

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
            said = draft.states(facts)
            if variant == "updated":
                said += [
                    draft.say("update", first.fact, draft.deal(first.fact, [first.value or ""]))
                    for first in draft.shuffled(said, "updates")
                ]
            gap = draft.gap(level)
            if variant == "similar":
                gap = gap._replace(look_alikes=partial(_look_alikes, design, index, level))
            questions = [
                Question(variant, level, number, facts[place], draft.ask(facts[place]))
                for number, place in enumerate(draft.places(design.questions, len(facts)))
            ]
            yield Thread(f"{variant}.{level}", [*said, gap], questions)


def _look_alikes(design: Design, index: int, tokens: int) -> Iterator[Statement]:
    assert design.facts
    draft = Draft(design, index)
    # Deal the asked facts' values first, as the thread did.
    draft.states(draft.facts(design.facts))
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
