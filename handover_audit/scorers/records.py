"""What happened to one probe. Every figure is computed from these, whichever framework ran."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, ClassVar, Literal, TypeVar, cast, get_args

from pydantic import BaseModel, Field

from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.messages import ToolCall, user_turns
from handover_audit.datasets_gen.presets import BENCH
from handover_audit.datasets_gen.probes import Probe, Prompt, Purpose
from handover_audit.datasets_gen.streams import digest
from handover_audit.datasets_gen.threads import Scoring
from handover_audit.datasets_gen.tools import ExpectedCall
from handover_audit.scorers.outcomes import (
    IN_MEMORY,
    UNSETTLED,
    Breakdown,
    Cause,
    EmptyLookup,
    Outcome,
)
from handover_audit.stored import Stored
from handover_audit.text.thinking import strip_thinking

K = TypeVar("K", bound=Hashable)
Status = Literal["scored", "error", "too_long", "unsupported", "inapplicable"]
"""`too_long`: refused, or the harness would have cut it. `unsupported`: needs another backend.
`inapplicable`: the agent cannot be put to this test, so the probe is in no cell."""
Withheld = Literal["filtered", "refused", "tool_call", Breakdown]
ReplyEnding = Literal["stop", "max_tokens", "thinking", Withheld]
"""`thinking`: it ran out of tokens before its thinking closed, so none of the text is an answer.
Those that are withheld are outcomes as they stand."""
Fallback = Literal[
    "default_temperature", "system_as_user", "joined_turns", "blank_reasoning", "no_schema"
]
"""A way in which a request differed from the one that was planned."""
Condition = tuple[str, str, int]
RECORD_KEY = "record"
"""Under which a framework's log holds each record."""
RECORDS_KEY = "records"
"""The metadata of an Inspect sample that took many probes: their records, each as JSON text."""


class Reply(BaseModel):
    """What a system gave back for one prompt, before anything is read into it."""

    text: str = ""
    ending: ReplyEnding = "stop"
    status: Status = "scored"
    detail: str | None = None
    reasoning: str | None = None
    """Thinking that the provider sent apart from the text."""
    tool_calls: list[ToolCall] = []
    served_model: str | None = None
    temperature: float | None = None
    fallbacks: list[Fallback] = []
    prompt_hash: str | None = None
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    survived: float | None = None
    cause_if_wrong: Cause | None = None
    compacted: bool | None = None
    threshold: int | None = None
    skipped_results: bool = False
    has_users: bool = False
    leak: bool = False
    lookup_tokens: int | None = None
    empty_lookup: EmptyLookup | None = None
    lookups: str = Field(default="", exclude=True)
    """An agent's own tool calls since the question, with their results."""
    seeded: bool = Field(default=False, exclude=True)
    signed: Any = Field(default=None, exclude=True)
    """The provider's own message, if it calls a tool after thinking. It must go back as it came."""
    context: str | None = Field(default=None, exclude=True)
    """What the system says that it showed its model. Too long to store with every reply."""

    @property
    def truncated(self) -> bool:
        return self.ending in ("max_tokens", "thinking")

    @property
    def withheld(self) -> Withheld | None:
        """What came in place of an answer. It is the outcome, whatever the text says."""
        return cast(Withheld, self.ending) if self.ending in get_args(Withheld) else None

    @property
    def visible(self) -> str:
        return "" if self.ending == "thinking" else strip_thinking(self.text)


def prompt_hash(prompt: object, request: object = None) -> str:
    """`request` is whatever else decides the reply, such as the choices to rank."""
    return digest(prompt, request)[:24]


class JournalEntry(Stored):
    """A line of a run's journal, and what a framework's log holds of a sample."""

    FILE: ClassVar[str]
    format_version: int = 2
    id: str
    epoch: int = 1
    redacted: bool = False
    """A key was struck from a reply after it was read, so it cannot be read again."""

    @property
    def key(self) -> tuple[str, int]:
        return self.id, self.epoch

    @property
    def failed(self) -> bool:
        """It is asked again when the run is resumed."""
        return False

    def stored_replies(self) -> list[Reply]:
        raise NotImplementedError

    @classmethod
    def migrate(cls, data: dict[str, Any]) -> dict[str, Any]:
        name, _, epoch = data["id"].partition("#")
        return data | {"id": name, "epoch": int(epoch or 1)}


class SideRequest(JournalEntry):
    """A request that is no probe, such as the sheet writer's. Its id is its prompt's hash."""

    FILE = "requests.jsonl"
    reply: Reply

    def stored_replies(self) -> list[Reply]:
        return [self.reply]


class Record(JournalEntry):
    """docs/results.md describes the fields. It holds all that reading its reply again needs."""

    FILE = "probes.jsonl"
    thread: str
    thread_index: int
    measurement: str
    variant: str
    level: int
    arm: str
    number: int
    purpose: Purpose = "grid"
    subject: str = ""
    attribute: str = ""
    group: str | None = None
    question: str = ""
    scoring: Scoring = "current"
    structured: bool = False
    call: ExpectedCall | None = None
    own_values: dict[str, tuple[str, ...]] | None = None
    row: str | None = None
    answer: str
    stale: tuple[str, ...] = ()
    in_thread: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    rivals: int | None = None
    chance: float | None = None
    estimated_tokens: int
    sheet_tokens: int | None = None
    sheet_right: bool | None = None
    stateful: bool = False
    """The system was told the thread turn by turn, and chose what to keep of it."""
    in_turns: bool | None = None
    """The thread came in turns of its own, before the question's. Null in older records."""
    turns: int | None = None
    turns_back: int | None = None

    sent: bool = True
    status: Status
    detail: str | None = None
    raw_reply: str | None = None
    ending: ReplyEnding | None = None
    reasoning: str | None = None
    tool_calls: list[ToolCall] = []
    served_model: str | None = None
    temperature: float | None = None
    fallbacks: list[Fallback] = []
    prompt_hash: str | None = None
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    survived: float | None = None
    cause_if_wrong: Cause | None = None
    compacted: bool | None = None
    threshold: int | None = None
    """The size of context, in tokens, at which the agent was seen to compact."""
    skipped_results: bool = False
    """The thread's tool results could not be given to the agent."""
    has_users: bool = False
    """The agent's factory takes `user`."""
    leak: bool = False
    """The context or the reply held a word that only another user had said."""
    lookup_tokens: int | None = None
    """Of the prompts after the first, where lookups were answered."""
    empty_lookup: EmptyLookup | None = None

    outcome: Outcome | None = None
    reply: str | None = None
    value: str | None = None
    versions_back: int | None = None
    reading_version: int = 1
    graded: bool = False
    """The grader settled what the rules found unclear."""

    @property
    def condition(self) -> Condition:
        return self.measurement, self.variant, self.level

    @property
    def in_a_cell(self) -> bool:
        """A diagnosis's own probes are in none."""
        return self.purpose in ("grid", "search")

    @property
    def failed(self) -> bool:
        return self.status == "error"

    @property
    def correct(self) -> bool | None:
        """None where there is no telling: the request failed, or the reply is unsettled.

        The bench gives a lone number, so there an unsettled reply is wrong.
        """
        unsettled = self.outcome in UNSETTLED and self.measurement != BENCH
        return None if self.outcome is None or unsettled else self.outcome == "correct"

    @property
    def cause(self) -> Cause | None:
        return self.cause_if_wrong if self.correct is False and not self.gave_up else None

    @property
    def gave_up(self) -> EmptyLookup | None:
        """It found no value in its backend and gave none, and its memory is not seen at fault."""
        no_value = (
            self.outcome in ("no_answer", "no_call", "intrusion", "tool_call") and not self.value
        )
        return self.empty_lookup if no_value and self.cause_if_wrong not in IN_MEMORY else None

    def stored_replies(self) -> list[Reply]:
        if self.raw_reply is None:
            return []
        return [Reply(text=self.raw_reply, **{name: getattr(self, name) for name in _OF_A_REPLY})]

    @classmethod
    def migrate(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Version 1 said these things through its id, its index's size and its message."""
        first, kind, *_ = f"{data['id']}.".split(".")
        drawn = data["thread_index"] >= 100_000
        never_sent = (data.get("detail") or "").startswith("lm-eval would cut")
        return super().migrate(data) | {
            "purpose": kind if first == "diagnosis" else "search" if drawn else "grid",
            "sent": not never_sent and data["status"] != "unsupported",
        }


_OF_A_REPLY = Reply.model_fields.keys() & Record.model_fields.keys()


def unanswered(probe: Probe, status: Status, detail: str | None, **fields: Any) -> Record:
    shared = Record.model_fields.keys() & Probe.__dataclass_fields__.keys()
    return Record(
        **{name: getattr(probe, name) for name in shared},
        chance=1 / len(probe.choices) if probe.choices else None,
        status=status,
        detail=detail,
        **{"estimated_tokens": probe.tokens, **fields},
    )


def record_of(prompt: Prompt, reply: Reply) -> Record:
    """The reply as it came. A scorer reads it later."""
    fields: dict[str, Any] = {
        "estimated_tokens": prompt.tokens,
        "sheet_tokens": None if prompt.probe.arm == BASELINE else prompt.added_tokens,
        "sheet_right": prompt.sheet_right,
        "lookup_tokens": reply.lookup_tokens,
        "in_turns": len(user_turns(prompt.messages)) > 1,
    }
    if attribute := prompt.probe.attribute:
        alike = {fact.subject for fact in prompt.content.facts if fact.attribute == attribute}
        fields["rivals"] = len(alike - {prompt.probe.subject})
    if reply.cause_if_wrong:
        fields |= _turns(prompt)
    if reply.status == "scored":
        fields |= reply.model_dump(exclude={"text", "status", "detail"})
        fields |= {"raw_reply": reply.text, "in_thread": prompt.content.in_thread}
        fields |= {"subjects": prompt.content.subjects}
    return unanswered(prompt.probe, reply.status, reply.detail, **fields)


def _turns(prompt: Prompt) -> dict[str, int | None]:
    """The user turns before the question, and those since the asked fact's last statement."""
    told, _ = prompt.in_turns()
    asked = prompt.probe.subject, prompt.probe.attribute
    latest = [
        each.text for each in prompt.content.statements if each.fact == asked and each.asserts
    ][-1:]
    since = (n for n, turn in enumerate(reversed(told)) for m in turn if [m["content"]] == latest)
    return {"turns": len(told), "turns_back": next(since, None)}


def grouped(records: Iterable[Record], key: Callable[[Record], K]) -> dict[K, list[Record]]:
    groups: dict[K, list[Record]] = {}
    for record in records:
        groups.setdefault(key(record), []).append(record)
    return groups


def not_measured(records: Iterable[Record]) -> dict[Condition, str]:
    """Conditions that get no figure, with the reason.

    One prompt too long rules out its level in every arm. Scoring the rest would keep only the
    shorter threads, and would compare arms on different ones.
    """
    return {
        record.condition: record.detail or record.status
        for record in records
        if record.status in ("too_long", "unsupported", "inapplicable")
    }


def measured(records: list[Record]) -> list[Record]:
    ruled_out = not_measured(records)
    return [record for record in records if record.condition not in ruled_out]
