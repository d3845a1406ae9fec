"""Turn a model's claims into changes where the conversation bears them out, and doubt the rest."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import pairwise

from handover_audit.handover.changes import Change, ChangeKind, Key
from handover_audit.handover.writer import cues
from handover_audit.handover.writer.context import Tracked, WriterContext
from handover_audit.handover.writer.reply import ADD, REMOVE, SET, UNSURE, Claim, WriterReply
from handover_audit.text.cues import cue
from handover_audit.text.dates import relative_phrases, resolved
from handover_audit.text.values import names_found, values_found
from handover_audit.text.words import fold

_AND = re.compile(r"\s*[,;]\s+(?:(?:and|und|y) )?| (?:and|und|y|&) ")
_TITLE = re.compile(r"^(?:mrs?|ms|miss|dr|herr|frau|the)\.? ")
_NO_VALUE = re.compile(r"(?:none|unknown|n/a|no change|unchanged|not \w+)\.?")


class _Refused(Exception):
    pass


class ReplyCheck:
    """One reply to one message. `literal` refuses a listed value that nobody has named."""

    def __init__(self, context: WriterContext, at: date | None, literal: bool) -> None:
        self._context, self._sheet, self._at, self._literal = context, context.sheet, at, literal
        self._attributes = {fold(name): each for name, each in context.tracked.items()}
        self._changes: list[Change] = []
        self._doubts: set[Key] = set()
        self._settled: set[Key] = set()
        self._confirmed: set[Key] = set()
        self._explained: list[tuple[Tracked, str]] = []
        self._used: set[str] = set()
        self.refused = False
        """Whether any of the reply was unusable."""

    def changes(self, reply: WriterReply) -> list[Change]:
        self.refused = not reply.understood or bool(reply.unread)
        if self._context.small_talk:
            self.refused |= bool(reply.claims)
            missed = self._changes_in_previous_turns(reply.claims)
            return [Change(*key, None, "doubt") for key in missed]
        grouped = self._supported_claims(reply.claims)
        for key, claims in grouped.items():
            self._apply(key, claims)
        for line in reply.unread:
            named = [name for name in self._context.tracked if names_found([name], line)]
            self._doubt_concerned(named or (self._context.tracked if "|" in line else ()))
        if not reply.understood:
            self._doubt_concerned(self._context.tracked)
        for sentence in self._context.sentences:
            self._doubt_overlooked(sentence)
        return self._changes + [Change(*key, None, "doubt") for key in sorted(self._doubts)]

    def _changes_in_previous_turns(self, claims: list[Claim]) -> Iterator[Key]:
        """Thanks change nothing, but the model may have seen a change in the turns just before."""
        just_before = "\n".join(turn.text for turn in self._context.earlier[-2:])
        for key in self._context.concerned:
            held = {fold(value) for value in self._sheet.values(*key)}
            if any(
                (fold(claim.name), fold(claim.attribute)) == (fold(key[0]), fold(key[1]))
                and fold(claim.value) not in held
                and values_found([claim.value], just_before)
                for claim in claims
            ):
                yield key

    def _supported_claims(self, claims: list[Claim]) -> dict[Key, list[Claim]]:
        """The claims that stand, by fact, in the sheet's own spellings."""
        grouped: dict[Key, list[Claim]] = {}
        refused: list[tuple[Claim, Tracked | None, str | None]] = []
        for claim in claims:
            attribute = self._attributes.get(fold(claim.attribute.replace("_", " ")))
            attribute, subject = self._attributes.get(fold(claim.attribute), attribute), None
            try:
                if attribute is None:
                    raise _Refused
                subject = self._subject(claim, attribute)
                values = self._values(claim, (subject, attribute.name))
            except _Refused:
                refused.append((claim, attribute, subject))
                continue
            self._used.update(values)
            grouped.setdefault((subject, attribute.name), []).extend(
                claim._replace(value=value) for value in values
            )
        for claim, attribute, subject in refused:
            self.refused = True
            self._doubt_refused(claim, attribute, subject, alone=not grouped)
        return grouped

    def _subject(self, claim: Claim, attribute: Tracked) -> str:
        context = self._context
        name = re.sub(f"['\u2019]s(?: {re.escape(attribute.name)})?$", "", claim.name)
        folded, sentence = fold(name), self._sentence(attribute, claim.value)
        me = cues.is_one_of(folded, "first_person", "second_person")
        if context.speaker is not None and (me or folded in self._forms(context.speaker)):
            says_i = cues.has(fold(sentence), "first_person")
            if says_i or context.speaker in context.about(sentence):
                return context.speaker
            self._doubts.add((context.speaker, attribute.name))
            raise _Refused
        if me or cues.is_one_of(folded, "he_or_she", "it_or_they"):
            raise _Refused
        known = self._known_as(name)
        if len(known) > 1:
            self._doubts.update((each, attribute.name) for each in known)
            raise _Refused
        subject = known[0] if known else name
        if names_found([name], context.text) or subject in context.named(context.text):
            if not known and "'" not in folded:
                # "Ravi Rao" may be the sheet's "Ravi", or somebody else.
                shorter = [each for each in context.subjects if names_found([each], name)]
                self._doubts.update((each, attribute.name) for each in shorter)
            return subject
        values = [claim.value, *self._sheet.values(subject, attribute.name)]
        if context.named(sentence) or context.names_a_stranger(sentence, subject, values):
            raise _Refused
        spoken_of = any(names_found([name], turn.text) for turn in context.earlier)
        if known and (spoken_of or context.topic == {subject} or context.holders == {subject}):
            return subject
        if spoken_of and (values_found([claim.value], context.text) or self._points_back()):
            return subject
        raise _Refused

    def _known_as(self, name: str) -> list[str]:
        """The sheet's own spelling, so that "ravi" starts no second fact beside "Ravi Rao"."""
        subjects, forms = sorted({subject for subject, _ in self._sheet.facts}), self._forms(name)
        if name in subjects:
            return [name]
        if same := [subject for subject in subjects if fold(subject) in forms]:
            return same[:1]
        words = set(_TITLE.sub("", fold(name)).split())
        longer = (subject for subject in subjects if "'" not in fold(subject))
        return [subject for subject in longer if words and words < set(fold(subject).split())]

    @staticmethod
    def _forms(name: str) -> set[str]:
        return {fold(name), re.sub("^the ", "", fold(name)), f"the {fold(name)}"}

    def _values(self, claim: Claim, key: Key) -> list[str]:
        if claim.action == UNSURE or (claim.action == REMOVE and not claim.value):
            return [""]
        parts, attribute = _AND.split(claim.value), self._context.tracked[key[1]]
        whole = attribute.find(claim.value)[:1] and len(attribute.find(claim.value)) == 1
        listing = self._holds_several(key) or claim.action == ADD or cues.adds(self._context.folded)
        if len(parts) > 1 and listing and not whole and claim.value not in self._sheet.values(*key):
            return [self._value(claim._replace(value=part), key) for part in parts]
        return [self._value(claim, key)]

    def _value(self, claim: Claim, key: Key) -> str:
        context, attribute = self._context, self._context.tracked[key[1]]
        held = {fold(value): value for value in self._sheet.values(*key)}
        # A full stop usually ends the model's sentence, and is no part of the value.
        value = claim.value if fold(claim.value) in held else claim.value.removesuffix(".")
        if attribute.listed and fold(value) not in held:
            offered = {mention.value for mention in attribute.find(value)}
            if len(offered) != 1 or attribute.denies(min(offered), value):
                raise _Refused
            value = min(offered)
        value = held.get(fold(value), value)
        if claim.action == REMOVE:
            unnamed = not attribute.mentions(value, context.text)
            if fold(value) not in held or context.idle or (unnamed and cues.adds(context.folded)):
                raise _Refused
            return value
        if attribute.denies(value, context.text):
            raise _Refused
        if fold(value) not in held and self._only_asked_about(value, key):
            raise _Refused
        if attribute.mentions(value, context.text):
            return value if attribute.listed else self._dated(value)
        days = (resolved(phrase, self._at) for phrase in relative_phrases(context.text))
        if fold(value) in held or value in days:
            return value
        if context.idle or not self._implied(value, key):
            raise _Refused
        return value if attribute.listed else self._dated(value)

    def _only_asked_about(self, value: str, key: Key) -> bool:
        """ "Can he have ibuprofen?" is no prescription."""
        context, attribute = self._context, self._context.tracked[key[1]]
        naming = [fold(each) for each in context.sentences if attribute.mentions(value, each)]
        return bool(naming) and all(
            cues.is_question(each) and cues.ASKS_LEAVE.search(each) for each in naming
        )

    def _implied(self, value: str, key: Key) -> bool:
        """Whether a message that does not name a value may still mean it."""
        context, attribute = self._context, self._context.tracked[key[1]]
        held = self._sheet.values(*key)
        rivals = set(attribute.named(context.text)) - set(held)
        if any(
            context.listed[rival] == [key[1]] and not attribute.denies(rival, context.text)
            for rival in rivals
        ):
            return False
        earlier = any(attribute.mentions(value, turn.text) for turn in context.earlier)
        if (
            earlier
            and context.only_asks
            and not (self._points_back() or cues.replaces(context.folded))
        ):
            return False
        answering = context.earlier and context.earlier[-1].role != context.role
        if answering and attribute.mentions(value, context.previous):
            return not attribute.denies(value, context.previous)
        superseded = any(c.key == key and c.value == value for c in self._sheet.history)
        if superseded and earlier:
            # The likeliest slip of all: an old value, copied from an old turn.
            return cues.has(context.folded, "refers_back")
        borrowed = any(value in self._sheet.values(*other) for other in context.concerned)
        if earlier or ((superseded or borrowed) and self._points_back()):
            return True
        if value in attribute.samples:
            # With no word of it in the message, it was most likely copied from the prompt.
            return not self._literal and any(values_found([w], context.text) for w in value.split())
        closed = attribute.listed or cues.is_one_of(fold(value), "yes_or_no")
        return bool(closed) and not self._literal

    def _dated(self, value: str) -> str:
        # The model may have shortened "next Friday" to "Friday".
        phrases = relative_phrases(self._context.text)
        longer = [p for p in phrases if len(p) > len(value) and fold(p).endswith(f" {fold(value)}")]
        if (day := resolved(longer[0] if longer else value, self._at)) is None:
            raise _Refused
        return day

    def _apply(self, key: Key, claims: list[Claim]) -> None:
        context, attribute = self._context, self._context.tracked[key[1]]
        held = self._sheet.values(*key)
        given = list(dict.fromkeys(c.value for c in claims if c.action in (SET, ADD)))
        new = [value for value in given if value not in held]
        dropped = [c.value for c in claims if c.action == REMOVE and c.value]
        adding, sure = self._adding(key, claims, new or given)
        if any(claim.action == UNSURE for claim in claims) and not context.idle:
            self._doubts.add(key)
            self._explained.append((attribute, ""))
        if any(c.action == REMOVE and not c.value for c in claims) and not context.idle:
            dropped += self._withdrawn(key) if adding else [v for v in held if v not in given]
        if new:
            dropped += [value for value in held if attribute.denies(value, context.text)]
        if new and not adding:
            self._changes.append(Change(*key, new[-1]))
            if given[-1] != new[-1] and self._restates(attribute, given[-1]):
                self._doubts.add(key)
        elif dropped and not given and set(dropped) >= set(held):
            self._changes.append(Change(*key, None))
        else:
            # A repeat ends a doubt only if it was said, and not just copied from the record.
            said = [v for v in given if v in new or self._restates(attribute, v)]
            kind: ChangeKind = "add" if adding else "set"
            self._changes += [Change(*key, value, "discard") for value in dropped]
            self._changes += [Change(*key, value, kind) for value in said]
            self._confirmed.update([key] if said else ())
            if new and not sure and not dropped and set(held) - set(given):
                self._doubts.add(key)
        if new or dropped:
            self._settled.add(key)
            self._explained += [(attribute, value) for value in new + dropped]

    def _adding(self, key: Key, claims: list[Claim], values: list[str]) -> tuple[bool, bool]:
        """Whether the values join the old ones, and whether those are then sure to stand."""
        attribute, value = self._context.tracked[key[1]], values[0] if values else ""
        sentence = fold(self._sentence(attribute, value))
        replaces = cues.replaces(sentence)
        if self._holds_several(key):
            return True, not replaces
        # In "Make it blue, and also send the bill", the "also" is not about the colour.
        clauses = cues.clauses(sentence)
        naming = [i for i, clause in enumerate(clauses) if attribute.mentions(value, clause)]
        own = clauses[naming[-1]] if naming else sentence
        if cues.adds(own):
            return True, not replaces
        before = ", ".join(clauses[: naming[-1] + 1]) if naming else sentence
        told = any(claim.action == ADD for claim in claims)
        given = [claim.value for claim in claims if claim.action == SET]
        return told or cues.adds(before) or self._joined(attribute, given), False

    def _withdrawn(self, key: Key) -> list[str]:
        """A bare REMOVED on a list takes the values that the message names, and never others."""
        text, held = self._context.text, self._sheet.values(*key)
        named = [value for value in held if self._context.tracked[key[1]].mentions(value, text)]
        whole = self._context.names_attribute(key[1], text) and not cues.adds(fold(text))
        if len(named) == 1 or (whole and not named):
            return named or list(held)
        self._doubts.add(key)
        return []

    def _holds_several(self, key: Key) -> bool:
        return self._context.tracked[key[1]].several or len(self._sheet.values(*key)) > 1

    def _joined(self, attribute: Tracked, values: list[str]) -> bool:
        """Whether the message gives these values as "X and Y"."""
        spelt, found = attribute.search(self._context.text, *values)
        gaps = (spelt[first.end : second.start] for first, second in pairwise(found))
        return len(values) > 1 and any(_AND.fullmatch(gap) and gap != ", " for gap in gaps)

    def _restates(self, attribute: Tracked, value: str) -> bool:
        context = self._context
        if attribute.mentions(value, context.text):
            return not cues.is_question(fold(self._sentence(attribute, value)))
        agrees = cue("writer_agrees").match(context.folded) and "?" in context.previous
        return bool(agrees and attribute.mentions(value, context.previous))

    def _points_back(self) -> bool:
        return cues.has(self._context.folded, "refers_back", "agrees", "he_or_she")

    def _sentence(self, attribute: Tracked, value: str) -> str:
        """The last sentence that names the value, or else the whole message."""
        naming = [each for each in self._context.sentences if attribute.mentions(value, each)]
        return naming[-1] if naming else self._context.text

    def _doubt_concerned(self, attributes: Iterable[str]) -> None:
        if not self._context.idle:
            wanted = set(attributes)
            keys = {key for key in self._context.concerned if key[1] in wanted}
            self._doubts |= keys - self._settled

    def _doubt_refused(
        self, claim: Claim, attribute: Tracked | None, subject: str | None, alone: bool
    ) -> None:
        context = self._context
        in_message = bool(values_found([claim.value], context.text))
        if attribute is not None and in_message:
            self._explained.append((attribute, claim.value))
        if attribute is None:
            # It may be the model's own word for an attribute that is tracked.
            if in_message and (cues.replaces(context.folded) or alone):
                self._doubt_concerned(n for n, each in context.tracked.items() if not each.listed)
        elif subject is not None:
            blank = _NO_VALUE.fullmatch(fold(claim.value)) and not in_message
            offered = bool(attribute.mentions(claim.value, context.previous))
            if not blank and (offered or not context.idle):
                self._doubts.add((subject, attribute.name))
        elif in_message or context.named(context.text) or cues.replaces(context.folded):
            self._doubt_concerned([attribute.name])

    def _doubt_overlooked(self, sentence: str) -> None:
        """A model that says NONE to a plain change must not leave the old value asserted."""
        context, folded = self._context, fold(sentence)
        named, replaces = context.named(sentence), cues.replaces(folded)
        asks, personal = cues.is_question(folded), cues.has(folded, "he_or_she")
        # An assistant or a tool lists many things that are nobody's fact.
        if context.role != "user" and (
            asks or not (replaces or (named and context.role == "tool"))
        ):
            return
        subjects = context.about(sentence)
        for key in context.keys:
            if key[0] not in subjects or key in self._settled:
                continue
            attribute, held = context.tracked[key[1]], self._sheet.values(*key)
            if not named and context.names_a_stranger(sentence, key[0], held) and not replaces:
                continue
            in_sentence = any(attribute.mentions(value, sentence) for value in held)
            # "Can he have ibuprofen?" changes nothing, but "Any Thai food?" is a new wish.
            wish = key[0] == context.speaker and not (personal or in_sentence or attribute.several)
            wish = wish and not cues.ASKS_LEAVE.search(folded)
            rival = self._names_rival(key, sentence) and (not asks or replaces or wish)
            denied = not asks and any(attribute.denies(value, sentence) for value in held)
            touched = in_sentence or context.names_attribute(key[1], sentence)
            if not any(context.names_attribute(name, sentence) for name in context.tracked):
                touched |= bool((named or personal) and cues.switches_to(folded))
            changed = replaces and touched and not asks and key not in self._confirmed
            # "Allergic" speaks of "allergy".
            if attribute.several and fold(key[1])[:6] in folded and not asks:
                changed |= cues.adds(folded)
            if rival or denied or (changed and not self._explains(sentence)):
                self._doubts.add(key)

    def _explains(self, sentence: str) -> bool:
        """Whether the reply accounts for the change that this sentence speaks of."""
        return not cues.has(fold(sentence), "several_people") and any(
            attribute.mentions(value, sentence) or not attribute.mentions(value, self._context.text)
            for attribute, value in self._explained
        )

    def _names_rival(self, key: Key, sentence: str) -> bool:
        context, attribute = self._context, self._context.tracked[key[1]]
        rivals = set(attribute.named(sentence))
        if not cues.has(fold(sentence), "several_people"):
            rivals -= self._used
        for rival in rivals - set(self._sheet.values(*key)):
            owners = context.listed.get(rival, [key[1]])
            # A value that several attributes list most likely answers one that is still open.
            open_ones = [name for name in owners if not self._sheet.values(key[0], name)]
            if key[1] in owners and not open_ones and not attribute.denies(rival, sentence):
                return True
        return False
