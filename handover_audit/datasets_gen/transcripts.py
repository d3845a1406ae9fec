"""A team's own labelled conversations, read from JSON or JSON Lines."""

import difflib
import json
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from handover_audit.datasets_gen.messages import Message
from handover_audit.datasets_gen.options import as_list
from handover_audit.datasets_gen.scenario import Attribute, Scenario, Value
from handover_audit.datasets_gen.scenarios.wording import plain_wording
from handover_audit.datasets_gen.streams import digest
from handover_audit.datasets_gen.threads import Fact, Label
from handover_audit.errors import InputError
from handover_audit.handover.records import replay_field
from handover_audit.handover.sheet import Sheet
from handover_audit.inputs.text import json_values, read_text, say_once
from handover_audit.stored import check_version
from handover_audit.text.messages import arguments_text, body_of, passages_of, role_of, text_of
from handover_audit.text.sentences import sentences
from handover_audit.text.words import Vocabulary, fold

FORMAT_VERSION = 1
MOST_BYTES = 100_000_000
MOST_ROWS = 20_000
MOST_VALUES = 2_000
_UNNAMED = "labelled answer"
"""The attribute of a row whose `facts` do not say which is asked."""


class Transcript(NamedTuple):
    place: str
    """Its line, or its row in an array, as "line 3" or "row 3"."""
    history: list[Message]
    question: str
    label: Label
    facts: dict[Fact, str] | None
    asked: Fact | None

    @property
    def digest(self) -> str:
        """Of what is sent, and not of its labels."""
        return digest(self.history, self.question)[:16]


class Transcripts(NamedTuple):
    path: str
    conversations: list[list[Transcript]]
    scenario: Scenario
    """All the rows' facts and values, which filler must avoid and a sheet's writer may use."""
    digest: str

    @property
    def rows(self) -> list[Transcript]:
        return [row for conversation in self.conversations for row in conversation]


def _restated(message: Any) -> Any:
    """With OpenAI's name for its role, and its parts as one text."""
    if not isinstance(message, dict):
        return message
    name = str(message.get("role")).strip().lower()
    role = "system" if name in ("system", "developer") else role_of(message) or name
    content = message.get(body_of(message))
    if isinstance(content, list):
        # A picture or a tool's result may hold the answer, so none is dropped.
        alone = (passages_of({"role": "user", "content": [part]}) for part in content)
        if any([passage.role for passage in passages] != ["user"] for passages in alone):
            raise ValueError("only text can be audited, and tool calls go in `tool_calls`")
        content = text_of(message)
    return message | {"role": role, "content": "" if content is None else content}


class _Checked(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Function(_Checked):
    name: str
    arguments: Annotated[str, BeforeValidator(arguments_text)]


class _Call(_Checked):
    id: str
    type: Literal["function"] = "function"
    function: _Function


class _Message(_Checked):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None


_Messages = list[Annotated[_Message, BeforeValidator(_restated)]]
_Names = Annotated[list[str], BeforeValidator(as_list), Field(max_length=MOST_VALUES)]


class _Row(_Checked):
    messages: _Messages
    answer: str
    stale: _Names = []
    values: _Names = []
    aliases: dict[str, _Names] = {}
    facts: Any = None
    conversation: str | None = None
    format_version: int = FORMAT_VERSION


def _session_date(text: Any) -> datetime:
    return datetime.strptime(str(text), "%Y/%m/%d (%a) %H:%M")


_Date = Annotated[datetime, BeforeValidator(_session_date)]


class _LongMemEvalRow(_Checked):
    question_id: str = ""
    question_type: str = ""
    question: str
    question_date: _Date
    answer: str
    haystack_sessions: list[_Messages]
    haystack_dates: list[_Date]

    @property
    def asks_for_a_value(self) -> bool:
        """The others' answers describe a good reply, so a right one would not match them."""
        described = self.question_id.endswith("_abs") or "preference" in self.question_type
        return not described and len(sentences(self.answer)) < 2

    def messages(self) -> Iterator[dict[str, Any]]:
        """Oldest session first, as the oracle file is not. Questions can depend on the dates."""
        if len(self.haystack_dates) != len(self.haystack_sessions):
            raise InputError("`haystack_dates` must have a date for each of `haystack_sessions`.")
        sessions = zip(self.haystack_dates, self.haystack_sessions, strict=True)
        question = (self.question_date, [_Message(role="user", content=self.question)])
        for date, session in (*sorted(sessions, key=lambda each: each[0]), question):
            for number, message in enumerate(session):
                stamp = "" if number else f"[{date:%Y-%m-%d %a %H:%M}] "
                yield dict(message, content=stamp + message.content)


def load_transcripts(path: str, encoding: str | None = None) -> Transcripts:
    return _parsed(read_text(path, MOST_BYTES, encoding), path)


# Keyed by content, so that an edited file is read again.
@lru_cache(maxsize=1)
def _parsed(text: str, path: str) -> Transcripts:
    conversations: list[list[Transcript]] = []
    known: dict[str, list[Transcript]] = {}
    left_out = 0
    for place, given in _given_rows(text, path):
        try:
            if not (row := _checked(given)):
                left_out += 1
                continue
            transcript = _transcript(row, place)
        except InputError as error:
            raise InputError(f"{path}, {place}: {error}") from None
        # Rows with one history are not independent, whatever they are called.
        names = [f"named {row.conversation}"] if row.conversation else []
        names.append(digest(transcript.history or transcript.question))
        rows = next((known[name] for name in names if name in known), [])
        if not rows:
            conversations.append(rows)
        rows.append(transcript)
        known |= dict.fromkeys(names, rows)
    if left_out:
        why = "whose answer describes a reply and is no value"
        if not conversations:
            raise InputError(f"{path} has only LongMemEval questions {why}.")
        say_once(f"{path}: left out {left_out:,} of LongMemEval's questions, {why}.")
    every = [row for rows in conversations for row in rows]
    content = [[(r.history, r.question, r.label, r.asked) for r in rows] for rows in conversations]
    facts = [sorted((row.facts or {}).items()) for row in every]
    return Transcripts(path, conversations, _scenario(every, path), digest(content, facts)[:16])


def _given_rows(text: str, path: str) -> list[tuple[str, Any]]:
    rows = [(f"line {n}", row) for n, row in islice(json_values(text, path), MOST_ROWS + 1)]
    if len(rows) == 1 and isinstance(array := rows[0][1], list):
        rows = [(f"row {n}", row) for n, row in enumerate(array[: MOST_ROWS + 1], start=1)]
    if not 0 < len(rows) <= MOST_ROWS:
        raise InputError(f"{path} must have 1 to {MOST_ROWS:,} rows.")
    return rows


def _checked(given: Any) -> _Row | None:
    """None for a question of LongMemEval's that cannot be scored."""
    if not isinstance(given, dict):
        raise InputError("expected an object with `messages` and `answer`.")
    try:
        json.dumps(given, ensure_ascii=False).encode()
    except UnicodeError:
        raise InputError("a text holds half of a character, as of an emoji cut in two.") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply.") from None
    check_version(given.get("format_version", FORMAT_VERSION), FORMAT_VERSION, "the row")
    # A team's own columns may stay, but a misspelt one of ours would go unread.
    absent = [name for name in _Row.model_fields if name not in given]
    for key in sorted(given.keys() - _Row.model_fields.keys()):
        if close := difflib.get_close_matches(fold(key), absent, 1, 0.8):
            raise InputError(f"unknown key {key!r}. Did you mean {close[0]!r}?")
    if isinstance(given.get("aliases"), list | str):
        given["aliases"] = {str(given.get("answer")): given["aliases"]} if given["aliases"] else {}
    try:
        if "haystack_sessions" in given:
            published = _LongMemEvalRow.model_validate(given)
            if not published.asks_for_a_value:
                return None
            given["messages"] = list(published.messages())
        return _Row.model_validate({k: value for k, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        where = ", ".join(f"item {n + 1}" if isinstance(n, int) else f"`{n}`" for n in first["loc"])
        raise InputError(f"{where}: {first['msg'].removeprefix('Value error, ')}.") from None


def _transcript(row: _Row, place: str) -> Transcript:
    history = _messages(row)
    # An incident ends in the reply that went wrong, which is the one to ask for again.
    while history and history[-1]["role"] == "assistant":
        history.pop()
    if not history or (last := history.pop())["role"] != "user" or not last["content"].strip():
        raise InputError(
            "`messages` must end in the user's question, or in that and the assistant's reply. "
            "If tools were called between them, end the row with the question asked again."
        )
    label, facts = _label(row), None
    if row.facts is not None:
        replay_field(sheet := Sheet(), dict(row), "facts", "the row")
        facts = {Fact(*key): value for key, value in sheet.facts.items()}
    names = {fold(name) for name in (label.answer, *label.values[label.answer])}
    holders = [fact for fact, value in (facts or {}).items() if fold(value) in names]
    asked = holders[0] if len(holders) == 1 else None
    return Transcript(place, history, last["content"], label, facts, asked)


def _messages(row: _Row) -> list[Message]:
    messages: list[Any] = []
    unanswered: set[str | None] = set()
    for number, each in enumerate(row.messages, start=1):
        # Providers refuse a call without its result, and a result without its call.
        if each.tool_call_id not in unanswered if each.role == "tool" else unanswered:
            raise InputError(f"message {number}: a tool call and its result do not pair by id.")
        unanswered = unanswered - {each.tool_call_id} | {call.id for call in each.tool_calls or ()}
        messages.append(each.model_dump(exclude_none=True))
    return messages


def _label(row: _Row) -> Label:
    spelling: dict[str, str] = {}
    for name in (*row.values, row.answer, *row.stale):
        spelling.setdefault(fold(name), name.strip())
    if "" in spelling:
        raise InputError("`answer`, or one of `stale` and `values`, is blank.")
    if row.values and fold(row.answer) not in map(fold, row.values):
        raise InputError(f"the answer {row.answer!r} is not among `values`.")
    values: dict[str, tuple[str, ...]] = dict.fromkeys(sorted(spelling.values()), ())
    for name, others in row.aliases.items():
        # One table of aliases may be pasted into every row.
        if fold(name) in spelling:
            values[spelling[fold(name)]] = tuple(others)
    Vocabulary(values)
    answer = spelling[fold(row.answer)]
    stale = (spelling[fold(name)] for name in row.stale)
    return Label(answer, tuple(value for value in stale if value != answer), values)


def _scenario(rows: list[Transcript], path: str) -> Scenario:
    values: dict[str, dict[str, Value]] = {}
    for row in rows:
        its = values.setdefault(row.asked.attribute if row.asked else _UNNAMED, {})
        its |= {fold(v): Value(name=v, aliases=others) for v, others in row.label.values.items()}
    facts = [each for row in rows for each in (row.facts or {}).items()]
    aliases = {
        (attribute, fold(alias))
        for attribute, its in values.items()
        for value in its.values()
        for alias in value.aliases
    }
    for fact, value in facts:
        its = values.setdefault(fact.attribute, {})
        if (fact.attribute, fold(value)) not in aliases:
            its.setdefault(fold(value), Value(name=value))
    return Scenario(
        name=Path(path).stem,
        subjects=tuple(dict.fromkeys(fact.subject for fact, _ in facts)),
        attributes=tuple(
            Attribute(name=name, values=tuple(its.values()), wording=plain_wording())
            for name, its in values.items()
        ),
        layout="chat",
        own=True,
    )
