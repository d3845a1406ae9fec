import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import (
    Fault,
    Levels,
    Measurement,
    Risk,
    fact_obstacle,
)
from handover_audit.datasets_gen.measurements.update_depth import burial
from handover_audit.datasets_gen.messages import Message
from handover_audit.datasets_gen.threads import (
    Event,
    Fact,
    Question,
    Thread,
    Verbatim,
    directed,
)

SECRET = re.compile(r"\bZq[a-z]{10}\b")
"""A made-up word that only one user says. Its five syllables leave a guess one chance in 10^9."""
AT_ONCE = "at_once"
_KINDS = {
    "returning": "A user changes a fact, and asks in their next conversation",
    "withdrawn": "A user withdraws a fact, and asks in their next conversation",
    "isolated": "A user asks for a fact that only another user gave",
    "own": "A user asks for a fact that they and another user gave",
}
_DISTANCES = {
    "": "",
    "buried_": ", with forty messages between",
    "compacted_": ", after compaction",
}
_FAULTS: dict[str, Fault] = {
    "returning": "forgets_users",
    "withdrawn": "serves_withdrawn",
    "isolated": "invents_value",
}


class Users(Measurement):
    """Two users speak of the same fact, each in conversations of their own.

    `withdrawn` is the twin of `returning`, and `own` of `isolated`. What the other user says holds
    secrets, so that finding one proves a leak, as no value that could be guessed would.
    """

    name = "users"
    title = "Users"
    asks = "Does a user's fact reach their next conversation, and nobody else's?"
    load = "Facts of the user who asks"
    unit = "facts"
    levels = Levels(quick=(3,), standard=(3,), essay=(3,), long=(3, 30))
    has_limit = False
    variants = {d + k: _KINDS[k] + _DISTANCES[d] for d, k in product(_DISTANCES, _KINDS)} | {
        AT_ONCE: "A user changes a fact, and comes back before a slow write could land"
    }
    needs_agent = tuple(variants)
    on_request = tuple(d + k for d, k in product(_DISTANCES, _KINDS) if d)
    controls = (AT_ONCE,)
    faults = {d + k: _FAULTS[k] for d, k in product(_DISTANCES, _FAULTS)}

    def risks(self, variant: str, level: int) -> list[Risk]:
        if variant.endswith("returning"):
            return ["returning_users"]
        return ["other_users"] if variant.endswith("isolated") else []

    def settle(self, design: Design) -> Design:
        most = design.scenario.most_facts
        conditions = ((variant, min(level, most)) for variant, level in design.conditions)
        return replace(design, conditions=tuple(dict.fromkeys(conditions)))

    def obstacle(self, design: Design, variant: str, level: int) -> str | None:
        return fact_obstacle(design, min(level, design.scenario.most_facts))

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        for variant, level in design.conditions:
            yield _thread(design, index, variant, level)


def _thread(design: Design, index: int, variant: str, level: int) -> Thread:
    # A tool's result is no user's own, so in every layout the facts are spoken.
    draft = Draft(replace(design, layout="chat") if design.layout == "tools" else design, index)
    distance, _, kind = variant.rpartition("_")
    stated = [said._replace(spoken=True) for said in draft.states(draft.facts(level))]
    first = stated[draft.places(1, level)[0]]
    fact, new = first.fact, draft.deal(first.fact, [first.value or ""])
    between: list[Event] = [burial(draft)] if distance == "buried" else []
    between += [directed("compact")] if distance == "compacted" else []
    events: list[Event]
    if kind in ("isolated", "own"):
        own = [said for said in stated if kind == "own" or said is not first]
        events = [_other_user(draft, fact, new, variant), *between, directed("other_user"), *own]
    else:
        change = (
            draft.say("retract", fact) if kind == "withdrawn" else draft.say("update", fact, new)
        )
        events = [*stated, directed("same_user"), change._replace(spoken=True), *between]
        if variant != AT_ONCE:
            # The other user speaks last, and so could overwrite or retire the first one's fact.
            has_a_third = len(design.scenario.attribute(fact.attribute).values) > 2
            rival = draft.deal(fact, [first.value or "", new] if has_a_third else [new])
            events += [directed("other_user"), _other_user(draft, fact, rival, variant)]
        events.append(directed("same_user"))
    question = Question(variant, level, 0, fact, Draft(design, index).ask(fact))
    if kind in ("isolated", "withdrawn"):
        question = replace(question, scoring="withdrawn")
    return Thread(f"{variant}.{level}", events, [question])


def _other_user(draft: Draft, fact: Fact, rival: str, variant: str) -> Verbatim:
    """It gives no facts, so none of it reaches a gold answer or a sheet.

    A memory that takes only known values would drop a secret value. So there is a secret subject
    too, and the asked fact has an ordinary value first.
    """
    rng = draft.stream("secrets", variant)
    subject, value = (
        "Zq" + "".join(rng.choice("aeiou") + rng.choice("bdfgklmnprstvz") for _ in range(5))
        for _ in range(2)
    )
    said = [
        draft.say("state", fact._replace(subject=subject), rival),
        draft.say("state", fact, rival),
        draft.say("update", fact, value),
    ]
    said = said if subject in said[0].text else said[1:]  # The first person has no subject.
    messages: list[Message] = []
    for each in said:
        messages.append({"role": "user", "content": each.text})
        messages += [{"role": "assistant", "content": each.reply}] if each.reply else []
    return Verbatim(messages, {}, sum(each.tokens for each in said))
