"""A whole audit: run what is left of it, and write the results."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from types import FrameType

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.datasets_gen.tulving.trials import VERSION as TULVING_VERSION
from handover_audit.errors import InputError
from handover_audit.report.files import write_reports
from handover_audit.results.build import build_results, fixed_sample, library_versions, plan_info
from handover_audit.results.failing_threads import failing_threads
from handover_audit.results.gate import gated_arm, judge
from handover_audit.results.migrations import oldest_reply, results_in
from handover_audit.results.schema import (
    RESULTS_FILE,
    RUN_FILE,
    Results,
    RunIdentity,
    RunInfo,
    TakenOver,
    save_results,
)
from handover_audit.runner.adaptive.deciding import Decider
from handover_audit.runner.adaptive.narrowing import ask_after_a_pause, narrow
from handover_audit.runner.adaptive.search import find_limits
from handover_audit.runner.driver import INTERRUPTED, Stopped
from handover_audit.runner.folder import claimed, discard, stored_replies
from handover_audit.runner.prepare import Audit, try_arm
from handover_audit.runner.progress import Watcher
from handover_audit.runner.reading import ReadingDriver
from handover_audit.scorers.limits import Limit
from handover_audit.scorers.records import Record, Reply
from handover_audit.tasks.inspect_ai.task import ProbeWork
from handover_audit.tasks.inspect_ai.tulving import TrialWork


def run_one(audit: Audit, folder: Path, watcher: Watcher, command: str, resume: bool) -> Results:
    is_new, claim = not (folder / RUN_FILE).exists(), audit.claim()
    if plan := audit.plan:  # A mistake in a plugin's arm is bad input, not a run that stops.
        for arm in set(plan.arms) - set(ARMS.built_in):
            try_arm(plan, arm)
    if audit.grader:
        audit.grader.check_name()
    sources = _sources(audit, claim, folder, resume)
    earlier = {name: reply for replies in sources.values() for name, reply in replies.items()}
    claim.since = min(map(oldest_reply, sources), default=claim.since)
    proxy, held = audit.system.proxy, results_in(folder) if resume else None
    if proxy and held and held.spending:
        proxy.ledger.spending = held.spending  # The budget is the whole run's.
    with claimed(folder, claim, command, resume), _stopped_by_sigterm():
        driver = ReadingDriver(audit.system, folder, watcher, earlier, audit.plan, audit.grader)
        run = _Run(audit, _info(audit, command), driver, claim.since or datetime.now(UTC))
        run.info.label = audit.run.label or (held.label if held else None)
        if audit.plan and not audit.run.find_limit:
            run.probes = list(audit.plan.probes(balanced=False))
        if run.probes or not (folder / RESULTS_FILE).exists():
            run.save(folder, cut_short=True)  # So that a killed run says how far it was to go.
        try:
            stopped = run.go()
        except KeyboardInterrupt:
            stopped = INTERRUPTED
        except Stopped as reason:
            stopped = str(reason)
        except InputError:
            if is_new and not driver.answered:
                discard(folder)
            raise
        finally:
            driver.close()
        if proxy and proxy.ledger.exhausted and stopped != INTERRUPTED:
            run.out_of_budget = True
            stopped = (
                f"The budget of {proxy.ledger.budget:,} tokens ran out. Raise --budget to go on."
            )
        if stopped and driver.unreadable:
            run.info.ended_early = "unreadable"
        elif stopped and driver.swapped:
            run.info.ended_early = "swapped"
        results = run.save(folder, stopped is not None)
    show_filler = audit.run.show_filler
    failures = failing_threads(audit.plan, run.records(), show_filler) if audit.plan else []
    if gated := gated_arm(audit.run.gate, audit.run.gate_arm):
        results.gate = judge(results, gated)
    write_reports(results, folder, failures, show_filler)
    results.folder, results.stopped, results.out_of_budget = folder, stopped, run.out_of_budget
    return results


@contextmanager
def _stopped_by_sigterm() -> Iterator[None]:
    """A scheduler or a CI job ends a run with SIGTERM, which then does what Ctrl-C does."""

    def interrupt(number: int, frame: FrameType | None) -> None:
        handler = signal.getsignal(signal.SIGINT)
        (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)

    ours = threading.current_thread() is threading.main_thread()
    if ours := ours and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _sources(
    audit: Audit, claim: RunIdentity, folder: Path, resume: bool
) -> dict[Path, dict[str, Reply]]:
    """The folders whose replies may be taken over, the last first in line."""
    found: dict[Path, dict[str, Reply] | None] = {}
    for named in map(Path, audit.run.reuse):
        held = {each: stored_replies(each, claim) for each in (named, named / audit.subfolder())}
        if all(replies is None for replies in held.values()):
            raise InputError(f"reuse: {named} holds no run of this model with these settings.")
        found |= held
    if resume:
        found[folder] = stored_replies(folder, claim)
    return {source: replies for source, replies in found.items() if replies is not None}


@dataclass
class _Run:
    audit: Audit
    info: RunInfo
    driver: ReadingDriver
    since: datetime
    probes: list[Probe] = field(default_factory=list)
    adaptive_records: list[Record] = field(default_factory=list)
    """By a diagnosis or the limit search."""
    searched: list[Limit] | None = None
    out_of_budget: bool = False

    def go(self) -> str | None:
        audit, plan = self.audit, self.audit.plan
        if plan and audit.run.find_limit:
            search = find_limits(self.driver, plan, audit.run.bar, audit.run.budget)
            self.adaptive_records, self.searched = search.records, search.limits
            self.out_of_budget = any(limit.ended == "budget" for limit in search.limits)
            if search.stopped:
                return search.stopped
        elif plan and plan.most_threads:
            gated = gated_arm(audit.run.gate, audit.run.gate_arm)
            budget = None if audit.system.proxy else audit.run.budget  # The proxy keeps to its own.
            decider = Decider(self.driver, plan, audit.run.bar, budget, gated)
            self.probes = decider.probes
            if (reason := decider.run()) is not None:
                self.out_of_budget = True
                return reason
            if decider.gate_failed:
                self.info.ended_early = "failed"
            elif budget is None:  # A diagnosis cannot say beforehand what it will cost.
                self._diagnose(plan)
        elif plan:
            self.driver.run(ProbeWork(plan), self.probes, "Probes")
            self._diagnose(plan)
        if audit.trials:
            self.driver.run(TrialWork(), audit.trials, "Trials")
        return None

    def _diagnose(self, plan: Plan) -> None:
        records = self.records()
        if self.audit.system.is_agent:
            failed = build_results(self.info, records, 0).failing_in(BASELINE)
            self.adaptive_records = ask_after_a_pause(
                self.driver, plan, self.probes, failed, bool(self.audit.run.reuse)
            )
        else:
            self.adaptive_records = narrow(self.driver, plan, fixed_sample(records, self.info))

    def records(self) -> list[Record]:
        return self.driver.recorded(self.probes) + self.adaptive_records

    def save(self, folder: Path, cut_short: bool) -> Results:
        plan, grader = self.audit.plan, self.audit.grader
        self.info.grader = grader.report() if grader else None
        if proxy := self.audit.system.proxy:
            spent = self.info.spending = proxy.ledger.spending
            spent.cost = self.audit.run.price(spent.prompt_tokens, spent.reply_tokens)
        if count := self.driver.taken_over:
            self.info.taken_over = TakenOver(
                replies=count, since=self.since, until=datetime.now(UTC)
            )
        results = build_results(
            self.info,
            self.records(),
            planned=len(self.probes) + len(self.audit.trials),
            skipped={each[:3]: each.reason for each in plan.skipped}
            if self.probes and plan
            else {},
            arms=plan.arms if plan else (),
            trials=self.driver.recorded(self.audit.trials),
            searched=self.searched,
        )
        results.complete &= not cut_short
        save_results(results, folder)
        return results


def _info(audit: Audit, command: str) -> RunInfo:
    info = RunInfo(
        name=audit.system.nickname,
        model=audit.system.name,
        model_settings=audit.system.settings(),
        mixture=audit.system.mixture,
        seed=audit.options.seed,
        answer=audit.options.answer,
        bar=audit.run.bar,
        options=audit.plan.stored_options()
        if audit.plan
        else audit.options.model_dump(mode="json", exclude_none=True),
        library_versions=library_versions(),
        command=command,
        **(plan_info(audit.plan) if audit.plan else {}),
    )
    if audit.system.dtype:
        info.model_settings["dtype"] = audit.system.dtype
    if audit.tulving:
        info.task_versions[TULVING] = TULVING_VERSION
        info.tulving_options = audit.tulving.model_dump(mode="json")
    return info
