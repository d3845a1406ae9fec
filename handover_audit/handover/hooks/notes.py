"""What is stored of one conversation: each message's changes, so that they can go with it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from pydantic import BaseModel

from handover_audit.handover.changes import Change, source_of
from handover_audit.handover.facts import FactStore
from handover_audit.handover.storage import SheetFile
from handover_audit.stored import Stored, load

MOST_CHANGES = 1000
"""Of messages that compaction took, older changes are folded into the facts that they left."""
StoredChanges = list[dict[str, Any]]


class Entry(BaseModel):
    """A user message or a tool result."""

    mark: str
    role: str = "user"
    tool: str = ""
    at: str | None = None
    changes: StoredChanges = []
    read_as: str | None = None
    """A digest of the text that was read, or "" if that is not known."""
    length: int = 0
    """Of its text at the first model call, and 0 until then."""
    is_data: bool = False
    """It was read by its fields, so no other message bears on its changes."""
    summary: bool = False
    """A summary or a recalled note, which is never news."""
    hearsay: bool = False
    """It may be the user's word or a recalled note, so it can only bring doubt."""
    compacted: bool = False
    past: bool = False
    """It was answered before we met it, so it may be read in one call with its neighbours."""
    with_next: bool = False
    """It was, and a later entry holds its changes."""
    copy_of: list[dict[str, str]] = []
    """Until the next model call, it and the reply before it, in case compaction comes first."""
    screened: bool = False
    """The copy was made after the team's own middleware had its turn."""


class Pruning(BaseModel):
    """How many messages the last request pruned, and by which record."""

    messages: int
    history: StoredChanges


class Notes(Stored):
    format_version: int = 2
    history: StoredChanges = []
    """The changes from before the first entry."""
    entries: list[Entry] = []
    opening: int = 0
    """How many messages, such as a system prompt, stood before the conversation's first input."""
    replies: int = 0
    """How many of the assistant's messages stood before the last entry."""
    sheets: dict[str, str] = {}
    """Each sheet of the last request, by a digest of the messages up to its place."""
    sheets_by_mark: list[tuple[str, str]] = []
    """The same from version 1, until the next request."""
    pruning: Pruning | None = None
    step: int = 0
    """LangChain: the graph's step at which the history was last seen."""
    origin: str = ""
    """Agents SDK: which store the session is in."""
    namesakes: list[dict[str, Any]] = []
    """Agents SDK: the notes of sessions with this id in other stores."""

    @classmethod
    def open(cls, stored: Mapping[str, Any] | None) -> Self:
        return load(cls, stored, "A conversation's sheet") if stored else cls()

    @classmethod
    def migrate(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Version 1 had one list of changes, and the text of the latest turns."""
        history, turns = list(data.get("history", [])), list(data.get("turns", []))
        entries = []
        for mark in reversed(data.get("seen", [])):
            entry: dict[str, Any] = {"mark": mark, "role": "", "read_as": "", "changes": []}
            while turns and turns[-1]["mark"] == mark and not entry["role"]:
                turn = turns.pop()
                entry |= {"role": turn["role"], "at": turn["at"]}
                entry["read_as"] = "" if turn["read"] else None
                while history and history[-1].get("source") == source_of(turn["content"]):
                    entry["changes"].insert(0, history.pop())
            if entry["role"] != "assistant":
                entries.append(entry)
        return {
            "history": history,
            "entries": entries[::-1],
            "sheets_by_mark": data.get("sent", []),
        }

    def stored(self) -> dict[str, Any]:
        fields = self.model_dump(mode="json", exclude_defaults=True)
        return {"format_version": self.format_version, **fields}

    def changes(self) -> list[Change]:
        return opened([*self.history, *(c for entry in self.entries for c in entry.changes)])

    def read_again_from(self, index: int) -> None:
        """What came after a message that changed may now mean something else."""
        while 0 < index <= len(self.entries) and self.entries[index - 1].with_next:
            index -= 1
        for entry in self.entries[index:]:
            entry.with_next = False
            if entry.read_as is not None and not (entry.compacted or entry.is_data):
                entry.changes, entry.read_as, entry.past = [], None, True

    def fold(self) -> None:
        """No undo reaches what compaction took from the start, so it needs no entries."""
        taken = next((i for i, entry in enumerate(self.entries) if not entry.compacted), 0)
        self.history += [change for entry in self.entries[:taken] for change in entry.changes]
        del self.entries[:taken]
        if len(self.history) > MOST_CHANGES:
            early = FactStore()
            early.record(*opened(self.history[:-MOST_CHANGES]))
            held = [Change(*key, v, "add") for key in early.facts for v in early.values(*key)]
            doubts = [Change(*key, None, "doubt") for key in sorted(early.doubted)]
            self.history[:-MOST_CHANGES] = as_stored([*held, *doubts])


def opened(changes: Sequence[Mapping[str, Any]]) -> list[Change]:
    return SheetFile.model_validate({"history": changes}).history


def as_stored(changes: Iterable[Change]) -> StoredChanges:
    stored: StoredChanges = SheetFile(history=list(changes)).model_dump()["history"]
    return stored
