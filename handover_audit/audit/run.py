"""A whole audit: run what is left of it, and write the results."""

from dataclasses import dataclass
from pathlib import Path

from handover_audit.audit.driver import Driver, Stopped, Watcher
from handover_audit.audit.folder import claimed, write_whole
from handover_audit.audit.prepare import Audit
from handover_audit.datasets_gen.tulving.trials import NAME as TULVING
from handover_audit.datasets_gen.tulving.trials import VERSION as TULVING_VERSION
from handover_audit.results.build import build_results, library_versions, plan_info
from handover_audit.results.journal import TRIALS_FILE, Journal
from handover_audit.results.schema import RESULTS_FILE, Results, RunInfo
from handover_audit.scorers.tulving.records import TrialRecord
from handover_audit.tasks.inspect_ai.tulving import build_tulving_task
from handover_audit.tasks.task_options import describe

__all__ = ["Audit", "Finished", "run_audit"]


@dataclass(frozen=True)
class Finished:
    results: Results
    stopped: str | None
    """Why the run ended early."""


def run_audit(audit: Audit, folder: Path, watcher: Watcher, command: str) -> Finished:
    plan = audit.plan
    with claimed(folder, audit.identity(), audit.threads()):
        driver = Driver(audit.target, audit.options, folder, watcher)
        trials = Journal(folder / TRIALS_FILE, TrialRecord)
        probes = list(plan.probes(balanced=False)) if plan else []
        stopped = None
        try:
            if plan:
                driver.run(plan, probes, "Probes")
            _run_trials(audit, driver, trials)
        except KeyboardInterrupt:
            stopped = "Interrupted."
        except Stopped as reason:
            stopped = str(reason)
        results = build_results(
            _info(audit, command),
            driver.recorded(probes),
            planned=len(probes) + len(audit.trials),
            skipped={each[:3]: each.reason for each in plan.skipped} if plan else None,
            arms=plan.arms if plan else (),
            trials=[trials.records[t.id] for t in audit.trials if t.id in trials.records],
        )
        write_whole(folder / RESULTS_FILE, results.model_dump_json(indent=1))
    return Finished(results, stopped)


def _run_trials(audit: Audit, driver: Driver, journal: Journal[TrialRecord]) -> None:
    finished = {key for key, record in journal.records.items() if record.error is None}
    done = finished & {trial.id for trial in audit.trials}
    if audit.tulving is None or len(done) == len(audit.trials):
        return

    def keep(record: TrialRecord) -> None:
        journal.add(record)
        driver.watcher.advance()

    task = build_tulving_task(audit.tulving, audit.trials, done, keep, name=TULVING)
    driver.evaluate(task, lambda: driver.watcher.begin("Trials", len(audit.trials), len(done)))


def _info(audit: Audit, command: str) -> RunInfo:
    info = RunInfo(
        model=audit.target.name,
        model_settings=audit.target.settings(),
        seed=audit.options.seed,
        answer=audit.options.answer,
        bar=audit.bar,
        options=dict(describe(audit.options)),
        library_versions=library_versions(),
        command=command,
        **(plan_info(audit.plan) if audit.plan else {}),
    )
    if audit.tulving:
        info.task_versions[TULVING] = TULVING_VERSION
        info.tulving_options = audit.tulving.model_dump(mode="json")
    return info
