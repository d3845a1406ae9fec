from collections.abc import Iterator

from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import (
    Levels,
    Measurement,
    Risk,
    SearchRange,
    fact_obstacle,
)
from handover_audit.datasets_gen.threads import Question, Thread

_A_CROWD = 8


class Capacity(Measurement):
    """Recall among more and more look-alike facts. Each is one more match for the question."""

    name = "capacity"
    version = 3
    title = "Capacity"
    asks = "Can it pick out one fact among more and more that look alike?"
    load = "Look-alike facts"
    unit = "facts"
    levels = Levels(
        quick=(2, 8, 32),
        standard=(2, 8, 32, 128),
        essay=(2, 4, 8, 16, 32, 48),
        long=(8, 32, 128, 512, 2_000),
    )
    search = SearchRange(1, 2_000)
    variants = {"lookalike": ""}

    def risks(self, variant: str, level: int) -> list[Risk]:
        return ["look_alikes"] if level >= _A_CROWD else []

    def obstacle(self, design: Design, variant: str, level: int) -> str | None:
        return fact_obstacle(design, level)

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        for variant, level in design.conditions:
            draft = Draft(design, index)
            facts = draft.facts(level)
            questions = [
                Question(variant, level, number, facts[place], draft.ask(facts[place]))
                for number, place in enumerate(draft.places(design.questions, level))
            ]
            yield Thread(str(level), [*draft.states(facts)], questions)
