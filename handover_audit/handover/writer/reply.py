"""Read a writer model's reply, in lines or in JSON, without yet believing it."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from handover_audit.text.thinking import visible_part

NO_CHANGE = "NONE"
SET, ADD, REMOVE, UNSURE = _ACTIONS = "set", "add", "remove", "unsure"
_KEYWORDS = {ADD: "ADD", REMOVE: "REMOVED", UNSURE: "UNSURE"}
_KEYWORD = re.compile(r"(ADD|REMOVED?|UNSURE)\b[ :|]*(.*)|((?i:removed|unsure))\.?")
_DECORATION = ' \t*`"'
_BULLET = re.compile(r"^\s*(?:[-\u2022]|\d{1,2}[.)]) ")
_TABLE_HEAD = re.compile(r"[-|: ]+|(?:name|subject) *\| *attribute *\|.*", re.IGNORECASE)


class Claim(NamedTuple):
    """What a model says has changed. A removal with no value is of the whole fact."""

    name: str
    attribute: str
    action: str = SET
    value: str = ""


class WriterReply(NamedTuple):
    claims: list[Claim]
    unread: list[str]
    """Lines that are neither a claim nor NONE."""
    understood: bool
    """Whether any of it was an answer."""


def read_claims(reply: str | Mapping[str, Any] | None) -> WriterReply:
    if isinstance(reply, Mapping):
        return _from_json(reply)
    visible = visible_part(reply or "")
    if visible.still_thinking:
        return WriterReply([], [], False)
    text = re.sub(r"```(?:\w+\n|json)?", "", visible.text).strip()
    if text.startswith(("{", "[")):
        try:
            return _from_json(json.loads(text))
        except (ValueError, RecursionError):
            return WriterReply([], [], False)
    claims, unread, nothing = [], [], False
    for line in text.splitlines():
        line = _BULLET.sub("", line).strip(_DECORATION)
        if line.startswith("|") and line.endswith("|"):
            line = line.strip("| ")
        if line.removesuffix(".").upper() == NO_CHANGE:
            nothing = True
        elif not line or _TABLE_HEAD.fullmatch(line) or (line.endswith(":") and "|" not in line):
            continue
        elif line.count("|") >= 2:
            claims.append(_from_line(line))
        else:
            unread.append(line)
    return WriterReply(claims, unread, nothing or bool(claims))


def written(claims: Sequence[Claim], structured: bool) -> str:
    """The reply that makes these claims."""
    if structured:
        return json.dumps({"changes": [claim._asdict() for claim in claims]}, ensure_ascii=False)
    lines = (
        f"{name} | {attribute} | " + f"{_KEYWORDS.get(action, '')} {value}".strip()
        for name, attribute, action, value in claims
    )
    return "\n".join(lines) or NO_CHANGE


def schema(attributes: Iterable[str]) -> dict[str, Any]:
    """Values are free text: a model that must pick from a list misreports any that is unlisted."""
    claim = _closed(
        name={"type": "string"},
        attribute={"type": "string", "enum": list(attributes)},
        action={"type": "string", "enum": list(_ACTIONS)},
        value={"type": "string"},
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
    name, attribute, value = (field.strip(_DECORATION) for field in line.split("|", 2))
    if keyword := _KEYWORD.fullmatch(value):
        action = (keyword[1] or keyword[3]).lower().replace("removed", REMOVE)
        return Claim(name, attribute, action, (keyword[2] or "").strip(_DECORATION + "."))
    return Claim(name, attribute, SET, value)


def _from_json(data: object) -> WriterReply:
    changes = data.get("changes") if isinstance(data, Mapping) else data
    if not isinstance(changes, list):
        return WriterReply([], [], False)
    claims, unread = [], []
    for change in changes:
        given = {"action": SET, **change} if isinstance(change, Mapping) else {}
        name, attribute, action, value = (given.get(field) for field in Claim._fields)
        value = str(value) if isinstance(value, int | float) else value or ""
        if action in _ACTIONS and all(isinstance(each, str) for each in (name, attribute, value)):
            claims.append(Claim(str(name).strip(), str(attribute), str(action), value.strip()))
        else:
            unread.append(f"{name} | {attribute}")
    return WriterReply(claims, unread, bool(claims) or not unread)
