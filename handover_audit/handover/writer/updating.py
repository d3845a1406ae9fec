"""Keep a sheet up to date from a conversation, with any model and no framework."""

import inspect
import re
import threading
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from handover_audit.errors import InputError
from handover_audit.handover.changes import Change, source_of
from handover_audit.handover.facts import Source, When, moment, name_list, tidy
from handover_audit.handover.sheet import Sheet
from handover_audit.handover.writer import prompt
from handover_audit.handover.writer.checks import EvidenceCheck, changes_for, spelt_as_known
from handover_audit.handover.writer.context import (
    AllowedValues,
    Said,
    Spoken,
    Tracked,
    WriterContext,
    recent,
    said,
)
from handover_audit.handover.writer.missed import close_facts
from handover_audit.handover.writer.reply import WriterReply, read_claims, schema

Request = list[dict[str, str]]
ModelReply = str | Mapping[str, Any] | None

# Forgetting to declare these could hurt somebody.
_SEVERAL_BY_DEFAULT = re.compile(r"all?erg|intoleran|unverträglich", re.IGNORECASE)


class SheetWriter:
    """Asks a model what a message changes, and checks that the words it quotes were said.

    `values` maps an attribute to the values it can take, or to {value: other names}.
    `speaker` is the subject that "I" and "my" refer to.
    A new value joins the old ones of the attributes in `several`: by default, allergies.
    With `literal`, a listed value counts only if somebody used one of its names.
    A fact that may have changed, and could not be brought up to date, is doubted.
    """

    def __init__(
        self,
        sheet: Sheet,
        attributes: Iterable[str],
        *,
        values: Mapping[str, AllowedValues] | None = None,
        speaker: str | None = None,
        several: Iterable[str] | None = None,
        literal: bool = False,
    ) -> None:
        names, values = name_list(attributes), values or {}
        if not names or any("|" in name or not name.strip() for name in names):
            raise InputError("Name at least one attribute to track. None may be blank or hold '|'.")
        for attribute, known in values.items():
            if attribute not in names or isinstance(known, str):
                raise InputError(f"values[{attribute!r}] must be a list, for a tracked attribute.")
        lists = name_list(filter(_SEVERAL_BY_DEFAULT.search, names) if several is None else several)
        if untracked := set(lists) - set(names):
            raise InputError(f"several names {min(untracked)!r}, which is not a tracked attribute.")
        self.sheet = sheet
        self.rejected = 0
        """Failed calls, and replies of which any part was unusable or unconfirmed."""
        self._tracked = {
            tidy(name): Tracked(tidy(name), values.get(name, ()), name in lists) for name in names
        }
        self._speaker, self._literal = speaker, literal
        self._prefixes: dict[bool, list[Said]] = {}
        self._lock = threading.Lock()

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of a reply to a `structured` request."""
        return schema(self._tracked)

    def request(
        self,
        message: Spoken,
        *,
        earlier: Iterable[Spoken] = (),
        at: When = None,
        source: Source = None,
        structured: bool = False,
    ) -> Request:
        """The chat messages to send. `at` and `source` matter only to `accept`."""
        if structured not in self._prefixes:
            fixed = prompt.prefix(self.sheet, self._tracked, self._speaker, structured)
            self._prefixes[structured] = fixed
        sheet = self.sheet.snapshot()
        spoken = said(message, sheet.frame), recent(earlier, sheet.frame)
        context = WriterContext(*spoken, sheet, self._tracked, self._speaker)
        turns = self._prefixes[structured] + prompt.question(context)
        return [{"role": turn.role, "content": turn.text} for turn in turns]

    def accept(
        self,
        message: Spoken,
        reply: ModelReply,
        *,
        earlier: Iterable[Spoken] = (),
        at: When = None,
        source: Source = None,
    ) -> tuple[Change, ...]:
        """Apply the reply, which is None if the call failed. Gives the changes, less any doubts."""
        usable, turn = isinstance(reply, str | Mapping | None), said(message, self.sheet.frame)
        turn = turn._replace(at=moment(at) or turn.at)
        turns = recent(earlier, self.sheet.frame)
        source = source_of(turn.text) if source is None else source
        with self._lock:
            changes = self._changes(turn, turns, read_claims(reply if usable else None))
            made = self.sheet.record(*(replace(c, at=turn.at, source=source) for c in changes))
        if not usable:
            raise InputError(f"The model must return text or a dict, not {type(reply).__name__}.")
        return tuple(change for change in made if change.kind != "doubt")

    def update(
        self,
        message: Spoken,
        model: Callable[..., ModelReply],
        *,
        earlier: Iterable[Spoken] = (),
        at: When = None,
        source: Source = None,
    ) -> tuple[Change, ...]:
        """If `model` raises, the facts concerned are doubted before the error is passed on."""
        earlier, keywords = self._prepared(model, earlier)
        request = self.request(message, earlier=earlier, structured=bool(keywords))
        reply = None
        try:
            reply = model(request, **keywords)
        finally:
            made = self.accept(message, reply, earlier=earlier, at=at, source=source)
        return made

    async def aupdate(
        self,
        message: Spoken,
        model: Callable[..., Awaitable[ModelReply]],
        *,
        earlier: Iterable[Spoken] = (),
        at: When = None,
        source: Source = None,
    ) -> tuple[Change, ...]:
        earlier, keywords = self._prepared(model, earlier)
        request = self.request(message, earlier=earlier, structured=bool(keywords))
        reply = None
        try:
            reply = await model(request, **keywords)
        finally:
            made = self.accept(message, reply, earlier=earlier, at=at, source=source)
        return made

    def _prepared(
        self, model: Callable[..., object], earlier: Iterable[Spoken]
    ) -> tuple[list[Said], dict[str, Any]]:
        """The earlier turns as they are now, and the schema if the model has a parameter for it."""
        try:
            structured = "schema" in inspect.signature(model).parameters
        except ValueError:
            structured = False
        return recent(earlier, self.sheet.frame), {"schema": self.schema} if structured else {}

    def _changes(self, message: Said, earlier: list[Said], reply: WriterReply) -> list[Change]:
        sheet = self.sheet.snapshot()
        subjects = {subject for subject, _ in sheet.facts}
        claims = [spelt_as_known(c, subjects, self._speaker, message.text) for c in reply.claims]
        context = WriterContext(message, earlier, sheet, self._tracked, self._speaker, claims)
        by_claim = list(map(EvidenceCheck(context, self._literal).verdicts, claims))
        verdicts = [verdict for each in by_claim for verdict in each]
        changes = list(changes_for(verdicts, context))
        failed = not reply.complete or (bool(claims) and not verdicts)
        self.rejected += failed or not all(by_claim) or any(c.kind == "doubt" for c in changes)
        doubts = set(close_facts(context, verdicts))
        if failed:
            doubts |= set(context.concerned) - {each.key for each in verdicts if each.confirmed}
        return changes + [Change(*key, None, "doubt") for key in sorted(doubts)]
