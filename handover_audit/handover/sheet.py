"""The handover sheet: the current value of each fact, put where the model reads it last."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, Self

from handover_audit.errors import InputError
from handover_audit.handover.changes import Key
from handover_audit.handover.facts import FactStore, plain_name
from handover_audit.handover.framing import FOOTER, HEADER, NOTE, Frame, fill
from handover_audit.handover.placing import (
    FAR_BACK,
    GONE,
    latest_input,
    lines_sent,
    news,
    place,
    place_at,
    remove_sheets,
    split_sheets,
)
from handover_audit.text.messages import AnyMessage, checked, turns_of

DEFAULT_WORDING = "{subject}'s {attribute} is {value}."
DOUBT_WORDING = "Unconfirmed, may have changed: {line}"
_ANY_VALUE = "\ufffc"


class Gate(Protocol):
    def select(self, message: str, sheet: "Sheet") -> Collection[Key]:
        """The (subject, attribute) keys of the sheet's facts that matter to `message`.

        If it has the keyword `earlier`, it gets the turns before the message as `role` and
        `content` dicts. If it has `later`, it gets those of the tool loop since.
        """


class Sheet(FactStore):
    """Facts that are rewritten, never appended, so the model sees no old value among them.

    `wording` maps an attribute to its line, over {subject}, {attribute} and {value}.
    With `focus` (True, or a gate of your own), `apply` shows only the lines relevant to the
    latest turns, and those of the `pinned` attributes.
    `header` and `footer` are the sheet's first and last line, by which `apply` knows it again.
    `doubt_wording` goes around the {line} of a fact that may have changed.
    """

    def __init__(
        self,
        wording: Mapping[str, str] | None = None,
        *,
        focus: Gate | bool = False,
        pinned: Iterable[str] = (),
        header: str = HEADER,
        footer: str = FOOTER,
        doubt_wording: str = DOUBT_WORDING,
    ) -> None:
        super().__init__()
        self._doubt_wording = _checked_doubt_wording(doubt_wording)
        self.frame = Frame(header, footer)
        self._wording = _checked_wording({} if wording is None else wording)
        self._pinned = frozenset(map(plain_name, [pinned] if isinstance(pinned, str) else pinned))
        self._gate = _gate_for(focus)

    def line(self, subject: str, attribute: str, value: str) -> str:
        """How this sheet words a fact, whether or not it holds it. A doubted one says so."""
        return self._line((subject, attribute), value, self.is_doubted(subject, attribute))

    def render(self, message: str | None = None, *, earlier: Iterable[Any] = ()) -> str:
        """The sheet's text, or "" with no line to show.

        A focused sheet narrows to `message`, which may follow on from the `earlier` messages.
        """
        now = self.snapshot()
        if message is None:
            return now._text(now.facts)
        return now._text(*now._chosen(message, now._turns(earlier), []))

    def apply(
        self, messages: Iterable[AnyMessage], *, append_only: bool = False, far_back: int = FAR_BACK
    ) -> list[AnyMessage]:
        """A copy of `messages` with one sheet, in the latest user message or tool result.

        With `append_only`, earlier sheets stay and nothing that was sent is changed, so keep the
        returned list as the conversation. A sheet is then added only if it has news, or if its
        lines were last shown more than `far_back` tokens ago.
        """
        if not append_only:
            cleaned = remove_sheets(messages, self.frame)
            return place(cleaned, self.text_for(cleaned))
        listed = checked(messages)
        if not (text := self.text_for(listed, append_only=True, far_back=far_back)):
            return listed
        last = len(listed) - 1
        # A message that has a sheet, or a reply after it, was sent before.
        sent = latest_input(listed) < last or bool(split_sheets(listed[last], self.frame)[1])
        return place_at(listed, last, text, apart=sent)

    def text_for(
        self, messages: Sequence[Any], *, append_only: bool = False, far_back: int = FAR_BACK
    ) -> str:
        """The sheet that `apply` would add to `messages`, or "" if it would add none."""
        if not isinstance(far_back, int) or far_back < 0:
            raise InputError(f"far_back must be a whole number of tokens, not {far_back!r}.")
        now = self.snapshot()
        turns = now._turns(messages)
        # Where a server holds the history, a request may have nothing but tool results.
        users = [index for index, turn in enumerate(turns) if turn["role"] == "user"]
        asked = users[-1] if users else len(turns) - 1
        message = turns[asked]["content"] if turns else ""
        keys, note = now._chosen(message, turns[:asked], turns[asked + 1 :])
        if not append_only:
            return now._text(keys, note)
        notes = {NOTE, self.frame.line(getattr(self._gate, "note", ""))}
        sent = [each for each in lines_sent(messages, self.frame) if each[0] not in notes]
        lines = {change.key: now._true_line(change.key) for change in now.history}
        keys, withdrawn = news(sent, lines, keys, now._facts_worded_as(lines), far_back)
        return now._text(keys, *withdrawn, note) if keys or withdrawn else ""

    def prune(self, messages: Iterable[AnyMessage]) -> list[AnyMessage]:
        """A copy of `messages` without earlier sheets, or statements that were since superseded."""
        from handover_audit.handover.pruning import pruned

        return pruned(remove_sheets(messages, self.frame), self.snapshot())

    def _turns(self, messages: Iterable[Any]) -> list[dict[str, str]]:
        return [] if self._gate is None else turns_of(remove_sheets(messages, self.frame))

    def _chosen(
        self, message: str, earlier: list[dict[str, str]], later: list[dict[str, str]]
    ) -> tuple[Set[Key], str]:
        """The facts to show, and the gate's note if it had to leave some out."""
        if self._gate is None:
            return set(self.facts), ""
        around = {"earlier": earlier, "later": later}
        takes = inspect.signature(self._gate.select).parameters
        turns = {name: given for name, given in around.items() if name in takes}
        selected = self._gate.select(message, self, **turns)
        relevant = frozenset(selected)
        keys = {key for key in self.facts if key in relevant or plain_name(key[1]) in self._pinned}
        return keys, getattr(selected, "note", "") if len(keys) < len(self.facts) else ""

    def _text(self, keys: Iterable[Key], *more: str) -> str:
        lines = [self._true_line(key) for key in sorted(keys, key=_alphabetical)]
        return self.frame.around([*lines, *map(self.frame.line, filter(None, more))])

    def _line(self, key: Key, value: str, doubted: bool) -> str:
        template = self._wording.get(plain_name(key[1]), DEFAULT_WORDING)
        line = fill(template, subject=key[0], attribute=key[1], value=value)
        return self.frame.line(self._doubt_wording.replace("{line}", line) if doubted else line)

    def _true_line(self, key: Key) -> str:
        if key in self.facts:
            return self.line(*key, self.facts[key])
        return self.frame.line(fill(GONE, subject=key[0], attribute=key[1]))

    def _facts_worded_as(self, keys: Iterable[Key]) -> Callable[[str], list[Key]]:
        """Finds the facts that a line could state, with whatever value."""
        shapes = []
        for key in keys:
            gone = self.frame.line(fill(GONE, subject=key[0], attribute=key[1]))
            shapes.append((key, gone, ""))
            for doubted in (False, True):
                start, *_, end = self._line(key, _ANY_VALUE, doubted).split(_ANY_VALUE)
                shapes.append((key, start, end))
        return lambda line: [
            key for key, start, end in shapes if line.startswith(start) and line.endswith(end)
        ]

    def save(self, path: str | PathLike[str]) -> None:
        from handover_audit.handover import storage

        saved = storage.SheetFile(
            wording=self._wording,
            pinned=sorted(self._pinned),
            history=list(self.history),
            doubt_wording=self._doubt_wording,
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
                doubt_wording=saved.doubt_wording or DOUBT_WORDING,
            )
            sheet.record(*saved.history)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        return sheet


def _alphabetical(key: Key) -> tuple[str, str, str, str]:
    subject, attribute = key
    return subject.casefold(), subject, attribute.casefold(), attribute


def _checked_wording(wording: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(wording, Mapping):
        raise InputError("wording must map each attribute to its line.")
    for attribute, template in wording.items():
        if not isinstance(template, str) or "{value}" not in template:
            raise InputError(f"The wording of {attribute!r} must be text that holds {{value}}.")
    return {plain_name(str(attribute)): template for attribute, template in wording.items()}


def _checked_doubt_wording(template: str) -> str:
    if not isinstance(template, str) or "{line}" not in template or template.strip() == "{line}":
        raise InputError("doubt_wording must be text that holds {line} and a warning.")
    return template


def _gate_for(focus: Gate | bool) -> Gate | None:
    if focus is False:
        return None
    if focus is True:
        from handover_audit.handover.memory.gate import RelevanceGate

        return RelevanceGate()
    if not callable(getattr(focus, "select", None)):
        raise InputError("focus must be True, False or a gate with select(message, sheet).")
    return focus
