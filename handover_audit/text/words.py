"""Find known values in text, as whole words and in any script; and English plurals."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from handover_audit.errors import InputError

# Applied before NFKC, which would glue a trademark sign to its word as "TM".
_PLAIN_PUNCTUATION = (
    (re.compile("[\u2018-\u201b\u02bc\u2032\u00b4]"), "'"),
    (re.compile("[\u201c-\u201f\u00ab\u00bb\u2033]"), '"'),
    (re.compile("[\u2010-\u2013\u2212]"), "-"),
    (re.compile("[\u2014\u2015]"), " - "),
    (
        re.compile(
            "[\u2122\u2120\u00ae\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e"
            "\u2060-\u2069\ufe00-\ufe0f\ufeff]"
        ),
        "",
    ),
)

_KATAKANA = "\u30a1-\u30fa\u30fc"
_HANGUL = "\uac00-\ud7a3"
_THAI_AND_LAO = "\u0e01-\u0e4e\u0e81-\u0ecd"
# Scripts whose words no space sets apart. Their names are matched character by character.
_UNSPACED = (
    f"{_THAI_AND_LAO}{_KATAKANA}{_HANGUL}\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u3096"
    "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
)
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_ALPHANUMERIC = rf"[^\W_{_UNSPACED}]"
_KOREAN_PARTICLES = (
    "은|는|이|가|을|를|의|에|에서|에게|와|과|도|만|로|으로|나|랑|하고|부터|까지|보다|대신|"
    "입니다|예요|에요|요|다|야|고|며|라고|였|었|어요|습니다|지만|는데|으나|인데|죠|든"
)
_EMPHASIS = frozenset("*_`")

_STARTS_INSIDE_A_WORD = re.compile(
    "|".join(
        (
            rf"(?<={_ALPHANUMERIC}){_ALPHANUMERIC}",  # B12
            r"(?<=\d[-/:\u2044])\d",  # 1/2 mg
            r"(?<=\w')(?:s|t|d|m|ll|re|ve)\b",  # it's
            rf"(?<=[{_KATAKANA}])[{_KATAKANA}]",
            rf"(?<=[{_HANGUL}])[{_HANGUL}]",
        )
    )
)
_ENDS_INSIDE_A_WORD = re.compile(
    "|".join(
        (
            rf"(?<={_ALPHANUMERIC}){_ALPHANUMERIC}",  # 12b
            r"(?<=\d)(?:[-/:\u2044]\d|-[a-z]\b)",  # ORD-1234-5
            r"(?<=[a-z])(?<![a-z]{3})[+#]{1,2}(?![\w+#])",  # C++, AB+
            r"(?<=n)'t\b",  # don't
            rf"(?<=[{_KATAKANA}])[{_KATAKANA}]",
            rf"(?<=[{_HANGUL}])(?!(?:{_KOREAN_PARTICLES}){{1,4}}(?![{_HANGUL}]))[{_HANGUL}]",
        )
    )
)
# Arabic and Hebrew write "and", "the" and short prepositions as part of the next word.
_PREFIXES = (
    (re.compile("[\u0621-\u064a]"), ("و", "ب", "ل", "ال", "وال", "بال", "لل")),
    (re.compile("[\u05d0-\u05ea]"), ("\u05d5", "ב", "ל", "ה", "מ", "וה")),
)
_OPTIONAL_PUNCTUATION = frozenset(",.#")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")


def fold(text: str) -> str:
    """Remove differences of case, width, quotes, dashes, invisible marks and spacing.

    A run of whitespace becomes one space, or one newline if it held a line break.
    """
    if not text.isascii():
        for pattern, plain in _PLAIN_PUNCTUATION:
            text = pattern.sub(plain, text)
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
        text = text.replace("i\u0307", "i")  # Turkish dotted capital I
    lines = (" ".join(line.split()) for line in text.casefold().splitlines())
    return "\n".join(line for line in lines if line)


def unaccented(folded: str) -> str:
    """Only words of six letters or more, since in shorter ones an accent often makes another."""

    def plain(word: re.Match[str]) -> str:
        return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word[0]))

    return folded if folded.isascii() else re.sub("[a-z\u00e0-\u024f]{6,}", plain, folded)


def plurals(word: str) -> list[str]:
    """The regular English ones."""
    if word.endswith(("s", "x", "z", "ch", "sh")):
        return [f"{word}es"]
    if word.endswith("y") and not word.endswith(("ay", "ey", "oy", "uy")):
        return [f"{word[:-1]}ies"]
    if word.endswith(("f", "fe")):
        return [f"{word}s", f"{word.removesuffix('e')[:-1]}ves"]
    return [f"{word}s", f"{word}es"] if word.endswith("o") else [f"{word}s"]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plurals(noun)[0]}"


class Mention(NamedTuple):
    """A value named at `fold(text)[start:end]`."""

    value: str
    start: int
    end: int


@dataclass(slots=True)
class _Node:
    value: str | None = None
    children: dict[str, "_Node"] = field(default_factory=dict)


class Vocabulary:
    """Values and their other names. Build it once: searching costs the same at any size."""

    def __init__(self, aliases: Mapping[str, Sequence[str]]) -> None:
        self._root = _Node()
        names = [
            (value, name, _keys(name))
            for value, others in aliases.items()
            for name in (value, *others)
        ]
        for value, name, keys in names:
            if not keys:
                raise InputError(f"The value {value!r} has a blank name. Remove it or fill it in.")
            owner = self._claim(keys, value)
            if owner != value:
                raise InputError(
                    f"{name!r} names both {owner!r} and {value!r}, so replies could not be "
                    "told apart. Rename or remove one."
                )
        # Looser spellings come second, so that they never take another value's own name.
        for value, _, keys in names:
            for spelling in _looser_spellings(keys):
                self._claim(spelling, value)

    def find(self, text: str) -> list[Mention]:
        """Every value named in `text`, in order. Offsets count in `fold(text)`, not in `text`.

        Mentions never overlap: of the names that start at one place, the longest wins.
        """
        text = fold(text)
        mentions: list[Mention] = []
        taken = 0
        for token in _token_pattern().finditer(text):
            node = self._root.children.get(_key(token[0]))
            if node and token.start() >= taken and (found := _longest(text, token, node)):
                mentions.append(found)
                taken = found.end
        return mentions

    def _claim(self, keys: Sequence[str], value: str) -> str:
        """Give a spelling to `value` unless it has an owner, and return the owner."""
        node = self._root
        for key in keys:
            node = node.children.setdefault(key, _Node())
        if node.value is None:
            node.value = value
        return node.value


def _longest(text: str, first: re.Match[str], node: _Node) -> Mention | None:
    if _STARTS_INSIDE_A_WORD.match(text, first.start()):
        return None
    found, end = None, first.end()
    following = _token_pattern().finditer(text, end)
    while True:
        if node.value is not None and not _ENDS_INSIDE_A_WORD.match(text, end):
            found = Mention(node.value, first.start(), end)
        if not node.children:
            return found
        token = next((t for t in following if t[0] not in _EMPHASIS or t[0] in node.children), None)
        if token is None or (child := node.children.get(_key(token[0]))) is None:
            return found
        node, end = child, token.end()


@cache
def _token_pattern() -> re.Pattern[str]:
    """Numbers, words, syllables of unspaced scripts and punctuation, but no joining hyphen."""
    # `re` has no class for combining marks, and its \w would split Devanagari at every vowel.
    marks = "".join(
        character
        for character in map(chr, range(0x300, 0x10000))
        if unicodedata.category(character).startswith("M")
    )
    return re.compile(
        "|".join(
            (
                rf"{_LETTER}+(?:[{marks}]+{_LETTER}*)*",
                r"(?:(?<![\w.])\.)?\d+(?:[.,]\d+)*",
                # Thai and Lao write some vowels as letters before or after their consonant.
                rf"[\u0e40-\u0e44\u0ec0-\u0ec4]?[{_THAI_AND_LAO}][{marks}\u0e30\u0e32\u0eb0\u0eb2]*",
                rf"[{_UNSPACED}][{marks}]*",
                r"[^\s-]|(?<![^\W_])-|-(?![^\W_])",
            )
        )
    )


def _key(token: str) -> str:
    """One spelling for each number: 1,000 is 1000, and 0,5 and .5 are 0.5. 1.10 is not 1.1."""
    if len(token) == 1 or not token[-1].isdigit():
        return token
    if _THOUSANDS.fullmatch(token):
        return token.replace(",", "")
    return ("0" if token[0] == "." else "") + token.replace(",", ".")


def _keys(name: str) -> list[str]:
    return [_key(token) for token in _token_pattern().findall(fold(name))]


def _looser_spellings(keys: list[str]) -> Iterator[list[str]]:
    bare = [key for key in keys if key not in _OPTIONAL_PUNCTUATION]
    # "12 Oak St., Leeds" and "#1234" may lose their punctuation. "C#" and ".NET" may not.
    if bare != keys and (len(bare) > 1 or (bare and bare[0].isdigit())):
        yield bare
        yield [key for key in keys if key != "."]
    for script, prefixes in _PREFIXES:
        if script.match(keys[0]):
            yield from ([prefix + keys[0], *keys[1:]] for prefix in prefixes)
