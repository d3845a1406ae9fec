"""A sheet that says "tomorrow" is wrong a day later, so such a value is tied to its own day.

Cue words find the phrase, and dateparser reads it only if it has a form that means one day to
everybody. Left to search, dateparser takes "for two days" and "Guten Morgen" for dates.
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache
from typing import cast

from handover_audit.text.cues import pattern
from handover_audit.text.messages import field

_LANGUAGES = ("en", "de", "es")
_TIME_FIELDS = ("timestamp", "created_at")
# The first that fits counts. Each <name> stands for the cue words of writer_date_name.
_FORMS = {
    "no_date": "<none>",
    "unsure_day": "<unsure>",
    "named_day": "<day>",
    "from_another_day": "(?:<in> )?<amount> <unit> (?:<later>|<from> (?:<day>|<weekday>))",
    "vague": "<in> <amount> <unit> <or>",
    "counted": "<in> <amount> <days>|<amount> <days> <ago>",
    "this_week": "<this> (?P<weekday><weekday>)",
    "other_week": "<other> <weekday>|<weekday> <other_after>",
    "period": "(?:<this>|<other>) (?:<period>|<part_of_day>)|<period> <other_after>",
    "other_unit": "<in> <amount> <unit>|<amount> <unit> <ago>",
}
_COUNTED = r"(?:<in> )?(?:\d{1,3}|<one>) <days>(?: <ago>)?"
_SHORTHAND = {
    "<amount>": r"(?:<few>|(?<![\w.,/-])\w{1,20}(?:[.,/-]\w{1,20})?)",
    "<unit>": "(?:<days>|<period>|<hours>)",
}


def time_of(message: object) -> date | None:
    """When a message says that it was written. LangChain keeps extra fields apart."""
    apart = ("additional_kwargs", "response_metadata", "metadata")
    holders = (message, *(field(message, name) for name in apart))
    for given in (field(holder, name) for holder in holders for name in _TIME_FIELDS):
        if isinstance(given, date):
            return given
        with suppress(TypeError, ValueError):
            return datetime.fromisoformat(given)
        with suppress(TypeError, ValueError, OverflowError, OSError):
            seconds = float(given)
            # As seconds, JavaScript's milliseconds would be thousands of years away.
            return datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds, UTC)
    return None


def anchored(value: str, at: date | None) -> str:
    """`value` with its relative date resolved, or else marked as relative to when it was said."""
    return resolved(value, at) or f"{value} (as said {f'on {at:%Y-%m-%d}' if at else 'earlier'})"


def resolved(value: str, at: date | None) -> str | None:
    """`value` with its relative date as an ISO date, or None if that day cannot be known."""
    # A capital inside a value marks a name, as in "USA Today".
    found = [
        each
        for each in _relative(value)
        if not (each.start() and each[0].istitle() and " " not in each[0])
    ]
    if not found:
        return value
    if at is None or len(found) > 1:
        return None
    before, after = value[: found[0].start()], value[found[0].end() :]
    # "Tomorrow week" is not tomorrow, and "two or three days ago" not three days ago.
    more_numbers = re.search(r"\d\W*(?:\w+ )?$", in_digits(before[-40:]))
    if (more_numbers and found[0]["counted"]) or _compiled("<unit>").search(f"{before} {after}"):
        return None
    day = _day(found[0], datetime(at.year, at.month, at.day))
    return None if day is None else f"{before}{day.date()}{after}"


def relative_phrases(text: str) -> list[str]:
    return [found[0] for found in _relative(text)]


def _relative(text: str) -> list[re.Match[str]]:
    forms = _compiled("|".join(f"(?P<{name}>{form})" for name, form in _FORMS.items()))
    found = forms.finditer(text.replace("'", "\u2019"))  # No cue matches before a plain "'s".
    return [each for each in found if not each["no_date"]]


@cache
def _compiled(form: str) -> re.Pattern[str]:
    for name, long in _SHORTHAND.items():
        form = form.replace(name, long)
    form = re.sub(r"(?<!\?P)<(\w+)>", lambda name: pattern(f"writer_date_{name[1]}"), form)
    return re.compile(rf"(?<!\w)(?:{form})", re.IGNORECASE)


def _day(found: re.Match[str], today: datetime) -> datetime | None:
    for language in _LANGUAGES:
        phrase = in_digits(found[0], language)
        # dateparser would also read "in the second week" as in two weeks.
        is_sure = found["named_day"] or (found["counted"] and _compiled(_COUNTED).fullmatch(phrase))
        if is_sure and (day := _parsed(phrase, language, today, "relative-time")):
            return day
        weekday = found["weekday"]
        if weekday and (day := _parsed(weekday, language, today, "absolute-time")):
            # Said on a Friday, "this Monday" may be past or to come.
            return day if day.weekday() > today.weekday() else None
    return None


def _parsed(phrase: str, language: str, today: datetime, parser: str) -> datetime | None:
    from dateparser import parse  # It takes most of a second to import.

    settings = {"RELATIVE_BASE": today, "PARSERS": [parser], "PREFER_DATES_FROM": "future"}
    return cast(datetime | None, parse(phrase, languages=[language], settings=settings))


def in_digits(text: str, language: str = "en") -> str:
    from text_to_num import alpha2digit

    return str(alpha2digit(text.encode(errors="replace").decode(), language, 0))
