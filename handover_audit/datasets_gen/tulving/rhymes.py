"""True rhymes, from the CMU Pronouncing Dictionary. Needs the `rhymes` extra."""

from collections.abc import Collection
from functools import cache
from importlib.resources import files

import pronouncing

from handover_audit.datasets_gen.streams import digest


def endings(word: str) -> frozenset[str]:
    """The sounds from the last stressed vowel on, for each way to say it. Empty if unknown."""
    return frozenset(ending for _, ending in _onsets_and_endings(word))


def rhyme_fault(target: str, cue: str) -> str | None:
    """Why `cue` is no true rhyme of `target`. Words the dictionary lacks are given the doubt."""
    if not endings(target) or not endings(cue):
        return None
    if not endings(target) & endings(cue):
        return "does not rhyme with"
    if _onsets_and_endings(target) & _onsets_and_endings(cue):
        return "repeats the sound of"
    return None


def find_rhymes(target: str, beside: Collection[str] = ()) -> list[str]:
    """Common true rhymes, best first, that differ in sound from each other and from `beside`."""
    if len(endings(target)) != 1:
        return []  # Which way to say "bow" is meant, only the list's author knows.
    (ending,) = endings(target)
    rarity = _common_words()
    found: list[str] = []
    for word in sorted(
        _words_by_ending().get(ending, []),
        key=lambda word: (
            abs(_syllables(word) - _syllables(target)),
            rarity[word],
            digest(target, word),
        ),
    ):
        if not any(
            word in other or other in word or _onsets_and_endings(word) & _onsets_and_endings(other)
            for other in (target, *beside, *found)
        ):
            found.append(word)
    return found


@cache
def _onsets_and_endings(word: str) -> frozenset[tuple[tuple[str, ...], str]]:
    """With the same onset too, as in night, knight and tonight, a word is repeated, not rhymed."""
    found = set()
    for phones in pronouncing.phones_for_word(word):
        ending = pronouncing.rhyming_part(phones)
        onset: list[str] = []
        for phone in phones.removesuffix(ending).split():
            onset = [] if phone[-1].isdigit() else [*onset, phone]
        found.add((tuple(onset), ending))
    return frozenset(found)


def _syllables(word: str) -> int:
    return int(pronouncing.syllable_count(pronouncing.phones_for_word(word)[0]))


@cache
def _common_words() -> dict[str, int]:
    """Each word's rarity: the file has one paragraph for each band, commonest first."""
    text = (files(__package__) / "data/common_words.txt").read_text(encoding="utf-8")
    return {word: rank for rank, band in enumerate(text.split("\n\n")) for word in band.split()}


@cache
def _words_by_ending() -> dict[str, list[str]]:
    """Leaves out words with two endings, which rhyme only on one reading."""
    index: dict[str, list[str]] = {}
    for word in _common_words():
        if len(endings(word)) == 1:
            (ending,) = endings(word)
            index.setdefault(ending, []).append(word)
    return index
