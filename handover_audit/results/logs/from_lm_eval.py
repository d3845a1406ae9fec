"""What lm-eval writes with --log_samples: results_DATE.json and samples_TASK_DATE.jsonl."""

import json
from pathlib import Path
from typing import Any

from handover_audit.errors import InputError
from handover_audit.results.logs.logged_plan import OPTIONS_KEY
from handover_audit.results.logs.task_log import (
    TaskLog,
    is_ours,
    logged_plan,
    reading,
)
from handover_audit.scorers.records import RECORD_KEY


def read_lm_eval_results(path: Path, results: dict[str, Any], only: Path | None) -> list[TaskLog]:
    """One log for each of our tasks that `results` lists, or for the samples file `only`."""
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
