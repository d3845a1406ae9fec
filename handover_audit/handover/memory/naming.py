"""Which subjects a message names, in full or in part."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from handover_audit.text.sentences import sentences
from handover_audit.text.values import names_found
from handover_audit.text.words import fold

_WORD = re.compile(r"(\w+)(['\u2019]s\b)?|[^\w\s.¿¡-]")
_TITLES = frozenset({"mr", "mrs", "ms", "miss", "dr", "herr", "frau", "sr", "sra"})
# Capitals that name nobody: "I", and contractions such as "What's" that look like a possessive.
_NOT_NAMES = _TITLES | {"i", "it", "let", "here", "how", "that", "there", "what", "where", "who"}


def words_of(text: str) -> list[str]:
    """Folded, and without the accents that people leave out when they type."""
    plain = unicodedata.normalize("NFD", fold(text))
    return re.findall(r"\w+", re.sub("[\u0300-\u036f]", "", plain))


def subjects_meant(subjects: Collection[str], text: str) -> tuple[set[str], bool]:
    """The subjects named in full or in part, and whether `text` seems to name anybody at all.

    A part that several subjects share names them all, unless one of them is named in full.
    """
    meant, stranger = names_found(subjects, text), False
    holders = _holders(frozenset(subjects))
    numbered = any(map(str.isdigit, "".join(subjects)))
    in_full = [set(words_of(subject)) for subject in meant]
    for sentence in sentences(text):
        for run, only_by_position in _capitalised_runs(sentence, numbered):
            # Any word has a capital at the start of a sentence: "Ask Ravi" may be "Ravi".
            readings = [run, run[1:]] if only_by_position else [run]
            for reading in filter(None, readings):
                if any(name.issuperset(reading) for name in in_full):
                    break
                if found := set.intersection(*(holders.get(word, set()) for word in reading)):
                    meant |= found
                    break
            else:
                stranger = stranger or bool(readings[-1])
    return meant, bool(meant) or stranger


@lru_cache(maxsize=32)
def _holders(subjects: frozenset[str]) -> dict[str, set[str]]:
    """The subjects whose names have each word."""
    holders: dict[str, set[str]] = {}
    for subject in subjects:
        for word in words_of(subject):
            holders.setdefault(word, set()).add(subject)
    return holders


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
