"""Probes and Tulving-Watkins trials as pandas frames."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from handover_audit.datasets_gen.tulving.kinds import kinds_asked, pair_in
from handover_audit.errors import InputError
from handover_audit.results.logs.find import read_run
from handover_audit.results.logs.stored_run import StoredRun
from handover_audit.scorers.records import Record
from handover_audit.scorers.tulving.outcomes import UNANSWERED
from handover_audit.scorers.tulving.records import TrialRecord

_COUNTS = ("versions_back", "prompt_tokens", "sheet_tokens")
_TYPES = {
    **dict.fromkeys(_COUNTS, "Int64"),
    **dict.fromkeys(("correct", "sheet_right"), "boolean"),
    **dict.fromkeys(("chance", "survived"), "float64"),
}
_OF_TRIAL = (
    *("id", "epoch", "thread", "level", "answer", "independent", "running", "place", "studied"),
    *("encoding", "order", "target", "error"),
)
_OF_PROBE = ("kind", "cue", "reply", "outcome", "recalled")
_TURNS = ("first", "second")


def probe_frame(*paths: str | Path) -> pd.DataFrame:
    """One row for each probe and epoch of a run's folder, or of Inspect or lm-eval logs.

    `correct` is missing, not false, where a request failed or a reply was cut off.
    A run of the Tulving-Watkins test alone gives its `trial_frame`.
    """
    run = _read(paths)
    if run.trials and not run.records:
        return _trials(run)
    rows = [
        dict(record) | {"correct": record.correct, "model": run.info.model, "label": run.info.label}
        for record in run.records
        if record.in_a_cell
    ]
    fields = [name for name in Record.model_fields if name != "format_version"]
    return pd.DataFrame(rows, columns=["model", *fields, "correct", "label"]).astype(_TYPES)


def trial_frame(*paths: str | Path) -> pd.DataFrame:
    """One row for each Tulving-Watkins trial and epoch, with its first and second probe.

    `first_recalled` and `second_recalled` are missing, not false, for a probe that has no answer.
    """
    return _trials(_read(paths))


def _read(paths: Sequence[str | Path]) -> StoredRun:
    if not paths:
        raise InputError("A frame needs a run's folder, or logs.")
    return read_run(paths)


def _trials(run: StoredRun) -> pd.DataFrame:
    of_probes = [f"{turn}_{name}" for turn in _TURNS for name in _OF_PROBE]
    frame = pd.DataFrame(
        [[run.info.model, run.info.label, *_trial_row(trial)] for trial in run.trials],
        columns=["model", "label", *_OF_TRIAL, "pair", "context", *of_probes],
    )
    return frame.astype({"place": "Int64"} | {f"{turn}_recalled": "boolean" for turn in _TURNS})


def _trial_row(trial: TrialRecord) -> Iterator[object]:
    yield from (getattr(trial, name) for name in _OF_TRIAL)
    yield " and ".join(pair_in(trial.order))
    yield next((line.context for line in trial.study if line.target == trial.target), None)
    for probe in zip_longest(kinds_asked(trial.order), trial.cues, trial.replies, trial.outcomes):
        outcome = probe[-1]
        yield from probe
        yield None if outcome is None or outcome in UNANSWERED else outcome == "recalled"
