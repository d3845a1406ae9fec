"""Words that hint at what a sentence does, with one file for each language.

Each key lists phrases, which match as whole words in folded text. `*` stands for up to three words.
Every language is tried on every text, since a reply need not be in its question's.
"""

import re
from functools import cache
from importlib.resources import files

import yaml

from handover_audit.text.words import fold, unaccented

_UNSPACED = re.compile("[\u3040-\u9fff\uac00-\ud7a3]")
_PLAIN_WORDS = re.compile(r"[a-z\u00df-\u024f *]+")


@cache
def phrases(key: str) -> tuple[str, ...]:
    """Of every language. The value matcher may take accents away, so each is also without."""
    listed = (fold(each) for language in languages() for each in language.get(key, ()))
    return tuple(dict.fromkeys(form for each in listed for form in (each, unaccented(each))))


@cache
def pattern(*keys: str) -> str:
    """A regular expression for any phrase of the keys, the longest first."""
    listed = sorted({each for key in keys for each in phrases(key)}, key=lambda p: (-len(p), p))
    if not listed:
        raise KeyError(f"No language has cues for {keys}.")
    # One check of the edges for all plain words is several times as fast as one for each.
    words = [each for each in listed if _PLAIN_WORDS.fullmatch(each)]
    others = [_as_whole_words(each) for each in listed if each not in words]
    plain = [rf"(?<![\w'])(?:{'|'.join(map(_with_gaps, words))})(?![\w'])"] if words else []
    return f"(?:{'|'.join(plain + others)})"


@cache
def cue(*keys: str) -> re.Pattern[str]:
    return re.compile(pattern(*keys))


def _with_gaps(phrase: str) -> str:
    return re.escape(phrase).replace(r"\ \*\ ", r"(?: [\w']+){0,3} ")


def _as_whole_words(phrase: str) -> str:
    words = _with_gaps(phrase)
    if _UNSPACED.search(phrase):
        return words
    start = r"(?<![\w'])" if phrase[0].isalnum() else ""
    return start + words + (r"(?![\w'])" if phrase[-1].isalnum() else "")


@cache
def languages() -> list[dict[str, list[str] | dict[str, str]]]:
    found = sorted(files(__package__).iterdir(), key=lambda file: file.name)
    # As text throughout, or YAML would read "no" and "on" as truth values.
    return [
        yaml.load(file.read_text("utf-8"), yaml.BaseLoader)
        for file in found
        if file.name.endswith(".yaml")
    ]
