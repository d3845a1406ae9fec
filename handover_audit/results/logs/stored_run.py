"""A run as it is read back, and the folders that it is read from and written to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import EVERY, PER_MEASUREMENT, Options
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.disk import ELSEWHERE, is_taken, make_folder
from handover_audit.errors import InputError
from handover_audit.resolving import load_plan
from handover_audit.results.build import build_results
from handover_audit.results.journal import Journal, write_journal
from handover_audit.results.migrations import add_first_questions, load_results
from handover_audit.results.schema import (
    RESULTS_FILE,
    RUN_FILE,
    Results,
    RunInfo,
    described_by,
    save_results,
)
from handover_audit.scorers.records import Condition, Record, SideRequest
from handover_audit.scorers.tulving.records import TrialRecord

_NOT_DATA = {"plugin", "arms"}
_SHAPE = ("questions", "facts", "update_slots")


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
    requests: list[SideRequest] = field(default_factory=list)
    folder: Path | None = None
    stored: Results | None = None
    """What the folder holds, if the run was read from one."""

    def __post_init__(self) -> None:
        add_first_questions(self.info, self.options.values())

    @property
    def searched(self) -> bool:
        drawn = any(record.purpose == "search" for record in self.records)
        return drawn or bool(self.stored and self.stored.searched)

    def results(self, bar: float | None = None) -> Results:
        """At the run's own bar, unless another is given."""
        if self.searched:
            return self._search_results(bar)
        info = self.info if bar is None else self.info.model_copy(update={"bar": bar})
        with described_by(info):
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
            if name not in MEASUREMENTS:
                continue
            # Opening results never runs a plugin, and a thread is the same in every arm.
            data = {k: v for k, v in given.items() if k in Options.model_fields.keys() - _NOT_DATA}
            for option in PER_MEASUREMENT:
                data[option] = {k: v for k, v in data.get(option, {}).items() if k in (name, EVERY)}
            plan = load_plan(Options.parse(data | {"only": name}))
            same = plan.scenario.digest in (self.info.scenario_digest, self.info.rescored_with)
            if not (same and self.info.filler and self.info.filler.digest == plan.filler.digest):
                raise InputError("The scenario or the filler has changed since the run.")
            ran = given.get("designs", {}).get(name, {})
            shape = {option: ran[option] for option in _SHAPE if option in ran}
            yield replace(plan, designs=tuple(replace(each, **shape) for each in plan.designs))


def is_run_folder(path: Path) -> bool:
    """What `run` or `report` wrote."""
    return (path / RESULTS_FILE).is_file()


def read_run_folder(folder: Path) -> StoredRun:
    stored = load_results(folder)
    journal = Journal(folder)
    records, trials = journal.all(Record), journal.all(TrialRecord)
    if len(records) + len(trials) < stored.finished:
        raise InputError(
            f"{folder} has lost probes: {RESULTS_FILE} counts {stored.finished:,}, and "
            f"{Record.FILE} and {TrialRecord.FILE} hold {len(records) + len(trials):,}."
        )
    never_generated = [cell for cell in stored.cells if not cell.generated]
    return StoredRun(
        info=RunInfo(**{name: getattr(stored, name) for name in RunInfo.model_fields}),
        records=records,
        trials=trials,
        planned=stored.planned,
        skipped={
            (c.measurement, c.variant, c.level): c.not_measured or "" for c in never_generated
        },
        arms=list(dict.fromkeys(cell.arm for cell in never_generated)),
        options={name: stored.options for name in stored.task_versions if name != TULVING},
        requests=journal.all(SideRequest),
        folder=folder,
        stored=stored,
    )


_IDENTITY = ("model", "model_settings", "scenario_digest", "filler", "seed", "answer")


def save_report(run: StoredRun, results: Results, folder: Path) -> None:
    """With its records, so that the folder can be compared, or reported on again."""
    if not (run.folder and run.folder.resolve() == folder.resolve()):
        _check_free(folder, run)
        make_folder(folder)
        write_journal(folder, [*run.records, *run.trials, *run.requests])
    save_results(results, folder)


def _check_free(folder: Path, run: StoredRun) -> None:
    """It may be empty, or hold an earlier report of the same run with no probe that this lacks."""
    if (folder / RUN_FILE).exists():
        raise InputError(f"{folder} is a run's own folder. {ELSEWHERE}")
    if not is_run_folder(folder):
        if is_taken(folder):
            raise InputError(f"{folder} already holds something that is not a report. {ELSEWHERE}")
        return
    held = read_run_folder(folder)
    for name in _IDENTITY:
        if getattr(held.info, name) != getattr(run.info, name):
            raise InputError(f"{folder} holds a different run: its {name} differs. {ELSEWHERE}")
    if not _replies(held) <= _replies(run):
        raise InputError(f"{folder} holds replies that these logs do not. {ELSEWHERE}")


def _replies(run: StoredRun) -> set[tuple[object, ...]]:
    return {(r.key, r.reply) for r in run.records if r.status == "scored"} | {
        (trial.key, *trial.replies) for trial in run.trials if trial.error is None
    }
