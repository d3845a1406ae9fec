"""The folder that `report` writes. It never takes the place of another run."""

from pathlib import Path

from handover_audit.errors import InputError
from handover_audit.results.logs.evidence import Evidence, is_run_folder, read_run_folder

_IDENTITY = ("model", "model_settings", "scenario_digest", "filler", "seed", "answer")
ELSEWHERE = "Choose another folder with --out."


def check_output(folder: Path, evidence: Evidence) -> None:
    """It may be empty, or hold an earlier report of the same run with no probe that this lacks."""
    if not is_run_folder(folder):
        if folder.is_file() or any(folder.glob("[!.]*")):
            raise InputError(f"{folder} already holds something that is not a report. {ELSEWHERE}")
        return
    held = read_run_folder(folder)
    for name in _IDENTITY:
        if getattr(held.info, name) != getattr(evidence.info, name):
            raise InputError(f"{folder} holds a different run: its {name} differs. {ELSEWHERE}")
    if not _replies(held) <= _replies(evidence):
        raise InputError(f"{folder} holds replies that these logs do not. {ELSEWHERE}")


def _replies(evidence: Evidence) -> set[tuple[str | None, ...]]:
    return {(r.id, r.reply) for r in evidence.records if r.status == "scored"} | {
        (trial.id, *trial.replies) for trial in evidence.trials if trial.error is None
    }
