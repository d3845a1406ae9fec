"""The folder that `report` writes. It never takes the place of another run."""

from pathlib import Path

from handover_audit.disk import ELSEWHERE, is_taken, make_folder, write_whole
from handover_audit.errors import InputError
from handover_audit.results.journal import PROBES_FILE, TRIALS_FILE
from handover_audit.results.logs.evidence import Evidence, is_run_folder, read_run_folder
from handover_audit.results.schema import RUN_FILE, Results, save_results

_IDENTITY = ("model", "model_settings", "scenario_digest", "filler", "seed", "answer")


def save_report(run: Evidence, results: Results, folder: Path) -> None:
    """With its records, so that the folder can be compared, or reported on again."""
    if not (run.folder and run.folder.resolve() == folder.resolve()):
        _check_free(folder, run)
        make_folder(folder)
        for name, records in ((PROBES_FILE, run.records), (TRIALS_FILE, run.trials)):
            if records:
                write_whole(folder / name, "".join(f"{r.model_dump_json()}\n" for r in records))
    save_results(results, folder)


def _check_free(folder: Path, evidence: Evidence) -> None:
    """It may be empty, or hold an earlier report of the same run with no probe that this lacks."""
    if (folder / RUN_FILE).exists():
        raise InputError(f"{folder} is a run's own folder. {ELSEWHERE}")
    if not is_run_folder(folder):
        if is_taken(folder):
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
