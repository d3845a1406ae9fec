"""Runs, each paired with the first probe by probe.

Changes are judged for each arm, each measurement and each cell. The later runs share the 5% of
false alarms equally, then the three kinds do, and each divides its share among its members
(Bonferroni). So all the intervals hold together 95% of the time, and the few broad ones are not
swamped by the many cells.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from operator import attrgetter
from typing import Literal, NamedTuple

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.errors import InputError
from handover_audit.results.build import fixed_sample
from handover_audit.results.logs.stored_run import StoredRun
from handover_audit.results.schema import RunInfo
from handover_audit.scorers.cells import gets_verdict
from handover_audit.scorers.estimates import Difference, estimate, paired
from handover_audit.scorers.intervals import ALPHA, lower_bound
from handover_audit.scorers.records import Condition, Record, grouped, measured, not_measured


class Scope(NamedTuple):
    arm: str
    measurement: str | None = None
    variant: str | None = None
    level: int | None = None


_probe: Callable[[Record], str] = attrgetter("id")
_SCOPES: tuple[Callable[[Record], Scope], ...] = (
    lambda record: Scope(record.arm),
    lambda record: Scope(record.arm, record.measurement),
    lambda record: Scope(record.arm, *record.condition),
)


@dataclass(frozen=True)
class RecallChange:
    scope: Scope
    before: float | None
    after: float | None
    difference: Difference
    least_threads: int
    """With fewer, not even a fall from all right to all wrong could be shown."""

    @property
    def is_blind(self) -> bool:
        return 0 < self.difference.threads < self.least_threads

    @property
    def direction(self) -> Literal["better", "worse"] | None:
        low, high = self.difference.low, self.difference.high
        if low is None or high is None:
            return None
        return "better" if low > 0 else "worse" if high < 0 else None


@dataclass(frozen=True)
class Comparison:
    changes: list[RecallChange]
    """Arms, then measurements, then cells."""
    pairs: int
    lost: int
    """Right in the first run and wrong in the second."""
    gained: int
    unpaired: tuple[int, int]
    dropped: list[Scope]
    """Cells that have a figure in the first run, and no pair in the second."""
    not_measured: tuple[dict[Condition, str], dict[Condition, str]]


def compare_runs(first: StoredRun, second: StoredRun, alpha: float = ALPHA) -> Comparison:
    if reasons := list(_obstacles(first, second)):
        raise InputError(f"These runs cannot be compared: {'; '.join(reasons)}.")
    return compare_records(
        fixed_sample(first.records, first.info), fixed_sample(second.records, second.info), alpha
    )


def _obstacles(first: StoredRun, second: StoredRun) -> Iterator[str]:
    if first.searched or second.searched:
        yield "a run with --find-limit chooses its probes by their answers"
    pinned = (run for run in (first, second) if not run.info.mixture)
    if any(len({r.served_model for r in run.records} - {None}) > 1 for run in pinned):
        yield "the served model changed during one of them"
    if not first.records or not second.records:
        yield "one has no probes (tulving_watkins trials have no better or worse)"
        return
    ours, theirs = _identity(first.info), _identity(second.info)
    for name, value in ours.items():
        if theirs.get(name, value) != value:
            yield f"the {name} is {value} in the first and {theirs[name]} in the second"


def _identity(info: RunInfo) -> dict[str, object]:
    filler = info.filler and f"{'own' if info.filler.own else 'shipped'} ({info.filler.digest})"
    return {
        "scenario": f"{info.scenario} ({info.scenario_digest})",
        "filler": filler,
        "seed": info.seed,
        "answer mode": info.answer,
        **{f"version of {n}": v for n, v in info.task_versions.items() if n != TULVING},
    }


def _judged(records: Sequence[Record]) -> list[Record]:
    return [
        record
        for record in records
        if gets_verdict(record.measurement, record.variant, record.arm) and record.in_a_cell
    ]


def compare_records(
    first: Sequence[Record], second: Sequence[Record], alpha: float = ALPHA
) -> Comparison:
    first, second = _judged(first), _judged(second)
    usable = measured(first), measured(second)
    shared = set(map(_probe, usable[0])) & set(map(_probe, usable[1]))
    if not shared:
        reason = next(iter((not_measured(first) | not_measured(second)).values()), None)
        raise InputError(
            "These runs cannot be compared: they have no measured probe in common. "
            + (f"Some were not measured: {reason.rstrip('.')}. " if reason else "")
            + "Give both the same --only, --arms, --levels, --variants, --layout, --questions, "
            "--facts and --update-slots."
        )
    before, after = ([r for r in side if _probe(r) in shared] for side in usable)
    was = {record.key: record.correct for record in before}
    moves = [(was.get(record.key), record.correct) for record in after]
    return Comparison(
        changes=[change for scope in _SCOPES for change in _changes(before, after, scope, alpha)],
        pairs=len(shared),
        lost=moves.count((True, False)),
        gained=moves.count((False, True)),
        unpaired=(len(set(map(_probe, first)) - shared), len(set(map(_probe, second)) - shared)),
        dropped=sorted(_answered(usable[0]) - _answered(after), key=_order),
        not_measured=(not_measured(first), not_measured(second)),
    )


def _answered(records: Sequence[Record]) -> set[Scope]:
    return {_SCOPES[-1](record) for record in records if record.correct is not None}


def _changes(
    before: list[Record], after: list[Record], scope: Callable[[Record], Scope], alpha: float
) -> Iterator[RecallChange]:
    olds, news = grouped(before, scope), grouped(after, scope)
    alpha /= len(_SCOPES) * len(olds)
    least = next(n for n in count(1) if lower_bound([1.0] * n, alpha) > 0.5)
    for key in sorted(olds, key=_order):
        old, new = olds[key], news[key]
        difference = paired(new, old, _probe, alpha)
        yield RecallChange(key, estimate(old).accuracy, estimate(new).accuracy, difference, least)


def _order(scope: Scope) -> tuple[int, ...]:
    name, arm = scope.measurement, ARMS.place(scope.arm)
    if name is None:
        return (arm,)
    variant = MEASUREMENTS[name].place_of(scope.variant) if scope.variant else 0
    return MEASUREMENTS.place(name), arm, variant, scope.level or 0
