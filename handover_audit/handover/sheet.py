"""The handover sheet: the current value of each fact, put where the model reads it last."""

from collections.abc import Collection, Iterable, Mapping
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import Protocol, Self

from handover_audit.errors import InputError
from handover_audit.handover.changes import Change, Key
from handover_audit.handover.framing import FOOTER, HEADER, Frame, fill, one_line
from handover_audit.handover.placing import AnyMessage, latest_user_text, place, remove_sheets

DEFAULT_WORDING = "{subject}'s {attribute} is {value}."


class Gate(Protocol):
    def select(self, message: str, sheet: "Sheet") -> Collection[Key]:
        """The (subject, attribute) keys of the sheet's facts that matter to `message`."""


class Sheet:
    """Facts that are rewritten, never appended, so the model sees no old value among them.

    `wording` maps an attribute to its line, over {subject}, {attribute} and {value}.
    With `focus` (True, or a gate of your own), `apply` shows only the lines relevant to the
    latest user message, and those of the `pinned` attributes.
    `header` and `footer` are the sheet's first and last line, by which `apply` knows it again.
    """

    def __init__(
        self,
        wording: Mapping[str, str] | None = None,
        *,
        focus: Gate | bool = False,
        pinned: Iterable[str] = (),
        header: str = HEADER,
        footer: str = FOOTER,
    ) -> None:
        self.frame = Frame(header, footer)
        self._wording = _checked_wording({} if wording is None else wording)
        self._pinned = frozenset([pinned] if isinstance(pinned, str) else pinned)
        self._gate = _gate_for(focus)
        self._facts: dict[Key, str] = {}
        self._history: list[Change] = []

    @property
    def facts(self) -> Mapping[Key, str]:
        """A read-only view: (subject, attribute) to the current value."""
        return MappingProxyType(self._facts)

    @property
    def history(self) -> tuple[Change, ...]:
        """Every change, oldest first. It is never shown to the model."""
        return tuple(self._history)

    def get(self, subject: str, attribute: str) -> str | None:
        return self._facts.get((subject, attribute))

    def set(self, subject: str, attribute: str, value: str | float) -> None:
        """Give a fact its current value. Repeating the current value is not a change."""
        key = subject, attribute = _text("subject", subject), _text("attribute", attribute)
        value = _text("value", str(value) if isinstance(value, int | float) else value)
        if self._facts.get(key) != value:
            self._facts[key] = value
            self._history.append(Change(subject, attribute, value))

    def remove(self, subject: str, attribute: str) -> None:
        """Take a fact off the sheet, if it is there. Its old values stay in the history."""
        subject, attribute = _text("subject", subject), _text("attribute", attribute)
        if self._facts.pop((subject, attribute), None) is not None:
            self._history.append(Change(subject, attribute, None))

    def record(self, change: Change) -> None:
        """Make a change from a history: `set`, or `remove` if its value is None."""
        if change.value is None:
            self.remove(*change.key)
        else:
            self.set(*change.key, change.value)

    def line(self, subject: str, attribute: str, value: str) -> str:
        """How this sheet words a fact, whether or not it holds it."""
        template = self._wording.get(attribute, DEFAULT_WORDING)
        return self.frame.line(fill(template, subject=subject, attribute=attribute, value=value))

    def render(self, message: str | None = None) -> str:
        """The sheet's text, or "" with no line to show. A focused sheet narrows to `message`."""
        shown: Iterable[Key] = self._facts
        if self._gate is not None and message is not None:
            relevant = frozenset(self._gate.select(message, self))
            shown = [key for key in shown if key in relevant or key[1] in self._pinned]
        ordered = sorted(shown, key=_alphabetical)
        return self.frame.around([self.line(*key, self._facts[key]) for key in ordered])

    def apply(self, messages: Iterable[AnyMessage]) -> list[AnyMessage]:
        """A copy of `messages` with one sheet, at the start of the latest user message."""
        cleaned = remove_sheets(messages, self.frame)
        return place(cleaned, self.render(latest_user_text(cleaned)))

    def save(self, path: str | PathLike[str]) -> None:
        from handover_audit.handover import storage

        saved = storage.SheetFile(
            wording=self._wording,
            pinned=sorted(self._pinned),
            history=self._history,
            header=self.frame.header,
            footer=self.frame.footer,
        )
        storage.write(Path(path), saved)

    @classmethod
    def load(cls, path: str | PathLike[str], *, focus: Gate | bool = False) -> Self:
        """The saved sheet. A gate is code and is not saved, so pass `focus` again."""
        from handover_audit.handover import storage

        saved, gate = storage.read(Path(path)), _gate_for(focus)
        try:
            sheet = cls(
                saved.wording,
                focus=False if gate is None else gate,
                pinned=saved.pinned,
                header=saved.header,
                footer=saved.footer,
            )
            for change in saved.history:
                sheet.record(change)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        return sheet


def _alphabetical(key: Key) -> tuple[str, str, str, str]:
    subject, attribute = key
    return subject.casefold(), subject, attribute.casefold(), attribute


def _text(name: str, given: object) -> str:
    if not isinstance(given, str) or not one_line(given).strip():
        raise InputError(f"A fact's {name} must be text that is not blank, not {given!r}.")
    return given


def _checked_wording(wording: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(wording, Mapping):
        raise InputError("wording must map each attribute to its line.")
    for attribute, template in wording.items():
        if not isinstance(template, str) or "{value}" not in template:
            raise InputError(f"The wording of {attribute!r} must be text that holds {{value}}.")
    return dict(wording)


def _gate_for(focus: Gate | bool) -> Gate | None:
    if focus is False:
        return None
    if focus is True:
        from handover_audit.handover.memory.gate import RelevanceGate

        return RelevanceGate()
    if not callable(getattr(focus, "select", None)):
        raise InputError("focus must be True, False or a gate with select(message, sheet).")
    return focus
