from collections.abc import Iterator
from dataclasses import replace

from handover_audit.datasets_gen.design import MOST_UPDATES, Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import Levels, Measurement, Risk, fact_obstacle
from handover_audit.datasets_gen.measurements.update_depth import burial
from handover_audit.datasets_gen.scenario import Tools
from handover_audit.datasets_gen.threads import Question, Thread

_MAY_LOOK_UP = "Use the {tool} tool."


class Lookups(Measurement):
    """Facts are read from a backend, and then the user changes them.

    The variants send the same threads. They differ in what a later lookup finds, so a system that
    goes by its backend alone passes one and fails the other.
    """

    name = "lookups"
    title = "Lookups"
    asks = "When it can look a fact up, does it still act on what the user said last?"
    load = "Updates to one fact"
    unit = "updates"
    levels = Levels(quick=(1,), standard=(1,), essay=(1,), long=(1, 4))
    has_limit = False
    variants = {
        "current": "The backend has the change",
        "behind": "The backend still has the first value",
    }
    facts = 4
    contrasts = (("behind", "current"),)
    faults = {"behind": "trusts_backend"}

    def risks(self, variant: str, level: int) -> list[Risk]:
        return ["updates"] if variant == "behind" else []

    def obstacle(self, design: Design, variant: str, level: int) -> str | None:
        assert design.facts
        if not 1 <= level <= MOST_UPDATES // design.facts:
            return f"its levels run from 1 to {MOST_UPDATES // design.facts:,}"
        return fact_obstacle(design, design.facts)

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        assert design.facts
        in_words = replace(design, layout="chat") if design.layout == "tools" else design
        for variant, level in design.conditions:
            draft, user = Draft(_allowing_lookups(design), index), Draft(in_words, index)
            facts = draft.facts(design.facts)
            chains = [user.chain(fact, level) for fact in facts]
            on_record = [draft.say("state", first.fact, first.value) for first, *_ in chains]
            changes = draft.interleave([chain[1:] for chain in chains])
            questions = [
                Question(variant, level, number, facts[place], draft.ask(facts[place]))
                for number, place in enumerate(draft.places(design.questions, len(facts)))
            ]
            events = [*on_record, *(said._replace(spoken=True) for said in changes)]
            yield Thread(f"{variant}.{level}", [*events, burial(draft)], questions)


def _allowing_lookups(design: Design) -> Design:
    """The usual instruction forbids them. A scenario's own is kept, as it may not be English."""
    tools = design.scenario.tools
    if tools.instruction == Tools().instruction:
        tools = tools.model_copy(update={"instruction": _MAY_LOOK_UP})
    return replace(design, scenario=design.scenario.model_copy(update={"tools": tools}))
