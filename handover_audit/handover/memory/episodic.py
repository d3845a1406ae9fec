"""An index over a sheet's history that recalls one line for a question."""

from collections.abc import Sequence
from typing import get_args

from handover_audit.errors import InputError
from handover_audit.handover.changes import Key, ReadableSheet
from handover_audit.handover.memory.encoder import Encoder, Encodings, encodings_of
from handover_audit.handover.memory.page import (
    ROWS,
    Addressing,
    Episode,
    Page,
    cues_of,
    read_recursively,
)

# For MiniLM. benchmarks/memory.py derives it from its calibration set.
SCOPE = 0.75


class EpisodicMemory:
    """Follows `sheet`: a changed fact is forgotten and written anew, a removed one forgotten.

    It holds up to `pages` matrices of `rows` facts. When all are full, the fact changed longest
    ago is forgotten. The sheet and its history keep it, as they are the record.
    A question is in scope if its cosine with the nearest fact's cue reaches `scope`.
    """

    def __init__(
        self,
        sheet: ReadableSheet,
        encoder: Encoder | None = None,
        *,
        rows: int = ROWS,
        pages: int = 8,
        addressing: Addressing = "gaussian",
        scope: float = SCOPE,
    ) -> None:
        if rows < 2 or pages < 1:
            raise InputError("A memory needs at least 2 rows and 1 page.")
        if addressing not in get_args(Addressing):
            raise InputError(f"addressing must be {' or '.join(get_args(Addressing))}.")
        self._sheet, self._encodings = sheet, encodings_of(encoder)
        self._rows, self._capacity = rows, rows * pages
        self._addressing: Addressing = addressing
        self._scope = scope
        self._pages: list[Page] = []
        self._held: dict[Key, Episode] = {}
        self._changes_seen = 0

    @property
    def held(self) -> tuple[Key, ...]:
        """The (subject, attribute) of each fact in the index, oldest first."""
        self._catch_up()
        return tuple(self._held)

    def recall(self, question: str) -> str | None:
        """The sheet's line that the memory reads out, or None if the question is out of scope."""
        self._catch_up()
        if not self._held:
            return None
        query = self._encodings([question])[0]
        if (cues_of(list(self._held.values())) @ query).max() < self._scope:
            return None
        key = read_recursively(self._pages, query, self._rows, self._addressing).key
        return self._sheet.line(*key, self._sheet.facts[key])

    def _catch_up(self) -> None:
        changes = self._sheet.history[self._changes_seen :]
        if not changes:
            return
        newest_first = dict.fromkeys(change.key for change in reversed(changes))
        live = [key for key in reversed(newest_first) if key in self._sheet.facts]
        # Encoding can fail, so it comes before anything is changed.
        new = episodes_of(self._sheet, live[-self._capacity :], self._encodings)
        unchanged = [key for key in self._held if key not in newest_first]
        overflow = max(0, len(unchanged) + len(new) - self._capacity)
        self._forget(frozenset([*newest_first, *unchanged[:overflow]]))
        self._write(new)
        self._changes_seen += len(changes)

    def _forget(self, keys: frozenset[Key]) -> None:
        for page in self._pages:
            page.forget(keys)
        self._pages = [page for page in self._pages if len(page)]
        for key in keys:
            self._held.pop(key, None)

    def _write(self, episodes: list[Episode]) -> None:
        self._held.update((episode.key, episode) for episode in episodes)
        while episodes:
            page = next((page for page in self._pages if page.room), None)
            if page is None:
                page = Page(self._rows, len(episodes[0].content), self._addressing)
                self._pages.append(page)
            fitting, episodes = episodes[: page.room], episodes[page.room :]
            page.write(fitting)


def cue(subject: str, attribute: str) -> str:
    """What a fact is found by. It leaves out the value, so a new value keeps the address."""
    return f"What is {subject}'s {attribute}?"


def episodes_of(sheet: ReadableSheet, keys: Sequence[Key], encodings: Encodings) -> list[Episode]:
    cues = encodings([cue(*key) for key in keys])
    contents = encodings([sheet.line(*key, sheet.facts[key]) for key in keys])
    return list(map(Episode, keys, cues, contents))
