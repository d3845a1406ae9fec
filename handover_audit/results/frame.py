"""Per-probe outcomes as a pandas frame."""

from pathlib import Path

import pandas as pd

from handover_audit.errors import InputError
from handover_audit.results.logs.find import read_run
from handover_audit.scorers.records import Record

_COUNTS = ("versions_back", "prompt_tokens", "sheet_tokens")
_TYPES = {
    **dict.fromkeys(_COUNTS, "Int64"),
    **dict.fromkeys(("correct", "sheet_right"), "boolean"),
    **dict.fromkeys(("chance", "survived"), "float64"),
}


def probe_frame(*paths: str | Path) -> pd.DataFrame:
    """One row for each probe and epoch of a run's folder, or of Inspect or lm-eval logs.

    `correct` is missing, not false, where a request failed or a reply was cut off.
    """
    if not paths:
        raise InputError("probe_frame needs a run's folder, or logs.")
    run = read_run(paths)
    rows = [
        dict(record) | {"correct": record.correct, "model": run.info.model}
        for record in run.records
        if record.in_a_cell
    ]
    fields = [name for name in Record.model_fields if name != "format_version"]
    return pd.DataFrame(rows, columns=["model", *fields, "correct"]).astype(_TYPES)
