"""A Tulving-Watkins trial as a Parquet row, and back."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from handover_audit.datasets_gen.tulving.options import NAME, TulvingOptions
from handover_audit.datasets_gen.tulving.prompts import Pair
from handover_audit.datasets_gen.tulving.trials import VERSION, Trial, in_running_order, plan_trials
from handover_audit.errors import InputError
from handover_audit.hub.rows import CANARY, MESSAGES, NUMBER, TEXT, TEXTS, Column
from handover_audit.hub.source import Source, pinned

TRIAL_COLUMNS = {
    "id": Column(TEXT, "The id of the fresh trial, in free recall with successive probes"),
    "thread": Column(TEXT, "The word list: the unit of independence"),
    "variant": Column(TEXT, "`encoding` and `order` together"),
    "level": Column(NUMBER, "Words studied in the chat"),
    "studied": Column(pa.bool_(), "False in the control, whose list lacks the target"),
    "messages": Column(MESSAGES, "The study list and the first probe"),
    "questions": Column(TEXTS, "Both probes; the second follows the model's reply to the first"),
    "answer": Column(TEXT, "The target word"),
    "encoding": Column(TEXT, "Whether the target was studied with an `associate` or a `rhyme`"),
    "order": Column(TEXT, "`AR` asks the associate cue first, `RA` the rhyme"),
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


def _decided(options: TulvingOptions, source: Source) -> dict[str, Any]:
    """The options that the dataset decides, where they were left out."""
    source.must_hold("subset", NAME, list(source.manifest.subsets))
    stored, given = source.manifest.trials, options.model_fields_set
    assert stored
    if stored.version != VERSION:
        raise InputError(
            f"The dataset {source.name} holds version {stored.version} of {NAME}, and this is "
            f"version {VERSION}. Run it with handover-audit {source.manifest.written_by}."
        )
    source.must_agree("words", options.words, "the words in its rows")
    levels = options.levels if "levels" in given else stored.levels
    for level in levels:
        source.must_hold(f"{NAME} level", level, list(stored.levels))
    threads = source.threads(options.threads if "threads" in given else None, stored.threads)
    return {"levels": levels, "threads": threads}


def load_trials(options: TulvingOptions) -> list[Trial]:
    """The rows of `options.dataset` if there is one. Each trial holds the options as settled."""
    if options.dataset is None:
        return plan_trials(options)
    options, source = pinned(options)
    options = options.model_copy(update=_decided(options, source))
    rows = pq.read_table(source.subset(NAME)).to_pylist()
    threads = set(list(dict.fromkeys(row["thread"] for row in rows))[: options.threads])
    trials = [
        Trial(
            options,
            target=row["answer"],
            cues=tuple(row["cues"]),
            study=tuple(Pair(**pair) for pair in row["study"]),
            choices=tuple(row["choices"]),
            **{name: row[name] for name in ("thread", "encoding", "order", "studied")},
        )
        for row in rows
        if row["thread"] in threads
        and row["level"] in options.levels
        and (row["studied"] or options.control)
    ]
    return in_running_order(trials) if options.running else trials
