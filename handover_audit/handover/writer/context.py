"""A message in its conversation: whom it may be about, and which facts it may concern."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from handover_audit.errors import InputError
from handover_audit.handover.changes import Key
from handover_audit.handover.framing import Frame, without_sheet
from handover_audit.handover.naming import sentences, subjects_meant
from handover_audit.handover.sheet import Sheet
from handover_audit.handover.writer import cues
from handover_audit.handover.writer.tracked import Tracked, occurrences
from handover_audit.text.dates import WEEKDAY
from handover_audit.text.words import fold, plurals

Spoken = str | Mapping[str, Any]

RECENT_TURNS = 12
_ROLES = ("user", "assistant", "tool")
_OPENERS = r"what|which|who|how|t?here|where|\w+thing|yes|no|now|please|actually|let|das|was"
_NO_NAME = re.compile(
    f"i|ok|dr|{_OPENERS}|{WEEKDAY}|{cues.THIRD_PERSON.pattern}|{cues.DETERMINER.pattern}"
)
_AFTER_A_NAME = re.compile(r"['\u2019]s\b| (?:\w+(?:s|ed)|had|will|now|ist|hat)\b")


class Said(NamedTuple):
    role: str
    text: str


def said(message: Spoken, frame: Frame) -> Said:
    if isinstance(message, str):
        message = {"role": "user", "content": message}
    if not isinstance(message, Mapping) or not isinstance(message.get("role"), str):
        raise InputError(f"A message must be text, or a dict with a role. Got {message!r:.80}.")
    return Said(message["role"], without_sheet(_text(message.get("content")), frame))


def recent(earlier: Iterable[Spoken], frame: Frame) -> list[Said]:
    """System prompts and turns with no text are passed over."""
    if isinstance(earlier, str | Mapping):
        raise InputError("earlier must be a list of messages.")
    turns: list[Said] = []
    for message in reversed(list(earlier)):
        if len(turns) == RECENT_TURNS:
            break
        if (turn := said(message, frame)).role in _ROLES and turn.text.strip():
            turns.append(turn)
    return turns[::-1]


def _text(content: object) -> str:
    """A tool's result may be any JSON, and a list of parts gives its text."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and all(isinstance(p, Mapping) and "type" in p for p in content):
        return "\n".join(_text(part.get("text", part.get("content"))) for part in content).strip()
    return json.dumps(content, ensure_ascii=False, default=str)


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
        if cues.HE_OR_SHE.search(fold(cues.FORMAL_YOU.sub("", sentence))) and others:
            return others
        speaker = set() if self.speaker is None else {self.speaker}
        if speaker and re.search(r"\b(?:i'm|i am|my|mein\w*|ich bin)\b", folded):
            return speaker | (others if cues.THIRD_PERSON.search(folded) else set())
        return others | speaker

    @cached_property
    def concerned(self) -> list[Key]:
        """Every fact that the message could have changed."""
        subjects = {name for sentence in self.sentences for name in self.about(sentence)}
        if cues.HE_OR_SHE.search(self.folded) and (self.antecedent or self._last_named):
            subjects |= self.topic
        if self.speaker is not None and cues.FIRST_PERSON.search(self.folded):
            subjects.add(self.speaker)
        if not self.named(self.text):
            subjects |= self.holders
        return [key for key in self.keys if key[0] in subjects]

    @cached_property
    def holders(self) -> set[str]:
        """Those whose value is named, as in "Stop the warfarin"."""
        values = {(key[1], value) for key in self.keys for value in self.sheet.values(*key)}
        named = {
            (attribute, value)
            for attribute, value in values
            if fold(value) in self.folded and occurrences(value, self.text)
        }
        return {s for s, a in self.keys if any((a, v) in named for v in self.sheet.values(s, a))}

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
        return any(occurrences(name, text) for name in (attribute, *plurals(attribute)))

    def names_a_stranger(self, sentence: str, subject: str, values: Iterable[str]) -> bool:
        """Whether a sentence that does not name `subject` seems to be about somebody else."""
        if cues.THIRD_PERSON.search(cues.POSSESSIVE.sub("", fold(sentence))):
            return False
        ours = set(re.findall(r"\w+", fold(" ".join([subject, *values, *self.tracked]))))
        spans = [m for each in self.tracked.values() for m in each.find(sentence)]
        ours.update(w for m in spans for w in re.findall(r"\w+", fold(sentence)[m.start : m.end]))
        numbered, before = any(map(str.isdigit, subject)), ""
        for word in re.finditer(r"\w+", sentence):
            name = fold(word[0])
            if name not in ours and not _NO_NAME.fullmatch(name):
                if numbered and any(map(str.isdigit, name)):
                    return True
                placed = bool(before or _AFTER_A_NAME.match(sentence, word.end()))
                common = before == "dr" or cues.DETERMINER.fullmatch(before)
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
        closing = bool(re.search(r"bye\b|tschüss|wiedersehen|adiós", self.folded))
        asked = offered and not (
            closing and (cues.DECLINES.match(self.folded) or "?" not in self.previous)
        )
        return not self.listed and cues.is_pleasantry(sentence, asked=asked)
