"""Decides which text could state or change a fact of a scenario."""

import re
from collections.abc import Iterable
from functools import cached_property

from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.text.values import ValueFinder
from handover_audit.text.words import fold, plurals

VALUE = "names a value"
ATTRIBUTE = "names an attribute"
SUBJECT = "names a subject"
CORRECTION = "could correct a fact"

# Shorter words are one slip away from too many others.
SHORTEST_MISSPELT = 7
SHORTEST_GROUP = 4

_LETTERS = re.compile(r"[^\W\d_]+")
# These name nothing, but just after a planted fact they would read as changing it.
_CORRECTS = re.compile(
    r"\b(?:(?:scratch|ignore|forget) (?:that|this|it|what|everything|all|the above|my last|prev)"
    r"|disregard|correction|i meant|no longer|not any ?more|(?:that's|that is|that was) wrong"
    r"|(?:stop|switch|chang|replac|cancel|swap|discontinu)\w* "
    r"(?:it|that|this|them|those|him|her|to|from|taking)\b)"
)


class Screen:
    def __init__(self, scenario: Scenario) -> None:
        self._subjects = scenario.subjects + scenario.more_subjects
        self._values = [name for key, rest in scenario.aliases.items() for name in (key, *rest)]
        self._groups = {
            value.group
            for attribute in scenario.attributes
            for value in attribute.values + attribute.more_values
            if value.group and len(value.group) >= SHORTEST_GROUP
        }
        attributes = _with_plurals(attribute.name for attribute in scenario.attributes)
        self._reasons = {
            VALUE: _any_of(_with_plurals(self._values)),
            ATTRIBUTE: _any_of(attributes, literal=True),
            SUBJECT: _any_of(list(self._subjects), literal=True),
        }

    def names(self, text: str) -> str | None:
        """Why `text` cannot be filler, or None if it names nothing of the scenario."""
        return next((why for why, finder in self._reasons.items() if finder.named(text)), None)

    def suspects(self, text: str) -> str | None:
        """As `names`, but also for the loose ways in which real messages refer to things."""
        if reason := self.names(text):
            return reason
        folded = fold(text)
        if self._group_names.named(text) or any(map(self._misspells, _LETTERS.findall(folded))):
            return VALUE
        if not self._subject_parts.isdisjoint(_LETTERS.findall(text)):
            return SUBJECT
        return CORRECTION if _CORRECTS.search(folded) else None

    def _misspells(self, word: str) -> bool:
        # The upper limit keeps a long run of letters from costing its length squared.
        return SHORTEST_MISSPELT - 1 <= len(word) <= 40 and not self._slips.isdisjoint(_slips(word))

    @cached_property
    def _slips(self) -> set[str]:
        words = [word for word in map(fold, self._values) if word.isalpha()]
        return {slip for word in words if len(word) >= SHORTEST_MISSPELT for slip in _slips(word)}

    @cached_property
    def _group_names(self) -> ValueFinder:
        return _any_of(_with_plurals(self._groups))

    @cached_property
    def _subject_parts(self) -> set[str]:
        """'Aaron' and 'Patel' for 'Aaron Patel'. The capital tells them from ordinary words."""
        parts = {part for subject in self._subjects for part in _LETTERS.findall(subject)}
        return {part for part in parts if len(part) > 2 and part[0].isupper()} - {"The"}


def _any_of(names: list[str], literal: bool = False) -> ValueFinder:
    # As aliases of one value, names may repeat without clashing.
    return ValueFinder({names[0]: names[1:]} if names else {}, literal=literal)


def _with_plurals(names: Iterable[str]) -> list[str]:
    return [form for name in names for form in (name, *_plurals(name))]


def _plurals(name: str) -> list[str]:
    if len(name) < 3 or not name[-1].isalpha():
        return []
    return [f"{name}s", *plurals(name)]  # People also write "Marys" and "stomachs".


def _slips(word: str) -> list[str]:
    """Words share one of these if a letter was dropped, added, changed or moved."""
    return [word, *(word[:cut] + word[cut + 1 :] for cut in range(len(word)))]
