"""Finds the senders in a pasted chat, whichever app it came from.

No app's layout is listed. Every line is split as if it were a header, and lines of one form are
taken for headers if their senders take turns. In doubt a label is a name, which is safer.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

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
    vandaag gisteren сегодня вчера 今天 昨天 今日 昨日 mon tue tues wed thu thurs fri sat"""
_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv", "pl", "ru", "tr", "ja", "zh", "ko")
_WEEKDAYS = (day for each in _LANGUAGES for day in Locale(each).days["format"]["wide"].values())
_DAYS = _words(" ".join([*_WEEKDAYS, _RELATIVE_DAYS]).casefold()) - {"domingo"}  # Also a name.
_NO_NAMES = _NOBODY | _QUESTION_AND_ANSWER | _DAYS

_NEVER_IN_A_NAME = re.compile(r"[!?。\uff01\uff1f\uff0c`={}]|://|^(?:\.\.|[/'$])|\w{3}\.$")
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_PARTICLES = _words("de del la van von der den da di du al el bin to from said wrote at on")
_ASIDE = re.compile(r"\([^()]*\)|<[^<>]*>|\[[^\[\]]*\]")
_DOMAIN = re.compile(r"(?<=\w)@[\w.-]+|\((?:s?he|they)/[\w/]+\)", re.I)
_ADDRESSED = re.compile(
    r"^([A-Z][^\W\d_]+), [a-z]|, ([A-Z][^\W\d_]+)[.!?]?$"
    r"|\b(?i:hi|hello|hey|dear|thanks|my name is),? ([A-Z][^\W\d_]+)\b",
    re.M,
)

# Times are found and never parsed, so the order of a date is no matter.
_LETTER = r"[^\W\d_]"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|er|\.)?"
_DATE = (
    rf"(?:\d{{1,4}}[./-] ?(?:\d\d?|{_LETTER}{{3,4}})[./-] ?\d{{1,4}}\.?"
    r"|(?:\d{4} ?[年년] ?)?\d\d? ?[月월] ?\d\d? ?[日일]"
    rf"|{_DAY} (?:de |of )?{_LETTER}{{3,12}}\.?,? (?:de )?\d{{4}}(?: \u0433\.)?"
    rf"|{_MONTH} {_DAY},? \d{{4}})"
)
# These are too like other text to count without a clock time.
_DATE_WITHOUT_YEAR = rf"(?:\d\d?[./-]\d\d?\.?|{_DAY} (?:de )?{_LETTER}{{3,12}}\.?|{_MONTH} {_DAY})"
_HALF_DAY = r"(?: ?[ap]\.? ?m\b\.?)"
_CLOCK = (
    rf"(?:(?:[上下]午|午[前後]|오[전후]) ?)?"
    rf"(?:\d\d?:\d\d?:\d\d(?:[.,]\d+)?|\d\d?[:h]\d\d|\d\d?\.\d\d(?={_HALF_DAY}| Uhr))"
    rf"{_HALF_DAY}?(?: Uhr)?(?:Z| ?(?:UTC|GMT)\b)?(?: ?\+\d\d:?\d\d)?"
)
_JOIN = rf",? ?(?:[|·\u2013-] )?(?:{_LETTER}{{1,3}}\.? ){{0,2}}?T?"
_NAMED_DAY = (
    rf"(?:(?:{'|'.join(sorted(_DAYS))}|sun),? (?:(?-i:[^\W\dA-Z]{{1,3}}) )?)?"  # "Today at "
)
_AGO = r"(?:\d+|an?) ?(?:s|sec|second|m|min|minute|h|hr|hour|d|day|w|week|mo|month|y|year)s?\.? ago"

CLOCK = re.compile(rf"(?<![\d:.]){_CLOCK}(?!\d)", re.I)
STAMP = re.compile(
    rf"(?<![\w:.+/]){_NAMED_DAY}(?:(?:{_DATE}{_JOIN}(?:{_CLOCK}|\d\d?\.\d\d(?:\.\d\d)?)"
    rf"|{_DATE_WITHOUT_YEAR}{_JOIN}{_CLOCK}|{_DATE})"
    rf"|{_CLOCK}(?: ?[\u2013-] ?{_CLOCK}|,? {_DATE}|, {_DAY} {_MONTH}|, {_MONTH} {_DAY})?"
    rf"|{_AGO}|\d{{10}}\.\d+)(?![^\W_])",
    re.I,
)

TAB = "\u2409"
"""Stands for a tab, which tidying would turn into a space."""
FEWEST_TURNS = 3

_LONGEST_HEADER = 160
_TIME = "\ue000"
"""Stands for each character of a time stamp."""
_MARKS = rf'[ ={{}}#*_>\[\]|,:;·•~"\u2013\u2014{TAB}-]'
_DELIMITER = (
    rf" ?:(?!//|(?<=\d:)\d)| ?[\uff1a|{TAB}»]|[>\]}}】](?![(\[]):?| [\u2013\u2014-] |\*\* "
    r"|[,;](?=\"?[^\W\d])"
)
_BRACKETED = rf"\([^(){_TIME}]*\)"
_STAMPED = rf"\(?(?:On |Am )?{_TIME}++\)?(?: {_BRACKETED}$)?"  # "On 5 Mar 2024", "9:10 (Read)"
_NOT_CODE = r"(?!:|>>>|\.\. )"
_OPENING = rf"{_NOT_CODE}(?:{_STAMPED}|{_MARKS}|[(<【]|\d+[.)]? (?={_LETTER}))*+"
_SENDER = rf"(?P<sender>(?><[^<>]*>|\[\w+\]|{_BRACKETED}|[^{_TIME}<\[]){{0,80}}?)"
_ENDINGS = (
    rf"{_MARKS}*+(?:{_STAMPED}{_MARKS}*+)?$",  # "### Ann", "Ann — 9:10 PM"
    rf"{_MARKS}*+\(?{_TIME}++(?:\):?|{_DELIMITER})",  # "Ann (21:10): Hello"
    rf'[*_"]{{0,3}}(?P<delimiter>{_DELIMITER})',  # "Ann: Hello", "<ann> Hello"
)
_HEADER = re.compile(rf"{_OPENING}{_SENDER}(?:{'|'.join(_ENDINGS)})(?:[*_]{{1,2}}(?= |$))? ?")
_ANY_TIME = re.compile(f"{STAMP.pattern}|{CLOCK.pattern}", re.I)
_VARYING = re.compile(r"\d+|@\w+|[A-Z]\w*(?: [A-Z]\w*)*")
_BULLET = re.compile(r"[•*-] |\d+[.)] ")
_ALONE, _TIMED = "alone", "timed"


class Header(NamedTuple):
    sender: str
    """Blank where the line holds only a time."""
    text: str
    """The start of the message, where it shares the line."""
    form: str
    """Beside a time, alone on its line, or else what follows the sender."""


def find_headers(lines: Sequence[str]) -> dict[int, Header]:
    """By index into `lines`. Empty for prose."""
    possible = {at: header for at, line in enumerate(lines) if (header := _split_header(line))}
    times = {at: header for at, header in possible.items() if not header.sender}
    forms: dict[str, dict[int, Header]] = defaultdict(dict)
    for at, header in possible.items():
        if header.sender:
            forms[header.form][at] = header
    alone = forms.pop(_ALONE, {})
    found: dict[int, Header] = {}
    for headers in forms.values():
        found |= _senders(headers, len(lines))
    timed = {at for at, header in possible.items() if header.form == _TIMED and not header.text}
    found |= _on_lines_of_their_own(alone, found, timed, lines)
    # The first label may be a channel or a level: "21:10 INFO: <ann> Hello".
    inner = {at: each for at in found if (each := split_label(found[at].text))}
    for at, each in _senders(inner, len(found)).items():
        found[at] = each._replace(sender=f"{found[at].sender} {each.sender}")
    if found:
        return found | times
    times = {at: header for at, header in times.items() if CLOCK.search(lines[at])}
    return times if len(times) >= FEWEST_TURNS else {}


def split_label(line: str) -> Header | None:
    """`Ann: text`, `<ann> text` and the like. Looking for a delimiter first is far quicker."""
    header = _split_header(line) if re.search(_DELIMITER, line[:_LONGEST_HEADER]) else None
    return header if header and re.fullmatch(_DELIMITER, header.form) else None


def _split_header(line: str) -> Header | None:
    head = line[:_LONGEST_HEADER]
    if re.search(r"\d| ago", head):
        head = _ANY_TIME.sub(lambda stamp: _TIME * len(stamp[0]), head)
    if not (match := _HEADER.match(head)):
        return None
    sender, text = re.sub(r" ?\(\d[^()]*\)", "", match["sender"]), line[match.end() :]
    form = _TIMED if _TIME in match[0] else _ALONE
    if form == _ALONE and (text or line.rstrip("*_").endswith(":")):
        form = (match["delimiter"] or ":").replace("\uff1a", ":")
    if not re.search(r"[^\W_]", sender):
        return Header("", "", form) if form == _TIMED and not (sender or text) else None
    if is_heading(sender) or (form == _ALONE and _BULLET.match(line)):
        return None
    if not text and not looks_like_a_name(sender) and sender[-1] not in ".!?":
        # A name, then words that differ only in names and numbers: "Ann Lee vor 5 Minuten".
        name = " ".join(takewhile(lambda w: w[0].isupper() or w in _PARTICLES, sender.split()))
        after = _VARYING.sub("0", sender[len(name) :])
        if name_in(name)[1:] and ("0" in after or is_full_name(name)) and len(after.split()) <= 6:
            return Header(name, "", form + after)
    return Header(sender, text, form)


def _senders(headers: dict[int, Header], lines: int) -> dict[int, Header]:
    """Those of one form's lines that start a message."""
    counts = Counter(each.sender for each in headers.values())
    named = {
        at: each
        for at, each in headers.items()
        if _could_be_a_sender(each, recurs=counts[each.sender] > 1)
    }
    labels = [each.sender for each in named.values()]
    timed = [each.sender for each in named.values() if each.form == _TIMED]
    known = sum(counts[label] > 1 or is_full_name(label) for label in timed)
    is_a_chat = known >= FEWEST_TURNS and len(timed) * 40 >= lines
    return named if is_a_chat or _take_turns(labels, lines) else {}


def _could_be_a_sender(header: Header, recurs: bool) -> bool:
    words = header.sender.split()
    if is_full_name(header.sender) or (header.text and is_full_name(" ".join(words[:2]))):
        return True
    if header.form == _TIMED and len(words) > 1 and not name_in(words[-1]):
        return False  # "See you at 10:30"
    is_short = len(words) <= 3 and not _NEVER_IN_A_NAME.search(header.sender)
    return looks_like_a_name(header.sender) or (is_short and (recurs or bool(header.text)))


def _on_lines_of_their_own(
    alone: dict[int, Header],
    found: dict[int, Header],
    times: set[int],
    lines: Sequence[str],
) -> dict[int, Header]:
    counts = Counter(each.sender for each in alone.values())
    senders: dict[int, Header] = {}
    for at, header in alone.items():
        label, above = header.sender, senders.get(at - 1) or found.get(at - 1)
        if above and not above.text and not is_full_name(label):
            continue  # A message is never empty, so this line is its text.
        if is_everyday(label) and label.casefold() not in ("me", "you"):
            continue
        if label[0].isdigit() and not re.fullmatch(r"[\d ().-]{7,}", label):
            continue  # An amount, not a phone number.
        stands_out = looks_like_a_name(label) and (label[0].isupper() or label != lines[at])
        if stands_out or (counts[label] > 1 and _could_be_a_sender(header, recurs=True)):
            senders[at] = header
    recurring = {at: each.sender for at, each in senders.items() if counts[each.sender] > 1}
    beside_times = sum(at - 1 in times or at + 1 in times for at in recurring)
    if beside_times >= FEWEST_TURNS and beside_times * 2 >= len(times):
        return senders
    headings = sum(is_heading(line) for line in lines if len(line) < _LONGEST_HEADER)
    is_a_chat = headings * 2 < len(recurring) and _take_turns([*recurring.values()], len(lines))
    return senders if is_a_chat else {}


def _take_turns(labels: list[str], lines: int) -> bool:
    counts = Counter(label.casefold() for label in labels)
    if labels and len(labels) * 4 >= lines and len(counts) * 2 <= len(labels):
        return True
    if len(labels) >= FEWEST_TURNS and sum(map(is_full_name, labels)) * 2 >= lines:
        return True
    names = [each for each in labels if counts[each.casefold()] > 1 and looks_like_a_name(each)]
    changes = sum(one != other for one, other in pairwise(names))
    # Long turns leave few labels. Without capitals, so few are more likely a program's keys.
    one_in = 40 if sum(label.islower() for label in labels) * 2 < len(labels) else 8
    mostly_names = len(names) * 2 > len(labels)
    return len(labels) * one_in >= lines and changes >= FEWEST_TURNS and mostly_names


def looks_like_a_name(label: str) -> bool:
    """One handle, a phone number, or a few words that do not start in lower case."""
    words = _ASIDE.sub("", label).split()
    if not 0 < len(words) <= 6 or _NEVER_IN_A_NAME.search(label):
        return False
    return len(words) == 1 or not any(w[0].islower() and w not in _PARTICLES for w in words)


def is_full_name(label: str) -> bool:
    return looks_like_a_name(label) and sum(w[0].isupper() for w in name_in(label).split()) > 1


def is_heading(label: str) -> bool:
    words = _WORD.findall(label.casefold())
    return bool(words) and all(word in _HEADINGS or word in _DAYS for word in words)


def is_everyday(label: str) -> bool:
    return not name_in(label) and not any(map(str.isdigit, label))


def name_in(label: str) -> str:
    """The words of a label that could name someone."""
    words = _DOMAIN.sub("", label).split()
    return " ".join(word for word in words if word.strip("()[],.:").casefold() not in _NO_NAMES)


def addressed_in(texts: Iterable[str]) -> set[str]:
    """For an export that names no sender: "Ann, look" and "Thanks, Ann"."""
    text = "\n".join(texts)
    words = set(_WORD.findall(text))
    called = {"".join(groups) for groups in _ADDRESSED.findall(text)}
    adverb = re.compile(r"\w{5}ly")
    return {w for w in called if name_in(w) and w.lower() not in words and not adverb.search(w)}
