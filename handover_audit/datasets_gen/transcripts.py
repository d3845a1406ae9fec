"""A team's own labelled conversations, read from JSON Lines."""

import difflib
import json
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from handover_audit.datasets_gen.messages import Message, arguments_text
from handover_audit.datasets_gen.options import as_list
from handover_audit.datasets_gen.scenario import Attribute, Scenario, Value
from handover_audit.datasets_gen.scenarios.wording import plain_wording
from handover_audit.datasets_gen.streams import digest
from handover_audit.datasets_gen.threads import Fact, Label
from handover_audit.errors import InputError
from handover_audit.handover.records import replay_field
from handover_audit.handover.sheet import Sheet
from handover_audit.inputs.text import read_text
from handover_audit.stored import check_version
from handover_audit.text.words import Vocabulary, fold

FORMAT_VERSION = 1
MOST_BYTES = 100_000_000
MOST_ROWS = 20_000
MOST_VALUES = 2_000
_UNNAMED = "labelled answer"
"""The attribute of a row whose `facts` do not say which is asked."""


class Transcript(NamedTuple):
    line: int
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


def _text_of_parts(content: Any) -> Any:
    if not isinstance(content, list):
        return "" if content is None else content
    if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content):
        raise ValueError("only text can be audited, and tool calls go in `tool_calls`")
    return "\n".join(part["text"] for part in content)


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
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[str, BeforeValidator(_text_of_parts)] = ""
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None


_Names = Annotated[list[str], BeforeValidator(as_list), Field(max_length=MOST_VALUES)]


class _Row(_Checked):
    messages: Annotated[list[_Message], Field(min_length=1)]
    answer: str
    stale: _Names = []
    values: _Names = []
    aliases: dict[str, _Names] = {}
    facts: Any = None
    conversation: str | None = None
    format_version: int = FORMAT_VERSION


def load_transcripts(path: str, encoding: str | None = None) -> Transcripts:
    return _parsed(read_text(path, MOST_BYTES, encoding), path)


# Keyed by content, so that an edited file is read again.
@lru_cache(maxsize=1)
def _parsed(text: str, path: str) -> Transcripts:
    # Not splitlines(), which also breaks at characters that JSON allows inside a string.
    lines = {n: line for n, line in enumerate(text.split("\n"), start=1) if line.strip()}
    if not 0 < len(lines) <= MOST_ROWS:
        raise InputError(f"{path} has {len(lines):,} rows. It must have 1 to {MOST_ROWS:,}.")
    conversations: list[list[Transcript]] = []
    known: dict[str, list[Transcript]] = {}
    for number, line in lines.items():
        try:
            row = _checked(line)
            transcript = _transcript(row, number)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        # Rows with one history are not independent, whatever they are called.
        names = [digest(transcript.history or transcript.question)]
        names = [f"named {row.conversation}"] * bool(row.conversation) + names
        rows = next((known[name] for name in names if name in known), [])
        if not rows:
            conversations.append(rows)
        rows.append(transcript)
        known |= dict.fromkeys(names, rows)
    every = [row for rows in conversations for row in rows]
    content = [[(r.history, r.question, r.label, r.asked) for r in rows] for rows in conversations]
    facts = [sorted((row.facts or {}).items()) for row in every]
    return Transcripts(path, conversations, _scenario(every, path), digest(content, facts)[:16])


def _checked(line: str) -> _Row:
    try:
        given = json.loads(line)
        json.dumps(given, ensure_ascii=False).encode()  # Half a surrogate pair cannot be stored.
    except (ValueError, RecursionError) as error:
        problem = getattr(error, "msg", None) or getattr(error, "reason", "nested too deeply")
        raise InputError(f"not valid JSON ({problem}). Put one object on each line.") from None
    if not isinstance(given, dict):
        raise InputError("expected an object with `messages` and `answer`, one on each line.")
    check_version(given.get("format_version", FORMAT_VERSION), FORMAT_VERSION, "the row")
    # A team's own columns may stay, but a misspelt one of ours would go unread.
    absent = [name for name in _Row.model_fields if name not in given]
    for key in sorted(given.keys() - _Row.model_fields.keys()):
        if close := difflib.get_close_matches(fold(key), absent, 1, 0.8):
            raise InputError(f"unknown key {key!r}. Did you mean {close[0]!r}?")
    if isinstance(given.get("aliases"), list | str):
        given["aliases"] = {str(given.get("answer")): given["aliases"]} if given["aliases"] else {}
    try:
        return _Row.model_validate({k: value for k, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        where = ", ".join(f"item {n + 1}" if isinstance(n, int) else f"`{n}`" for n in first["loc"])
        raise InputError(f"{where}: {first['msg'].removeprefix('Value error, ')}.") from None


def _transcript(row: _Row, line: int) -> Transcript:
    *history, last = _messages(row)
    if last["role"] != "user" or not last["content"].strip():
        raise InputError("the last of `messages` must be the user's question.")
    label, facts = _label(row), None
    if row.facts is not None:
        replay_field(sheet := Sheet(), dict(row), "facts", "the row")
        facts = {Fact(*key): value for key, value in sheet.facts.items()}
    names = {fold(name) for name in (label.answer, *label.values[label.answer])}
    holders = [fact for fact, value in (facts or {}).items() if fold(value) in names]
    asked = holders[0] if len(holders) == 1 else None
    return Transcript(line, history, last["content"], label, facts, asked)


def _messages(row: _Row) -> list[Message]:
    messages: list[Any] = []
    unanswered: set[str | None] = set()
    for number, each in enumerate(row.messages, start=1):
        # Providers refuse a call without its result, and a result without its call.
        if each.tool_call_id not in unanswered if each.role == "tool" else unanswered:
            raise InputError(f"message {number}: a tool call and its result do not pair by id.")
        unanswered = unanswered - {each.tool_call_id} | {call.id for call in each.tool_calls or ()}
        role = "system" if each.role == "developer" else each.role
        messages.append(each.model_dump(exclude_none=True) | {"role": role})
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
    for fact, value in facts:
        its = values.setdefault(fact.attribute, {})
        if not any(fold(value) in map(fold, each.aliases) for each in its.values()):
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
