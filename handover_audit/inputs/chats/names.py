"""Tells a sender's name from a heading or a day. In doubt it is a name, which is safer."""

import re
from collections.abc import Iterable
from functools import cache

from babel import Locale


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HEADINGS = _words(
    "added changed fixed removed deprecated arguments release date "
    "note notes nb ps tip tips hint warning caution important example examples summary overview "
    "introduction conclusion background description usage syntax parameters returns options see "
    "also problem solution cause fix result results pros cons step steps chapter part section "
    "figure table source day week morning afternoon evening night weather mood breakfast lunch "
    "dinner agenda action items ingredients method instructions directions preparation "
    "equipment serves servings makes yield prep cook cooking total time difficulty cuisine "
    "variation variations storage nutrition zutaten zubereitung hinweis tipp ingrédients "
    "préparation ingredientes preparación ingredienti preparazione"
)
_QUESTION_AND_ANSWER = _words("q a f question answer frage antwort réponse pregunta respuesta")
# What apps write beside a name, and whole messages that recur as a name does.
_NOBODY = _words(
    "me you said wrote says everyone all app bot edited pinned read delivered sent received by "
    "on at from to guest external direct message privately speaker am pm ok okay yes yeah yep "
    "no nope sure thanks thank hi hello hey bye lol haha great good fine cool nice done right "
    "sorry please well oh so now then first second third next last however still anyway "
    "actually again too instead otherwise meanwhile overall here there perfect indeed though "
    "sir madam friend folks team noted understood agreed correct alright wow"
)
_RELATIVE_DAYS = """today yesterday heute gestern aujourd'hui hier hoy ayer oggi ieri hoje ontem
    vandaag gisteren сегодня вчера 今天 昨天 今日 昨日 mon tue wed thu fri sat"""
_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv", "pl", "ru", "tr", "ja", "zh", "ko")

NEVER_IN_A_NAME = re.compile(r"[!?。\uff01\uff1f\uff0c`={}]|://|^(?:\.\.|[/'$])|\w{3}\.$")
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_PARTICLES = _words("de del la van von der den da di du al el bin to from said wrote at on")
_ASIDE = re.compile(r"\([^()]*\)|<[^<>]*>|\[[^\[\]]*\]")
_DOMAIN = re.compile(r"(?<=\w)@[\w.-]+|\((?:s?he|they)/[\w/]+\)", re.I)
_ADDRESSED = re.compile(
    r"^([A-Z][^\W\d_]+), [a-z]|, ([A-Z][^\W\d_]+)[.!?]?$"
    r"|\b(?i:hi|hello|hey|dear|thanks|my name is),? ([A-Z][^\W\d_]+)\b",
    re.M,
)


def looks_like_a_name(label: str) -> bool:
    """One handle, a phone number, or a few words that do not start in lower case."""
    words = _ASIDE.sub("", label).split()
    if not 0 < len(words) <= 6 or NEVER_IN_A_NAME.search(label):
        return False
    return len(words) == 1 or not any(w[0].islower() and w not in _PARTICLES for w in words)


def is_full_name(label: str) -> bool:
    return looks_like_a_name(label) and sum(w[0].isupper() for w in name_in(label).split()) > 1


def is_heading(label: str) -> bool:
    words = _WORD.findall(label.casefold())
    return bool(words) and _HEADINGS.issuperset(words)


def is_a_day(label: str) -> bool:
    """With the "at" that leads to a time, in any language."""
    first, *rest = _WORD.findall(label.casefold().replace("\u2019", "'")) or [""]
    return first in _days() and all(len(word) <= 3 and word in label for word in rest)


def is_everyday(label: str) -> bool:
    return not name_in(label) and not any(map(str.isdigit, label))


def name_in(label: str) -> str:
    """The words of a label that could name someone."""
    words = _DOMAIN.sub("", label).split()
    plain = _NOBODY | _QUESTION_AND_ANSWER | _days()
    return " ".join(word for word in words if word.strip("()[],.:").casefold() not in plain)


def addressed_in(texts: Iterable[str]) -> set[str]:
    """For an export that names no sender: "Ann, look" and "Thanks, Ann"."""
    text = "\n".join(texts)
    words = set(_WORD.findall(text))
    called = {"".join(groups) for groups in _ADDRESSED.findall(text)}
    adverb = re.compile(r"\w{5}ly")
    return {w for w in called if name_in(w) and w.lower() not in words and not adverb.search(w)}


@cache
def _days() -> frozenset[str]:
    weekdays = (Locale(language).days["format"]["wide"].values() for language in _LANGUAGES)
    every = {day.casefold() for days in weekdays for day in days}
    return frozenset(every | set(_RELATIVE_DAYS.split())) - {"domingo"}  # It is also a name.
