from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import Levels, Measurement, Risk
from handover_audit.datasets_gen.measurements.update_depth import burial
from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.datasets_gen.threads import Event, Fact, Question, Statement, Thread, directed
from handover_audit.handover.framing import fill
from handover_audit.text.words import fold

UNNAMED = "What do we have on file for {subject} at the moment?"
"""Asked where a scenario has no `indirect` wording. That subject has just the one fact."""
_OTHER_ATTRIBUTES = 2
_WITHOUT_A_VALUE = ("retracted", "buried_retracted", "compacted_retracted", "unstated")
_RISKS: dict[str, Risk] = {
    "changed": "updates",
    "retracted": "retraction",
    "buried_retracted": "retraction",
    "unstated": "invention",
    "returned": "returning_value",
    "near_name": "near_names",
    "reworded": "rewording",
    "neighbour": "neighbours",
    "attributes": "attributes",
}
Chain = list[Statement]


class Commonplace(Measurement):
    """The everyday ways in which a memory layer goes wrong, each in a short thread.

    `unchanged` and `changed` are the same threads without the catch. A system that fails them too
    has a plainer fault, and is not told that it has one of these.
    """

    name = "commonplace"
    title = "Commonplace faults"
    asks = "Does it cope with the everyday things that trip a memory up?"
    load = "Commonplace faults"
    unit = "subjects"
    levels = Levels(quick=(5,), standard=(5,), essay=(5,), long=(5, 100))
    has_limit = False
    variants = {
        "unchanged": "A fact is stated once, and more follow",
        "changed": "A fact changes three times",
        "retracted": "The fact is withdrawn",
        "buried_retracted": "It is withdrawn and forty messages follow",
        "compacted_retracted": "It is withdrawn and the agent then compacts",
        "unstated": "The fact was never stated",
        "returned": "An earlier value comes back",
        "restated": "The fact is withdrawn, then given anew",
        "asked_before": "The same question came before the change",
        "near_name": "Somebody has nearly the same name",
        "reworded": "The question shares few words with the fact",
        "neighbour": "Other people's facts change or go",
        "attributes": "The subject's other facts change or go",
    }
    needs_agent = ("compacted_retracted",)
    contrasts = (
        *((each, "changed") for each in ("returned", "restated", "asked_before")),
        *((each, "unchanged") for each in ("near_name", "reworded", "neighbour", "attributes")),
    )
    faults = {
        "retracted": "serves_withdrawn",
        "buried_retracted": "serves_withdrawn",
        "compacted_retracted": "serves_withdrawn",
        "unstated": "invents_value",
        "returned": "ignores_return",
        "restated": "ignores_restatement",
        "asked_before": "repeats_its_answer",
        "near_name": "merges_names",
        "reworded": "needs_same_words",
        "neighbour": "lost_to_neighbour",
        "attributes": "lost_to_other_attribute",
    }

    def risks(self, variant: str, level: int) -> list[Risk]:
        return [_RISKS[variant]] if variant in _RISKS else []

    def usual_variants(self, scenario: Scenario) -> list[str]:
        return [
            variant for variant in super().usual_variants(scenario) if not _lacks(scenario, variant)
        ]

    def settle(self, design: Design) -> Design:
        """A scenario with few subjects uses all that it has."""
        most = _subjects(design.scenario)
        conditions = ((variant, min(level, most)) for variant, level in design.conditions)
        return replace(design, conditions=tuple(dict.fromkeys(conditions)))

    def obstacle(self, design: Design, variant: str, level: int) -> str | None:
        return "it needs at least 2 subjects" if level < 2 else _lacks(design.scenario, variant)

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        # Every variant asks about one attribute, so it must be one that can be asked indirectly.
        indirect = [each for each in design.scenario.attributes if each.wording.indirect]
        for variant, level in design.conditions:
            draft = Draft(design, index, indirect)
            most = min(level * (3 if variant == "unchanged" else 1), _subjects(design.scenario))
            asked, *others = islice(draft.all_facts(1), most)
            yield _thread(Draft(design, index), variant, level, asked, others)


def _subjects(scenario: Scenario) -> int:
    return len(scenario.subjects) + len(scenario.more_subjects)


def _lacks(scenario: Scenario, variant: str) -> str | None:
    if variant == "attributes" and len(scenario.attributes) < 2:
        return f"the scenario '{scenario.name}' has one attribute"
    if variant in ("neighbour", "unstated") and _subjects(scenario) < 2:
        return f"the scenario '{scenario.name}' has one subject"
    if variant == "near_name" and scenario.in_first_person:
        return f"the scenario '{scenario.name}' names nobody"
    return None


def _thread(draft: Draft, variant: str, level: int, asked: Fact, others: list[Fact]) -> Thread:
    """Every fact is stated, and then the changes come, mixed together."""
    chains = _chains(draft, variant, asked, others[: level - 1])
    stated = draft.shuffled([chain[0] for chain in chains], "states")
    events: list[Event] = [*stated, *draft.interleave([chain[1:] for chain in chains])]
    if variant == "unchanged":
        # As many statements follow as in any other variant, so that length is never the catch.
        events += draft.states(others[level - 1 :])
        if lacking := 3 * level - len(events):
            events.append(draft.gap(lacking * stated[0].tokens))
    if variant == "buried_retracted":
        events.append(burial(draft))
    if variant == "compacted_retracted":
        events.append(directed("compact"))
    text = draft.ask(asked)
    if variant == "reworded":
        wordings = draft.wordings(asked, "indirect") or [fill(UNNAMED, **asked._asdict())]
        text = draft.instructed(wordings[0], asked)
    question = Question(variant, level, 0, asked, text)
    if variant in _WITHOUT_A_VALUE:
        question = replace(question, scoring="withdrawn")
    return Thread(f"{variant}.{level}", events, [question])


def _chains(draft: Draft, variant: str, asked: Fact, others: list[Fact]) -> list[Chain]:
    own = draft.chain(asked, 3)
    first, rest = own[0], [draft.chain(fact, 0) for fact in others]
    match variant:
        case "changed":
            return [own, *rest]
        case "returned":
            # In the very same words, which a store may skip as a duplicate. Not the first value,
            # which a system that ignores every change would give.
            return [[*own[:3], own[1]], *rest]
        case "restated":
            return [
                [first, draft.say("retract", asked), draft.say("state", asked, own[1].value)],
                *rest,
            ]
        case "asked_before":
            return [[first, draft.asked_and_answered(asked, first.value or ""), own[1]], *rest]
        case "retracted" | "buried_retracted" | "compacted_retracted":
            versions = 1 + draft.places(1, 2, "versions")[0]
            return [[*own[:versions], draft.say("retract", asked)], *rest]
        case "unstated":
            return [*rest, *(draft.chain(fact, 0) for fact in _other_facts(draft, asked))]
        case "near_name":
            twin = asked._replace(subject=_near_name(asked.subject, draft.design.scenario))
            stated = draft.say("state", twin, draft.deal(twin, [first.value or ""]))
            return [[first], _changing(draft, stated, first, 1), *rest]
        case "neighbour":
            # One of them starts with the asked value, and is then said to have given it up.
            alike = draft.say("state", others[0], first.value)
            starts = [alike, *(chain[0] for chain in rest[1:])]
            *changed, withdrawn = (_changing(draft, each, first, 2) for each in starts)
            return [[first], *changed, [*withdrawn, draft.say("retract", withdrawn[0].fact)]]
        case "attributes":
            facts = [each for fact in (asked, *others[:1]) for each in _other_facts(draft, fact)]
            withdrawn, *changed = (draft.chain(fact, 1) for fact in facts)
            return [[first], *rest, *changed, [*withdrawn, draft.say("retract", facts[0])]]
    return [[first], *rest]


def _changing(draft: Draft, start: Statement, asked: Statement, updates: int) -> Chain:
    """A rival's fact, which never changes to the asked value."""
    chain = [start]
    for _ in range(updates):
        value = draft.deal(start.fact, [asked.value or "", chain[-1].value or ""])
        previous = chain[-1].value if chain[-1].value == asked.value else None
        chain.append(draft.say("update", start.fact, value, previous))
    return chain


def _other_facts(draft: Draft, fact: Fact) -> list[Fact]:
    rest = [each.name for each in draft.design.scenario.attributes if each.name != fact.attribute]
    names = draft.shuffled(rest, "other attributes")[:_OTHER_ATTRIBUTES]
    return [fact._replace(attribute=name) for name in names]


def _near_name(name: str, scenario: Scenario) -> str:
    """One character longer, as Stefan and Stefana, Ravi and Ravin, or Bay 12 and Bay 122."""
    last = name[-1].lower()
    if last.isascii() and last.isalpha():
        name += "n" if last in "aeiouy" else "a"
    else:
        name += name[-1]
    is_value = fold(name) in map(fold, scenario.aliases)
    return _near_name(name, scenario) if is_value or name in scenario.subjects else name
