"""A target with its cues, and the rules that keep two targets out of one list."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from handover_audit.datasets_gen.tulving.kinds import PUBLISHED
from handover_audit.text.words import fold, plurals


def columns_of(kinds: Iterable[str]) -> list[str]:
    return [f"{kind}_{number}" for kind in kinds for number in (1, 2)]


def forms(words: Iterable[str]) -> frozenset[str]:
    """The spellings that a reply could use for any of these words."""
    return frozenset(form for word in map(fold, words) for form in (word, *plurals(word)))


@dataclass(frozen=True)
class Entry:
    target: str
    cues: dict[str, list[str]]
    """Two of each kind."""
    topics: frozenset[str]
    """Targets that share a topic could be cued by each other's associates."""
    spellings: frozenset[str]
    target_endings: frozenset[str]
    all_endings: frozenset[str]

    @classmethod
    def from_cells(
        cls, cells: Mapping[str, str], kinds: Sequence[str], endings: Callable[[str], Iterable[str]]
    ) -> "Entry":
        words = [cells[column] for column in ("target", *columns_of(kinds))]
        return cls(
            target=words[0],
            cues={kind: [cells[column] for column in columns_of([kind])] for kind in kinds},
            topics=frozenset(re.findall(r"[^\s,;|]+", fold(cells.get("topics", "")))),
            spellings=forms(" ".join(words).split()),
            target_endings=frozenset(endings(fold(words[0]))),
            all_endings=frozenset(ending for word in words for ending in endings(fold(word))),
        )

    def clash(self, other: "Entry") -> str | None:
        """Why a cue could fit both targets, or be one of them."""
        if shared := self.spellings & other.spellings:
            return f"share the word {min(shared, key=lambda word: (len(word), word))!r}"
        if self.target_endings & other.all_endings or self.all_endings & other.target_endings:
            return "have words that rhyme"
        if shared := self.topics & other.topics:
            return f"share the topic {min(shared)!r}"
        return None


SHIPPED_LIST = files(__package__) / "data/words.csv"


@cache
def shipped_entries() -> tuple[Entry, ...]:
    """Its sounds ship with it, so that running needs no pronouncing dictionary."""
    rhyming = json.loads((files(__package__) / "data/endings.json").read_text(encoding="utf-8"))
    endings: dict[str, list[str]] = {}
    for ending, words in rhyming.items():
        for word in words:
            endings.setdefault(word, []).append(ending)
    rows = csv.DictReader(SHIPPED_LIST.read_text(encoding="utf-8").splitlines())
    return tuple(
        Entry.from_cells(row, PUBLISHED, lambda word: endings.get(word, ())) for row in rows
    )
