"""results.json. docs/results.md describes the fields. Readers tolerate new ones."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from handover_audit.datasets_gen.filler import FillerUse
from handover_audit.disk import write_whole
from handover_audit.errors import InputError, first_problem
from handover_audit.results.serving.diagnosis import Serving
from handover_audit.results.tulving.traces import TraceResult
from handover_audit.scorers.breakdown import Slice
from handover_audit.scorers.cells import Cell
from handover_audit.scorers.effects import Effect
from handover_audit.scorers.limits import Limit

SCHEMA_VERSION = 1
RESULTS_FILE = "results.json"
RUN_FILE = "run.json"
"""Marks a folder as one that `run` resumes."""


class RunInfo(BaseModel):
    """What was run."""

    schema_version: int = SCHEMA_VERSION
    model: str
    model_settings: dict[str, Any] = {}
    scenario: str | None = None
    scenario_digest: str | None = None
    filler: FillerUse | None = None
    seed: int
    answer: str
    bar: float
    options: dict[str, Any] = {}
    tulving_options: dict[str, Any] | None = None
    task_versions: dict[str, int] = {}
    library_versions: dict[str, str] = {}
    command: str | None = None


class Results(RunInfo):
    planned: int
    finished: int
    complete: bool
    cells: list[Cell] = []
    effects: list[Effect] = []
    limits: list[Limit] = []
    serving: Serving | None = None
    traces: list[TraceResult] | None = None
    breakdown: list[Slice] = []
    commonest_no_answers: dict[str, int] = {}
    commonest_errors: dict[str, int] = {}

    @property
    def searched(self) -> bool:
        return any(limit.searched for limit in self.limits)


def save_results(results: Results, folder: Path) -> None:
    write_whole(folder / RESULTS_FILE, results.model_dump_json(indent=1))


def load_results(path: str | Path) -> Results:
    """Read a run's folder, or its results.json."""
    file = Path(path) / RESULTS_FILE if Path(path).is_dir() else Path(path)
    try:
        text = file.read_bytes()
        version = _Versioned.model_validate_json(text).schema_version
        if version > SCHEMA_VERSION:
            raise InputError(f"{file} has schema version {version}. Upgrade handover-audit.")
        return Results.model_validate_json(text)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    except ValidationError as error:
        raise InputError(f"{file} is not a results file: {first_problem(error)}.") from None


class _Versioned(BaseModel):
    schema_version: int
