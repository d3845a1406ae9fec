"""Which subjects, attributes or values a message names in so many words."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache

from handover_audit.errors import InputError
from handover_audit.words import Vocabulary, fold

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!Mr\.)(?<!Ms\.)(?<!Dr\.)(?<!Mrs\.)\s+|\n+")
_WORD = re.compile(r"(\w+)(['\u2019]s\b)?|[^\w\s.-]")
# A bare "me" is left out: "tell me a joke" is not about the speaker.
_FIRST_PERSON = re.compile(r"\b(?:i|my|mine|myself|(?:about|for|near|on|to|with) me)\b")
_TITLES = frozenset({"mr", "mrs", "ms", "miss", "dr"})
# Capitals that name nobody: "I", and contractions such as "What's" that look like a possessive.
_NOT_NAMES = _TITLES | {"i", "it", "let", "here", "how", "that", "there", "what", "where", "who"}


def named(names: Iterable[str], text: str) -> set[str]:
    """Those of `names` that stand in `text` as whole words, in any case."""
    vocabularies = _vocabularies(frozenset(names))
    return {mention.value for vocabulary in vocabularies for mention in vocabulary.find(text)}


@lru_cache(maxsize=32)
def _vocabularies(names: frozenset[str]) -> list[Vocabulary]:
    with suppress(InputError):
        return [Vocabulary(dict.fromkeys(sorted(names), ()))]
    # A sheet may hold names that a vocabulary cannot tell apart, such as "Ravi" and "ravi".
    separate = []
    for name in names:
        with suppress(InputError):
            separate.append(Vocabulary({name: ()}))
    return separate


def sentences(text: str) -> list[str]:
    return [sentence for sentence in map(str.strip, _SENTENCE_END.split(text)) if sentence]


def in_first_person(text: str) -> bool:
    return bool(_FIRST_PERSON.search(fold(text)))


def subjects_meant(subjects: Collection[str], text: str) -> tuple[set[str], bool]:
    """The subjects named in full or in part, and whether `text` seems to name anybody at all."""
    meant = named(subjects, text)
    words_of = {subject: set(re.findall(r"\w+", fold(subject))) for subject in subjects}
    numbered = any(character.isdigit() for subject in subjects for character in subject)
    in_full = [words_of[subject] for subject in meant]
    somebody = False
    for sentence in sentences(text):
        for run, only_by_position in _capitalised_runs(sentence, numbered):
            # Any word has a capital at the start of a sentence: "Ask Ravi" may be "Ravi".
            readings = [set(run), set(run[1:])] if only_by_position else [set(run)]
            somebody = somebody or bool(readings[-1])
            for words in filter(None, readings):
                if any(words <= name for name in in_full):
                    break
                if holders := {name for name in subjects if words <= words_of[name]}:
                    meant |= holders
                    break
    return meant, somebody or bool(meant)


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
            runs[-1][0].append(fold(word))
        running = name_like and not possessive
    return runs
