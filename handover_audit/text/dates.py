"""A sheet that says "tomorrow" is wrong a day later, so such a value is resolved or refused."""

import re
from datetime import date, datetime, timedelta

_DAYS_AWAY = {
    -2: "(?:the )?day before yesterday|vorgestern|anteayer",
    2: "(?:the )?day after tomorrow|übermorgen|pasado mañana",
    -1: "yesterday|gestern|ayer",
    0: "today|heute|hoy",
    1: "tomorrow|(?<!am )(?<!heute )(?<!guten )(?<!jeden )morgen|(?<!la )(?<!esta )mañana",
}
_COUNTS = {
    1: "an?|one|eine[mr]|una?",
    2: "two|zwei|dos",
    3: "three|drei|tres",
    4: "four|vier|cuatro",
    5: "five|fünf|cinco",
    6: "six|sechs|seis",
    7: "seven|sieben|siete",
    10: "ten|zehn|diez",
}
_WEEKDAYS = (
    "monday|montag|lunes",
    "tuesday|dienstag|martes",
    "wednesday|mittwoch|miércoles",
    "thursday|donnerstag|jueves",
    "friday|freitag|viernes",
    "saturday|samstag|sábado",
    "sunday|sonntag|domingo",
)
WEEKDAY = "|".join(_WEEKDAYS)
_DAY, _WEEK = "days?|tag(?:en)?|días?", "weeks?|wochen?|semanas?"
_PERIOD = f"{_WEEK}|weekend|wochenende|months?|monat(?:en)?|mes(?:es)?|years?|jahr(?:en)?|años?"
_UNIT = f"{_DAY}|{_PERIOD}|hours?|stunden?|horas?|minut\\w+|fortnight"
_THIS = r"this(?: coming)?|diese[nmrs]?|est[ae]"
_OTHER = r"next|last|nächste[nmrs]?|letzte[nmrs]?|kommende[nmrs]?|próxim[ao]"
_AMOUNT = r"(?:a few|a couple of|\w+)"
_RELATIVE = re.compile(
    r"(?<!\w)(?:"
    + "|".join(
        (
            *_DAYS_AWAY.values(),
            rf"(?:in|en|vor|hace|dentro de) {_AMOUNT} (?:{_UNIT})",
            rf"{_AMOUNT} (?:{_UNIT}) (?:ago|from now|later|earlier|später|früher|después)",
            rf"{_AMOUNT} (?:{_UNIT}) (?:from|after|before|on) (?:today|tomorrow|{WEEKDAY})",
            rf"(?:{_THIS}|{_OTHER}) (?:{WEEKDAY}|{_PERIOD}|morning|afternoon|evening|night)",
            rf"(?:{WEEKDAY}|{_PERIOD}) (?:que viene|pasad[ao]|after next)",
            "tonight",
        )
    )
    + r")(?!\w)",
    re.IGNORECASE,
)


def resolved(value: str, at: date | None) -> str | None:
    """`value` with its relative date as an ISO date, or None if that day cannot be known."""
    # A capital inside a value marks a name, as in "USA Today".
    phrases = [
        found
        for found in _RELATIVE.finditer(value)
        if not (found.start() and found[0].istitle() and " " not in found[0])
    ]
    if not phrases:
        return value
    if at is None or len(phrases) > 1:
        return None
    before, after = value[: phrases[0].start()], value[phrases[0].end() :]
    # "A week from tomorrow" is not tomorrow.
    if re.search(rf"\b(?:{_UNIT})\b", before + after, re.IGNORECASE):
        return None
    day = _day(phrases[0][0].lower(), at.date() if isinstance(at, datetime) else at)
    return None if day is None else f"{before}{day}{after}"


def relative_phrases(text: str) -> list[str]:
    return _RELATIVE.findall(text)


def _day(phrase: str, today: date) -> date | None:
    """People disagree on "next Friday", and "next week" is no day."""
    for days, words in _DAYS_AWAY.items():
        if re.fullmatch(words, phrase):
            return today + timedelta(days)
    for weekday, names in enumerate(_WEEKDAYS):
        if re.fullmatch(f"(?:{_THIS}) (?:{names})", phrase) and weekday > today.weekday():
            return today + timedelta(weekday - today.weekday())
    for count, words in (*_COUNTS.items(), (0, r"\d{1,3}")):
        span = rf"(?:\w+ |dentro de )?({words}) (?:{_DAY}|({_WEEK}))(?: ago| from (?:now|today))?"
        if found := re.fullmatch(span, phrase):
            days = (count or int(found[1])) * (7 if found[2] else 1)
            return today + timedelta(-days if re.search(r"\b(?:ago|vor|hace)\b", phrase) else days)
    return None
