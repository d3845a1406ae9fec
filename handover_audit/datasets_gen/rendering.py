"""Thread -> chat messages."""

import random
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain

from handover_audit.datasets_gen.actions import action_turn
from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.messages import Message, system_messages
from handover_audit.datasets_gen.scenario import PROGRESS, RULE, Scenario
from handover_audit.datasets_gen.threads import (
    DIRECTIONS,
    Fact,
    Gap,
    Statement,
    Thread,
    Verbatim,
    mentioned,
    replay,
)
from handover_audit.datasets_gen.tokens import MESSAGE_TOKENS, estimate_tokens
from handover_audit.datasets_gen.tools import lookup_turn, other_traffic
from handover_audit.handover.framing import FOOTER, HEADER
from handover_audit.handover.placing import place
from handover_audit.handover.sheet import Gate, Sheet

_LONG_TOKENS = 50_000


def system_tokens(system: str | None) -> int:
    return estimate_tokens(system) + MESSAGE_TOKENS if system else 0


def frame_tokens(design: Design, question: str) -> int:
    """What a prompt holds beside its thread: tools, system prompt, question and opening."""
    opening = system_tokens(design.scenario.system) + design.tools_tokens
    return opening + estimate_tokens(question) + 2 * MESSAGE_TOKENS


def sheet_wording(scenario: Scenario) -> dict[str, str]:
    own = {attribute.name: attribute.wording.state[0] for attribute in scenario.attributes}
    return {RULE: "{value}", PROGRESS: "{subject}: {value}"} | own


def sheet_of(scenario: Scenario, facts: dict[Fact, str], focus: Gate | bool = False) -> Sheet:
    sheet = Sheet(
        sheet_wording(scenario),
        focus=focus,
        header=scenario.phrases.sheet_header or HEADER,
        footer=scenario.phrases.sheet_footer or FOOTER,
    )
    for fact, value in facts.items():
        sheet.set(*fact, value)
    return sheet


def sheet_text(scenario: Scenario, facts: dict[Fact, str]) -> str:
    return sheet_of(scenario, facts).render()


def with_insert(messages: list[Message], question: str, insert: str) -> list[Message]:
    """Put an arm's text just before the question, where `Sheet.apply` puts a sheet.

    It joins the question's message, so roles still alternate.
    """
    if not insert:
        return messages
    before = messages[-1]["content"].removesuffix(question)
    (asked,) = place([{"role": "user", "content": question}], insert)
    return [*messages[:-1], {"role": "user", "content": before + asked["content"]}]


@dataclass(frozen=True)
class Rendered:
    """A thread's text, shared by all its probes."""

    design: Design
    name: str
    turns: list[Message]
    facts: dict[Fact, str]
    """The current value of each fact that has one."""
    values: tuple[str, ...]
    """Every value ever stated or mentioned."""
    subjects: tuple[str, ...]
    statements: tuple[Statement, ...]
    verbatim: frozenset[str]

    @cached_property
    def sheet(self) -> str:
        return sheet_text(self.design.scenario, self.facts)

    @cached_property
    def _one_text(self) -> str:
        return "\n".join(turn["content"] for turn in self.turns)

    def messages(self, question: str) -> list[Message]:
        opening = system_messages(self.design.scenario.system)
        if self.design.layout != "message":
            return [*opening, *self.turns, {"role": "user", "content": question}]
        return [*opening, {"role": "user", "content": f"{self._one_text}\n\n{question}"}]


def gap_messages(design: Design, gap: Gap, before: int = 0) -> list[Message]:
    """`before` is the number of earlier messages, which keeps the ids of tool calls apart."""
    if gap.direction:
        said = DIRECTIONS[gap.direction]
        return [{"role": "user", "content": said}, {"role": "assistant", "content": "[...]"}]
    if design.layout == "tools":
        return other_traffic(design.scenario.tools, design.filler, gap, before)
    filler = design.filler.take(random.Random(gap.seed), gap.tokens, design.layout == "chat")
    return [{"role": turn.role, "content": turn.text} for turn in filler]


def _statement_messages(design: Design, said: Statement, before: int) -> list[Message]:
    if said.action:
        return action_turn(said, before)
    if said.looked_up or (design.layout == "tools" and not said.spoken):
        return lookup_turn(design.scenario.tools, said.fact, said.text, said.reply, before)
    reply: list[Message] = [{"role": "assistant", "content": said.reply}]
    return [{"role": "user", "content": said.text}, *reply * (design.layout != "message")]


def render(design: Design, name: str, thread: Thread) -> Rendered:
    """Recent threads are kept for their other probes, but only a few of the long ones."""
    return (_long if thread.tokens > _LONG_TOKENS else _short)(design, name, thread)


def _render(design: Design, name: str, thread: Thread) -> Rendered:
    events = list(thread.unfolded())
    turns: list[Message] = []
    verbatim: set[str] = set()
    for event in events:
        if isinstance(event, Gap):
            turns += gap_messages(design, event, len(turns))
        elif isinstance(event, Verbatim):
            turns += event.messages
            verbatim.update(each["content"] for each in event.messages)
        else:
            turns += _statement_messages(design, event, len(turns))
    versions = replay(events)
    statements = tuple(event for event in events if isinstance(event, Statement))
    values = chain(*versions.values(), *mentioned(events).values())
    subjects = [*(fact.subject for fact in versions), *(each.other for each in statements)]
    return Rendered(
        design,
        name,
        turns,
        facts={fact: value for fact, (*_, value) in versions.items() if value is not None},
        values=tuple(sorted({value for value in values if value})),
        subjects=tuple(dict.fromkeys(name for name in subjects if name is not None)),
        statements=statements,
        verbatim=frozenset(verbatim),
    )


_short, _long = lru_cache(32)(_render), lru_cache(2)(_render)
