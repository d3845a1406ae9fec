"""Several logs as one run: tasks that ran apart, and retries of one task."""

from collections.abc import Iterator, Sequence
from typing import Any

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import PER_MEASUREMENT, given_for
from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.errors import InputError
from handover_audit.results.logs.logged_plan import LoggedPlan
from handover_audit.results.logs.stored_run import StoredRun
from handover_audit.results.logs.task_log import TaskLog
from handover_audit.results.schema import RunInfo, described_by
from handover_audit.scorers.records import JournalEntry, Record
from handover_audit.scorers.tulving.records import TrialRecord

DEFAULT_BAR = 0.9


def merge(logs: Sequence[TaskLog]) -> StoredRun:
    logs = sorted(logs, key=lambda log: (log.written, log.path))
    _check_one_run(logs)
    planned: dict[str, int] = {}
    kept: dict[tuple[str, int], JournalEntry] = {}
    for log in logs:
        planned |= {key: max(count, planned.get(key, 0)) for key, count in log.planned.items()}
        kept |= {r.key: r for r in log.records if not r.failed or r.key not in kept}
    plans = [log.plan for log in logs if log.plan]
    by_size = sorted(logs, key=lambda log: log.options.get("threads", 0))
    options = {name: log.options for log in by_size if log.plan for name in log.plan.task_versions}
    with described_by(*(plan.described for plan in plans)):
        options = {name: options[name] for name in MEASUREMENTS.in_order(options)}
    return StoredRun(
        info=_info(by_size, plans, options),
        records=[record for record in kept.values() if isinstance(record, Record)],
        trials=[record for record in kept.values() if isinstance(record, TrialRecord)],
        planned=sum(planned.values()),
        skipped={each[:3]: each.reason for plan in plans for each in plan.skipped},
        arms=list(dict.fromkeys(arm for plan in plans if plan.skipped for arm in plan.arms)),
        options=options,
    )


def _check_one_run(logs: Sequence[TaskLog]) -> None:
    apart = "Report them apart, or pair them with `handover-audit compare`."
    first: dict[str, tuple[object, TaskLog]] = {}
    for log in logs:
        before = logs[0].settings
        # Only the names: a setting's value may be a key.
        changed = [k for k in before | log.settings if before.get(k) != log.settings.get(k)]
        for name, value in _identity(log):
            theirs, other = first.setdefault(name, (value, log))
            if theirs != value:
                raise InputError(
                    f"These logs differ in {name}: {theirs} in {other.path}, and {value} in "
                    f"{log.path}. {apart}"
                )
        if changed:
            raise InputError(
                f"{logs[0].path} and {log.path} differ in model settings: {', '.join(changed)}. "
                f"{apart}"
            )


def _identity(log: TaskLog) -> Iterator[tuple[str, object]]:
    """What the logs of one run share. Like a resumed run, they may differ in threads."""
    options, plan = log.options, log.plan
    yield "model", log.model
    yield "seed", options.get("seed", 0)
    if plan is None:
        yield f"{TULVING} version", log.version
        yield f"{TULVING} epochs", log.epochs
        for name in ("levels", "words", "independent", "answer", "control"):
            yield f"{TULVING} {name}", options[name]
        yield f"{TULVING} running", options.get("running", False)
        return
    yield "scenario", f"{plan.scenario} ({plan.scenario_digest})"
    yield "filler", f"{'own' if plan.filler.own else 'shipped'} ({plan.filler.digest})"
    yield "answer mode", options.get("answer", "generate")
    yield "window", options.get("window")
    yield "memory", options.get("memory")
    for name, version in plan.task_versions.items():
        yield f"{name} version", version
        yield f"{name} epochs", log.epochs
        yield f"{name} arms", ", ".join(plan.arms)
        yield f"{name} levels", ", ".join(plan.conditions[name])
        yield f"{name} data (layout, questions, facts or update_slots)", plan.fingerprints[name]


def _info(logs: Sequence[TaskLog], plans: list[LoggedPlan], options: dict[str, Any]) -> RunInfo:
    lead = next((log for log in logs if log.plan), logs[0])
    info = RunInfo(
        model=lead.model,
        model_settings=lead.settings,
        seed=lead.options.get("seed", 0),
        answer=lead.options.get("answer", "generate"),
        bar=DEFAULT_BAR,
        options=_one_set_of(options),
    )
    for plan in plans:
        info.scenario, info.scenario_digest = plan.scenario, plan.scenario_digest
        info.filler, info.values = plan.filler, plan.described.values
        info.measurements |= plan.described.measurements
        info.first_round = plan.first_round
        info.arms |= plan.described.arms
        info.task_versions |= plan.task_versions
        info.library_versions |= plan.library_versions
    for log in logs:
        info.library_versions |= log.libraries
        info.grader = log.grader.plus(info.grader) if log.grader else info.grader
        if log.plan is None:
            info.task_versions[TULVING], info.tulving_options = log.version, log.options
    return info


def _one_set_of(options: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The options that the measurements share, with each one's own levels under its name."""
    if not options:
        return {}
    first, *rest = options.values()
    shared = {k: v for k, v in first.items() if all(other.get(k) == v for other in rest)}
    if all(other == first for other in rest):
        return first
    for key in (*PER_MEASUREMENT, "designs"):
        each = {name: given_for(given.get(key, {}), name) for name, given in options.items()}
        shared[key] = {name: value for name, value in each.items() if value}
    return {k: v for k, v in shared.items() if v != {}} | {"only": list(options)}
