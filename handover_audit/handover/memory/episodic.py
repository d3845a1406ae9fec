"""An index over a sheet's history that recalls one line for a question."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from handover_audit.errors import InputError
from handover_audit.handover.changes import Key, ReadableSheet
from handover_audit.handover.memory.encoder import Array, Encoder, Encodings, encodings_of
from handover_audit.handover.memory.matrix import MemoryMatrix, gaussian, pseudo_inverse
from handover_audit.text.sentences import sentences

Addressing = Literal["gaussian", "pseudo_inverse"]
ROWS = 512
# For MiniLM. benchmarks/memory.py derives it from its calibration set.
SCOPE = 0.75
_MOST_PASSAGES = 12


@dataclass(frozen=True, eq=False)
class Episode:
    """A fact, the encoding it is found by, and the encoding of its line."""

    key: Key
    cue: Array
    content: Array


class Page:
    """At most as many facts as the matrix has rows, past which they would blur each other."""

    def __init__(self, rows: int, columns: int, addressing: Addressing) -> None:
        self._rows, self._addressing = rows, addressing
        self._memory = MemoryMatrix(rows, columns)
        self._held: dict[int, Episode] = {}

    def __len__(self) -> int:
        return len(self._held)

    @property
    def room(self) -> int:
        return self._rows - len(self._held)

    def write(self, episodes: Sequence[Episode]) -> None:
        free = [slot for slot in range(self._rows) if slot not in self._held][: len(episodes)]
        self._held.update(zip(free, episodes, strict=True))
        self._memory.write(*self._written(free))

    def forget(self, keys: frozenset[Key]) -> None:
        if slots := [slot for slot, episode in self._held.items() if episode.key in keys]:
            self._memory.forget(*self._written(slots))
            for slot in slots:
                del self._held[slot]

    def read(self, query: Array) -> Episode:
        """The fact whose line is most like the readout. This stands in for a trained decoder."""
        episodes = list(self._held.values())
        if self._addressing == "gaussian":
            weights = np.zeros((1, self._rows))
            weights[:, list(self._held)] = gaussian(query[None], cues_of(episodes))
        else:
            weights = pseudo_inverse(query[None], self._rows)
        readout = self._memory.read(weights)[0]
        return episodes[int(np.argmax(contents_of(episodes) @ readout))]

    def _written(self, slots: list[int]) -> tuple[Array, Array]:
        episodes = [self._held[slot] for slot in slots]
        if self._addressing == "gaussian":
            # Each cue is its own reference row, at distance zero, so it has all the weight.
            return np.eye(self._rows)[slots], contents_of(episodes)
        return pseudo_inverse(cues_of(episodes), self._rows), contents_of(episodes)


def paged(episodes: Sequence[Episode], rows: int, addressing: Addressing) -> list[Page]:
    pages = []
    for start in range(0, len(episodes), rows):
        pages.append(Page(rows, len(episodes[0].content), addressing))
        pages[-1].write(episodes[start : start + rows])
    return pages


def read_recursively(
    pages: Sequence[Page], query: Array, rows: int, addressing: Addressing
) -> Episode:
    """Read every page, write what they gave into fewer pages, and repeat until one is left."""
    found = [page.read(query) for page in pages]
    if len(found) == 1:
        return found[0]
    if addressing == "gaussian":
        rows = min(rows, len(found))
    return read_recursively(paged(found, rows, addressing), query, rows, addressing)


def cues_of(episodes: Sequence[Episode]) -> Array:
    return np.array([episode.cue for episode in episodes])


def contents_of(episodes: Sequence[Episode]) -> Array:
    return np.array([episode.content for episode in episodes])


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


def passages(message: str) -> list[str]:
    """The message and each sentence, as a long message blurs its topics and is cut short.

    Of a very long one, only the two ends and the last questions are read.
    """
    each = list(dict.fromkeys(sentences(message)))
    if len(each) > _MOST_PASSAGES:
        third = _MOST_PASSAGES // 3
        questions = [sentence for sentence in each if sentence.endswith("?")]
        each = [*each[:third], *questions[-third:], *each[-third:]]
    return list(dict.fromkeys([message.strip(), *each]))
