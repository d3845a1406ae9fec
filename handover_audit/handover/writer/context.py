"""A message in its conversation: what was said, and about whom."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from handover_audit.errors import InputError
from handover_audit.handover.changes import Key
from handover_audit.handover.framing import Frame, without_sheet
from handover_audit.handover.placing import split_sheets
from handover_audit.handover.sheet import Sheet
from handover_audit.handover.writer.reply import Claim
from handover_audit.text.cues import cue
from handover_audit.text.dates import in_digits, time_of
from handover_audit.text.messages import field, role_of, text_of, turns_of
from handover_audit.text.sentences import sentences
from handover_audit.text.values import ValueFinder, finders, names_found, values_found
from handover_audit.text.words import fold

Spoken = Any
"""The user's text, or a message in any format that `text.messages` reads."""
AllowedValues = Sequence[str] | Mapping[str, Sequence[str]]

RECENT_TURNS = 12


class Said(NamedTuple):
    role: str
    text: str
    at: date | None = None


def said(message: Spoken, frame: Frame) -> Said:
    """Where tool results come with the user's own words, all of it counts as the user's."""
    if not (turns := _turns(message, frame)):
        return Said(field(message, "role") or "user", without_sheet(text_of(message), frame))
    role = "user" if any(turn.role == "user" for turn in turns) else turns[0].role
    return Said(role, "\n".join(turn.text for turn in turns), turns[0].at)


def recent(earlier: Iterable[Spoken], frame: Frame) -> list[Said]:
    """System prompts and turns with no text are passed over."""
    if isinstance(earlier, str | Mapping):
        raise InputError("earlier must be a list of messages.")
    turns: list[Said] = []
    for message in reversed(list(earlier)):
        if len(turns) >= RECENT_TURNS:
            break
        turns[:0] = _turns(message, frame)
    return turns[-RECENT_TURNS:]


def _turns(message: Spoken, frame: Frame) -> list[Said]:
    if isinstance(message, Said):
        return [message]
    if isinstance(message, str):
        message = {"role": "user", "content": message}
    if not isinstance(role_of(message) or field(message, "role") or field(message, "type"), str):
        raise InputError(f"A message must be text, or a dict with a role. Got {message!r:.80}.")
    content, at = field(message, "content"), time_of(message)
    in_parts = isinstance(content, list) and all(field(part, "type") for part in content)
    if role_of(message) == "tool" and not in_parts and not isinstance(content, str | None):
        return [Said("tool", json.dumps(content, ensure_ascii=False, default=str), at)]
    turns = turns_of([split_sheets(message, frame)[0]])
    return [Said(turn["role"], without_sheet(turn["content"], frame), at) for turn in turns]


class Tracked:
    """An attribute that a writer tracks, and the values that the user listed for it."""

    def __init__(self, name: str, allowed: AllowedValues, several: bool) -> None:
        aliases = allowed if isinstance(allowed, Mapping) else dict.fromkeys(allowed, ())
        self.name, self.several, self.listed = name, several, list(aliases)
        self.stems = {word[:5] for word in re.findall(r"[^\W_]{4,}", fold(name))}
        self._finder = ValueFinder(aliases)

    def listed_in(self, text: str) -> list[str]:
        """Also when spaced otherwise or inflected."""
        found = self._finder.find_inflected(self._finder.spell(text)) if self.listed else []
        return list(dict.fromkeys(mention.value for mention in found))

    def gives(self, value: str, text: str) -> bool:
        # The matcher takes a lone "one" for a pronoun, but here the model has read it as a number.
        text = f"{text}\n{in_digits(text)}" if any(map(str.isdigit, value)) else text
        if value in self.listed:
            return value in self.listed_in(text)
        return any(each.find_inflected(each.spell(text)) for each in finders(frozenset([value])))

    def is_named_in(self, text: str, besides: Iterable[str] = ()) -> bool:
        """By any long word of its name, whatever the ending: "allergic" names "food_allergy"."""
        stems = [rf"\b{stem}" for stem in self.stems.difference(besides)]
        return bool(names_found([self.name], text)) or any(re.search(s, fold(text)) for s in stems)


class WriterContext:
    """The model's `claims` may name subjects that the sheet does not know yet."""

    def __init__(
        self,
        message: Said,
        earlier: Sequence[Said],
        sheet: Sheet,
        tracked: Mapping[str, Tracked],
        speaker: str | None,
        claims: Sequence[Claim] = (),
    ) -> None:
        self.message, self.earlier, self.claims = message, earlier, claims
        self.sheet, self.tracked, self.speaker = sheet, tracked, speaker
        self.keys = [key for key in sheet.facts if key[1] in tracked]
        self._subjects = {subject for subject, _ in self.keys}
        self._subjects |= {claim.name for claim in claims if not is_pronoun(claim.name)}
        self._name_parts: dict[str, set[str]] = {}
        for subject in self._subjects:
            for word in filter(_is_name_like, subject.split()):
                self._name_parts.setdefault(word, set()).add(subject)
        # "Omar's room" has an owner, even one whom neither the sheet nor the model knows.
        owned = rf"(\w+)['\u2019]s (?:{'|'.join(map(re.escape, tracked))})\b"
        owners = filter(_is_name_like, re.findall(owned, message.text))
        self._subjects |= {o for o in owners if o not in self._name_parts and not is_pronoun(o)}

    def named(self, text: str) -> set[str]:
        """The subjects that `text` names. "Omar" may be Omar Haddad, but "Omar Lind" is not."""
        in_full = names_found(self._subjects, text)
        found = set(in_full)
        for word, following in re.findall(r"(\w+)(?=(?: (\w+))?)", text):
            holders = self._name_parts.get(word, set())
            if holders.isdisjoint(in_full) and not _is_name_like(following):
                found |= holders
        return found

    @cached_property
    def antecedent(self) -> Said | None:
        """The latest earlier turn that names a subject."""
        return next((turn for turn in reversed(self.earlier) if self.named(turn.text)), None)

    def about(self, passage: str) -> set[str]:
        """Whom a part of the message may be about: those last named, and perhaps the speaker."""
        named = self.named(passage)
        of_others = named or (self._topic and cue("writer_he_or_she").search(fold(passage)))
        speaks = not of_others or cue("writer_first_person").search(fold(passage))
        speaker = {self.speaker} if self.speaker is not None and speaks else set()
        return (named or self._topic) | speaker

    @cached_property
    def _topic(self) -> set[str]:
        if named := self.named(self.message.text):
            return named
        # As in "Stop the warfarin."
        held = {key: self.sheet.values(*key) for key in self.keys}
        given = values_found((each for its in held.values() for each in its), self.message.text)
        holders = {key[0] for key, its in held.items() if not given.isdisjoint(its)}
        return holders | (self.named(self.antecedent.text) if self.antecedent else set())

    @cached_property
    def sentences(self) -> list[str]:
        return sentences(self.message.text)

    @cached_property
    def concerned(self) -> list[Key]:
        """Every fact that the message could have changed. With nothing to go by, that is all."""
        subjects = {name for sentence in self.sentences for name in self.about(sentence)}
        of_others = self.speaker is None or cue("writer_he_or_she").search(fold(self.message.text))
        anybody = self.sentences and of_others and not self._topic
        return [key for key in self.keys if key[0] in subjects or anybody]


def is_pronoun(name: str) -> bool:
    pronouns = cue("writer_first_person", "writer_he_or_she", "writer_other_pronoun")
    return bool(pronouns.fullmatch(fold(name)))


def is_yes_or_no(value: str) -> bool:
    return bool(cue("writer_yes_or_no").fullmatch(fold(value)))


def is_question(sentence: str) -> bool:
    return fold(sentence).rstrip(" !").endswith("?")


def _is_name_like(word: str) -> bool:
    return word[:1].isupper() or word[:1].isdigit()
