"""An attribute that a writer tracks, and where its values stand in a text."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from handover_audit.handover.writer import cues
from handover_audit.text.words import Mention, Vocabulary, fold

AllowedValues = Sequence[str] | Mapping[str, Sequence[str]]

# Endings only. A spelling distance would take hydralazine for hydroxyzine.
_ENDING = re.compile(r"(?<=[^\W\d]{4})(?:ly|ern|est|er|es|en|s)$")
_WORD = re.compile(r"\w+(?:'\w+)?")
_LONGEST_RUN = 3
_MOST_SHOWN, _SAMPLES = 12, 4


class Tracked:
    def __init__(self, name: str, allowed: AllowedValues, several: bool) -> None:
        aliases = allowed if isinstance(allowed, Mapping) else dict.fromkeys(allowed, ())
        self.name, self.several, self.listed = name, several, list(aliases)
        self.samples = self.listed[:_SAMPLES] if len(self.listed) > _MOST_SHOWN else []
        """What the prompt shows of a list that is too long to show whole."""
        self._vocabulary = Vocabulary(aliases)
        self._run_together = {
            _letters(spelling): value
            for value, others in aliases.items()
            for spelling in (value, *others)
            if re.fullmatch(r"(?:[^\W\d]|[ '-]){4,}", spelling)
        }

    def find(self, text: str) -> list[Mention]:
        """The listed values in `text`, also when spaced otherwise or inflected."""
        return _found(self, text) if self.listed else []

    def named(self, text: str) -> list[str]:
        """The values found, but for "yes" and "no", which are said for many other reasons."""
        values = dict.fromkeys(mention.value for mention in self.find(text))
        return [value for value in values if not cues.YES_OR_NO.fullmatch(fold(value))]

    def search(self, text: str) -> list[Mention]:
        text = fold(text)
        found = self._vocabulary.find(text)
        words = list(_WORD.finditer(text))
        for index, first in enumerate(words):
            for last in words[index : index + _LONGEST_RUN]:
                run = re.sub("[ '-]", "", text[first.start() : last.end()])
                value = self._run_together.get(run) or self._run_together.get(_ENDING.sub("", run))
                if value:
                    found.append(Mention(value, first.start(), last.end()))
        kept: list[Mention] = []
        for mention in sorted(found, key=lambda each: (each.start, -each.end)):
            if not kept or mention.start >= kept[-1].end:
                kept.append(mention)
        return kept

    def mentions(self, value: str, text: str) -> list[Mention]:
        if value in self.listed:
            return [mention for mention in self.find(text) if mention.value == value]
        return occurrences(value, text)

    def denies(self, value: str, text: str) -> bool:
        """Whether `text` names the value only to turn it down, as in "not X" or "from X to Y"."""
        mentions, text = self.mentions(value, text), fold(text)
        return bool(mentions) and all(_denied(mention, text) for mention in mentions)


# One message is searched many times over while its reply is checked.
_found = lru_cache(maxsize=256)(Tracked.search)


def occurrences(name: str, text: str) -> list[Mention]:
    """Where `name` stands in `text` as whole words, in any case."""
    return _vocabulary(name).find(text) if any(map(str.isalnum, name)) else []


@lru_cache(maxsize=4096)
def _vocabulary(name: str) -> Vocabulary:
    return Vocabulary({name: ()})


def _letters(name: str) -> str:
    return re.sub("[ '-]", "", fold(name))


def _denied(mention: Mention, text: str) -> bool:
    before = text[max(0, mention.start - 40) : mention.start]
    leaves = cues.FROM.search(before) and cues.TO.match(text, mention.end)
    return bool(cues.DENIED.search(before) or (leaves and cues.REPLACES.search(text)))
