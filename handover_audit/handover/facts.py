"""The record behind a sheet: each fact's values, whether they are in doubt, and every change."""

import copy
import re
import threading
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple, Self, get_args

from handover_audit.errors import InputError
from handover_audit.handover.changes import Change, ChangeKind, Key
from handover_audit.handover.framing import one_line

Value = str | float | Decimal | date | time
When = date | str | None
Source = str | int | None

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
# Chinese, Japanese and Korean names are written with or without a space.
_CJK = "[\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3]"
_OPTIONAL_SPACE = re.compile(f"(?<={_CJK}) (?={_CJK})")


def plain_name(name: str) -> str:
    """What all spellings share that differ only in spacing or Unicode form. Case is kept."""
    if name.isascii():
        return " ".join(name.split())
    name = unicodedata.normalize("NFKC", _INVISIBLE.sub("", name)).replace("\u2019", "'")
    return _OPTIONAL_SPACE.sub("", " ".join(name.split()))


def name_list(given: Iterable[str]) -> list[str]:
    """One name may be given bare, and is then not its letters."""
    return [given] if isinstance(given, str) else list(given)


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def joined(values: Sequence[str]) -> str:
    return ("; " if any("," in value for value in values) else ", ").join(values)


class _Held(NamedTuple):
    values: tuple[str, ...] = ()
    doubted: frozenset[str] = frozenset()


class _FactTexts(Mapping[Key, str]):
    """The facts at one moment. Any spelling of a key finds its fact."""

    def __init__(self, held: Mapping[Key, _Held]) -> None:
        self._texts = {key: joined(fact.values) for key, fact in held.items()}
        self._keys = {tuple(map(plain_name, key)): key for key in held}

    def __getitem__(self, key: Key) -> str:
        if key not in self._texts and isinstance(key, tuple):
            key = self._keys.get(tuple(plain_name(str(name)) for name in key), key)
        return self._texts[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)

    def __repr__(self) -> str:
        return repr(self._texts)


class FactStore:
    """Threads may share it. Every change takes `at`, when it happened, and its `source`."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._held: dict[Key, _Held] = {}
        self._history: list[Change] = []
        self._last_changed: dict[Key, int] = {}
        """Each fact's last place in the history, whether or not it is still held."""
        self._spellings: dict[str, str] = {}
        self._texts: _FactTexts | None = None

    @property
    def facts(self) -> Mapping[Key, str]:
        """A read-only snapshot: (subject, attribute) to the value, or to several joined."""
        with self._lock:
            if self._texts is None:
                self._texts = _FactTexts(self._held)
            return self._texts

    @property
    def doubted(self) -> frozenset[Key]:
        """The facts that may have changed."""
        with self._lock:
            return frozenset(key for key, fact in self._held.items() if fact.doubted)

    @property
    def history(self) -> tuple[Change, ...]:
        """Every change, oldest first. It is never shown to the model."""
        with self._lock:
            return tuple(self._history)

    def get(self, subject: str, attribute: str) -> str | None:
        return joined(self.values(subject, attribute)) or None

    def values(self, subject: str, attribute: str) -> tuple[str, ...]:
        """In the order that they were added."""
        return self._fact(subject, attribute).values

    def is_doubted(self, subject: str, attribute: str) -> bool:
        return bool(self._fact(subject, attribute).doubted)

    def set(
        self, subject: str, attribute: str, value: Value, *, at: When = None, source: Source = None
    ) -> None:
        """Make this the fact's only value, and end any doubt. A repeat is otherwise no change."""
        self.record(Change(subject, attribute, value_text(value), at=moment(at), source=source))

    def add(
        self, subject: str, attribute: str, value: Value, *, at: When = None, source: Source = None
    ) -> None:
        """Give the fact one more value. A doubt about its other values stays."""
        text = value_text(value)
        self.record(Change(subject, attribute, text, "add", at=moment(at), source=source))

    def discard(
        self, subject: str, attribute: str, value: Value, *, at: When = None, source: Source = None
    ) -> None:
        """Take one value away, if it is there. The fact goes with its last value."""
        text = value_text(value)
        self.record(Change(subject, attribute, text, "discard", at=moment(at), source=source))

    def remove(
        self, subject: str, attribute: str, *, at: When = None, source: Source = None
    ) -> None:
        """Take a fact off the sheet, if it is there. `save` leaves out its old values."""
        self.record(Change(subject, attribute, None, at=moment(at), source=source))

    def doubt(
        self, subject: str, attribute: str, *, at: When = None, source: Source = None
    ) -> None:
        """Mark a fact as perhaps changed, until it is set or each value is added or discarded."""
        self.record(Change(subject, attribute, None, "doubt", at=moment(at), source=source))

    def record(self, *changes: Change) -> tuple[Change, ...]:
        """Make the changes in one step, or none if one is bad. Gives those that had an effect."""
        checked = [_checked(change) for change in changes]
        with self._lock:
            before = len(self._history)
            for change in checked:
                self._make(change)
            return tuple(self._history[before:])

    def snapshot(self) -> Self:
        """A copy that later changes do not reach, for reading several things that must agree."""
        return copy.copy(self)

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            state = {name: value for name, value in vars(self).items() if name != "_lock"}
            changing = ("_held", "_history", "_last_changed", "_spellings")
            return state | {name: state[name].copy() for name in changing}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    def _fact(self, subject: str, attribute: str) -> _Held:
        with self._lock:
            return self._held.get((self._spelt(subject), self._spelt(attribute)), _Held())

    def _spelt(self, name: str) -> str:
        """A name keeps the spelling that it first had."""
        if not isinstance(name, str):
            return name
        known = self._spellings.get(plain_name(name))
        return known or tidy(name)

    def _make(self, change: Change) -> None:
        key = self._spelt(change.subject), self._spelt(change.attribute)
        before = self._held.get(key, _Held())
        if (after := _after(before, change)) == before:
            return
        if after.values:
            self._held[key] = after
        else:
            del self._held[key]
        self._spellings.update((plain_name(name), name) for name in key)
        self._last_changed[key] = len(self._history)
        self._history.append(replace(change, subject=key[0], attribute=key[1]))
        self._texts = None


def without_removed(history: Sequence[Change]) -> list[Change]:
    """A history that leads to the same facts, and has nothing that was removed or discarded."""
    held: dict[Key, _Held] = {}
    # The last change that took away a whole fact, or one value of it.
    emptied: dict[Key, int] = {}
    discarded: dict[tuple[Key, str], int] = {}
    for index, change in enumerate(history):
        held[change.key] = _after(held.get(change.key, _Held()), change)
        if not held[change.key].values:
            emptied[change.key] = index
        elif change.kind == "discard":
            discarded[change.key, plain_name(change.value or "")] = index
    kept = FactStore()
    for index, change in enumerate(history):
        if index <= emptied.get(change.key, -1):
            continue
        if index > discarded.get((change.key, plain_name(change.value or "")), -1):
            kept.record(change)
        elif change.kind == "set":  # It still ended the values before it.
            kept.record(replace(change, value=None))
    return list(kept.history)


def _after(fact: _Held, change: Change) -> _Held:
    if change.kind == "doubt":
        return _Held(fact.values, frozenset(fact.values))
    if change.value is None:
        return _Held()
    if change.kind == "set":
        return _Held((change.value,))
    same = {value for value in fact.values if plain_name(value) == plain_name(change.value)}
    if change.kind == "add":
        return _Held(fact.values if same else (*fact.values, change.value), fact.doubted - same)
    return _Held(tuple(value for value in fact.values if value not in same), fact.doubted - same)


def _checked(change: Change) -> Change:
    if change.kind not in get_args(ChangeKind):
        kinds = ", ".join(get_args(ChangeKind))
        raise InputError(f"A change's kind must be one of {kinds}, not {change.kind!r}.")
    if not isinstance(change.source, Source):
        raise InputError(f"A change's source must be text or a number, not {change.source!r}.")
    _text("subject", change.subject)
    _text("attribute", change.attribute)
    bare = change.kind == "doubt" or (change.kind == "set" and change.value is None)
    return replace(change, value=None if bare else value_text(change.value), at=moment(change.at))


def value_text(value: object) -> str:
    """Dates and times are written as in ISO 8601, which no reader takes for another day."""
    # NumPy's boolean is no Real.
    boolean = type(value).__name__ in ("bool", "bool_")
    if boolean or isinstance(value, Real | Decimal | date | time):
        return str(value)
    return _text("value", value)


def moment(at: object) -> date | None:
    if at is None or isinstance(at, date):
        return at
    for kind in (date, datetime) if isinstance(at, str) else ():
        with suppress(ValueError):
            return kind.fromisoformat(str(at))
    raise InputError(f"at must be a date, a datetime or ISO 8601 text, not {at!r}.")


def _text(name: str, given: object) -> str:
    if not isinstance(given, str) or not plain_name(one_line(given)):
        raise InputError(f"A fact's {name} must be text that is not blank, not {given!r}.")
    return given
