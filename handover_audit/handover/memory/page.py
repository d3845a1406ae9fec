"""One matrix with the facts that are in it, and the recursive read over several."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from handover_audit.handover.changes import Key
from handover_audit.handover.memory.addressing import gaussian, pseudo_inverse
from handover_audit.handover.memory.encoder import Array
from handover_audit.handover.memory.matrix import MemoryMatrix

Addressing = Literal["gaussian", "pseudo_inverse"]
ROWS = 512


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
