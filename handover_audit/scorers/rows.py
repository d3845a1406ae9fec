"""Score a reply to a dataset's row as the tasks do, with no framework."""

import json
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from handover_audit.datasets_gen.messages import ToolCall
from handover_audit.datasets_gen.tulving.prompts import Pair
from handover_audit.errors import InputError
from handover_audit.scorers.probe_scoring import ProbeScorer
from handover_audit.scorers.records import Record, Reply, ReplyEnding
from handover_audit.scorers.tulving.outcomes import score_recall
from handover_audit.text.messages import calls_of, field, refusal_of, role_of, text_of
from handover_audit.text.thinking import visible_part

_READ = ("question", "scoring", "subject", "attribute", "answer", "stale", "in_thread", "subjects")
_UNREAD = dict.fromkeys(("id", "thread", "measurement", "variant", "arm"), "") | dict.fromkeys(
    ("thread_index", "level", "number", "estimated_tokens"), 0
)


class _Trial(BaseModel):
    target: str = Field(alias="answer")
    cues: list[str]
    study: list[Pair]
    questions: list[str]

    @property
    def relations(self) -> list[str]:
        """The wording of its probes, without their cues."""
        return [question.partition('"')[0] for question in self.questions]


def score_reply(row: Any, reply: Any, *, truncated: bool = False) -> float:
    """1.0 if `reply` is a right answer to a row from `handover-audit generate`, and else 0.0.

    `reply` is text, an assistant message, or a list of messages that ends in one. A tool call can
    only come in a message. `truncated` says that the reply stopped at its token limit.
    """
    said = _reply(reply, truncated)
    try:
        # In a table of several subsets, the columns of the others are None or NaN.
        if hasattr(field(row, "study"), "__len__"):
            trial = _Trial.model_validate(_columns(row, "answer", "cues", "study", "questions"))
            text = "" if said.withheld or said.ending == "thinking" else said.text
            return float(score_recall(text, trial, truncated) == "recalled")
        record = _record(row, said)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"The row's `{first['loc'][0]}` is damaged: {first['msg']}.") from None
    known = field(row, "known_values")
    scorer = _scorer(known if isinstance(known, str) else _values_of_an_older_row(row, record))
    return float(scorer.score(record).outcome == "correct")


def _reply(reply: Any, truncated: bool) -> Reply:
    if isinstance(reply, str):
        reply = {"role": "assistant", "content": reply}
    message = reply[-1] if isinstance(reply, list | tuple) and reply else reply
    if role_of(message) != "assistant":
        raise InputError(
            "The reply must be text, an assistant message, or a list of messages that ends in "
            f"one, and is {reply!r:.80}."
        )
    text, calls = text_of(message, ""), []
    for _, name, given in calls_of(message):
        with suppress(TypeError, ValueError):
            given = json.loads(given)
        calls.append(ToolCall(name, given if isinstance(given, dict) else {}))
    ending: ReplyEnding = "tool_call" if calls else "stop"
    if refusal_of(message):
        ending = "refused"
    elif truncated:
        ending = "thinking" if visible_part(text).still_thinking else "max_tokens"
    return Reply(text=text.encode(errors="replace").decode(), ending=ending, tool_calls=calls)


def _columns(row: Any, *names: str) -> dict[str, Any]:
    columns = {name: field(row, name) for name in names}
    if missing := [name for name, value in columns.items() if value is None]:
        raise InputError(
            f"The row has no {', '.join(missing)}. Give one whole row of a dataset from "
            "`handover-audit generate`."
        )
    return columns


def _record(row: Any, reply: Reply) -> Record:
    asked, call = _columns(row, *_READ, "choices"), field(row, "call")
    is_choice = str(asked["scoring"]) == "choice"
    return Record.model_validate(
        _UNREAD
        | asked
        | {
            "call": dict(call) if isinstance(call, Mapping) else None,
            "own_values": dict.fromkeys(asked["choices"], ()) if is_choice else None,
            "status": "scored",
            "raw_reply": reply.text,
            "ending": reply.ending,
            "tool_calls": reply.tool_calls,
        }
    )


@lru_cache(maxsize=16)
def _scorer(known_values: str) -> ProbeScorer:
    try:
        aliases = {value: tuple(others) for value, others in json.loads(known_values).items()}
    except (AttributeError, TypeError, ValueError):
        raise InputError("The row's `known_values` is damaged.") from None
    return ProbeScorer({"": aliases})


def _values_of_an_older_row(row: Any, record: Record) -> str:
    """Before format 3, the values and their aliases were only in handover.json."""
    from handover_audit.datasets_gen.scenarios import BUILT_IN, load_scenario

    if record.own_values:
        return "{}"
    answers = () if record.scoring == "unrelated" else (record.answer, *record.stale)
    held = {*field(row, "choices"), *record.in_thread, *filter(None, answers)}
    for scenario in map(load_scenario, BUILT_IN):
        if record.attribute in ("", *scenario.values) and held <= scenario.aliases.keys():
            return json.dumps(scenario.aliases)
    warnings.warn(
        "These rows have no `known_values`, so no alias is recognised. Generate the dataset again.",
        stacklevel=3,
    )
    return json.dumps(dict.fromkeys(sorted(held), ()))
