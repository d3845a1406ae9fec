"""Find values in text by meaning: both are brought to one spelling first."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import cache, cached_property, lru_cache
from itertools import groupby
from operator import itemgetter

from handover_audit.errors import InputError
from handover_audit.text.words import Mention, Vocabulary, fold, unaccented

_LANGUAGES = ("en", "de", "es", "fr", "it", "pt", "nl")
_CURRENCIES = {
    "£": "gbp|pounds?(?: sterling)?|pfund|libras?",
    "€": "eur|euros?",
    "$": "usd|(?:us )?dollars?|dolares",
    "¥": "jpy|yen",
    "₹": "inr|rupees?",
}
_NUMBER = r"(?<![\w.,])(?:minus)?\d+(?:[.,]\d+)*"
_SPELLINGS: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    # As one word, so that neither 5 is found in -5, nor -5 after a bullet.
    (r"(?<![\w)%-])(?:-|minus |negative )([£€$¥₹]?)(?=\d)", r"\1minus"),
    (r"(?<![\d.,])\d{1,3}(?:[ ']\d{3})+(?!\d)", lambda number: re.sub("[ ']", "", number[0])),
    (r"(?<![\d.,])\d{1,3}(?:\.\d{3})+(?=,\d)", lambda number: number[0].replace(".", "")),
    # Three decimals are left alone, since 7.400 may be seven thousand.
    (r"(?<![\d.])(\d+)[.,]00?(?![.,]?\d)|(?<![\d.])(\d+[.,]\d)0(?![.,]?\d)", r"\1\2"),
    (r"(?<=\d) ?(?:per ?cent|prozent|por ciento)\b", "%"),
    *(
        (
            rf"\b(?:{names}) ?({_NUMBER})|({_NUMBER}) ?(?:(?:{names})\b|[{sign}](?! ?\d))",
            rf"{sign}\1\2",
        )
        for sign, names in _CURRENCIES.items()
    ),
)
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?", r"(?P<month>[^\W\d]{3,10})"
_YEAR = r"(?:\.?,?(?: de)?[ -](?P<year>\d{4}))?"
_DATES = (
    rf"{_DAY}\.?(?: of| de)?[ -]{_MONTH}{_YEAR}",
    rf"{_MONTH}\.? (?:the )?{_DAY}{_YEAR}",
    r"(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)",
    # Only a day past the twelfth tells the order: 01/02/2024 stays as it is.
    r"(?P<day>1[3-9]|[23]\d)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{4})",
    r"(?P<month>\d\d?)[-/.](?P<day>1[3-9]|[23]\d)[-/.](?P<year>\d{4})",
)
_BRACED = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_LATEX = re.compile(
    rf"\$\$?(?=[^$\s]+\$(?!\d)|[^$\n]*\\)(?:\\.|[^$\\\n]){{1,200}}\$\$?(?!\d)"
    rf"|\\[(\[].{{1,200}}?\\[)\]]|\\[a-z]+(?:{_BRACED})+|\\[(\[)\]]"
)
# Endings only. A spelling distance would take hydralazine for hydroxyzine.
_ENDING = re.compile(r"(?<=[^\W\d]{4})(?:ly|ern|est|er|es|en|s)$")
_GAPS = re.compile("[ '-]")
_MOST_WORDS_JOINED = 3


def without_markup(text: str) -> str:
    """LaTeX and JSON's escapes as the text that they stand for."""
    if "\\" not in text and "$" not in text:
        return text
    text = re.sub(r"(?:\\u[0-9a-fA-F]{4})+", lambda run: json.loads(f'"{run[0]}"'), text)
    return _LATEX.sub(_from_latex, text)


def _from_latex(span: re.Match[str]) -> str:
    from pylatexenc.latex2text import LatexNodes2Text

    latex = span[0].replace(r"\boxed", r"answer: \boxed").replace(r"\pounds", "£")
    try:
        return str(LatexNodes2Text().latex_to_text(re.sub(r"(?<!\\)%", r"\\%", latex))).strip()
    except Exception:  # A malformed macro fails in many ways, and is then just text.
        return span[0]


class ValueFinder:
    """Values and their other names. With `literal`, only case and punctuation may differ."""

    def __init__(self, aliases: Mapping[str, Sequence[str]], *, literal: bool = False) -> None:
        typed = {value: (value, *others) for value, others in aliases.items()}
        self._typed = {fold(name) for each in typed.values() for name in each}
        self._loose = not literal
        self._numeric = self._loose and any(map(_holds_a_number, self._typed))
        spelt = {value: [*map(self.spell, each)] for value, each in typed.items()}
        self._values = {each[0]: value for value, each in spelt.items()}
        try:
            self._vocabulary = Vocabulary({each[0]: each for each in spelt.values()})
            self._loose &= len(self._values) == len(typed)
        except InputError:
            self._loose = False
        if not self._loose:
            # With both 1.1 and 1.10 among the values, spelling is meaning.
            self._vocabulary, self._values = Vocabulary(aliases), {value: value for value in typed}
            spelt = {value: [*map(fold, each)] for value, each in typed.items()}
        self.names = {name: value for value, each in spelt.items() for name in each}
        self._by_initial = {
            key: [*each] for key, each in groupby(sorted(self.names), itemgetter(0))
        }
        self._digits = {_digits(n) for name in self.names for n in re.findall(r"[\d.,]*\d", name)}

    def spell(self, text: str) -> str:
        """`text` folded, with one spelling for each number, sum of money, date and long word."""
        text = fold(text.encode(errors="replace").decode())  # An escape may be half a character.
        if not self._loose:
            return text
        text = unaccented(text)
        if self._numeric:
            # A value such as "once" or "Otto" is no Spanish or Italian number.
            text = _in_digits(text, () if text.removesuffix(".") in self._typed else _LANGUAGES)
        if self._numeric and re.search(r"\d", text):
            for form in _DATES:
                text = re.sub(rf"(?<![\w/.-]){form}(?!\w|[-/:.]\d)", _date, text)
            for form, spelling in _SPELLINGS:
                text = re.sub(form, spelling, text)
        return fold(text)

    def find(self, spelt: str) -> list[Mention]:
        return [m._replace(value=self._values[m.value]) for m in self._vocabulary.find(spelt)]

    def named(self, text: str) -> set[str]:
        """The values in `text`, which need not be spelt first."""
        return {mention.value for mention in self.find(self.spell(text))}

    def find_inflected(self, spelt: str) -> list[Mention]:
        """As `find`, and also "moderately" for "moderate" and "gastro pub" for "gastropub"."""
        found, words = self.find(spelt), list(re.finditer(r"\w+(?:'\w+)?", spelt))
        for index, first in enumerate(words):
            for last in words[index : index + _MOST_WORDS_JOINED]:
                run = _GAPS.sub("", spelt[first.start() : last.end()])
                if value := self._joined.get(run) or self._joined.get(_ENDING.sub("", run)):
                    found.append(Mention(value, first.start(), last.end()))
        kept: list[Mention] = []
        for mention in sorted(found, key=lambda each: (each.start, -each.end)):
            if not kept or mention.start >= kept[-1].end:
                kept.append(mention)
        return kept

    @cached_property
    def _joined(self) -> dict[str, str]:
        wordy = re.compile(r"(?:[^\W\d]|[ '-]){4,}")
        return {
            _GAPS.sub("", name): value
            for name, value in self.names.items()
            if wordy.fullmatch(name)
        }

    def resembled(self, word: str) -> set[str]:
        """The values that `word` may be a misspelling, inflection or translation of."""
        alike = self._by_initial.get(word[0], []) if len(word) > 4 else []
        return {self.names[name] for name in get_close_matches(word, alike, cutoff=0.82)}

    def rules_out(self, number: str) -> bool:
        """Whether the values hold numbers, and this is none of them under any convention."""
        if not self._numeric or not re.fullmatch(r"(?:minus)?[\d.,]+", number):
            return False
        return number.startswith("minus") or _digits(number) not in self._digits


def values_found(values: Iterable[str], text: str) -> set[str]:
    """Those of `values` that `text` gives, in any spelling."""
    return {value for finder in finders(frozenset(values)) for value in finder.named(text)}


def names_found(names: Iterable[str], text: str) -> set[str]:
    """As `values_found`, for subjects and attributes, in which a number is no quantity."""
    return {name for finder in finders(frozenset(names), True) for name in finder.named(text)}


@lru_cache(maxsize=1024)
def finders(values: frozenset[str], literal: bool = False) -> list[ValueFinder]:
    """One for all, or one for each where two cannot be told apart, such as "Ravi" and "ravi"."""
    usable = sorted(value for value in values if any(map(str.isalnum, value)))
    try:
        return [ValueFinder(dict.fromkeys(usable, ()), literal=literal)]
    except InputError:
        return [ValueFinder({value: ()}, literal=literal) for value in usable]


def _holds_a_number(name: str) -> bool:
    return bool(re.search(r"\d", _in_digits(name.encode(errors="replace").decode(), ())))


def _in_digits(text: str, languages: Sequence[str]) -> str:
    """Other languages only where the number stands alone, as "once" is Spanish for 11."""
    from text_to_num import alpha2digit, text2num

    # JSON's null is German for 0.
    for language in languages if 2 < len(text) < 60 and not text.startswith("null") else ():
        with suppress(ValueError):
            return str(text2num(text.removesuffix("."), language))
    return str(alpha2digit(text, "en", 2))  # A lone "one" is as often a pronoun.


def _digits(number: str) -> str:
    return re.sub(r"\D", "", number).strip("0")


def _date(date: re.Match[str]) -> str:
    month = _months().get(date["month"].lstrip("0"))
    return f"{int(date['day'])} {month} {date['year'] or ''}".strip() if month else date[0]


@cache
def _months() -> dict[str, str]:
    """Each month's English name, by its number and its names in other languages."""
    from babel.dates import get_month_names

    english = {number: fold(name) for number, name in get_month_names(locale="en").items()}
    months = {str(number): name for number, name in english.items()} | {"sept": "september"}
    for language in _LANGUAGES:
        for number, name in get_month_names(locale=language).items():
            months[unaccented(fold(name))] = english[number]
    return months | {name[:3]: name for name in english.values()}
