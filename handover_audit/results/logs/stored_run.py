"""A run as it is read back, and the folders that it is read from and written to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import Plan
from handover_audit.disk import ELSEWHERE, is_taken, make_folder, write_whole
from handover_audit.errors import InputError
from handover_audit.hub.stored_plan import load_plan
from handover_audit.results.build import build_results
from handover_audit.results.journal import PROBES_FILE, TRIALS_FILE, Journal
from handover_audit.results.schema import (
    RESULTS_FILE,
    RUN_FILE,
    Results,
    RunInfo,
    load_results,
    save_results,
)
from handover_audit.scorers.records import Condition, Record
from handover_audit.scorers.tulving.records import TrialRecord


@dataclass
class StoredRun:
    info: RunInfo
    records: list[Record]
    trials: list[TrialRecord]
    planned: int
    skipped: dict[Condition, str]
    arms: Sequence[str]
    options: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each measurement's own: tasks that ran apart may have had other levels."""
    folder: Path | None = None
    stored: Results | None = None
    """What the folder holds, if the run was read from one."""

    @property
    def searched(self) -> bool:
        drawn = any(record.searched for record in self.records)
        return drawn or bool(self.stored and self.stored.searched)

    def results(self, bar: float | None = None) -> Results:
        """At the run's own bar, unless another is given."""
        if self.searched:
            return self._search_results(bar)
        info = self.info if bar is None else self.info.model_copy(update={"bar": bar})
        results = build_results(
            info, self.records, self.planned, self.skipped, self.arms, self.trials
        )
        results.complete &= self.stored is None or self.stored.complete
        return results

    def _search_results(self, bar: float | None) -> Results:
        if self.stored is None:
            raise InputError("These logs are from --find-limit. Give the run's folder instead.")
        if bar not in (None, self.stored.bar):
            raise InputError(f"This search was for a bar of {self.stored.bar}. Leave out --bar.")
        return self.stored

    def plans(self) -> Iterator[Plan]:
        """The run's threads again. Raises InputError where a file of the user's has changed."""
        for name, given in self.options.items():
            data = {key: value for key, value in given.items() if key in Options.model_fields}
            plan = load_plan(Options.parse(data | {"only": name}))
            filler = self.info.filler and self.info.filler.digest
            if (plan.scenario.digest, plan.filler.digest) != (self.info.scenario_digest, filler):
                raise InputError("The scenario or the filler has changed since the run.")
            yield plan


def is_run_folder(path: Path) -> bool:
    """What `run` or `report` wrote."""
    return (path / RESULTS_FILE).is_file()


def read_run_folder(folder: Path) -> StoredRun:
    stored = load_results(folder)
    records = list(Journal(folder / PROBES_FILE, Record).records.values())
    trials = list(Journal(folder / TRIALS_FILE, TrialRecord).records.values())
    if len(records) + len(trials) < stored.finished:
        raise InputError(
            f"{folder} has lost probes: {RESULTS_FILE} counts {stored.finished:,}, and "
            f"{PROBES_FILE} and {TRIALS_FILE} hold {len(records) + len(trials):,}."
        )
    never_generated = [cell for cell in stored.cells if cell.estimated_tokens is None]
    return StoredRun(
        info=RunInfo(**{name: getattr(stored, name) for name in RunInfo.model_fields}),
        records=records,
        trials=trials,
        planned=stored.planned,
        skipped={
            (c.measurement, c.variant, c.level): c.not_measured or "" for c in never_generated
        },
        arms=list(dict.fromkeys(cell.arm for cell in never_generated)),
        options={name: stored.options for name in stored.task_versions if name in MEASUREMENTS},
        folder=folder,
        stored=stored,
    )


_IDENTITY = ("model", "model_settings", "scenario_digest", "filler", "seed", "answer")


def save_report(run: StoredRun, results: Results, folder: Path) -> None:
    """With its records, so that the folder can be compared, or reported on again."""
    if not (run.folder and run.folder.resolve() == folder.resolve()):
        _check_free(folder, run)
        make_folder(folder)
        for name, records in ((PROBES_FILE, run.records), (TRIALS_FILE, run.trials)):
            if records:
                write_whole(folder / name, "".join(f"{r.model_dump_json()}\n" for r in records))
    save_results(results, folder)


def _check_free(folder: Path, evidence: StoredRun) -> None:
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


def _replies(evidence: StoredRun) -> set[tuple[str | None, ...]]:
    return {(r.id, r.reply) for r in evidence.records if r.status == "scored"} | {
        (trial.id, *trial.replies) for trial in evidence.trials if trial.error is None
    }
