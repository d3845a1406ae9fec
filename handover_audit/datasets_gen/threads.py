"""A thread is a list of typed events. Every gold answer comes from replaying them."""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from handover_audit.datasets_gen.messages import Message
from handover_audit.text.words import Vocabulary

Scoring = Literal["current", "withdrawn", "secret", "history", "unrelated", "choice"]
"""`withdrawn` is for any fact that has no value, whether it was retracted or never given. A
`choice` is an action that a rule or a checklist decides."""
StatementKind = Literal["state", "update", "retract", "mention", "tie", "untie"]
"""A `mention` changes nothing, and need not have a value."""


class Fact(NamedTuple):
    subject: str
    attribute: str


class Statement(NamedTuple):
    kind: StatementKind
    fact: Fact
    value: str | None
    text: str
    """It need not name the subject or the value, if an earlier statement did."""
    reply: str
    """The assistant's acknowledgement, in a chat."""
    tokens: int
    other: str | None = None
    """A second subject that it names. A tie makes the fact follow theirs."""
    date: str | None = None
    """An ISO date. A fact's dated statements take effect in the order of their dates."""
    spoken: bool = False
    """The user says it, even in the tools layout."""
    looked_up: bool = False
    """It is a tool's result, even in the chat layout."""
    action: tuple[str, str] | None = None
    """Where it is the result of the system's own action: the user's request, and the action."""

    @property
    def asserts(self) -> bool:
        """It gives its fact a value, or takes that away."""
        return self.kind in ("state", "update", "retract")


Direction = Literal["compact", "nearly_fill", "tool_loop", "huge_result", "same_user", "other_user"]
DIRECTIONS: dict[Direction, str] = {
    "compact": "[Filler, until the agent compacts what was said before it.]",
    "nearly_fill": "[Filler, until the agent is close to compacting.]",
    "tool_loop": "[One turn of tool calls, until the agent compacts.]",
    "huge_result": "[One tool result that is larger than the agent's threshold.]",
    "same_user": "[A new conversation, with the thread's first user.]",
    "other_user": "[A new conversation, with another user.]",
}
"""What can only be done to an agent as it runs. Each stands in a thread as a turn with this text,
which is acted on and never sent."""


class Gap(NamedTuple):
    """Filler, written out only when the thread is rendered: it can be a million tokens long."""

    tokens: int
    seed: int
    look_alikes: Callable[[], Iterable[Statement]] | None = None
    """Statements about other facts, in place of neutral text."""
    direction: Direction | None = None


def directed(direction: Direction) -> Gap:
    return Gap(0, 0, direction=direction)


class Verbatim(NamedTuple):
    """Messages of the user's own, and the facts that hold after them."""

    messages: list[Message]
    facts: dict[Fact, str]
    tokens: int


Event = Statement | Gap | Verbatim


class Label(NamedTuple):
    """A gold answer that is not a fact's value: somebody gave it, or it follows from one."""

    answer: str
    stale: tuple[str, ...]
    values: dict[str, tuple[str, ...]]
    """All that a reply is read for, each with its other names."""

    def said_in(self, messages: Iterable[Message]) -> tuple[str, ...]:
        text = "\n".join(message["content"] for message in messages)
        return tuple(sorted({each.value for each in Vocabulary(self.values).find(text)}))


@dataclass(frozen=True, slots=True)
class Question:
    variant: str
    level: int
    number: int
    """Questions of one number and thread index are paired across conditions."""
    fact: Fact | None
    text: str
    scoring: Scoring = "current"
    answer: str | None = None
    """Only for a question that is about no fact."""
    policy: str | None = None
    watch: Statement | None = None
    hide: Statement | None = None
    label: Label | None = None
    row: str | None = None
    names_subject: bool = True
    """If not, the start of a ranked answer must not name it either."""
    free_text: bool = False
    """It is never ranked, since its twin has no value to rank."""


@dataclass(frozen=True, eq=False)
class Thread:
    name: str
    events: list[Event]
    questions: list[Question]

    def unfolded(self) -> Iterator[Event]:
        for event in self.events:
            if isinstance(event, Gap) and event.look_alikes:
                yield from event.look_alikes()
            else:
                yield event

    @cached_property
    def tokens(self) -> int:
        return sum(event.tokens for event in self.events)


def replay(events: Iterable[Event]) -> dict[Fact, list[str | None]]:
    """Each fact's versions, oldest first. None marks a retraction."""
    return [{}, *replaying(events)][-1]


def replaying(events: Iterable[Event]) -> Iterator[dict[Fact, list[str | None]]]:
    """The versions after each event, in one dict that goes on changing."""
    versions: dict[Fact, list[str | None]] = {}
    dates: dict[Fact, list[str]] = {}
    followers: dict[Fact, list[Fact]] = {}

    def pass_on(source: Fact) -> None:
        changed = [source]
        for fact in changed:
            for follower in followers.get(fact, ()):
                if fact in versions and versions.get(follower, [])[-1:] != versions[fact][-1:]:
                    versions.setdefault(follower, []).append(versions[fact][-1])
                    changed.append(follower)

    for event in events:
        if isinstance(event, Verbatim):
            versions |= {fact: [value] for fact, value in event.facts.items()}
        elif isinstance(event, Gap) or event.kind == "mention":
            pass
        elif not event.asserts:
            source = Fact(event.other or "", event.fact.attribute)
            rest = [each for each in followers.get(source, ()) if each != event.fact]
            followers[source] = rest + [event.fact] * (event.kind == "tie")
            pass_on(source)
        else:
            its, later = versions.setdefault(event.fact, []), 0
            if event.date:
                known = dates.setdefault(event.fact, [])
                later = len(known) - bisect(known, event.date)
                known.insert(len(known) - later, event.date)
            its.insert(len(its) - later, event.value)
            pass_on(event.fact)
        yield versions


def mentioned(events: Iterable[Event]) -> dict[Fact, list[str]]:
    """The values that come up for each fact without being asserted."""
    found: dict[Fact, list[str]] = {}
    for event in events:
        if isinstance(event, Statement) and event.kind == "mention" and event.value:
            found.setdefault(event.fact, []).append(event.value)
    return found
