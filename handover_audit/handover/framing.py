"""The text of a sheet: how it is written, and how it is known again in a later request."""

import re
from collections.abc import Sequence

# Stored conversations hold these two lines, so changing them would strand old sheets.
HEADER = "[Handover: current facts]"
FOOTER = "[End of handover]"

_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_MARKERS = re.compile(f"{re.escape(HEADER)}|{re.escape(FOOTER)}", re.IGNORECASE)
_LEADING_SHEETS = re.compile(
    rf"(?:{re.escape(HEADER)}\n(?:(?!{re.escape(FOOTER)})[^\n]+\n)++{re.escape(FOOTER)}(?:\n\n|\Z))+"
)


def one_line(text: str) -> str:
    """The text with nothing left in it that could start a line, or open or close a sheet."""
    return _MARKERS.sub(lambda marker: f"({marker[0][1:-1]})", _BREAKS.sub(" ", text))


def frame(lines: Sequence[str]) -> str:
    return "\n".join([HEADER, *lines, FOOTER]) if lines else ""


def without_sheet(text: str) -> str:
    """Only a whole sheet at the very start is ours: one quoted further down is the user's text."""
    sheets = _LEADING_SHEETS.match(text)
    return text[sheets.end() :] if sheets else text


SLOT = re.compile(r"\{(subject|attribute|value|previous)\}")


def fill(template: str, **slots: str) -> str:
    return SLOT.sub(lambda slot: slots.get(slot[1], slot[0]), template)
