from collections.abc import Iterator, Sequence
from dataclasses import replace

from handover_audit.datasets_gen.design import MOST_UPDATES, Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import (
    Levels,
    Measurement,
    Risk,
    SearchRange,
    fact_obstacle,
    wording_obstacle,
)
from handover_audit.datasets_gen.rendering import gap_messages
from handover_audit.datasets_gen.scenario import Attribute
from handover_audit.datasets_gen.threads import Event, Gap, Question, Statement, Thread

BURIED_UNDER = 40
"""Messages after the last change; lines, where the thread is one message."""
CROSSED_FACTS = 46
"""As in PI-LLM (Wang and Sun, 2025)."""


class UpdateDepth(Measurement):
    """Recall of a fact's latest value after it has changed again and again.

    Every thread holds `update_slots` updates, the spare ones going to facts that are not asked,
    and ends with each fact's last statement in one order for all levels. So neither length nor
    distance from the question moves with depth. In `buried`, small talk follows: a reader may
    cope with a change, and with distance, and not with both.
    """

    name = "update_depth"
    version = 3
    title = "Update depth"
    asks = "After a fact has changed, does it give the latest value?"
    load = "Updates to one fact"
    unit = "updates"
    levels = Levels(
        quick=(0, 1, 3), standard=(0, 1, 3, 8, 16), essay=(0, 1, 3), long=(0, 4, 16, 100, 400)
    )
    search = SearchRange(0, 500, price=23_000_000)
    variants = {
        "plain": "An update gives the new value",
        "explicit": "An update also names the old value",
        "indirect": "The question only implies the fact",
        "buried": "Forty messages follow the last change",
        "conversational": "Changes and the question name nobody",
        "crossed": f"{CROSSED_FACTS} facts all change as often",
    }
    on_request = ("conversational", "crossed")
    within_window = ("crossed",)
    wording = {"conversational": ("topic", "pronoun", "proposed", "offer", "accept", "follow_up")}
    facts = 6
    contrasts = (("explicit", "plain"), ("buried", "plain"), ("conversational", "plain"))
    faults = {"conversational": "messy_changes"}

    def risks(self, variant: str, level: int) -> list[Risk]:
        own: dict[str, list[Risk]] = {"buried": ["distance"], "indirect": ["rewording"]}
        return ["updates", *own.get(variant, [])] if level else own.get(variant, [])

    def conditions(self, variants: Sequence[str], levels: Sequence[int]) -> list[tuple[str, int]]:
        every = super().conditions(variants, levels)
        return [each for each in every if each not in (("buried", 0), ("crossed", 0))] or every

    def settle(self, design: Design) -> Design:
        deepest = max(level for _, level in design.conditions)
        # Once most values are old ones, a stale answer cannot be told from a guess.
        if any(
            each.more_values and 2 * deepest >= len(each.values)
            for each in design.scenario.attributes
        ):
            design = replace(design, scenario=design.scenario.with_more_values)
        if design.update_slots is not None:
            return design
        assert design.facts
        slots = min(deepest * min(design.questions, design.facts - 1), MOST_UPDATES)
        return replace(design, update_slots=slots)

    def obstacle(self, design: Design, variant: str, level: int) -> str | None:
        design = _crossed(design, level) if variant == "crossed" else design
        assert design.facts
        if (variant, level) == ("buried", 0):
            return "there is no change to bury"
        if max(level, design.update_slots or 0) > MOST_UPDATES:
            return f"a thread holds at most {MOST_UPDATES:,} updates"
        if design.update_slots is not None and level > design.update_slots:
            return f"update_slots is {design.update_slots}; raise it to at least {level}"
        scenario = design.scenario
        askable = scenario.most_facts // len(scenario.attributes) * len(_usable(design, variant))
        if variant == "indirect" and askable < design.facts:
            return (
                f"it needs {design.facts} facts with indirect questions, and the scenario "
                f"'{scenario.name}' has {askable}"
            )
        unworded = wording_obstacle(design, self.wording.get(variant, ()))
        return unworded or fact_obstacle(design, design.facts, least=2)

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        for variant, level in design.conditions:
            own = _crossed(design, level) if variant == "crossed" else design
            draft = Draft(own, index, _usable(design, variant))
            thread = changing_facts(draft, variant, level, level)
            yield from _conversations(draft, thread) if variant == "conversational" else [thread]


def _crossed(design: Design, level: int) -> Design:
    return replace(design, facts=CROSSED_FACTS, update_slots=CROSSED_FACTS * level)


def _usable(design: Design, variant: str) -> list[Attribute]:
    attributes = design.scenario.attributes
    return [each for each in attributes if variant != "indirect" or each.wording.indirect]


def changing_facts(draft: Draft, variant: str, level: int, depth: int) -> Thread:
    design = draft.design
    assert design.facts and design.update_slots is not None
    facts = draft.facts(design.facts)
    places = draft.places(min(design.questions, len(facts) - 1), len(facts))
    asked = [facts[place] for place in places][: design.update_slots // depth if depth else None]
    others = draft.shuffled([fact for fact in facts if fact not in asked], "spare")
    each, extra = divmod(design.update_slots - depth * len(asked), len(others))
    updates = {fact: each + (number < extra) for number, fact in enumerate(others)}
    chains = {
        fact: draft.chain(fact, updates.get(fact, depth), explicit=variant == "explicit")
        for fact in draft.shuffled(facts, "deal")
    }
    earlier = draft.interleave([chains[fact][:-1] for fact in facts])
    questions = [
        Question(
            variant,
            level,
            number,
            fact,
            draft.ask(fact, "indirect" if variant == "indirect" else "question"),
        )
        for number, fact in enumerate(asked)
    ]
    events: list[Event] = [*earlier, *(chains[fact][-1] for fact in facts)]
    if variant == "buried":
        events.append(burial(draft))
    return Thread(f"{variant}.{level}", events, questions)


def _conversations(draft: Draft, plain: Thread) -> Iterator[Thread]:
    """Each question follows a turn that names its subject, so each has a thread of its own."""
    events: list[Event] = []
    for said in plain.events:
        if isinstance(said, Statement) and said.kind == "update":
            events += _over_two_turns(draft, said, len(events))
        else:
            events.append(said)
    for question in plain.questions:
        assert question.fact
        topic = draft.tell("topic", "mention", question.fact)
        text = draft.instructed(draft.phrase("follow_up", question.fact), question.fact)
        follow_up = replace(question, text=text, names_subject=False)
        yield Thread(f"{plain.name}.{question.number}", [*events, topic], [follow_up])


def _over_two_turns(draft: Draft, update: Statement, place: int) -> list[Statement]:
    _, fact, value, *_ = update
    if draft.design.layout == "message" or draft.stream("offer", place).random() < 2 / 3:
        return draft.by_pronoun(fact, value)
    # The user names the value too, as an agent may never be told what the assistant said.
    offered = draft.tell("proposed", "mention", fact, value, reply="offer")
    return [offered, draft.tell("accept", "update", fact, value)]


def burial(draft: Draft) -> Gap:
    """A gap is sized in tokens, and a user's messages may be of any length."""
    design, gap = draft.design, draft.gap(10 * BURIED_UNDER)
    while len(gap_messages(design, gap)) < BURIED_UNDER:
        gap = gap._replace(tokens=round(1.05 * gap.tokens))
    return gap
