"""Turn a model's claims into changes. The model does the reading: we only check what was said.

A confirmed claim is applied. An unconfirmed value joins the old ones, in doubt. A value that nobody
said is never shown, and leaves only the doubt.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from handover_audit.handover.changes import Change, Key
from handover_audit.handover.writer.context import (
    Said,
    Tracked,
    WriterContext,
    is_pronoun,
    is_question,
    is_yes_or_no,
)
from handover_audit.handover.writer.reply import ADD, REMOVE, SET, UNSURE, Claim
from handover_audit.text.cues import cue, pattern
from handover_audit.text.dates import anchored, relative_phrases, resolved
from handover_audit.text.values import names_found
from handover_audit.text.words import fold

NOT_KNOWN = "(see the conversation)"
"""Stands for the value of a new fact, since a doubt needs a line to be shown on."""


class Verdict(NamedTuple):
    """A claim in the sheet's spelling. `value` is empty if there is none that may be shown."""

    key: Key
    action: str
    value: str
    confirmed: bool


def spelt_as_known(claim: Claim, subjects: set[str], speaker: str | None, message: str) -> Claim:
    """The model may shorten "Omar Haddad", but an "Omar" in the message may be somebody else."""
    name = re.sub(f"['\u2019]s(?: {re.escape(claim.attribute)})?$", "", claim.name)
    bare = fold(name).removeprefix("the ")
    if speaker is not None and (
        bare == fold(speaker) or cue("writer_first_person").fullmatch(bare)
    ):
        return claim._replace(name=speaker)
    same = [each for each in subjects if fold(each).removeprefix("the ") == bare]
    longer = [each for each in subjects if is_short_for(name, each)]
    if not same and len(longer) == 1 and name not in names_found({name, *subjects}, message):
        same = longer
    return claim._replace(name=name if name in same else min(same, default=name))


def is_short_for(name: str, subject: str) -> bool:
    return set() < set(fold(name).split()) < set(fold(subject).split())


class EvidenceCheck:
    """With `literal`, a listed value is like any other: somebody must have said it."""

    def __init__(self, context: WriterContext, literal: bool) -> None:
        self._context, self._sheet, self._literal = context, context.sheet, literal
        self._turns = [context.message, *reversed(context.earlier)]
        self._attributes = {_words(name): each for name, each in context.tracked.items()}

    def verdicts(self, claim: Claim) -> list[Verdict]:
        """One for each value, or none for an untracked attribute or a subject nobody named."""
        attribute = self._attributes.get(_words(claim.attribute))
        if attribute is None or not self._is_subject(claim.name):
            return []
        key = claim.name, attribute.name
        if claim.action == UNSURE or (claim.action != REMOVE and not claim.value):
            return [Verdict(key, UNSURE, "", False)]
        if claim.action == SET and attribute.several:
            claim = claim._replace(action=ADD)
        check = self._removal if claim.action == REMOVE else self._statement
        return [check(claim._replace(value=v), attribute) for v in self._values(claim, attribute)]

    def _is_subject(self, name: str) -> bool:
        context = self._context
        if not _words(name) or is_pronoun(name):
            return False
        known = name == context.speaker or any(name == subject for subject, _ in context.keys)
        return known or any(names_found([name], turn.text) for turn in self._turns)

    def _values(self, claim: Claim, attribute: Tracked) -> list[str]:
        if claim.value in attribute.listed:
            return [claim.value]
        # A full stop usually ends the model's sentence, and is no part of the value.
        key, value = (claim.name, attribute.name), claim.value.removesuffix(".")
        parts = [value]
        if claim.action == ADD and not attribute.gives(value, self._context.message.text):
            parts = re.split(rf"[,;]? {pattern('writer_and')} |[,;] ", value)
        held = {fold(each).removesuffix("."): each for each in self._sheet.values(*key)}
        if fold(value) in held:
            return [held[fold(value)]]
        return attribute.listed_in(value) or [held.get(fold(part), part) for part in parts]

    def _statement(self, claim: Claim, attribute: Tracked) -> Verdict:
        key, value = (claim.name, attribute.name), claim.value
        is_closed = value in attribute.listed if attribute.listed else is_yes_or_no(value)
        turn = next((turn for turn in self._turns if self._gives(attribute, value, turn)), None)
        if is_closed and not self._literal and self._is_paraphrase(claim, attribute):
            current = True
        elif turn is not None:
            current = self._is_current(key, value, turn)
        elif holders := {k[0] for k in self._sheet.facts if value in self._sheet.values(*k)}:
            # Said too long ago to check, as when a flight's city becomes the hotel's.
            current = claim.name in holders and not self._sheet.values(*key)
        else:
            return Verdict(key, claim.action, "", False)
        passages = [each for each in self._context.sentences if attribute.gives(value, each)]
        is_allowed = is_closed or not attribute.listed
        is_quoted = any(_holds(each.text, claim) for each in self._turns)
        confirmed = current and is_allowed and is_quoted and self._is_about(claim, passages)
        if not is_closed and value not in self._sheet.values(*key):
            value = self._dated(value, turn)
        return Verdict(key, claim.action, value, confirmed)

    def _removal(self, claim: Claim, attribute: Tracked) -> Verdict:
        """There is no new value to look for, so the words must be about this subject alone."""
        key, context = (claim.name, attribute.name), self._context
        held = self._sheet.values(*key)
        removed = [claim.value] if claim.value else held

        def supports(passage: str) -> bool:
            if claim.name not in context.about(passage) or context.named(passage) - {claim.name}:
                return False
            is_named = all(attribute.gives(value, passage) for value in removed)
            if attribute.several:
                return is_named
            speaks_of_it = (is_named or attribute.is_named_in(passage)) and not is_question(passage)
            return self._singles_out_words(claim) or speaks_of_it

        confirmed = {*removed} <= {*held} and any(map(supports, self._quoted_passages(claim)))
        return Verdict(key, REMOVE, claim.value, confirmed)

    def _quoted_passages(self, claim: Claim) -> list[str]:
        """The sentences of the message that hold the quote. With no quote, all of them."""
        whole = [self._context.message.text] if _holds(self._context.message.text, claim) else []
        return [each for each in self._context.sentences if _holds(each, claim)] or whole

    def _is_about(self, claim: Claim, passages: list[str]) -> bool:
        passages = passages or self._quoted_passages(claim) or self._context.sentences
        # The value may be a subject too, as in "His manager is Mei."
        passages = [passage.replace(claim.value, "") for passage in passages]
        return any(claim.name in self._context.about(passage) for passage in passages)

    def _is_paraphrase(self, claim: Claim, attribute: Tracked) -> bool:
        """Whether other words may stand for a listed value, as "on a budget" does for cheap."""
        context, held = self._context, self._sheet.values(claim.name, attribute.name)
        listed = attribute.listed_in(claim.quote or context.message.text)
        others = set(listed) - {*held, *(each.value for each in context.claims)}
        if claim.value in held or others or not _holds(context.message.text, claim):
            return False
        if self._singles_out_words(claim):
            return True
        partly_said = names_found(claim.value.split(), context.message.text)
        return bool(partly_said) or any(attribute.is_named_in(t.text) for t in self._turns[:2])

    def _singles_out_words(self, claim: Claim) -> bool:
        """A small model copies the whole message beside whatever it has made up."""
        return _words(claim.quote) not in ("", _words(self._context.message.text))

    def _is_current(self, key: Key, value: str, turn: Said) -> bool:
        """The likeliest slip of all is an old value, copied from an old turn."""
        if turn is self._context.message:
            return True
        past = {change.value for change in self._sheet.history if change.key == key}
        named = self._context.named(turn.text) - {value}
        if named and key[0] not in named and key[0] != self._context.speaker:
            return False
        answered = turn is self._turns[1] and turn.role != self._context.message.role
        return not past or (answered and value not in past - {*self._sheet.values(*key)})

    def _gives(self, attribute: Tracked, value: str, turn: Said) -> bool:
        days = (resolved(phrase, turn.at) for phrase in relative_phrases(turn.text))
        return attribute.gives(value, turn.text) or (value[:1].isdigit() and value in days)

    def _dated(self, value: str, turn: Said | None) -> str:
        if turn is None:
            return value
        # The model may have shortened "next Friday" to "Friday".
        longer = [p for p in relative_phrases(turn.text) if fold(p).endswith(f" {fold(value)}")]
        return anchored(longer[0] if longer else value, turn.at)


def changes_for(verdicts: list[Verdict], context: WriterContext) -> Iterator[Change]:
    for key in dict.fromkeys(verdict.key for verdict in verdicts):
        held = context.sheet.values(*key)
        own = [verdict for verdict in verdicts if verdict.key == key]
        stated = [verdict for verdict in own if verdict.action != REMOVE]
        new = {verdict.value for verdict in stated if verdict.value not in held}
        if any(each.action == SET and each.confirmed and each.value in new for each in own):
            own = stated  # The new value replaces whatever the model also removed.
        # Two new values for one fact may be a history, a list or a choice.
        rivals = len(new) > 1 and any(verdict.action == SET for verdict in stated)
        doubted = rivals or any(_is_unsettled(verdict, held) for verdict in own)
        for verdict in own:
            if verdict.action == REMOVE and verdict.confirmed and not (doubted and stated):
                yield Change(*key, verdict.value or None, "discard" if verdict.value else "set")
        for verdict in stated:
            if verdict.value in held and (new or not verdict.confirmed):
                continue
            if verdict.value:
                replaces = verdict.action == SET and not doubted
                yield Change(*key, verdict.value, "set" if replaces else "add")
        if stated and not held and not any(new):
            yield Change(*key, NOT_KNOWN)
        if doubted:
            yield Change(*key, None, "doubt")


def _is_unsettled(verdict: Verdict, held: tuple[str, ...]) -> bool:
    """A value that is only copied from the record changes nothing, and so needs no evidence."""
    return not verdict.confirmed and (verdict.action == REMOVE or verdict.value not in held)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", fold(text)))


def _holds(text: str, claim: Claim) -> bool:
    """Whether `text` has the claim's quote, whatever the case and punctuation, or cut by "..."."""
    words = _words(text)
    return all(_words(piece) in words for piece in fold(claim.quote).split("..."))
