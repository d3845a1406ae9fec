"""A message in its conversation: whom it may be about, and which facts it may concern."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from handover_audit.errors import InputError
from handover_audit.handover.changes import Key
from handover_audit.handover.framing import Frame, without_sheet
from handover_audit.handover.naming import subjects_meant, words_of
from handover_audit.handover.placing import split_sheets
from handover_audit.handover.sheet import Sheet
from handover_audit.handover.writer import cues
from handover_audit.text.cues import cue
from handover_audit.text.messages import field, role_of, text_of, turns_of
from handover_audit.text.sentences import sentences
from handover_audit.text.values import ValueFinder, finders, names_found, values_found
from handover_audit.text.words import Mention, fold, plurals

Spoken = Any
"""The user's text, or a message in any format that `text.messages` reads."""
AllowedValues = Sequence[str] | Mapping[str, Sequence[str]]

RECENT_TURNS = 12
_MOST_SHOWN, _SAMPLES = 12, 4
_NO_NAME = ("no_name", "date_weekday", "he_or_she", "it_or_they", "determiner")
_FORMAL_YOU = re.compile(r"(?<=\w )(?:Sie|Ihr\w*)\b")
_AFTER_A_NAME = re.compile(r"['\u2019]s\b| (?:\w+(?:s|ed)|had|will|now|ist|hat)\b")


class Said(NamedTuple):
    role: str
    text: str


def said(message: Spoken, frame: Frame) -> Said:
    """Where tool results come with the user's own words, all of it counts as the user's."""
    if not (turns := _turns(message, frame)):
        return Said(field(message, "role") or "user", without_sheet(text_of(message), frame))
    role = "user" if any(turn.role == "user" for turn in turns) else turns[0].role
    return Said(role, "\n".join(turn.text for turn in turns))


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
    if isinstance(message, str):
        message = {"role": "user", "content": message}
    if not isinstance(role_of(message) or field(message, "role") or field(message, "type"), str):
        raise InputError(f"A message must be text, or a dict with a role. Got {message!r:.80}.")
    content = field(message, "content")
    in_parts = isinstance(content, list) and all(field(part, "type") for part in content)
    if role_of(message) == "tool" and not in_parts and not isinstance(content, str | None):
        return [Said("tool", json.dumps(content, ensure_ascii=False, default=str))]
    turns = turns_of([split_sheets(message, frame)[0]])
    return [Said(turn["role"], without_sheet(turn["content"], frame)) for turn in turns]


class Tracked:
    """An attribute that a writer tracks, and where its values stand in a text."""

    def __init__(self, name: str, allowed: AllowedValues, several: bool) -> None:
        aliases = allowed if isinstance(allowed, Mapping) else dict.fromkeys(allowed, ())
        self.name, self.several, self.listed = name, several, list(aliases)
        self.samples = self.listed[:_SAMPLES] if len(self.listed) > _MOST_SHOWN else []
        """What the prompt shows of a list that is too long to show whole."""
        self._finder = ValueFinder(aliases)

    def find(self, text: str) -> list[Mention]:
        """The listed values in `text`, also when spaced otherwise or inflected."""
        return self.search(text)[1] if self.listed else []

    def search(self, text: str, *values: str) -> tuple[str, list[Mention]]:
        """`text` in the matcher's spelling, and where the values, or any listed, stand in it."""
        is_listed = all(value in self.listed for value in values)
        finder = self._finder if is_listed else finders(frozenset(values))[0]
        spelt, found = _searched(finder, text, is_listed)
        return spelt, [mention for mention in found if mention.value in values or not values]

    def named(self, text: str) -> list[str]:
        """The values found, but for "yes" and "no", which are said for many other reasons."""
        values = dict.fromkeys(mention.value for mention in self.find(text))
        return [value for value in values if not cues.is_one_of(fold(value), "yes_or_no")]

    def mentions(self, value: str, text: str) -> bool:
        return bool(self.search(text, value)[1])

    def denies(self, value: str, text: str) -> bool:
        """Whether `text` names the value only to turn it down, as in "not X" or "from X to Y"."""
        spelt, mentions = self.search(text, value)
        return bool(mentions) and all(cues.is_denied(mention, spelt) for mention in mentions)


# One message is searched many times over while its reply is checked.
@lru_cache(maxsize=256)
def _searched(finder: ValueFinder, text: str, inflected: bool) -> tuple[str, list[Mention]]:
    spelt = finder.spell(text)
    return spelt, finder.find_inflected(spelt) if inflected else finder.find(spelt)


class WriterContext:
    """`last_named` stands in where the earlier turns name nobody, or were not given."""

    def __init__(
        self,
        message: Said,
        earlier: Sequence[Said],
        sheet: Sheet,
        tracked: Mapping[str, Tracked],
        speaker: str | None,
        last_named: Collection[str],
    ) -> None:
        self.role, self.text = message
        self.earlier, self.sheet, self.tracked, self.speaker = earlier, sheet, tracked, speaker
        self.folded, self.sentences = fold(self.text), sentences(self.text)
        self.previous = earlier[-1].text if earlier else ""
        self.keys = [key for key in sheet.facts if key[1] in tracked]
        self.subjects = {subject for subject, _ in self.keys}
        self._words = {name: re.findall(r"\w+", fold(name)) for name in self.subjects}
        self._last_named = set(last_named)

    def named(self, text: str) -> set[str]:
        """The sheet's subjects that `text` names, in full or in part."""
        folded = fold(text)
        near = [name for name, words in self._words.items() if any(w in folded for w in words)]
        return set(subjects_meant(near, text)[0]) if near else set()

    @cached_property
    def antecedent(self) -> Said | None:
        """The latest earlier turn that names a subject."""
        return next((turn for turn in reversed(self.earlier) if self.named(turn.text)), None)

    @cached_property
    def topic(self) -> set[str]:
        """Whom a pronoun may mean. With nothing to go by, that is anybody."""
        latest = self.named(self.antecedent.text) if self.antecedent else self._last_named
        return (latest or self.subjects) - {self.speaker}

    def about(self, sentence: str) -> set[str]:
        if named := self.named(sentence):
            return named
        folded, before = fold(sentence), self.text[: max(0, self.text.find(sentence))]
        others = self.named(before) or self.topic
        if cues.has(fold(_FORMAL_YOU.sub("", sentence)), "he_or_she") and others:
            return others
        speaker = set() if self.speaker is None else {self.speaker}
        if speaker and re.search(r"\b(?:i'm|i am|my|mein\w*|ich bin)\b", folded):
            return speaker | (others if cues.has(folded, "he_or_she", "it_or_they") else set())
        return others | speaker

    @cached_property
    def concerned(self) -> list[Key]:
        """Every fact that the message could have changed."""
        subjects = {name for sentence in self.sentences for name in self.about(sentence)}
        if cues.has(self.folded, "he_or_she") and (self.antecedent or self._last_named):
            subjects |= self.topic
        if self.speaker is not None and cues.has(self.folded, "first_person"):
            subjects.add(self.speaker)
        if not self.named(self.text):
            subjects |= self.holders
        return [key for key in self.keys if key[0] in subjects]

    @cached_property
    def holders(self) -> set[str]:
        """Those whose value is named, as in "Stop the warfarin"."""
        held = {key: self.sheet.values(*key) for key in self.keys}
        named = values_found((value for values in held.values() for value in values), self.text)
        return {subject for (subject, _), values in held.items() if not named.isdisjoint(values)}

    @cached_property
    def listed(self) -> dict[str, list[str]]:
        """Each listed value in the message, and the attributes that it may be a value of."""
        found: dict[str, list[str]] = {}
        for name, attribute in self.tracked.items():
            for value in attribute.named(self.text):
                found.setdefault(value, []).append(name)
        for value, names in found.items():
            for text in (self.text, *sentences(self.previous)[-1:]) if len(names) > 1 else ():
                if spoken_of := [name for name in names if self._speaks_of(name, text, value)]:
                    found[value] = spoken_of
                    break
        return found

    @cached_property
    def small_talk(self) -> bool:
        return all(self._is_pleasantry(fold(sentence)) for sentence in self.sentences)

    @cached_property
    def idle(self) -> bool:
        """Nothing but pleasantries and plain requests for information."""
        return not self.listed and all(
            self._is_pleasantry(sentence) or cues.asks_for_information(sentence)
            for sentence in map(fold, self.sentences)
        )

    @cached_property
    def only_asks(self) -> bool:
        folded = map(fold, self.sentences)
        return all(cues.is_question(each) or self._is_pleasantry(each) for each in folded)

    @staticmethod
    def names_attribute(attribute: str, text: str) -> bool:
        return bool(names_found([attribute, *plurals(attribute)], text))

    def names_a_stranger(self, sentence: str, subject: str, values: Iterable[str]) -> bool:
        """Whether a sentence that does not name `subject` seems to be about somebody else."""
        if cues.has(cue("writer_possessive").sub("", fold(sentence)), "he_or_she", "it_or_they"):
            return False
        ours = set(words_of(" ".join([subject, *values, *self.tracked])))
        for spelt, found in (
            each.search(sentence) for each in self.tracked.values() if each.listed
        ):
            ours.update(word for _, start, end in found for word in words_of(spelt[start:end]))
        numbered, before = any(map(str.isdigit, subject)), ""
        for word in re.finditer(r"\w+", sentence):
            name = fold(word[0])
            if not ours.issuperset(words_of(name)) and not cues.is_one_of(name, *_NO_NAME):
                if numbered and any(map(str.isdigit, name)):
                    return True
                placed = bool(before or _AFTER_A_NAME.match(sentence, word.end()))
                common = before == "dr" or cues.is_one_of(before, "determiner")
                if word[0][0].isupper() and placed and not common:
                    return True
            before = name
        return False

    def _speaks_of(self, attribute: str, text: str, besides: str) -> bool:
        values = {mention.value for mention in self.tracked[attribute].find(text)}
        return bool(values - {besides}) or self.names_attribute(attribute, text)

    def _is_pleasantry(self, sentence: str) -> bool:
        # An offer needs no question mark, and an answer to one may be a bare "Yes, please".
        offered = bool(self.earlier) and self.earlier[-1].role != self.role
        closing = cues.has(self.folded, "goodbye")
        asked = offered and not (
            closing and (cue("writer_declines").match(self.folded) or "?" not in self.previous)
        )
        return not self.listed and cues.is_pleasantry(sentence, asked=asked)
