"""A reply to a job -> its outcome. Only its tool calls are read, and none of its prose."""

import re

from handover_audit.datasets_gen.messages import ToolCall, as_json
from handover_audit.datasets_gen.tools import SUBJECT
from handover_audit.scorers.outcomes import Outcome
from handover_audit.scorers.records import Record
from handover_audit.text.words import Vocabulary, fold

_NO_VALUE = re.compile(
    r"|unknown|none|null|n/a|unspecified"
    r"|(?:not|never|no) (?:known|given|stated|specified|provided|mentioned|available|on record"
    r"|record|information|data)"
)


def read_calls(record: Record, values: Vocabulary) -> tuple[Outcome | None, str | None]:
    """The outcome; or no outcome, and the one listed value that the right call was given."""
    assert record.call
    tool, argument, lookups = record.call
    withdrawn = record.scoring == "withdrawn"
    actions = [call for call in record.tool_calls if call.name not in lookups]
    if record.ending in ("max_tokens", "thinking"):
        return "cut_off", None
    if not actions:
        if record.tool_calls or record.ending == "tool_call":
            return "tool_call", None
        if not (record.raw_reply or "").strip():
            return "blank", None
        return "correct" if withdrawn else "no_call", None
    given = [
        _as_text(call.arguments[argument])
        for call in actions
        if call.name == tool and argument in call.arguments and _is_about(call, record)
    ]
    if not given:
        return "wrong_call", None
    if not any(given):
        return "correct" if withdrawn else "no_answer", None
    offered = {_listed(text, values) for text in given}
    if len(offered) > 1 or len({found.value for text in given for found in values.find(text)}) > 1:
        return "blend", None
    if value := offered.pop():
        return None, value
    says_so = withdrawn and all(_NO_VALUE.fullmatch(fold(text).strip(" .")) for text in given)
    return "correct" if says_so else "intrusion", None


def _listed(text: str, values: Vocabulary) -> str | None:
    """A tool would take "not warfarin" as it stands, so no word may come with the value."""
    found = values.find(text)
    rest = f"{fold(text)[: found[0].start]} {fold(text)[found[0].end :]}" if found else ""
    return found[0].value if found and rest.strip(" .\"'") in ("", "a", "an", "the") else None


def _is_about(call: ToolCall, record: Record) -> bool:
    """An application's own tool may know the subject by an id, so only another's name counts."""
    said = _as_text(call.arguments.get(SUBJECT))
    others = [
        name for name in record.subjects if name != record.subject and fold(name) in fold(said)
    ]
    if not others:
        return True
    named = {
        found.value for found in Vocabulary(dict.fromkeys([record.subject, *others], ())).find(said)
    }
    return record.subject in named or not named


def _as_text(argument: object) -> str:
    if isinstance(argument, dict | list):
        parts = argument.values() if isinstance(argument, dict) else argument
        return " ".join(map(_as_text, parts))
    return "" if argument is None else str(argument).strip()


def calls_text(calls: list[ToolCall]) -> str:
    return "\n".join(f"{name}({as_json(given)})" for name, given in calls)
