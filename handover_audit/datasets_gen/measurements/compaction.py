from collections.abc import Iterator, Sequence

from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import Levels, Measurement, Risk
from handover_audit.datasets_gen.threads import (
    Direction,
    Event,
    Question,
    Statement,
    Thread,
    directed,
)

_MOST_COMPACTIONS = 50
_FEW_FACTS = 4
"""In the other threads, since each statement is a request."""
_BY_LEVEL = ("early", "early_result")
_THREADS: dict[str, tuple[str, ...]] = {
    "main": (*_BY_LEVEL, "unchanged"),
    "late": ("late", "late_result"),
    "tool_loop": ("tool_loop",),
    "huge_result": ("huge_result",),
}
_DIRECTIONS: dict[str, Direction] = {"tool_loop": "tool_loop", "huge_result": "huge_result"}


class Compaction(Measurement):
    """Recall after an agent has compacted its history, at whatever length it does so.

    A compaction costs a whole context, so one thread serves every level: each asks about a fact
    whose last change has that many compactions still to come.
    """

    name = "compaction"
    title = "Compaction"
    asks = "Does a fact's latest value outlive the summaries that replace a long history?"
    load = "Compactions since the fact's last change"
    unit = "compactions"
    levels = Levels(quick=(1, 2, 4), standard=(1, 2, 4), essay=(1, 2, 4), long=(1, 2, 4, 8))
    has_limit = False
    variants = {
        "early": "The user changes a fact long before a compaction",
        "early_result": "A tool result changes it long before",
        "unchanged": "The fact never changes",
        "late": "The user changes it shortly before a compaction",
        "late_result": "A tool result changes it shortly before",
        "tool_loop": "The compaction comes in a long loop of tool calls",
        "huge_result": "One tool result is larger than the threshold",
    }
    needs_agent = tuple(variants)
    facts = 12

    def risks(self, variant: str, level: int) -> list[Risk]:
        return [] if variant == "unchanged" else ["updates"]

    def conditions(self, variants: Sequence[str], levels: Sequence[int]) -> list[tuple[str, int]]:
        at = {"unchanged": levels[-1:]} | dict.fromkeys(_BY_LEVEL, levels)
        return [(variant, level) for variant in variants for level in at.get(variant, [1])]

    def obstacle(self, design: Design, variant: str, level: int) -> str | None:
        if not 1 <= level <= _MOST_COMPACTIONS:
            return f"its levels run from 1 to {_MOST_COMPACTIONS}"
        return None

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        most = design.scenario.most_facts
        for name, variants in _THREADS.items():
            conditions = [each for each in design.conditions if each[0] in variants]
            # A scenario with few facts needs more threads, as each condition has a fact of its own.
            for start in range(0, len(conditions), most):
                part = conditions[start : start + most]
                yield _thread(Draft(design, index), name, f"{name}.{start}", part)


def _thread(draft: Draft, kind: str, name: str, conditions: list[tuple[str, int]]) -> Thread:
    wanted = (kind == "main" and draft.design.facts) or _FEW_FACTS
    facts = draft.facts(min(max(len(conditions), wanted), draft.design.scenario.most_facts))
    stated = draft.states(facts)
    asked = dict(zip(conditions, draft.shuffled(stated, "asked"), strict=False))
    events: list[Event] = [*stated, *([directed("nearly_fill")] if kind == "late" else [])]
    for to_come in range(max(level for _, level in conditions), 0, -1):
        due = [
            (v, first)
            for (v, level), first in asked.items()
            if level == to_come and v != "unchanged"
        ]
        events += [_change(draft, variant, first) for variant, first in draft.shuffled(due, "due")]
        events.append(directed(_DIRECTIONS.get(kind, "compact")))
    questions = [
        Question(*each, 0, said.fact, draft.ask(said.fact)) for each, said in asked.items()
    ]
    return Thread(name, events, questions)


def _change(draft: Draft, variant: str, first: Statement) -> Statement:
    value = draft.deal(first.fact, [first.value or ""])
    by_tool = variant in ("early_result", "late_result")
    return (draft.by_tool if by_tool else draft.say)("update", first.fact, value)
