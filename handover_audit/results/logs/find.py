"""Paths -> one run."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from handover_audit.errors import InputError
from handover_audit.results.logs.from_inspect import read_inspect_log
from handover_audit.results.logs.from_lm_eval import read_lm_eval_results, results_file_of
from handover_audit.results.logs.merge import merge
from handover_audit.results.logs.stored_run import StoredRun, is_run_folder, read_run_folder
from handover_audit.results.logs.task_log import TaskLog, reading
from handover_audit.results.schema import RESULTS_FILE

_DATED = re.compile(r"\d{4}-\d\d-\d\dT\d\d")
"""Both frameworks put the time in a log's name."""


def read_run(paths: Sequence[str | Path]) -> StoredRun:
    """A run's folder, or any number of logs and folders of logs."""
    given = [Path(path) for path in paths]
    given = [path.parent if path.name == RESULTS_FILE else path for path in given]
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"There is no {path}.")
    if folders := [path for path in given if is_run_folder(path)]:
        if len({path.resolve() for path in given}) > 1:
            raise InputError(f"{folders[0]} is a whole run. Give it alone.")
        return read_run_folder(folders[0])
    logs = [log for path in given for log in _logs_in(path)]
    if not logs:
        raise InputError(
            f"Found no Handover Audit task in {', '.join(map(str, given))}. Give a run's folder, "
            "Inspect logs, or the --output_path of lm-eval run with --log_samples."
        )
    return merge(logs)


def _logs_in(path: Path) -> list[TaskLog]:
    if not path.is_dir():
        return _read(path)
    files = sorted(
        file
        for file in path.rglob("*")
        if file.suffix == ".eval" or (file.suffix == ".json" and _DATED.search(file.name))
    )
    return [log for file in files if file.is_file() for log in _read(file)]


def _read(path: Path, only: Path | None = None) -> list[TaskLog]:
    """A damaged log is an error: passing over it would leave a task out unnoticed."""
    if path.suffix == ".eval":
        return read_inspect_log(path)
    if path.suffix == ".jsonl" and path.name.startswith("samples_"):
        return _read(results_file_of(path), only=path)
    if path.suffix != ".json":
        raise InputError(f"{path} is not a log of Inspect (.eval, .json) or of lm-eval.")
    with reading(path):
        content = json.loads(path.read_bytes())
    if isinstance(content, dict) and "configs" in content:
        return read_lm_eval_results(path, content, only)
    return read_inspect_log(path) if isinstance(content, dict) and "eval" in content else []
