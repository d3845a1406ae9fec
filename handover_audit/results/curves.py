"""Runs in the order given -> each figure as a curve, with its change from the first run.

All the points of a curve rest on the same questions. A run that lacks some of them is a gap.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from pydantic import BaseModel

from handover_audit.datasets_gen.presets import BENCH
from handover_audit.datasets_gen.tulving.kinds import POOLED, Kinds
from handover_audit.results.compare import (
    Comparison,
    alpha_of_each,
    audit_records,
    broad_changes,
    score_records,
)
from handover_audit.results.logs.stored_run import StoredRun
from handover_audit.results.schema import Results
from handover_audit.results.tulving.traces import trace_figures, trial_groups
from handover_audit.scorers.bench import SCORE, BenchScore
from handover_audit.scorers.estimates import Difference, estimate
from handover_audit.scorers.records import JournalEntry, Record, measured

E = TypeVar("E", bound=JournalEntry)
RECALL = "recall"


class Point(BaseModel):
    value: float | None = None
    low: float | None = None
    high: float | None = None
    change: float | None = None
    """From the first run, paired."""
    change_low: float | None = None
    change_high: float | None = None
    gap: str | None = None
    """Why there is no value."""

    def changed(self, by: Difference | None) -> "Point":
        if by:
            self.change, self.change_low, self.change_high = by.difference, by.low, by.high
        return self


class Curve(BaseModel):
    metric: str
    part: str | None = None
    """Of the bench; or a measurement; or a trace's encoding."""
    arm: str | None = None
    tier: str | None = None
    version: int | None = None
    kinds: Kinds | None = None
    level: int | None = None
    questions: int
    """Probes or trials behind each point."""
    points: list[Point]


def make_curves(
    runs: Sequence[StoredRun], results: Sequence[Results], changes: Sequence[Comparison]
) -> list[Curve]:
    scores, complete = [each.score for each in results], [each.complete for each in results]
    return [*_scores(runs, scores, changes), *_recalls(runs, complete), *_traces(runs, complete)]


def _scores(
    runs: Sequence[StoredRun], scores: Sequence[BenchScore | None], changes: Sequence[Comparison]
) -> Iterator[Curve]:
    """The score, then its parts. The sample is the one that most of the scored runs have."""
    if not (known := next(filter(None, scores), None)):
        return
    samples = [frozenset(record.id for record in score_records(run)) for run in runs]
    scored = [(its, s) for its, s in zip(samples, scores, strict=True) if s and s.value is not None]
    counts = Counter(sample for sample, _ in scored)
    usual = max(counts, key=lambda sample: (counts[sample], len(sample)), default=frozenset[str]())

    def point(place: int, part: str | None) -> Point:
        score, sample = scores[place], samples[place]
        if score is None or score.value is None:
            return Point(gap=f"no score: {score.withheld if score else 'it did not run the bench'}")
        if sample != usual:
            return Point(gap=f"another sample: {len(sample):,} questions, not those {len(usual):,}")
        figure = score.parts[part] if part else score
        rows = changes[place - 1].changes if place else []
        by = (row.difference for row in rows if row.scope[1:3] == (BENCH, part))
        return Point(value=figure.value, low=figure.low, high=figure.high).changed(next(by, None))

    records = score_records(runs[samples.index(usual)]) if scored else []
    for part in (None, *(scored[0][1].parts if scored else ())):
        yield Curve(
            metric=SCORE,
            part=part,
            tier=known.tier,
            version=known.version,
            questions=len({record.id for record in records if part in (None, record.variant)}),
            points=[point(place, part) for place in range(len(runs))],
        )


def _recalls(runs: Sequence[StoredRun], complete: Sequence[bool]) -> Iterator[Curve]:
    """Each arm's recall, then each measurement's in each arm, in the conditions that all share."""
    first, *_ = shared = _on_shared([_answered(audit_records(run)) for run in runs], complete)
    base, alpha = next(filter(None, shared), []), alpha_of_each(runs)
    changes = [broad_changes(first, each, alpha) if first and each else {} for each in shared[1:]]
    for scope in broad_changes(base, base, alpha):
        groups = [[record for record in each if scope.holds(record)] for each in shared]
        points = []
        for records, found in zip(groups, [{}, *changes], strict=True):
            recall = estimate(records)
            point = Point(value=recall.accuracy, low=recall.low, high=recall.high)
            if recall.accuracy is None:
                point.gap = "no reply could be scored" if records else "lacks questions"
            points.append(point.changed(found.get(scope)))
        yield Curve(
            metric=RECALL,
            part=scope.measurement,
            arm=scope.arm,
            questions=len({record.id for records in groups for record in records}),
            points=points,
        )


def _traces(runs: Sequence[StoredRun], complete: Sequence[bool]) -> Iterator[Curve]:
    """Each valence of each trace. These intervals hold one by one, as nothing is judged by them."""
    shared = _on_shared([run.trials for run in runs], complete)
    groups = [trial_groups(trials) for trials in shared]
    for key, trials in next(filter(None, groups), {}).items():
        first, *_ = figures = [trace_figures(each[key]) if each else {} for each in groups]
        for name in dict.fromkeys(name for each in figures for name in each):
            points = []
            for place, each in enumerate(figures):
                if name not in each:
                    points.append(Point(gap="undefined" if groups[place] else "lacks trials"))
                    continue
                points.append(point := Point(**dict(each[name].interval())))
                if place and name in first:
                    change = each[name].minus(first[name]).interval()
                    point.changed(
                        Difference(difference=change.value, low=change.low, high=change.high)
                    )
            encoding, figure = name
            yield Curve(
                metric=figure,
                part=encoding,
                kinds=key.kinds,
                level=key.level,
                questions=len(
                    {t.id for t in trials if t.studied and encoding in (t.encoding, POOLED)}
                ),
                points=points,
            )


def _answered(records: list[Record]) -> list[Record]:
    """Less the cells in which every request failed."""
    usable = measured(records)
    cells = {(record.condition, record.arm) for record in usable if record.outcome}
    return [record for record in usable if (record.condition, record.arm) in cells]


def _on_shared(entries: Sequence[list[E]], complete: Sequence[bool]) -> list[list[E]]:
    """What all the finished runs were asked, so that one that broke off takes nothing from them."""
    ids = [{entry.id for entry in each} for each in entries]
    finished = [its for its, done in zip(ids, complete, strict=True) if its and done]
    shared = set.intersection(*(finished or list(filter(None, ids)) or [set()]))
    return [
        [entry for entry in each if entry.id in shared] if shared <= its else []
        for each, its in zip(entries, ids, strict=True)
    ]
