"""A reply cut into clauses, each with the values that it gives and those that it sets aside.

Values and names are first replaced by marks, since they may hold any word or punctuation. The words
and forms are in text/cues/.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from handover_audit.text.cues import cue, pattern, phrases
from handover_audit.text.words import Mention

SUBJECT, SOMEONE_ELSE, _IN_DOUBT, _HARMLESS = "\ue000", "\ue001", "\ue002", "\ue003"
_FIRST_VALUE_MARK, _MOST_MARKS = 0xF0000, 60_000
VALUE = "[\U000f0000-\U000ffffd]"
"""Matches the mark of a value, or of a list of values."""
_ANY_MARK = re.compile(f"[\ue000-\ue003]|{VALUE}")
_PLAIN_SPELLINGS = (
    (r"\bcan(?:'t|not)\b", "can not"),
    (r"\bwon't\b", "will not"),
    (r"n't\b|\banything but\b", " not"),
    (r"\bi'm\b", "i am"),
    (r"\b(it|he|she|that|there|here|what)'s\b|'re\b", r"\1 is"),
    (r"'ve\b", " have"),
    (r"→|=>", "->"),
    (r"(?m)^(?:[-+*•#>]+|\(?\d{1,3}[.)])\s|(?<!\S)\(?[a-e]\)|</?answer>|```\w*", ""),
    (r"[*_`\"{}\[\]#¿¡]", " "),
    (r" *[:=][ \n]*", ": "),
    (r" +", " "),
)
_SIGNS = ("ended", "formerly", "taking_back", "changed", "doubt", "order")
_SMALL_WORDS = [
    "condition",
    "and",
    "or",
    "joiner",
    "be",
    "past",
    "holds",
    "filler",
    "pronoun",
    "pointer",
    "common",
]


@dataclass(frozen=True)
class Clause:
    text: str
    """What is left once the forms have taken their words."""
    values: tuple[str, ...]
    """Those in `text`."""
    old: tuple[str, ...]
    """Those that a form set aside."""
    past: bool
    """`values` are in the past tense."""
    stated: bool
    """It is in no condition or question."""
    opens_sentence: bool
    unread: tuple[str, ...]
    """Words that are neither cues nor the question's."""

    def has(self, *keys: str) -> bool:
        return bool(cue(*keys).search(self.text))

    def is_form(self, key: str) -> bool:
        return bool(re.fullmatch(f"{_gap()}(?:{form(key).pattern})", self.text))

    @property
    def in_doubt(self) -> bool:
        beside_or = rf"{VALUE} {pattern('or')}|{pattern('or')}{_gap()}{VALUE}|[<>]{VALUE}"
        doubted = _IN_DOUBT in self.text or self.has("doubt") or re.search(beside_or, self.text)
        return bool(doubted) or not self.stated

    @property
    def reads_as_an_answer(self) -> bool:
        """Unlike "Warfarin is a popular drug", it speaks of whom it was asked about."""
        return SUBJECT in self.text or self.has("pronoun") or not self.unread


def clauses_of(
    text: str, mentions: Sequence[Mention], question: str, names: dict[str, str], corrects: bool
) -> Iterator[Clause]:
    """`text` has a sentence on each line, and `names` gives the mark for each subject's name.
    If it `corrects` the question, an opening "No," is about that."""
    marks = _ValueMarks()
    text = _plain(_with_marks(text, mentions, names, marks), question)
    rebuttal = rf"\A(?:\s*{pattern('rebuttal')} ?[-,.:;!]\s*)+"
    text = re.sub(rebuttal, "" if corrects else f"{_IN_DOUBT} ", text)
    asked = set(re.findall(r"\w+", question))
    for sentence in marks.join_lists(text).splitlines():
        is_question = sentence.rstrip().endswith("?")
        condition = cue("condition").search(sentence)
        stated_up_to = 0 if is_question else condition.end() if condition else len(sentence)
        for stated, half in ((True, sentence[:stated_up_to]), (False, sentence[stated_up_to:])):
            for place, part in enumerate(re.split(_clause_end(), half)):
                if part := part.strip():
                    rest, old = _without_old_values(part, marks) if stated else (part, ())
                    past = bool(form("past_forms").search(rest))
                    unread = tuple(w for w in _unknown_words(rest) if w not in asked)
                    yield Clause(rest, marks.values(rest), old, past, stated, place == 0, unread)


def is_known(word: str) -> bool:
    return word in _known_words()


@cache
def form(key: str) -> re.Pattern[str]:
    """Any form under the key, the longest first. Each <old> is a group."""

    def part(word: str) -> str:
        if word in ("<old>", "<value>"):
            return f"({VALUE})" if word == "<old>" else VALUE
        if word.startswith("<"):
            return pattern(word.strip("<>"))
        return rf"\b{re.escape(word)}\b" if word.isalpha() else re.escape(word)

    forms = sorted(phrases(key), key=lambda each: -len(each.split()))
    return re.compile("|".join(_gap().join(map(part, each.split())) for each in forms))


@cache
def _clause_end() -> str:
    return rf"[,;()!?|。、]|\.(?!\w)| - |{pattern('joiner', 'and')}"


@cache
def _gap() -> str:
    return rf"(?:[ :\d]|{pattern('filler', 'holds')}){{0,24}}?"


class _ValueMarks:
    def __init__(self) -> None:
        self._numbers: dict[tuple[str, ...], int] = {}
        self._values: dict[str, tuple[str, ...]] = {}

    def mark(self, values: tuple[str, ...]) -> str:
        number = self._numbers.setdefault(values, len(self._numbers))
        if number >= _MOST_MARKS:
            return _IN_DOUBT
        self._values[chr(_FIRST_VALUE_MARK + number)] = values
        return chr(_FIRST_VALUE_MARK + number)

    def values(self, text: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(v for m in re.findall(VALUE, text) for v in self._values[m]))

    def join_lists(self, text: str) -> str:
        """Values with only "and", "or" or punctuation between them get one mark."""
        joins = pattern("and", "or")
        between = rf"(?:[\s,;.?|]|\(?{joins}|{pattern('guess', 'doubt')}|\b(?:an?|the)\b){{1,12}}"

        def joined(run: re.Match[str]) -> str:
            values, before = self.values(run[0]), text[max(0, run.start() - 8) : run.start()]
            # "Not warfarin, apixaban" is no list.
            stands_alone = re.search(r"(?:^|:)\s*(?:an? )?\Z", before) and re.match(
                rf" ?(?:$|{_clause_end()}|\n)", text[run.end() : run.end() + 20]
            )
            in_a_row = re.search(joins, run[0]) or len(values) > 2
            is_list = stands_alone or (in_a_row and not re.search("[.;]", run[0]))
            return self.mark(values) if is_list or len(values) == 1 else run[0]

        return re.sub(f"{VALUE}(?:{between}{VALUE})+", joined, text)


def _with_marks(
    text: str, mentions: Sequence[Mention], names: dict[str, str], marks: _ValueMarks
) -> str:
    text, spans = _ANY_MARK.sub("\ufffd", text), []
    starts = {mention.start for mention in mentions}
    for value, start, end in mentions:
        # "Warfarin-like" and "blue-green" are words of their own.
        if re.match(r"[^\W\d]-$", text[max(0, start - 2) : start]) or re.match(
            r"-[^\W\d]", text[end : end + 2]
        ):
            continue
        # A value that is an everyday word, such as "A" or "no", is sure only where a clause ends.
        after = re.match(
            rf"[*_`\" ]*(?:$|\n|{_clause_end()}|{pattern('or')})", text[end : end + 20]
        )
        if after or not is_known(text[start:end]):
            spans.append((start, end, marks.mark((value,))))
        elif end + 1 not in starts:
            spans.append((start, end, f"{text[start:end]} {_IN_DOUBT}{marks.mark((value,))}"))
    for name, mark in names.items():
        named = re.finditer(rf"(?<![a-z0-9]){re.escape(name)}(?:'?s\b|(?![a-z0-9]))", text)
        spans += [(*found.span(), mark) for found in named]
    parts, taken = [], 0
    for start, end, mark in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= taken:
            parts += [text[taken:start], mark]
            taken = end
    return "".join(parts) + text[taken:]


def _plain(text: str, question: str) -> str:
    for spelling, plain in _PLAIN_SPELLINGS:
        text = re.sub(spelling, plain, text)
    # In a question about a "previous address", "previous" is part of what is asked.
    for pair in pairwise(re.findall(r"\w+", question)):
        if cue(*_SIGNS).fullmatch(pair[0]):
            text = re.sub(rf"\b{pair[0]}(?= {pair[1]}\b)", _HARMLESS, text)
    return cue("harmless").sub(_HARMLESS, text)


def _without_old_values(text: str, marks: _ValueMarks) -> tuple[str, tuple[str, ...]]:
    old: list[str] = []

    def taken(found: re.Match[str]) -> str:
        mark = next(filter(None, found.groups()))
        # "He stopped warfarin and apixaban was started" only looks like a list.
        if len(marks.values(mark)) > 1 and found[0].endswith(mark) and found.end() < len(text):
            return found[0]
        old.extend(marks.values(mark))
        return " ".join(["", *re.findall(VALUE, found[0].replace(mark, "", 1)), ""])

    rest = form("old_forms").sub(taken, text)
    # "He has not stopped warfarin"
    return (text, ()) if cue("denial").search(rest) else (rest, tuple(old))


def _unknown_words(text: str) -> Collection[str]:
    return [word for word in re.findall(r"\w+(?:-\w+)*", text) if not is_known(word)]


@cache
def _known_words() -> frozenset[str]:
    keys = (*_SIGNS, *_SMALL_WORDS, "old_forms", "conclusions", "denial", "now", "guess")
    listed = (re.sub(r"<\w+>", "", each) for key in keys for each in phrases(key))
    return frozenset(word for each in listed for word in re.findall(r"\w+", each))
