"""Take text, lists and keys from a document's nodes, or say which line is wrong."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from handover_audit.inputs.documents import Node
from handover_audit.text.words import fold

MOST_NAME_CHARACTERS = 200

# Joiners are left alone: Persian and the Indic scripts spell with them.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_DAMAGED = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffd]|[ÂÃ][\xa1-\xbf]|â€")


class Fault(Exception):
    """What is wrong on a line. Whoever opened the file adds its name."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


class Text(NamedTuple):
    text: str
    line: int


def keys(
    node: Node, what: str, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, Node]:
    """A mapping's entries under lower-case keys, without optional ones that were left blank."""
    known = [*required, *optional]
    if not isinstance(node.content, dict):
        raise Fault(node.line, f"{what} needs keys, such as `{known[0]}:`.")
    entries: dict[str, Node] = {}
    for typed, entry in node.content.items():
        key = fold(typed[:MOST_NAME_CHARACTERS])
        if key not in known:
            close = difflib.get_close_matches(key, known, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Its keys are {', '.join(known)}."
            raise Fault(entry.line, f"unknown key {key!r} in {what}. {hint}")
        if key in entries:
            raise Fault(entry.line, f"the key {key!r} is also on line {entries[key].line}.")
        entries[key] = entry
    for key in required:
        if key not in entries:
            raise Fault(node.line, f"{what} has no `{key}`.")
    return {
        key: entry
        for key, entry in entries.items()
        if key in required or not (entry.null or entry.content in ("", []))
    }


def items(node: Node, what: str, most: int) -> list[Node]:
    if not isinstance(node.content, list):
        raise Fault(node.line, f"{what} must be a list, with each item on a line after `- `.")
    if len(node.content) > most:
        raise Fault(node.content[most].line, f"{what} is past the limit of {most:,} items.")
    return node.content


def passage(node: Node, what: str, most_characters: int) -> str:
    """Text that keeps its line breaks."""
    if not isinstance(node.content, str):
        raise Fault(
            node.line, f'{what} must be text. Quote text that starts with {{ or [, or holds ": ".'
        )
    if len(node.content) > most_characters:
        raise Fault(node.line, f"{what} is past the limit of {most_characters:,} characters.")
    if _DAMAGED.search(node.content):
        raise Fault(node.line, f"{what} holds a damaged character: {node.content[:60]!r}.")
    cleaned = unicodedata.normalize("NFC", _INVISIBLE.sub("", node.content)).strip()
    if not fold(cleaned):
        raise Fault(node.line, f"{what} is blank.")
    return cleaned


def text(node: Node, what: str, most_characters: int = MOST_NAME_CHARACTERS) -> Text:
    """Text on one line, with single spaces."""
    return Text(" ".join(passage(node, what, most_characters).split()), node.line)


def refuse_repeats(names: Sequence[Text], what: str) -> None:
    lines: dict[str, int] = {}
    for name, line in names:
        if (key := fold(name)) in lines:
            raise Fault(line, f"the {what} {name!r} is also on line {lines[key]}. Remove one.")
        lines[key] = line
