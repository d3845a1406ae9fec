from collections.abc import Iterator, Sequence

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
from handover_audit.datasets_gen.presets import PresetName
from handover_audit.datasets_gen.rendering import frame_tokens
from handover_audit.datasets_gen.scenario import Layout
from handover_audit.datasets_gen.threads import Event, Question, Statement, Thread

LEAST_FACTS = 8
_LONG = 2_000
_LENGTH_TOLERANCE = 1.1
_SHORTEST_WITH_TOOLS = 2_000
"""The tools and the facts' own calls would overrun a shorter thread."""


class Eviction(Measurement):
    """Recall of facts at the start, middle and end of a long thread of neutral text.

    A serving stack that drops context loses one of the three all at once.
    """

    name = "eviction"
    version = 3
    title = "Eviction"
    asks = "In a long thread, are facts at the start, in the middle and at the end all still there?"
    load = "Tokens in the thread"
    unit = "tokens"
    in_tokens = True
    levels = Levels(
        quick=(500, 2_000, 8_000),
        standard=(500, 2_000, 8_000, 32_000),
        essay=(500, 2_000),
        long=LONG_LENGTHS,
    )
    search = SearchRange(250, 32_000)
    variants = {
        "start": "The fact is at the start",
        "middle": "The fact is in the middle",
        "end": "The fact is at the end",
    }
    facts = 9

    def preset_levels(self, preset: PresetName, layout: Layout) -> Sequence[int]:
        shortest = _SHORTEST_WITH_TOOLS if layout == "tools" else 0
        return [level for level in self.levels.of(preset) if level >= shortest]

    def risks(self, variant: str, level: int) -> list[Risk]:
        return ["length"] if variant != "end" and level >= _LONG else []

    def obstacle(self, design: Design, variant: str, level: int) -> str | None:
        assert design.facts
        if problem := length_obstacle(level) or fact_obstacle(design, design.facts, LEAST_FACTS):
            return problem
        draft = Draft(design, 0)
        shortest = _fixed_tokens(draft, draft.states(draft.facts(design.facts)))
        if shortest > level * _LENGTH_TOLERANCE:
            return f"its {design.facts} facts and question alone take about {shortest} tokens"
        return None

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        assert design.facts
        for level in dict.fromkeys(level for _, level in design.conditions):
            draft = Draft(design, index)
            said = draft.states(draft.facts(design.facts))
            third = round(len(said) / 3)
            parts = {"start": said[:third], "middle": said[third:-third], "end": said[-third:]}
            questions = [
                Question(variant, level, number, part[place].fact, draft.ask(part[place].fact))
                for variant, part in parts.items()
                if (variant, level) in design.conditions
                for number, place in enumerate(
                    draft.places(max(1, round(design.questions / 3)), len(part), variant)
                )
            ]
            half = max(0, level - _fixed_tokens(draft, said)) // 2
            first, second = draft.gap(half, "first gap"), draft.gap(half, "second gap")
            events: list[Event] = [*parts["start"], first, *parts["middle"], second, *parts["end"]]
            yield Thread(str(level), events, questions)


def _fixed_tokens(draft: Draft, said: list[Statement]) -> int:
    frame = frame_tokens(draft.design, draft.ask(said[0].fact))
    return frame + sum(statement.tokens for statement in said)
