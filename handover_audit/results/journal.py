"""A line for each finished probe, trial or side request. It survives a killed process."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from handover_audit.disk import write_whole, writing
from handover_audit.errors import InputError
from handover_audit.scorers.records import JournalEntry, Record, Reply, SideRequest
from handover_audit.scorers.tulving.records import TrialRecord
from handover_audit.stored import load

E = TypeVar("E", bound=JournalEntry)
KINDS: tuple[type[JournalEntry], ...] = (Record, TrialRecord, SideRequest)


class Journal:
    """A later line replaces an earlier one, as a retry does its error. No folder, no files."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._entries: dict[tuple[str, int], JournalEntry] = {}
        self._lengths: dict[str, int] = {}
        for kind in KINDS:
            if folder and (folder / kind.FILE).exists():
                self._read(folder / kind.FILE, kind)

    def _read(self, path: Path, kind: type[JournalEntry]) -> None:
        content = path.read_bytes()
        # What follows the last line break is a write that was cut short.
        length = self._lengths[kind.FILE] = content.rfind(b"\n") + 1
        for number, line in enumerate(content[:length].splitlines(), start=1):
            try:
                if line.strip():
                    entry = load(kind, line, f"{path}, line {number}")
                    self._entries[entry.key] = entry
            except InputError as error:
                raise InputError(f"{error} If you delete the line, it is run again.") from None

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, name: str) -> JournalEntry | None:
        return self._entries.get((name, 1))

    def all(self, kind: type[E]) -> list[E]:
        return [entry for entry in self._entries.values() if isinstance(entry, kind)]

    def replies(self) -> dict[str, Reply]:
        """By the hash of their prompts."""
        whole = (entry for entry in self._entries.values() if not entry.redacted)
        stored = (reply for entry in whole for reply in entry.stored_replies())
        return {reply.prompt_hash: reply for reply in stored if reply.prompt_hash}

    def add(self, entry: JournalEntry) -> None:
        if self._folder:
            line = entry.model_dump_json().encode() + b"\n"
            path, length = self._folder / entry.FILE, self._lengths.get(entry.FILE, 0)
            with writing(path), path.open("ab") as file:
                file.truncate(length)
                file.write(line)
            self._lengths[entry.FILE] = length + len(line)
        self._entries[entry.key] = entry


def write_journal(folder: Path, entries: Sequence[JournalEntry]) -> None:
    for kind in KINDS:
        if lines := [f"{each.model_dump_json()}\n" for each in entries if isinstance(each, kind)]:
            write_whole(folder / kind.FILE, "".join(lines))
