"""A probe: one question of one thread under one arm, and so one dataset row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from handover_audit.datasets_gen.filler import load_filler
from handover_audit.datasets_gen.messages import (
    Message,
    messages_tokens,
    system_messages,
    user_turns,
)
from handover_audit.datasets_gen.rendering import system_tokens, with_insert
from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.datasets_gen.streams import stream
from handover_audit.datasets_gen.threads import (
    Fact,
    Scoring,
    Statement,
)
from handover_audit.datasets_gen.tokens import estimate_tokens
from handover_audit.datasets_gen.tools import ExpectedCall, Tool, tools_tokens
from handover_audit.engine.hints import MemoryHint

Purpose = Literal["grid", "search", "lone", "side", "system", "paused"]
"""What a probe is for: a cell, a limit search, one of the serving diagnosis's three kinds, or a
second try in which an agent has time to finish its writes."""


ANSWER_SCHEMA = {
    "type": "object",
    # Free text: a list of the values would turn recall into recognition.
    "properties": {"answer": {"anyOf": [{"type": "string"}, {"type": "null"}]}},
    "required": ["answer"],
    "additionalProperties": False,
}
ASK_FOR_JSON = (
    'Reply with JSON alone, as {"answer": "..."}, holding just the value. '
    'If you do not know it, reply {"answer": null}.'
)


class Content(NamedTuple):
    """The bulky part of a probe."""

    messages: list[Message]
    insert: str
    """What the arm put before the question; already in `messages`."""
    facts: dict[Fact, str]
    in_thread: tuple[str, ...]
    subjects: tuple[str, ...]
    statements: tuple[Statement, ...]
    tools: tuple[Tool, ...] = ()
    verbatim: frozenset[str] = frozenset()
    """The texts of a transcript's own messages."""


@dataclass(frozen=True, slots=True)
class Probe:
    """The dataset card describes the fields."""

    id: str
    thread: str
    thread_index: int
    measurement: str
    variant: str
    level: int
    arm: str
    number: int
    subject: str
    attribute: str
    group: str | None
    question: str
    scoring: Scoring
    answer: str
    stale: tuple[str, ...]
    choices: tuple[str, ...]
    answer_prefix: str
    tokens: int
    policy: str | None
    watch: str | None
    hide: str | None
    content: Callable[[], Content]
    """Built on demand, so that a thread's text is not held once per probe."""
    purpose: Purpose = "grid"
    structured: bool = False
    """The question asks for JSON that fits ANSWER_SCHEMA."""
    call: ExpectedCall | None = None
    """Set where the answer is an argument of a tool call."""
    own_values: dict[str, tuple[str, ...]] | None = None
    """What its reply is read for, if not the scenario's values."""
    memory: str | None = None
    """A trained memory's folder, for an arm that reads one."""
    row: str | None = None
    """A digest of a transcript's messages, by which its corrected labels are found."""
    difficulty: float | None = None

    @property
    def condition(self) -> tuple[str, str, int]:
        return self.measurement, self.variant, self.level


@dataclass(frozen=True)
class Prompt:
    """A probe written out, for an arm to change and a system to read."""

    probe: Probe
    content: Content
    scenario: Scenario
    added_tokens: int
    sheet_right: bool | None = None
    memory: MemoryHint | None = None

    @classmethod
    def of(cls, probe: Probe, scenario: Scenario) -> "Prompt":
        content = probe.content()
        return cls(probe, content, scenario, estimate_tokens(content.insert))

    @property
    def messages(self) -> list[Message]:
        return self.content.messages

    @property
    def tokens(self) -> int:
        return messages_tokens(self.messages) + tools_tokens(self.content.tools)

    def in_turns(self) -> tuple[list[list[Message]], str]:
        """The thread's user turns, and the last message. A one-message thread has a turn a line."""
        *told, (last,) = user_turns(self.messages)
        asked = "\n\n".join(filter(None, [self.content.insert, self.probe.question]))
        if told or not (self.content.statements and last["content"].endswith(asked)):
            return told, last["content"]
        lines = last["content"].removesuffix(asked).strip().splitlines()
        return [[{"role": "user", "content": line}] for line in lines if line], asked

    def filler(self) -> set[str]:
        """The user's words in each turn that is only filler. Ask before an arm rewrites any."""
        meant = self.content.verbatim.union(each.text for each in self.content.statements)
        told, _ = self.in_turns()
        return {turn[0]["content"] for turn in told if meant.isdisjoint(m["content"] for m in turn)}

    @property
    def earlier(self) -> list[Message]:
        """The messages before the question, or the lines of a one-message thread."""
        return [message for turn in self.in_turns()[0] for message in turn]

    def rewritten(self, messages: list[Message]) -> "Prompt":
        added = max(0, messages_tokens(messages) - messages_tokens(self.messages))
        return replace(self, content=self.content._replace(messages=messages), added_tokens=added)

    def showing(self, sheet: str, right: bool | None) -> "Prompt":
        """With a sheet that was made at run time."""
        messages = with_insert(self.messages, self.probe.question, sheet)
        content = self.content._replace(messages=messages, insert=sheet)
        return Prompt(self.probe, content, self.scenario, estimate_tokens(sheet), right)


def with_system(probe: Probe, scenario: Scenario, system: str | None) -> Probe:
    """The same probe, id and all, under a system prompt in place of the scenario's."""
    if system is None:
        return probe

    def content() -> Content:
        own = probe.content()
        rest = [message for message in own.messages if message["role"] != "system"]
        return own._replace(messages=[*system_messages(system), *rest])

    added = system_tokens(system) - system_tokens(scenario.system)
    return replace(probe, tokens=probe.tokens + added, content=content)


def as_chat(probe: Probe, scenario: Scenario) -> Probe:
    """A stored thread of one message, with each of its lines as a turn."""

    def content() -> Content:
        prompt = Prompt.of(probe, scenario)
        filler, rng = load_filler(scenario), stream("acknowledgements", probe.thread)
        told, question = prompt.in_turns()
        replies = {line["content"]: filler.acknowledge(rng) for (line,) in told}
        messages = [each for each in prompt.messages if each["role"] == "system"]
        for (line,) in told:
            messages += [line, {"role": "assistant", "content": replies[line["content"]]}]
        said = (s._replace(reply=replies.get(s.text, "")) for s in prompt.content.statements)
        return prompt.content._replace(
            messages=[*messages, {"role": "user", "content": question}], statements=tuple(said)
        )

    tokens = messages_tokens(content().messages)
    return replace(probe, id=f"{probe.id}.chat", tokens=tokens, content=content)


def asking_for_json(probe: Probe, scenario: Scenario) -> Probe:
    """The same probe, id and all. A history is a list, and stays free text."""
    if probe.scoring == "history":
        return probe
    more = f" {scenario.phrases.ask_for_json or ASK_FOR_JSON}"

    def content() -> Content:
        own = probe.content()
        *earlier, last = own.messages
        return own._replace(
            messages=[*earlier, {"role": "user", "content": last["content"] + more}]
        )

    tokens = probe.tokens + estimate_tokens(more)
    return replace(
        probe, question=probe.question + more, tokens=tokens, content=content, structured=True
    )
