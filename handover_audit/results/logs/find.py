"""Paths -> one run: its own folder, or the logs of Inspect or lm-eval."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from handover_audit.errors import InputError
from handover_audit.results.logs.logged_plan import OPTIONS_KEY
from handover_audit.results.logs.merge import merge
from handover_audit.results.logs.stored_run import StoredRun, is_run_folder, read_run_folder
from handover_audit.results.logs.task_log import (
    TaskLog,
    is_ours,
    logged_plan,
    reading,
)
from handover_audit.results.schema import RESULTS_FILE
from handover_audit.scorers.grader import GRADER_KEY, GraderReport
from handover_audit.scorers.records import RECORD_KEY, RECORDS_KEY

_BULKY = {"events", "messages", "output", "store", "attachments"}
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


def read_inspect_log(path: Path) -> list[TaskLog]:
    """Empty if it is another task's."""
    from inspect_ai.log import read_eval_log

    with reading(path):
        header = read_eval_log(path, header_only=True)
        spec = header.eval
        if not spec.metadata or not is_ours(spec.metadata, spec.task):
            return []
        generation = spec.model_generate_config.merge(header.plan.config).model_dump(mode="json")
        log = TaskLog(
            path=path,
            written=datetime.fromisoformat(spec.created).timestamp(),
            model=spec.model,
            settings={"base_url": spec.model_base_url, **spec.model_args, **generation},
            libraries={name.replace("_", "-"): each for name, each in spec.packages.items()},
            version=int(spec.task_version),
            options=spec.metadata[OPTIONS_KEY],
            plan=logged_plan(spec.metadata, path),
            epochs=spec.config.epochs or 1,
        )
        graders = []
        # Not the sample summaries, which leave out a score's metadata when it is long.
        for sample in read_eval_log(path, exclude_fields=_BULKY).samples or ():
            for record in (sample.metadata or {}).get(RECORDS_KEY, ()):
                log.add(record)
            # The latest score first: `inspect score` may have added one.
            scores = reversed((sample.scores or {}).values())
            stored = [score.metadata for score in scores if RECORD_KEY in (score.metadata or {})]
            if stored and (latest := stored[0]) and not sample.invalidation:
                log.add(latest[RECORD_KEY], sample.epoch)
                if GRADER_KEY in latest:
                    graders.append(GraderReport.model_validate(latest[GRADER_KEY]))
        # Each is the report so far.
        log.grader = max(graders, key=lambda each: (each.calls, each.settled), default=None)
        return [log]


def read_lm_eval_results(path: Path, results: dict[str, Any], only: Path | None) -> list[TaskLog]:
    """One log for each of our tasks that `results` lists, or for the samples file `only`.

    With --log_samples, lm-eval writes results_DATE.json and samples_TASK_DATE.jsonl.
    """
    with reading(path):
        return [
            _read_task(path, results, task)
            for task, config in results["configs"].items()
            if is_ours(config.get("metadata") or {}, task) and only in (None, _samples(path, task))
        ]


def results_file_of(samples: Path) -> Path:
    """Under `--output_path NAME.json` it is NAME_DATE.json."""
    found = next(samples.parent.glob(f"*_{_date(samples)}.json"), None)
    if found is None:
        raise InputError(
            f"{samples} needs results_{_date(samples)}.json beside it, for the model and options."
        )
    return found


def _date(path: Path) -> str:
    return path.stem.rpartition("_")[2]


def _samples(results: Path, task: str) -> Path:
    return results.with_name(f"samples_{task}_{_date(results)}.jsonl")


def _read_task(path: Path, results: dict[str, Any], task: str) -> TaskLog:
    samples = _samples(path, task)
    if not samples.is_file():
        raise InputError(f"{path} has no {samples.name} beside it. Run lm-eval with --log_samples.")
    config, metadata = results["config"], results["configs"][task]["metadata"]
    settings = {
        **_arguments(config["model_args"]),
        **_arguments(config.get("gen_kwargs")),
        "backend": config["model"],
        "chat_template": results.get("chat_template") is not None or None,
        "system_instruction_sha": results.get("system_instruction_sha"),
    }
    # lm-eval makes a name up, anew each time, for a model whose arguments give none.
    named = results["model_name"] in map(str, settings.values())
    log = TaskLog(
        path=samples,
        written=results["date"],
        model=results["model_name"] if named else str(config["model"]),
        settings=settings,
        libraries={"lm-eval": results["lm_eval_version"]},
        version=metadata["version"],
        options=metadata[OPTIONS_KEY],
        plan=logged_plan(metadata, path),
    )
    with samples.open("rb") as lines:
        for number, line in enumerate(lines, start=1):
            # A line without its line break is a write that was cut short.
            if line.strip() and line.endswith(b"\n"):
                with reading(f"{samples}, line {number}"):
                    log.add(json.loads(line)["doc"][RECORD_KEY])
    return log


def _arguments(given: str | dict[str, Any] | None) -> dict[str, Any]:
    if not isinstance(given, str):
        return given or {}
    pairs = (pair.partition("=") for pair in given.split(","))
    return {name.strip(): value for name, equals, value in pairs if equals}
