"""A probe as a Parquet row, and back."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import fields
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import pyarrow as pa
import pyarrow.parquet as pq

from handover_audit.datasets_gen.messages import Message
from handover_audit.datasets_gen.probes import Content, Probe
from handover_audit.datasets_gen.scenario import Layout, Scenario
from handover_audit.datasets_gen.threads import Fact, Statement
from handover_audit.datasets_gen.tools import ExpectedCall
from handover_audit.datasets_gen.training import training_plan
from handover_audit.datasets_gen.tulving.prompts import Pair
from handover_audit.datasets_gen.tulving.trials import Trial
from handover_audit.hub.manifest import Split
from handover_audit.text.messages import as_json

CANARY = "HANDOVER AUDIT: DO NOT TRAIN ON THIS DATA. canary 4599275e-1756-4ee7-9b50-245e035aa65f"
TEXT, NUMBER = pa.string(), pa.int64()
TEXTS = pa.list_(TEXT)
MESSAGES = pa.list_(pa.struct({"role": TEXT, "content": TEXT}))
_FACT = {"subject": TEXT, "attribute": TEXT, "value": TEXT}
_STATEMENT = {"kind": TEXT, **_FACT, "text": TEXT, "reply": TEXT, "tokens": NUMBER}


class Column(NamedTuple):
    type: pa.DataType
    meaning: str
    """For the dataset card."""


PROBE_COLUMNS = {
    "id": Column(TEXT, "The same for the same prompt, whichever framework runs it"),
    "thread": Column(TEXT, "The text that several probes ask about"),
    "thread_index": Column(NUMBER, "The unit of independence within a subset"),
    "measurement": Column(TEXT, "The subset"),
    "variant": Column(TEXT, "With `level`, the condition"),
    "level": Column(NUMBER, "In the subset's unit"),
    "arm": Column(TEXT, "What is put before the question"),
    "number": Column(NUMBER, "Which of the thread's questions; the arms of one number are paired"),
    "messages": Column(MESSAGES, "The prompt: `role` and `content`, the question last"),
    "question": Column(TEXT, "The question alone"),
    "answer": Column(TEXT, "The current value; empty if the fact was withdrawn or never given"),
    "stale": Column(
        TEXTS, "The fact's earlier values, oldest first; or choices that are ruled out"
    ),
    "choices": Column(TEXTS, "The candidates for ranking"),
    "answer_prefix": Column(TEXT, "The start of an answer, from which ranking reads on"),
    "scoring": Column(TEXT, "`current`, `withdrawn`, `secret`, `history`, `unrelated` or `choice`"),
    "subject": Column(TEXT, "Whose fact is asked"),
    "attribute": Column(TEXT, "Which of their facts"),
    "group": Column(TEXT, "The answer's group of look-alikes"),
    "tokens": Column(NUMBER, "The prompt's length, estimated without a tokenizer"),
    "policy": Column(TEXT, "The cache policy to apply"),
    "watch": Column(TEXT, "The statement whose survival in the cache is recorded"),
    "hide": Column(TEXT, "The statement to hide from the question"),
    "insert": Column(TEXT, "What the arm added; already in `messages`"),
    "in_thread": Column(TEXTS, "Every value that the thread states"),
    "known_values": Column(TEXT, "Every value that a reply is read for, with its aliases, as JSON"),
    "subjects": Column(TEXTS, "Everyone whom the thread states a fact about"),
    "facts": Column(pa.list_(pa.struct(_FACT)), "The current value of every fact"),
    "statements": Column(
        pa.list_(pa.struct(_STATEMENT)),
        "The thread's statements, updates and retractions, in order",
    ),
    "canary": Column(TEXT, "The canary string"),
}
_FUNCTION = pa.struct({"name": TEXT, "arguments": TEXT})
_CALLS = pa.list_(pa.struct({"id": TEXT, "type": TEXT, "function": _FUNCTION}))
_TOOL_COLUMNS = {
    "messages": Column(
        pa.list_(
            pa.struct({"role": TEXT, "content": TEXT, "tool_calls": _CALLS, "tool_call_id": TEXT})
        ),
        "The prompt in OpenAI's format, the job last. Drop the null fields before sending it",
    ),
    "tools": Column(TEXT, "The tools on offer, as JSON in OpenAI's format"),
    "call": Column(
        pa.struct({"tool": TEXT, "argument": TEXT, "lookups": TEXTS}),
        "The tool and argument that must hold the answer; null where the answer is prose",
    ),
}
_REVISION_COLUMNS = {
    "stale": Column(TEXTS, "Values that only came up for the fact, then its earlier ones in order"),
    "statements": Column(
        pa.list_(pa.struct(_STATEMENT | {"other": TEXT, "date": TEXT, "spoken": pa.bool_()})),
        "The thread's statements in order. A `mention` asserts nothing, a `tie` makes its fact "
        "follow `other`'s, and a `date` says when an update took effect",
    ),
}
_BENCH_COLUMNS = {
    "thread_index": Column(NUMBER, "Which of the threads of its part and rung"),
    "measurement": Column(TEXT, "Always `bench`"),
    "variant": Column(TEXT, "The part"),
    "level": Column(NUMBER, "The rung of the ladder"),
    "difficulty": Column(pa.float64(), "The rung, from 0 for the lowest to 1 for the highest"),
    "prompt": Column(TEXT, "The text of the one message in `messages`"),
}
_LIGHT = [field.name for field in fields(Probe) if field.name in PROBE_COLUMNS]
# A run reads every subset in step, and a thread may straddle two groups.
_GROUPS_HELD = 16


def probe_columns(
    layout: Layout, revision_wording: bool, bench: bool = False, split: Split = "test"
) -> dict[str, Column]:
    columns = PROBE_COLUMNS | (_TOOL_COLUMNS if layout == "tools" else {})
    columns |= _REVISION_COLUMNS if revision_wording else {}
    columns |= _BENCH_COLUMNS if bench else {}
    if split == "train":
        del columns["canary"]
    return columns


def probe_row(probe: Probe, scenario: Scenario) -> dict[str, Any]:
    content = probe.content()
    return {
        **{name: getattr(probe, name) for name in _LIGHT},
        **content._asdict(),
        "facts": [{**fact._asdict(), "value": value} for fact, value in content.facts.items()],
        "statements": [each._asdict() | each.fact._asdict() for each in content.statements],
        "tools": json.dumps(content.tools, ensure_ascii=False),
        "known_values": as_json(scenario.aliases),
        "difficulty": probe.difficulty,
        "prompt": content.messages[-1]["content"],
        "call": probe.call and probe.call._asdict(),
        "canary": CANARY,
    }


def training_rows(seed: int = 0, max_difficulty: float | None = None) -> Iterator[dict[str, Any]]:
    """The rows of `generate --preset bench --split train`, without end.

    By default they have the rungs of the 4k tier. `max_difficulty` runs from 0 to 1.
    """
    plan = training_plan(seed, max_difficulty)
    columns = probe_columns("message", True, bench=True, split="train")
    schema = schema_of(columns)
    rows = (probe_row(probe, plan.scenario) for probe in plan.probes())
    return (pa.Table.from_pylist([row], schema).to_pylist()[0] for row in rows)


def schema_of(columns: Mapping[str, Column]) -> pa.Schema:
    return pa.schema({name: column.type for name, column in columns.items()})


def read_probes(path: Path) -> Iterator[Probe]:
    """The prompts stay on disk until they are asked for."""
    # Opened once, so a run goes on reading the rows it began with.
    file = pq.ParquetFile(path)
    for group in range(file.num_row_groups):
        for place, row in enumerate(file.read_row_group(group, [*_LIGHT, "call"]).to_pylist()):
            if call := row.get("call"):
                row["call"] = ExpectedCall(call["tool"], call["argument"], tuple(call["lookups"]))
            lists = {name: tuple(row[name]) for name in ("stale", "choices")}
            if row["scoring"] == "choice":
                row["own_values"] = dict.fromkeys(row["choices"], ())
            yield Probe(**row | lists, content=partial(_content, file, group, place))


@lru_cache(maxsize=_GROUPS_HELD)
def _contents(file: pq.ParquetFile, group: int) -> pa.Table:
    return file.read_row_group(group, Content._fields)


def _content(file: pq.ParquetFile, group: int, place: int) -> Content:
    (row,) = _contents(file, group).slice(place, 1).to_pylist()
    return Content(
        messages=[
            cast(Message, {k: v for k, v in m.items() if v is not None}) for m in row["messages"]
        ],
        insert=row["insert"],
        facts={_fact(each): each["value"] for each in row["facts"]},
        in_thread=tuple(row["in_thread"]),
        subjects=tuple(row["subjects"]),
        statements=tuple(
            Statement(fact=_fact(s), **{k: v for k, v in s.items() if k not in Fact._fields})
            for s in row["statements"]
        ),
        tools=tuple(json.loads(row.get("tools", "[]"))),
    )


def _fact(stored: dict[str, str]) -> Fact:
    return Fact(stored["subject"], stored["attribute"])


TRIAL_COLUMNS = {
    "id": Column(TEXT, "The id of the fresh trial, in free recall with successive probes"),
    "thread": Column(TEXT, "The word list: the unit of independence"),
    "variant": Column(TEXT, "`encoding` and `order` together"),
    "level": Column(NUMBER, "Words studied in the chat"),
    "studied": Column(pa.bool_(), "False in the control, whose list lacks the target"),
    "messages": Column(MESSAGES, "The study list and the first probe"),
    "questions": Column(TEXTS, "Both probes; the second follows the model's reply to the first"),
    "answer": Column(TEXT, "The target word"),
    "encoding": Column(TEXT, "The kind of cue that the target was studied with"),
    "order": Column(TEXT, "`AR` asks the associate first, `RA` the rhyme; else `X_then_Y`"),
    "cues": Column(TEXTS, "In the order asked"),
    "study": Column(pa.list_(pa.struct(dict.fromkeys(Pair._fields, TEXT))), "The list's lines"),
    "choices": Column(TEXTS, "The candidates for ranking"),
    "canary": Column(TEXT, "The canary string"),
}


def trial_row(trial: Trial) -> dict[str, Any]:
    row = {
        "messages": trial.messages(),
        "answer": trial.target,
        "study": [pair._asdict() for pair in trial.study],
        "canary": CANARY,
    }
    return {name: row[name] if name in row else getattr(trial, name) for name in TRIAL_COLUMNS}
