"""Read a writer model's reply, in lines or in JSON, without yet believing it."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from handover_audit.text.thinking import visible_part

NO_CHANGE = "NONE"
SET, ADD, REMOVE, UNSURE = _ACTIONS = "set", "add", "remove", "unsure"
_KEYWORDS = {ADD: "ADD", REMOVE: "REMOVED", UNSURE: "UNSURE"}
_KEYWORD = re.compile(r"(ADD|REMOVED?|UNSURE)\b[ :]*(.*)|((?i:removed|unsure))\.?")
_DECORATION = ' \t*`"'
_LEAD_IN = re.compile(r"^\s*(?:(?:[-\u2022]|\d{1,2}[.)]) |[^|]*: (?=[^|\s]))")
_TABLE_HEAD = re.compile(r"[-|: ]+|(?:name|subject) *\| *attribute *\|.*", re.IGNORECASE)
# Prose may come first, but after a bar the JSON is only a line's quote.
_BEFORE_JSON = re.compile(r'[^|]*?(?=\{\s*"|\[\s*\{|\[\]$)')


class Claim(NamedTuple):
    """What a model says has changed. A removal with no value is of the whole fact."""

    name: str
    attribute: str
    action: str = SET
    value: str = ""
    quote: str = ""


class WriterReply(NamedTuple):
    claims: list[Claim]
    complete: bool
    """Whether it was an answer, and none of its changes was garbled or cut off."""


def read_claims(reply: str | Mapping[str, Any] | None) -> WriterReply:
    if isinstance(reply, Mapping):
        return _from_json(reply)
    visible = visible_part(reply or "")
    if visible.still_thinking:
        return WriterReply([], False)
    text = re.sub(r"```(?:\w+\n|json)?", "", visible.text).strip()
    if prose := _BEFORE_JSON.match(text):
        with suppress(ValueError, RecursionError):
            return _from_json(json.JSONDecoder().raw_decode(text, prose.end())[0])
    lines = [_LEAD_IN.sub("", line).strip(_DECORATION + "|") for line in text.splitlines()]
    rows = [line for line in lines if "|" in line and not _TABLE_HEAD.fullmatch(line)]
    claims = [_from_line(row) for row in rows if row.count("|") >= 2]
    answered = bool(claims) or any(line.removesuffix(".").upper() == NO_CHANGE for line in lines)
    return WriterReply(claims, answered and len(claims) == len(rows))


def written(claims: Sequence[Claim], structured: bool) -> str:
    """The reply that makes these claims."""
    if structured:
        return json.dumps({"changes": [claim._asdict() for claim in claims]}, ensure_ascii=False)
    lines = []
    for name, attribute, action, value, quote in claims:
        change = f"{_KEYWORDS.get(action, '')} {value}".strip()
        lines.append(f'{name} | {attribute} | {change} | "{quote}"')
    return "\n".join(lines) or NO_CHANGE


def schema(attributes: Iterable[str]) -> dict[str, Any]:
    """Values are free text: a model that must pick from a list misreports any that is unlisted."""
    claim = _closed(
        name={"type": "string"},
        attribute={"type": "string", "enum": list(attributes)},
        action={"type": "string", "enum": list(_ACTIONS)},
        value={"type": "string"},
        quote={"type": "string"},
    )
    return _closed(changes={"type": "array", "items": claim})


def _closed(**properties: dict[str, Any]) -> dict[str, Any]:
    """Strict modes want every property required and no others allowed."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _from_line(line: str) -> Claim:
    # "ADD | value" is a common slip for "ADD value".
    fields = re.sub(r"\bADD *\|", "ADD ", line).split("|", 3)
    name, attribute, value, quote = (field.strip(_DECORATION) for field in [*fields, ""][:4])
    action = SET
    if keyword := _KEYWORD.fullmatch(value):
        action = (keyword[1] or keyword[3]).lower().replace("removed", REMOVE)
        value = (keyword[2] or "").strip(_DECORATION)
    return Claim(name, attribute, action, value, quote)


def _from_json(data: object) -> WriterReply:
    changes = data.get("changes") if isinstance(data, Mapping) else data
    if not isinstance(changes, list):
        return WriterReply([], False)
    claims = []
    for change in changes:
        given = {"action": SET, **change} if isinstance(change, Mapping) else {}
        fields = ["" if given.get(name) is None else given[name] for name in Claim._fields]
        if fields[2] in _ACTIONS and all(isinstance(each, str | int | float) for each in fields):
            claims.append(Claim(*(str(each).strip() for each in fields)))
    return WriterReply(claims, len(claims) == len(changes))
