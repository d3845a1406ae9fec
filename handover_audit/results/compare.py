"""Runs, each paired with the first probe by probe.

Changes are judged for each arm, each measurement and each cell. The later runs share the 5% of
false alarms equally, then the three kinds do, and each divides its share among its members
(Bonferroni). So all the intervals hold together 95% of the time, and the few broad ones are not
swamped by the many cells. The bench has two kinds: its score, and its parts.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from operator import attrgetter
from statistics import fmean
from typing import Literal, NamedTuple

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.presets import BENCH
from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.errors import InputError
from handover_audit.results.build import fixed_sample, served_models
from handover_audit.results.logs.stored_run import StoredRun
from handover_audit.results.schema import Results, RunInfo
from handover_audit.scorers.cells import gets_verdict
from handover_audit.scorers.estimates import Difference, estimate, paired
from handover_audit.scorers.intervals import ALPHA, lower_bound, upper_bound
from handover_audit.scorers.records import Condition, Record, grouped, measured, not_measured


class Scope(NamedTuple):
    arm: str
    measurement: str | None = None
    variant: str | None = None
    level: int | None = None

    def holds(self, record: Record) -> bool:
        theirs = record.arm, *record.condition
        return all(ours in (None, its) for ours, its in zip(self, theirs, strict=True))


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
    changes: list[RecallChange] = field(default_factory=list)
    """The bench's score and parts; then arms, measurements and cells."""
    pairs: int = 0
    lost: int = 0
    """Right in the first run and wrong in the second."""
    gained: int = 0
    unpaired: tuple[int, int] = (0, 0)
    dropped: list[Scope] = field(default_factory=list)
    """Cells that have a figure in the first run, and no pair in the second."""
    not_measured: tuple[dict[Condition, str], dict[Condition, str]] = ({}, {})


def compare_all(runs: Sequence[StoredRun], results: Sequence[Results]) -> list[Comparison]:
    """Each later run with the first. Among many, one that measured nothing stops no other."""
    live = [n for n, run in enumerate(runs) if len(runs) == 2 or _has_answers(run)]
    for n in live[1:]:
        a, b = results[live[0]], results[n]
        reasons = [*_obstacles(runs[live[0]], runs[n])]
        if a.score and b.score:
            if a.score.tier != b.score.tier:
                reasons.append(
                    f"the tier is {a.score.tier} in the first and {b.score.tier} in the second"
                )
            elif len(runs) == 2 and a.score.parts and b.score.parts and not _same_sample(*runs):
                reasons.append("their scores are from different samples of the bench")
        if reasons:
            raise InputError(f"{a.folder} and {b.folder} cannot be compared: {'; '.join(reasons)}.")
    alpha, comparisons = alpha_of_each(runs), []
    for n in range(1, len(runs)):
        before, after = audit_records(runs[0]), audit_records(runs[n])
        if before and after and {0, n} <= set(live):
            found = compare_records(before, after, alpha)
        else:
            found = Comparison(dropped=sorted(_answered(measured(before)), key=_order))
        scores = results[0].score, results[n].score
        if all(each and each.parts for each in scores) and _same_sample(runs[0], runs[n]):
            found = _with_scores(found, score_records(runs[0]), score_records(runs[n]), alpha)
        elif scores[0] and scores[0].parts:
            found.dropped.append(Scope(BASELINE, BENCH))
        comparisons.append(found)
    return comparisons


def alpha_of_each(runs: Sequence[StoredRun]) -> float:
    """Logs that hold both the bench and an audit give each of the two half."""
    both = score_records(runs[0]) and audit_records(runs[0])
    return ALPHA / (len(runs) - 1) / (2 if both else 1)


def audit_records(run: StoredRun) -> list[Record]:
    return [r for r in _judged(fixed_sample(run.records, run.info)) if r.measurement != BENCH]


def score_records(run: StoredRun) -> list[Record]:
    return [record for record in run.records if record.measurement == BENCH and record.in_a_cell]


def _has_answers(run: StoredRun) -> bool:
    return bool(run.trials or any(record.outcome for record in measured(run.records)))


def _same_sample(first: StoredRun, second: StoredRun) -> bool:
    return set(map(_probe, score_records(first))) == set(map(_probe, score_records(second)))


def _obstacles(first: StoredRun, second: StoredRun) -> Iterator[str]:
    if first.searched or second.searched:
        yield "a run with --find-limit chooses its probes by their answers"
    pinned = (run for run in (first, second) if not run.info.mixture)
    if any(len(served_models([*run.records, *run.trials])) > 1 for run in pinned):
        yield "the served model changed during one of them"
    ours, theirs = _identity(first.info), _identity(second.info)
    if not (first.records and second.records):
        ours = {name: ours[name] for name in ("seed", f"version of {TULVING}") if name in ours}
        if not {trial.id for trial in first.trials} & {trial.id for trial in second.trials}:
            yield (
                "one has no probes, and they share no Tulving-Watkins trial. For those, give both "
                "the same --words, --levels, --answer, --running and --independent"
            )
    elif (BENCH in first.info.task_versions) != (BENCH in second.info.task_versions):
        yield "only one is a run of the bench"
    elif not ((audit_records(first) and audit_records(second)) or score_records(first)):
        yield "they have no measured probe in common"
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
        **{f"version of {n}": v for n, v in info.task_versions.items()},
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
    return Comparison(
        changes=[change for scope in _SCOPES for change in _changes(before, after, scope, alpha)],
        pairs=len(shared),
        lost=_fell(before, after),
        gained=_fell(after, before),
        unpaired=(len(set(map(_probe, first)) - shared), len(set(map(_probe, second)) - shared)),
        dropped=sorted(_answered(usable[0]) - _answered(after), key=_order),
        not_measured=(not_measured(first), not_measured(second)),
    )


def _fell(before: Sequence[Record], after: Sequence[Record]) -> int:
    right = {record.key for record in before if record.correct}
    return sum(record.correct is False and record.key in right for record in after)


def broad_changes(
    before: list[Record], after: list[Record], alpha: float
) -> dict[Scope, Difference]:
    """A comparison's rows for arms and for measurements, given records of the same probes."""
    scopes = _SCOPES[:2] if before else ()
    return {
        c.scope: c.difference for scope in scopes for c in _changes(before, after, scope, alpha)
    }


def _with_scores(
    found: Comparison, before: list[Record], after: list[Record], alpha: float
) -> Comparison:
    whole, parts = Scope(BASELINE, BENCH), MEASUREMENTS[BENCH].variants
    shares = {whole: 1 / 2} | {whole._replace(variant=part): 1 / 2 / len(parts) for part in parts}
    changes = [_score_change(each, before, after, alpha * share) for each, share in shares.items()]
    return replace(
        found,
        changes=changes + found.changes,
        pairs=found.pairs + len(set(map(_probe, before))),
        lost=found.lost + _fell(before, after),
        gained=found.gained + _fell(after, before),
    )


def _score_change(
    scope: Scope, before: list[Record], after: list[Record], alpha: float
) -> RecallChange:
    """The bench's threads are all independent, and its cells weigh the same whatever their size."""
    olds, news = (
        grouped(filter(scope.holds, side), lambda record: (record.condition, record.thread))
        for side in (before, after)
    )
    sizes = Counter(cell for cell, _ in olds)
    weights = {key: len(olds) / len(sizes) / sizes[key[0]] for key in olds}
    old, new = (
        [weight * fmean(bool(r.correct) for r in side[key]) for key, weight in weights.items()]
        for side in (olds, news)
    )
    # A weighted difference lies within the greatest weight; the bounds work on [0, 1].
    most = max(weights.values())
    moves = [((b - a) / most + 1) / 2 for a, b in zip(old, new, strict=True)]
    difference = Difference(
        n=sum(map(len, olds.values())),
        threads=len(olds),
        difference=fmean(new) - fmean(old),
        low=max(-1, most * (2 * lower_bound(moves, alpha) - 1)),
        high=min(1, most * (2 * upper_bound(moves, alpha) - 1)),
    )
    return RecallChange(scope, fmean(old), fmean(new), difference, _least_threads(alpha))


def _least_threads(alpha: float) -> int:
    return next(n for n in count(1) if lower_bound([1.0] * n, alpha) > 0.5)


def _answered(records: Sequence[Record]) -> set[Scope]:
    return {_SCOPES[-1](record) for record in records if record.correct is not None}


def _changes(
    before: list[Record], after: list[Record], scope: Callable[[Record], Scope], alpha: float
) -> Iterator[RecallChange]:
    olds, news = grouped(before, scope), grouped(after, scope)
    alpha /= len(_SCOPES) * len(olds)
    least = _least_threads(alpha)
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
