"""The text of a sheet: how it is written, and how it is known again in a later request."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from handover_audit.errors import InputError

# Stored conversations hold these lines, so changing them would strand old sheets.
HEADER = "[Handover: current facts]"
FOOTER = "[End of handover]"
POINTER = "Most relevant now:"
NOTE = "(Other facts are on record and not shown.)"

_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_SLOT = re.compile(r"\{(\w+)\}")
_MARKERS = re.compile(f"{re.escape(HEADER)}|{re.escape(FOOTER)}", re.IGNORECASE)


def one_line(text: str) -> str:
    """The text with nothing left in it that could start a line, or open or close a sheet."""
    return _MARKERS.sub(lambda marker: f"({marker[0][1:-1]})", _BREAKS.sub(" ", text))


@dataclass(frozen=True)
class Frame:
    """The lines that open and close a sheet."""

    header: str = HEADER
    footer: str = FOOTER

    def __post_init__(self) -> None:
        for name, line in (("header", self.header), ("footer", self.footer)):
            if not isinstance(line, str) or not line.strip() or _BREAKS.search(line):
                raise InputError(f"A sheet's {name} must be one line of text, not {line!r}.")

    def line(self, text: str) -> str:
        """A team's own footer may be an everyday word, so it counts only as a whole line."""
        line = one_line(text)
        while line in (self.header, self.footer, POINTER):
            line = f"({line})"
        return line

    def around(self, lines: Sequence[str], pointed: Sequence[str] = ()) -> str:
        parts = (lines, [POINTER, *pointed] if pointed else [])
        body = "\n\n".join("\n".join(part) for part in parts if part)
        return f"{self.header}\n{body}\n{self.footer}" if body else ""

    def lines_in(self, sheets: str) -> list[str]:
        frame = ("", self.header, self.footer, HEADER, FOOTER, POINTER)
        return [line for line in sheets.split("\n") if line not in frame]

    def pointed_in(self, sheets: str) -> list[str]:
        """The lines that the last of these sheets repeats."""
        _, found, after = sheets.rpartition(f"\n{POINTER}\n")
        return self.lines_in(after) if found else []

    @cached_property
    def leading_sheets(self) -> re.Pattern[str]:
        """Default ones too: a conversation may be older than its sheet's own header."""
        frames = dict.fromkeys([(self.header, self.footer), (HEADER, FOOTER)])
        line = rf"(?:[^\n]+|\n{re.escape(POINTER)})\n"
        sheets = "|".join(
            rf"{header}\n(?:(?!{footer}(?:\n|\Z)){line})++{footer}"
            for header, footer in (map(re.escape, frame) for frame in frames)
        )
        return re.compile(rf"(?:(?:{sheets})(?:\n\n|\Z))+")


DEFAULT_FRAME = Frame()


def without_sheet(text: str, frame: Frame = DEFAULT_FRAME) -> str:
    """Only a whole sheet at the very start is ours: one quoted further down is the user's text."""
    sheets = frame.leading_sheets.match(text)
    return text[sheets.end() :] if sheets else text


def rough_tokens(text: str) -> int:
    """A token for every four bytes, which needs no tokenizer and holds roughly in any script."""
    return -(-len(text.encode(errors="replace")) // 4)


def fill(template: str, **slots: str) -> str:
    """Unlike `str.format`, it leaves any other braces as they are."""
    return _SLOT.sub(lambda slot: slots.get(slot[1], slot[0]), template)
