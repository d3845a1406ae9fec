"""A hook's options, and the three steps of a model call: follow, read, place."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, takewhile
from typing import Any

from handover_audit.errors import InputError
from handover_audit.handover.facts import name_list
from handover_audit.handover.hooks.following import Message, digest, follow, message_fingerprint
from handover_audit.handover.hooks.notes import Entry, Notes, Pruning, as_stored, opened
from handover_audit.handover.hooks.reading import Reader, WriterCall, as_given, tolerated, turns
from handover_audit.handover.placing import (
    FAR_BACK,
    holds_signed_thinking,
    latest_input,
    place_at,
    remove_sheets,
)
from handover_audit.handover.records import ToolFields, changes_in
from handover_audit.handover.sheet import Gate, Sheet
from handover_audit.handover.writer import SheetWriter
from handover_audit.text.dates import time_of
from handover_audit.text.messages import call_id, field, role_of, text_of

_WRITER_OPTIONS = ("values", "speaker", "several", "literal")


@dataclass(frozen=True)
class Conversation:
    """What `facts` is given before each model call."""

    id: str | None
    """LangChain's `thread_id`, or the id of the SDK's session."""
    context: Any
    """The `context` that the run was started with."""
    messages: Sequence[Any]
    """As the model is about to get them, after every filter."""
    state: Mapping[str, Any] | None = None
    """LangChain's agent state."""


Facts = Callable[[Conversation], Mapping[str, Any] | Awaitable[Mapping[str, Any] | None] | None]


class SheetKeeper:
    """`options` are those of `Sheet` and `SheetWriter`. It holds nothing of any conversation."""

    def __init__(
        self,
        attributes: Iterable[str] | None = None,
        *,
        facts: Facts | None = None,
        fields: Mapping[str, Mapping[str, str]] | None = None,
        tools: Iterable[str] = (),
        focus: Gate | bool = False,
        append_only: bool = False,
        far_back: int = FAR_BACK,
        prune: bool = False,
        **options: Any,
    ) -> None:
        if append_only and prune:
            raise InputError("prune changes what was sent, so it cannot go with append_only.")
        if attributes is None and facts is None and not fields:
            raise InputError("Pass facts=, fields=, or the attributes for a writer to track.")
        if facts is not None and not callable(facts):
            raise InputError("facts must be a function of the conversation.")
        if not isinstance(fields, Mapping | None):
            raise InputError("fields must map each tool's name to its fields.")
        Sheet().text_for([], far_back=far_back)  # Bad options fail here, not in a conversation.
        writing = {name: options.pop(name) for name in _WRITER_OPTIONS if name in options}
        speaker = writing.setdefault("speaker", "user")
        self.facts, self._empty = facts, Sheet(focus=focus, **options)
        self._append_only, self._far_back, self._prune = append_only, far_back, prune
        writer: Callable[[Sheet], SheetWriter] | None = None
        named = name_list(tools)
        if attributes is not None:
            writer = partial(_writer, name_list(attributes), writing)
            writer(self._empty)
        elif named:
            raise InputError("tools are read by the writer, so name the attributes to track.")
        paths = {tool: ToolFields(tool, each, speaker) for tool, each in (fields or {}).items()}
        self._reader = Reader(writer, named, paths)
        self.reads_messages = bool(writer or paths)

    def sheet(self, notes: Notes) -> Sheet:
        sheet = self._empty.snapshot()
        sheet.record(*notes.changes())
        return sheet

    def described(self, messages: Sequence[Any], marks: Iterable[str]) -> list[Message]:
        tools: dict[str, str] = {}
        described = []
        for message, mark in zip(messages, marks, strict=True):
            tools |= {call["id"]: call["name"] for call in field(message, "tool_calls") or ()}
            role, extra = role_of(message), field(message, "additional_kwargs") or {}
            if call_id(message) and field(message, "name"):
                tools.setdefault(call_id(message), field(message, "name"))
            bare = remove_sheets([message], self._empty.frame) if role else []
            text, tool = "".join(map(text_of, bare)).strip(), tools.get(call_id(message), "")
            at = when.isoformat() if (when := time_of(message)) else None
            summary = extra.get("lc_source") == "summarization"
            described.append(Message(mark, role, text, tool, at, summary))
        return described

    def follow(
        self, notes: Notes, history: Sequence[Message], **known: bool
    ) -> list[tuple[Entry, int]]:
        """Note what the history has become, and copy what may be compacted before it is read."""
        held = follow(notes, history, **known) if self.reads_messages else []
        for entry, place in held:
            unmet = entry.read_as is None and not entry.length
            if unmet and history[place].text and self._reader.reads(entry):
                reply = [each for each in history[place - 1 : place] if each.role == "assistant"]
                entry.copy_of = turns([*reply, history[place]])
        return held

    def read(
        self,
        notes: Notes,
        held: Sequence[tuple[Entry, int]],
        history: Sequence[Message],
        sent: Sequence[Message],
        filtered: bool,
    ) -> Iterator[WriterCall]:
        """Read `sent`, which is what filters made of `history`. The hook makes each call."""
        given = as_given(notes, held, history, sent)
        yield from self._reader.calls(notes, self._empty.snapshot(), given, filtered)
        for entry, place in held:  # What a filter withheld must not be copied again.
            entry.length = entry.length or len(history[place].text)

    def with_record(self, notes: Notes, record: object) -> Sheet:
        """The team's own record has the last word."""
        sheet = self.sheet(notes)
        sheet.record(*changes_in(record))
        return sheet

    def placed(
        self, notes: Notes, sheet: Sheet | None, messages: Sequence[Any], apart: bool = False
    ) -> list[Any]:
        """The messages to send. With `apart`, a sheet is a message of its own.

        The history holds no sheets, so to append, each goes back where it was when it was sent.
        """
        if not any(role_of(message) in ("user", "tool") for message in messages):
            return list(messages)
        appends = self._append_only or any(map(holds_signed_thinking, messages))
        sent = list(messages) if self._append_only else remove_sheets(messages, self._empty.frame)
        if self._prune:
            sent = self._pruned(notes, sheet, sent, appends)
        keys = list(accumulate(sent, _extended, initial=""))[1:]
        same = takewhile(
            lambda each: each[0][0] in (field(each[1], "id"), message_fingerprint(each[1])),
            zip(notes.sheets_by_mark, sent, keys, strict=False),
        )
        earlier = notes.sheets | {key: text for (_, text), _, key in same if text}
        target = len(sent) - 1 if appends else latest_input(sent)
        notes.sheets, notes.sheets_by_mark, after = {}, [], len(sent) - target - 1
        for index in reversed(range(target if appends else 0)):
            if role_of(sent[index]) and keys[index] in earlier:
                notes.sheets[keys[index]] = earlier[keys[index]]
                sent = place_at(sent, index, earlier[keys[index]], apart)
        text = ""
        if sheet is not None:
            with tolerated("The sheet"):
                text = sheet.text_for(sent, append_only=appends, far_back=self._far_back)
        if not text:
            return sent
        notes.sheets[keys[target]] = text
        return place_at(sent, len(sent) - after - 1, text, apart)

    def _pruned(
        self, notes: Notes, sheet: Sheet | None, messages: list[Any], appends: bool
    ) -> list[Any]:
        """What stands before signed thinking stays pruned just as it was."""
        if not appends:
            history = as_stored(sheet.history if sheet else ())
            notes.pruning = Pruning(messages=len(messages), history=history)
        if notes.pruning is None:
            return messages
        then, end = self._empty.snapshot(), notes.pruning.messages
        then.record(*opened(notes.pruning.history))
        return [*then.prune(messages[:end]), *messages[end:]]


def _writer(attributes: list[str], options: Mapping[str, Any], sheet: Sheet) -> SheetWriter:
    return SheetWriter(sheet, attributes, **options)


def _extended(key: str, message: Any) -> str:
    """Reasoning items are not always sent again, so only messages count."""
    return digest(key, role_of(message), text_of(message)) if role_of(message) else key
