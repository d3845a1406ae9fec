"""A reply to a job -> its outcome. Only its tool calls are read, and none of its prose."""

from handover_audit.datasets_gen.messages import ToolCall
from handover_audit.datasets_gen.tools import SUBJECT
from handover_audit.scorers.outcomes import Outcome
from handover_audit.scorers.records import Record
from handover_audit.text.cues import cue, phrases
from handover_audit.text.messages import as_json
from handover_audit.text.values import ValueFinder, names_found
from handover_audit.text.words import fold


def read_calls(record: Record, values: ValueFinder) -> tuple[Outcome | None, str | None]:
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
    if len(offered) > 1 or len({value for text in given for value in values.named(text)}) > 1:
        return "blend", None
    if value := offered.pop():
        return None, value
    says_so = withdrawn and all(map(_says_no_value, given))
    return "correct" if says_so else "intrusion", None


def _listed(text: str, values: ValueFinder) -> str | None:
    """A tool would take "not warfarin" as it stands, so no word may come with the value."""
    found = values.find(spelt := values.spell(text))
    rest = f"{spelt[: found[0].start]} {spelt[found[0].end :]}" if found else ""
    return found[0].value if found and rest.strip(" .\"'") in ("", "a", "an", "the") else None


def _says_no_value(text: str) -> bool:
    said = fold(text).strip(" .")
    return not said or said in phrases("denial") or bool(cue("refusal").fullmatch(said))


def _is_about(call: ToolCall, record: Record) -> bool:
    """An application's own tool may know the subject by an id, so only another's name counts."""
    said = _as_text(call.arguments.get(SUBJECT))
    named = names_found({record.subject, *record.subjects}, said)
    return record.subject in named or not named


def _as_text(argument: object) -> str:
    if isinstance(argument, dict | list):
        parts = argument.values() if isinstance(argument, dict) else argument
        return " ".join(map(_as_text, parts))
    return "" if argument is None else str(argument).strip()


def calls_text(calls: list[ToolCall]) -> str:
    return "\n".join(f"{name}({as_json(given)})" for name, given in calls)
