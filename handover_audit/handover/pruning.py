"""Leave out of a conversation what says nothing but a superseded value. All else stays."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Protocol

from handover_audit.handover.changes import Key, ReadableSheet, source_of
from handover_audit.text.cues import cue, phrases
from handover_audit.text.messages import (
    MessageText,
    Route,
    at,
    can_rewrite,
    passages_of,
    rewritten,
)
from handover_audit.text.sentences import sentence_spans
from handover_audit.text.values import finders, names_found, values_found
from handover_audit.text.words import fold

_LEFT_OUT = "({}'s earlier {} is left out.)"
"""It stands in for a sentence, so that roles still alternate and a later "he" means the same."""


class PrunableSheet(ReadableSheet, Protocol):
    def values(self, subject: str, attribute: str) -> tuple[str, ...]: ...

    def is_doubted(self, subject: str, attribute: str) -> bool: ...


@dataclass(eq=False)
class _Excerpt:
    """A sentence, or a value in JSON data."""

    message: int
    passage: MessageText
    where: tuple[int, int] | Route
    text: str
    owner: str = ""
    """In JSON, whom the value's record is about."""
    label: str | None = None
    """In JSON, the name of the value's field."""
    is_referred_to: bool = False
    """The next sentence may need it, as "It gave him a rash" does."""


def pruned(messages: list[Any], sheet: PrunableSheet) -> list[Any]:
    history = _History(sheet)
    if not history.old:
        return messages
    gone: dict[int, dict[_Excerpt, Key]] = defaultdict(dict)
    for excerpt, key in history.superseded(messages):
        gone[excerpt.message][excerpt] = key
    return [_without(each, gone[n]) if n in gone else each for n, each in enumerate(messages)]


class _History:
    """What a sheet's history says is current, and what was once."""

    def __init__(self, sheet: PrunableSheet) -> None:
        self._sheet = sheet
        self.old: set[tuple[Key, str]] = set()
        self._attributes: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._subjects_by_source: dict[object, set[str]] = defaultdict(set)
        self._came_from_a_message = {change.key: bool(change.source) for change in sheet.history}
        for change in sheet.history:
            if (value := change.value) is not None:
                self._attributes[change.subject, value].add(change.attribute)
                self._subjects_by_source[change.source].add(change.subject)
                if value not in sheet.values(*change.key) and not sheet.is_doubted(*change.key):
                    self.old.add((change.key, value))
        self._subjects = frozenset(subject for subject, _ in self._attributes)
        self._values = frozenset(value for _, value in self._attributes)

    def superseded(self, messages: Sequence[Any]) -> Iterator[tuple[_Excerpt, Key]]:
        statements: list[tuple[int, _Excerpt, Key]] = []
        last_told: dict[tuple[str, str], int] = {}
        excerpts = list(_excerpts(messages))
        for place, excerpt in enumerate(excerpts):
            if not (values := values_found(self._values, excerpt.text)):
                continue
            subjects = self._subjects_of(excerpt)
            if excerpt.passage.role != "assistant":
                last_told |= {(who, value): place for who in subjects or [""] for value in values}
            if len(subjects) == len(values) == 1 and not excerpt.is_referred_to:
                statements += [
                    (place, excerpt, k) for k in self._stated(excerpt, *subjects, *values)
                ]

        asked = [each.message for each in excerpts if each.passage.role == "user"]
        may_be_news = {len(messages) - 1, *asked[-1:]}
        for place, excerpt, key in statements:
            names = [(who, value) for who in (key[0], "") for value in self._sheet.values(*key)]
            told = [last_told[name] for name in names if name in last_told]
            # What is said after the current value may be a change that the sheet missed.
            if told:
                is_superseded = place < max(told)
            else:
                was_told = names and self._came_from_a_message[key]
                is_superseded = not was_told and excerpt.message not in may_be_news
            if is_superseded:
                yield excerpt, key

    def _subjects_of(self, excerpt: _Excerpt) -> set[str]:
        """A sentence that names nobody is about the subject whose change cites it as its source."""
        if excerpt.label is not None:
            return {excerpt.owner} & self._subjects
        named = names_found(self._subjects, excerpt.text)
        return named or self._subjects_by_source.get(source_of(excerpt.text), set())

    def _stated(self, excerpt: _Excerpt, subject: str, value: str) -> Iterator[Key]:
        """The fact that the excerpt is wholly a statement of, if `value` is an old one of it."""
        attributes = self._attributes.get((subject, value), set())
        finder = finders(frozenset([value]))[0]
        text = finder.spell(excerpt.text)
        for mention in finder.find(text)[:1]:
            text = f"{text[: mention.start]} {text[mention.end :]}"
        words = _words(text)
        for key in ((subject, each) for each in attributes if ((subject, each), value) in self.old):
            if excerpt.label is not None:
                is_whole = _words(excerpt.label) == _words(key[1]) and not words
            else:
                stating = _words(finder.spell(" ".join([self._sheet.line(*key, ""), *key])))
                is_whole = words <= stating.union(phrases("pruning_states"))
                # Two of a subject's facts may have had the same value.
                is_whole &= "?" not in excerpt.text and (
                    len(attributes) == 1 or _words(key[1]) <= words
                )
            if is_whole:
                yield key


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", fold(text)))


def _excerpts(messages: Sequence[Any]) -> Iterator[_Excerpt]:
    for index, message in enumerate(messages):
        for passage in passages_of(message):
            if (data := _data(passage)) is not None:
                for route, text, owner, label in _fields(data, (), "", ""):
                    yield _Excerpt(index, passage, route, text, owner, label)
                continue
            text, spans = passage.text, list(sentence_spans(passage.text))
            for (start, end), after in zip_longest(spans, spans[1:], fillvalue=(0, 0)):
                following = "" if "\n" in text[end : after[0]] else fold(text[slice(*after)])
                referred_to = bool(cue("pruning_refers_back").search(following))
                yield _Excerpt(
                    index, passage, (start, end), text[start:end], is_referred_to=referred_to
                )


def _data(passage: MessageText) -> Any:
    if passage.role == "tool" and passage.text.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return json.loads(passage.text)
    return None


def _fields(
    data: Any, route: Route, owner: str, label: str
) -> Iterator[tuple[Route, str, str, str | None]]:
    """Each value, with its record's owner and its field's name. Prose has no name."""
    if isinstance(data, dict):
        # A record with no name is about the key that it is under, such as "mother".
        first = next((each for each in data.values() if isinstance(each, str)), "")
        owner = str(data.get("subject") or data.get("name") or label or first)
        for name, value in data.items():
            # In {"attribute": "city", "value": "York"}, the record says what the value is.
            inner = str(data.get("attribute", name)) if name == "value" else name
            spaced = (
                inner if isinstance(value, dict) else re.sub(r"(?<=[a-z])(?=[A-Z])", " ", inner)
            )
            yield from _fields(value, (*route, name), owner, spaced)
    elif isinstance(data, list):
        for index, value in enumerate(data):
            yield from _fields(value, (*route, index), owner, label)
    elif data is not None:
        is_prose = isinstance(data, str) and len(data.split()) > 3 and data.endswith(".")
        yield route, str(data), owner, None if is_prose else label


def _without(message: Any, gone: dict[_Excerpt, Key]) -> Any:
    if not can_rewrite(message):
        return message
    by_passage: dict[MessageText, list[_Excerpt]] = defaultdict(list)
    for excerpt in gone:
        by_passage[excerpt.passage].append(excerpt)
    for passage, excerpts in by_passage.items():
        if (data := _data(passage)) is not None:
            for excerpt in reversed(excerpts):
                del at(data, excerpt.where[:-1])[excerpt.where[-1]]
            new = data if passage.is_data else json.dumps(data, ensure_ascii=False)
        else:
            parts, taken = [], 0
            for excerpt in excerpts:
                start, end = map(int, excerpt.where)
                parts += [passage.text[taken:start], _LEFT_OUT.format(*gone[excerpt])]
                taken = end
            new = "".join(parts) + passage.text[taken:]
        message = rewritten(message, passage.route, new)
    return message
