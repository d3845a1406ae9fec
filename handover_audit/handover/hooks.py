"""Keep a sheet for each of an agent's conversations. The frameworks' hooks are thin layers on this.

All that is known of a conversation is one JSON value, which its framework or caller stores.
"""

import hashlib
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from datetime import date
from difflib import SequenceMatcher
from typing import Any, TypedDict

from handover_audit.errors import InputError
from handover_audit.handover.changes import Change
from handover_audit.handover.facts import FactStore
from handover_audit.handover.placing import FAR_BACK, latest_input, place_at, remove_sheets
from handover_audit.handover.sheet import Gate, Sheet
from handover_audit.handover.storage import SheetFile
from handover_audit.handover.writer import RECENT_TURNS, Request, SheetWriter
from handover_audit.stored import check_version
from handover_audit.text.messages import call_id, role_of, turns_of

FORMAT_VERSION = 1
MOST_CHANGES = 1000
"""Older changes are folded into the facts that they left."""
_WRITER_OPTIONS = ("values", "speaker", "several", "literal")
_SUMMARY = re.compile(r"(?i)summar|so far|zusammenfass|resumen")


class KeptTurn(TypedDict):
    """A turn that the writer has yet to read, or one before it that it may need."""

    mark: str
    role: str
    content: str
    read: bool
    at: str | None


class Notes(TypedDict, total=False):
    """What is kept of one conversation."""

    format_version: int
    history: list[dict[str, Any]]
    seen: list[str]
    """A mark for each message of the history as it last was."""
    turns: list[KeptTurn]
    sent: list[list[str]]
    """With `append_only`, the mark of each message of the last request, and the sheet put there."""


class SheetKeeper:
    """`options` are those of `Sheet` and `SheetWriter`. It holds nothing of any conversation."""

    def __init__(
        self,
        attributes: Iterable[str],
        *,
        focus: Gate | bool = False,
        append_only: bool = False,
        far_back: int = FAR_BACK,
        prune: bool = False,
        **options: Any,
    ) -> None:
        if append_only and prune:
            raise InputError("prune changes what was sent, so it cannot go with append_only.")
        self._attributes = [attributes] if isinstance(attributes, str) else list(attributes)
        self._writing = {"speaker": "user"}
        self._writing |= {name: options.pop(name) for name in _WRITER_OPTIONS if name in options}
        self._empty = Sheet(focus=focus, **options)
        self.frame = self._empty.frame
        self._append_only, self._far_back, self._prune = append_only, far_back, prune
        self._writer(self._empty)  # Bad options fail here, and not in the first conversation.

    def sheet(self, notes: Notes) -> Sheet:
        _check_version(notes)
        sheet = self._empty.snapshot()
        sheet.record(*SheetFile.model_validate({"history": notes.get("history", [])}).history)
        return sheet

    def noticed(
        self,
        notes: Notes,
        messages: Sequence[Any],
        marks: Sequence[str],
        is_old: Callable[[Any], bool] = lambda message: False,
    ) -> Notes:
        """Copy out the messages that are new, so that they can be read even if they are removed.

        A summary repeats old values as if they were news, so it must not be read. It stands before
        the messages that it kept, and only what follows those is new.
        """
        _check_version(notes)
        seen = notes.get("seen", [])
        start = _first_new(seen, marks)
        replied = max((i for i, m in enumerate(messages) if role_of(m) == "assistant"), default=-1)
        turns = list(notes.get("turns", []))
        for index in range(start, len(messages)):
            said = turns_of(remove_sheets(messages[index : index + 1], self.frame))
            replaces_all = bool(seen) and index == 0 < len(messages) - 1
            for turn in said:
                summary = replaces_all and _SUMMARY.search(turn["content"], endpos=200)
                read = turn["role"] == "assistant" or bool(summary) or is_old(messages[index])
                # A history that is handed in whole may be of any age.
                at = date.today().isoformat() if index > replied else None
                role, content = turn["role"], turn["content"]
                turns.append(
                    KeptTurn(mark=marks[index], role=role, content=content, read=read, at=at)
                )
        return notes | {"format_version": FORMAT_VERSION, "seen": list(marks), "turns": turns}

    def written(self, notes: Notes, model: Callable[..., Any]) -> Notes:
        """With the unread turns read. If the model raises, they all stay unread."""
        writer = self._writer(self.sheet(notes))
        for message, options in _unread(notes):
            writer.update(message, model, **options)
        return _after_reading(notes, writer.sheet)

    async def awritten(self, notes: Notes, model: Callable[[Request], Awaitable[Any]]) -> Notes:
        writer = self._writer(self.sheet(notes))
        for message, options in _unread(notes):
            await writer.aupdate(message, model, **options)
        return _after_reading(notes, writer.sheet)

    def request(
        self, notes: Notes, messages: Sequence[Any], marks: Sequence[str], apart: bool = False
    ) -> tuple[Notes, list[Any]]:
        """The messages to send. With `apart`, a sheet is a message of its own."""
        sheet = self.sheet(notes)
        if not any(role_of(message) in ("user", "tool") for message in messages):
            return notes, list(messages)
        if not self._append_only:
            sent = sheet.prune(messages) if self._prune else remove_sheets(messages, sheet.frame)
            text = sheet.text_for(sent)
            return notes, place_at(sent, latest_input(sent), text, apart) if text else sent
        # The history holds no sheets, so each goes back where it was when it was sent.
        before, last = notes.get("sent", []), len(messages) - 1
        texts = [""] * len(messages)
        end = _first_new([mark for mark, _ in before], marks)
        for index, (mark, text) in zip(reversed(range(end)), reversed(before), strict=False):
            if mark != marks[index]:
                break
            texts[index] = text if index < last else ""
        sent = list(messages)
        for index in reversed([index for index, text in enumerate(texts) if text]):
            sent = place_at(sent, index, texts[index], apart)
        if text := sheet.text_for(sent, append_only=True, far_back=self._far_back):
            sent, texts[last] = place_at(sent, len(sent) - 1, text, apart), text
        return notes | {"sent": [list(pair) for pair in zip(marks, texts, strict=True)]}, sent

    def _writer(self, sheet: Sheet) -> SheetWriter:
        options: dict[str, Any] = self._writing
        return SheetWriter(sheet, self._attributes, **options)


def message_fingerprint(message: Any) -> str:
    """Tells messages apart that have no id. A tool's result is known by its call, even if cut."""
    said = call_id(message) or turns_of([message])
    return hashlib.sha256(ascii((role_of(message), said)).encode()).hexdigest()[:16]


def _check_version(notes: Notes) -> None:
    check_version(notes.get("format_version", 1), FORMAT_VERSION, "A conversation's sheet")


def _first_new(seen: Sequence[str], marks: Sequence[str]) -> int:
    """Where the history goes on from what was seen. The same words may well be said twice."""
    if list(marks[: len(seen)]) == list(seen):
        return len(seen)

    def overlap(end: int) -> int:
        pairs = enumerate(zip(reversed(marks[:end]), reversed(seen), strict=False))
        return next((count for count, (a, b) in pairs if a != b), min(end, len(seen)))

    if ends := [index + 1 for index, mark in enumerate(marks) if mark == seen[-1]]:
        return max(ends, key=overlap)
    # The end of what was seen is gone, as when a turn is undone.
    *blocks, _ = SequenceMatcher(None, seen, marks[:-1], autojunk=False).get_matching_blocks()
    return blocks[-1].b + blocks[-1].size if blocks else 0


def _unread(notes: Notes) -> Iterator[tuple[dict[str, str], dict[str, Any]]]:
    turns = notes.get("turns", [])
    plain = [{"role": turn["role"], "content": turn["content"]} for turn in turns]
    for index, turn in enumerate(turns):
        if not turn["read"]:
            earlier = plain[max(0, index - RECENT_TURNS) : index]
            yield plain[index], {"earlier": earlier, "at": turn["at"]}


def _after_reading(notes: Notes, sheet: Sheet) -> Notes:
    saved = SheetFile(history=_shortened(sheet.history))
    history: list[dict[str, Any]] = saved.model_dump()["history"]
    return {
        **notes,
        "history": history,
        "turns": [turn | {"read": True} for turn in notes.get("turns", [])[-RECENT_TURNS:]],
    }


def _shortened(history: Sequence[Change]) -> list[Change]:
    early = FactStore()
    early.record(*history[:-MOST_CHANGES])
    held = [Change(*key, value, "add") for key in early.facts for value in early.values(*key)]
    doubts = [Change(*key, None, "doubt") for key in sorted(early.doubted)]
    return [*held, *doubts, *history[-MOST_CHANGES:]]
