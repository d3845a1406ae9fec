"""The handover sheet: the current value of each fact, put where the model reads it last."""

import inspect
import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, Self

from handover_audit.errors import InputError
from handover_audit.handover.changes import Key
from handover_audit.handover.facts import FactStore, name_list, plain_name, without_removed
from handover_audit.handover.framing import FOOTER, HEADER, NOTE, Frame, fill, rough_tokens
from handover_audit.handover.placing import (
    FAR_BACK,
    GONE,
    holds_signed_thinking,
    latest_input,
    news,
    place,
    place_at,
    remove_sheets,
    sheets_sent,
    split_sheets,
)
from handover_audit.text.messages import AnyMessage, checked, turns_of

DEFAULT_WORDING = "{subject}'s {attribute} is {value}."
DOUBT_WORDING = "Unconfirmed, may have changed: {line}"
FOCUSED_TOKEN_LIMIT = 8000
_ANY_VALUE = "\ufffc"


class Gate(Protocol):
    def select(self, message: str, sheet: "Sheet") -> Collection[Key]:
        """The (subject, attribute) keys of the few facts that matter most to `message`.

        If it has the keyword `earlier`, it gets the turns before the message as `role` and
        `content` dicts. If it has `later`, it gets those of the tool loop since.
        """


class Sheet(FactStore):
    """Facts that are rewritten, never appended, so the model sees no old value among them.

    `wording` maps an attribute to its line, over {subject}, {attribute} and {value}.
    With `focus` (True, or a gate of your own), the few lines that bear on the latest message are
    said again at the end. Lines are left out only past `token_limit`, and never those of the
    `pinned` attributes. By default a focused sheet has 8,000 tokens, and any other has no limit.
    `header` and `footer` are the sheet's first and last line, by which `apply` knows it again.
    `doubt_wording` goes around the {line} of a fact that may have changed.
    """

    def __init__(
        self,
        wording: Mapping[str, str] | None = None,
        *,
        focus: Gate | bool = False,
        pinned: Iterable[str] = (),
        token_limit: int | None = None,
        header: str = HEADER,
        footer: str = FOOTER,
        doubt_wording: str = DOUBT_WORDING,
    ) -> None:
        super().__init__()
        self._doubt_wording = _checked_doubt_wording(doubt_wording)
        self.frame = Frame(header, footer)
        self._wording = _checked_wording({} if wording is None else wording)
        self._pinned = frozenset(map(plain_name, name_list(pinned)))
        self._gate = _gate_for(focus)
        self._token_limit = token_limit
        if token_limit is not None:
            _check_tokens("token_limit", token_limit)

    def line(self, subject: str, attribute: str, value: str) -> str:
        """How this sheet words a fact, whether or not it holds it. A doubted one says so."""
        return self._line((subject, attribute), value, self.is_doubted(subject, attribute))

    def render(self, message: str | None = None, *, earlier: Iterable[Any] = ()) -> str:
        """The sheet's text, or "" with no line to show.

        A focused sheet points at what bears on `message`, which may follow on from `earlier`.
        """
        now = self.snapshot()
        pointed = [] if message is None else now._pointed(message, now._turns(earlier), [])
        return now._whole(pointed)

    def apply(
        self, messages: Iterable[AnyMessage], *, append_only: bool = False, far_back: int = FAR_BACK
    ) -> list[AnyMessage]:
        """A copy of `messages` with one sheet, in the latest user message or tool result.

        With `append_only`, earlier sheets stay and nothing that was sent is changed, so keep the
        returned list as the conversation. A sheet is then added only if it has news, or if its
        lines were last shown more than `far_back` tokens ago.
        A history that holds signed thinking is always appended to.
        """
        listed = checked(messages)
        if not (append_only or any(map(holds_signed_thinking, listed))):
            cleaned = remove_sheets(listed, self.frame)
            return place(cleaned, self.text_for(cleaned))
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
        _check_tokens("far_back", far_back)
        now = self.snapshot()
        turns = now._turns(messages)
        # Where a server holds the history, a request may have nothing but tool results.
        users = [index for index, turn in enumerate(turns) if turn["role"] == "user"]
        asked = users[-1] if users else len(turns) - 1
        message = turns[asked]["content"] if turns else ""
        try:
            pointed = now._pointed(message, turns[:asked], turns[asked + 1 :])
        except Exception as error:  # The facts matter more than the pointing.
            logging.getLogger(__name__).warning("The sheet is sent without focus: %r", error)
            pointed = []
        if append_only or any(map(holds_signed_thinking, messages)):
            return now._appended(pointed, sheets_sent(messages, self.frame), far_back)
        return now._whole(pointed)

    def prune(self, messages: Iterable[AnyMessage]) -> list[AnyMessage]:
        """A copy of `messages` without earlier sheets, or statements that were since superseded.

        A history that holds signed thinking may not change, and is given back whole.
        """
        from handover_audit.handover.pruning import pruned

        listed = checked(messages)
        if any(map(holds_signed_thinking, listed)):
            return listed
        return pruned(remove_sheets(listed, self.frame), self.snapshot())

    def _turns(self, messages: Iterable[Any]) -> list[dict[str, str]]:
        return [] if self._gate is None else turns_of(remove_sheets(messages, self.frame))

    def _pointed(
        self, message: str, earlier: list[dict[str, str]], later: list[dict[str, str]]
    ) -> list[Key]:
        if self._gate is None:
            return []
        around = {"earlier": earlier, "later": later}
        takes = inspect.signature(self._gate.select).parameters
        turns = {name: given for name, given in around.items() if name in takes}
        relevant = frozenset(self._gate.select(message, self, **turns))
        pointed = [key for key in self.facts if key in relevant]
        # To repeat every line singles out none.
        return pointed if len(pointed) < len(self.facts) else []

    def _within_limit(self, pointed: list[Key]) -> list[Key]:
        """Pinned facts, then those pointed at, the rest of their subjects', and the newest."""
        limit = self._token_limit
        if limit is None:
            if self._gate is None:
                return list(self.facts)
            limit = FOCUSED_TOKEN_LIMIT
        first, subjects = set(pointed), {subject for subject, _ in pointed}
        pinned = {key for key in self.facts if plain_name(key[1]) in self._pinned}

        def rank(key: Key) -> tuple[bool, bool, bool, int]:
            return key in pinned, key in first, key[0] in subjects, self._last_changed[key]

        kept = []
        for key in sorted(self.facts, key=rank, reverse=True):
            if (cost := rough_tokens(self._true_line(key))) <= limit or key in pinned:
                kept.append(key)
                limit -= cost
        return kept

    def _whole(self, pointed: list[Key]) -> str:
        shown = self._within_limit(pointed)
        lines = [*self._lines(shown), *self._notes(shown)]
        return self.frame.around(lines, self._lines({*pointed} & {*shown}))

    def _appended(self, pointed: list[Key], sheets: list[tuple[str, int]], far_back: int) -> str:
        """The whole sheet if there is news, or only the pointer if that alone has moved."""
        shown, notes = self._within_limit(pointed), {NOTE, self._note}
        sent = (
            (line, since)
            for text, since in sheets
            for line in self.frame.lines_in(text)
            if line not in notes
        )
        lines = {key: self._true_line(key) for key in self._last_changed}
        keys, withdrawn = news(sent, lines, shown, self._facts_worded_as(lines), far_back)
        again = self._lines({*pointed} & {*shown})
        if keys or withdrawn or not sheets:
            return self.frame.around([*self._lines(keys), *withdrawn, *self._notes(shown)], again)
        moved = again != self.frame.pointed_in(sheets[-1][0])
        return self.frame.around([], again) if moved else ""

    @property
    def _note(self) -> str:
        return self.frame.line(getattr(self._gate, "note", "") or NOTE)

    def _notes(self, shown: Collection[Key]) -> list[str]:
        return [self._note] if len(shown) < len(self.facts) else []

    def _lines(self, keys: Iterable[Key]) -> list[str]:
        return [self._true_line(key) for key in sorted(keys, key=_alphabetical)]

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
        shapes: dict[tuple[str, str], list[Key]] = {}
        for key in keys:
            gone = self.frame.line(fill(GONE, subject=key[0], attribute=key[1]))
            shapes.setdefault((gone, ""), []).append(key)
            for doubted in (False, True):
                start, *_, end = self._line(key, _ANY_VALUE, doubted).split(_ANY_VALUE)
                shapes.setdefault((start, end), []).append(key)
        # Looking up a line's ends costs the same however many facts there are.
        sizes = {(len(start), len(end)) for start, end in shapes}
        return lambda line: [
            key
            for start, end in sizes
            for key in shapes.get((line[:start], line[len(line) - end :]), ())
        ]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the options and the history, without the values that were removed or discarded."""
        from handover_audit.handover import storage

        saved = storage.SheetFile(
            wording=self._wording,
            pinned=sorted(self._pinned),
            token_limit=self._token_limit,
            history=without_removed(self.history),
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
                token_limit=saved.token_limit,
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


def _check_tokens(name: str, tokens: object) -> None:
    if not isinstance(tokens, int) or tokens < 0:
        raise InputError(f"{name} must be a whole number of tokens, not {tokens!r}.")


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
