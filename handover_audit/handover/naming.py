"""Which subjects a message names, in full or in part."""

import re
import unicodedata
from collections.abc import Collection
from difflib import get_close_matches
from functools import lru_cache

from handover_audit.text.sentences import sentences
from handover_audit.text.values import names_found
from handover_audit.text.words import fold

_WORD = re.compile(r"(\w+)(['\u2019]s\b)?|[^\w\s.¿¡-]")
# A bare "me" is left out: "tell me a joke" is not about the speaker.
_FIRST_PERSON = re.compile(
    r"\b(?:i|my|mine|myself|we|our|(?:about|for|near|on|to|with) me|ich|mich|mir|mein(?:e[mnrs]?)?"
    r"|yo|mis?|mí|conmigo|soy|estoy|tengo|puedo|quiero|necesito|debo)\b"
)
_GERMAN = re.compile(
    r"(?i)\b(?:ist|sind|und|nicht|ich|sie|er|wer|wie|wo|wann|welche[mnrs]?|das|dem|ein(?:e[mnrs]?)?"
    r"|kein(?:e[mnrs]?)?|darf|kann|soll|muss|wird|wurde|mit|für|auf|zum|zur|bitte)\b"
)
_TITLES = frozenset({"mr", "mrs", "ms", "miss", "dr", "herr", "frau", "sr", "sra"})
# Capitals that name nobody: "I", and contractions such as "What's" that look like a possessive.
_NOT_NAMES = _TITLES | {"i", "it", "let", "here", "how", "that", "there", "what", "where", "who"}


def words_of(text: str) -> list[str]:
    """Folded, and without the accents that people leave out when they type."""
    plain = unicodedata.normalize("NFD", fold(text))
    return re.findall(r"\w+", re.sub("[\u0300-\u036f]", "", plain))


def in_first_person(text: str) -> bool:
    return bool(_FIRST_PERSON.search(fold(text)))


def subjects_meant(subjects: Collection[str], text: str) -> tuple[set[str], bool]:
    """The subjects named in full or in part, and whether `text` seems to name anybody at all."""
    meant, strangers = names_in(subjects, text, loosely=False)
    return meant, bool(meant or strangers)


def names_in(subjects: Collection[str], text: str, *, loosely: bool) -> tuple[set[str], set[str]]:
    """The subjects named in full or in part, and the other words that look like names.

    A part that several subjects share names them all, unless one of them is named in full.
    `loosely` allows for hasty typing and for German. It is for showing facts, not changing them.
    """
    meant, strangers = names_found(subjects, text), set()
    parts = _name_parts(frozenset(subjects))
    in_full = [set(words_of(subject)) for subject in meant]
    for sentence in sentences(text):
        runs = _capitalised_runs(sentence, parts.numbered)
        # German nouns have capitals too, so there a capital is no sign of a stranger.
        german = loosely and _GERMAN.search(sentence)
        if loosely and not any(map(str.isupper, sentence[1:])):
            runs += [([word], False) for word in words_of(sentence) if word in parts.capitalised]
        for run, only_by_position in runs:
            # Any word has a capital at the start of a sentence: "Ask Ravi" may be "Ravi".
            readings = [run, run[1:]] if only_by_position else [run]
            if german:
                readings += [[word] for word in run]
            for reading in filter(None, readings):
                spelt = set(map(parts.spelling, reading) if loosely else reading)
                if any(spelt <= name for name in in_full):
                    break
                if holders := set.intersection(*(parts.holders.get(w, set()) for w in spelt)):
                    meant |= holders
                    break
            else:
                if readings[-1] and not german:
                    strangers.add(" ".join(readings[-1]))
    return meant, strangers


class _NameParts:
    def __init__(self, subjects: frozenset[str]) -> None:
        self.holders: dict[str, set[str]] = {}
        self.capitalised: set[str] = set()
        self.numbered = any(character.isdigit() for subject in subjects for character in subject)
        for subject in subjects:
            for word in words_of(subject):
                self.holders.setdefault(word, set()).add(subject)
            for written in subject.split():
                if written[0].isupper():
                    self.capitalised.update(words_of(written))

    def spelling(self, word: str) -> str:
        """The part of a name that `word` is, allowing for a genitive s and one slip of the hand."""
        if word in self.holders or not word.isalpha():
            return word
        if word.endswith("s") and word[:-1] in self.holders:
            return word[:-1]
        swaps = (
            word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(1, len(word) - 1)
        )
        close = [swap for swap in swaps if swap in self.holders and len(word) > 4]
        # Short names that differ by a letter are different people: Maria and Marta.
        if not close and len(word) > 6:
            close = get_close_matches(word, self.holders, n=1, cutoff=0.85)
        return close[0] if close else word


_name_parts = lru_cache(maxsize=32)(_NameParts)


def _capitalised_runs(sentence: str, numbered: bool) -> list[tuple[list[str], bool]]:
    """Each run of name-like words, and whether its first capital may only open the sentence."""
    runs: list[tuple[list[str], bool]] = []
    running = False
    for index, token in enumerate(_WORD.finditer(sentence)):
        word, possessive = token[1] or "", bool(token[2])
        number = numbered and any(map(str.isdigit, word))
        name_like = (word[:1].isupper() or number) and word.casefold() not in _NOT_NAMES
        if name_like:
            if not running:
                runs.append(([], index == 0 and not possessive and not number))
            runs[-1][0].extend(words_of(word))
        running = name_like and not possessive
    return runs
