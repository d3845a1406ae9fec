"""A whole audit: run what is left of it, and write the results."""

from dataclasses import dataclass, field
from pathlib import Path

from handover_audit.datasets_gen.options import describe
from handover_audit.datasets_gen.probes import Probe
from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.datasets_gen.tulving.trials import VERSION as TULVING_VERSION
from handover_audit.errors import InputError
from handover_audit.results.build import build_results, library_versions, plan_info
from handover_audit.results.journal import TRIALS_FILE, Journal
from handover_audit.results.schema import RUN_FILE, Results, RunInfo, save_results
from handover_audit.runner.driver import Driver, Stopped, Watcher
from handover_audit.runner.folder import claimed, discard
from handover_audit.runner.narrowing import narrow
from handover_audit.runner.prepare import Audit
from handover_audit.runner.search import find_limits
from handover_audit.scorers.limits import Limit
from handover_audit.scorers.records import Record
from handover_audit.scorers.tulving.records import TrialRecord
from handover_audit.systems.secrets import redact
from handover_audit.tasks.inspect_ai.tulving import build_tulving_task


@dataclass(frozen=True)
class Finished:
    results: Results
    records: list[Record]
    stopped: str | None
    """Why the run ended early."""


def run_audit(audit: Audit, folder: Path, watcher: Watcher, command: str) -> Finished:
    fresh = not (folder / RUN_FILE).exists()
    with claimed(folder, audit.identity(), audit.threads()):
        driver = Driver(audit.system, audit.options, folder, watcher)
        run = _Run(audit, _info(audit, command), driver, Journal(folder / TRIALS_FILE, TrialRecord))
        if audit.plan and not audit.find_limit:
            run.probes = list(audit.plan.probes(balanced=False))
        if fresh or run.probes:
            run.save(folder, ended_early=True)  # So that a killed run says how far it was to go.
        try:
            stopped = run.go()
        except KeyboardInterrupt:
            stopped = "Interrupted."
        except Stopped as reason:
            stopped = str(reason)
        except InputError:
            if fresh and not driver.answered:
                discard(folder)
            raise
        return Finished(run.save(folder, stopped is not None), run.records(), stopped)


@dataclass
class _Run:
    audit: Audit
    info: RunInfo
    driver: Driver
    trials: Journal[TrialRecord]
    probes: list[Probe] = field(default_factory=list)
    chosen_as_it_ran: list[Record] = field(default_factory=list)
    """By the serving diagnosis or the limit search."""
    searched: list[Limit] | None = None

    def go(self) -> str | None:
        audit, plan = self.audit, self.audit.plan
        if plan and audit.find_limit:
            search = find_limits(self.driver, plan, audit.bar, audit.budget)
            self.chosen_as_it_ran, self.searched = search.records, search.limits
            if search.stopped:
                return search.stopped
        elif plan:
            records = self.driver.run(plan, self.probes, "Probes")
            self.chosen_as_it_ran = narrow(self.driver, plan, records)
        self._run_trials()
        return None

    def _run_trials(self) -> None:
        planned, watcher = self.audit.trials, self.driver.watcher
        done = {record.id for record in self._recorded_trials() if record.error is None}
        if self.audit.tulving is None or len(done) == len(planned):
            return

        def keep(record: TrialRecord) -> None:
            self.trials.add(record.model_copy(update={"replies": [*map(redact, record.replies)]}))
            watcher.advance()

        task = build_tulving_task(self.audit.tulving, planned, done, keep, name=TULVING)
        self.driver.evaluate(task, lambda: watcher.begin("Trials", len(planned), len(done)))

    def _recorded_trials(self) -> list[TrialRecord]:
        known = self.trials.records
        return [known[trial.id] for trial in self.audit.trials if trial.id in known]

    def records(self) -> list[Record]:
        return self.driver.recorded(self.probes) + self.chosen_as_it_ran

    def save(self, folder: Path, ended_early: bool) -> Results:
        plan = self.audit.plan
        results = build_results(
            self.info,
            self.records(),
            planned=len(self.probes) + len(self.audit.trials),
            skipped={each[:3]: each.reason for each in plan.skipped}
            if self.probes and plan
            else {},
            arms=plan.arms if plan else (),
            trials=self._recorded_trials(),
            searched=self.searched,
        )
        results.complete &= not ended_early
        save_results(results, folder)
        return results


def _info(audit: Audit, command: str) -> RunInfo:
    info = RunInfo(
        model=audit.system.name,
        model_settings=audit.system.settings(),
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
