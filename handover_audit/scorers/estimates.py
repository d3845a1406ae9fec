"""Records -> an accuracy, its interval and a verdict. The thread is the unit of independence."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from statistics import fmean, pvariance
from typing import Literal, NamedTuple

from pydantic import BaseModel

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.scorers.intervals import ALPHA, lower_bound, threads_to_pass, upper_bound
from handover_audit.scorers.outcomes import OUTCOMES, UNSETTLED
from handover_audit.scorers.records import Record, grouped

Verdict = Literal["pass", "fail", "inconclusive"]
Judge = Callable[[Record], bool | None]


class Estimate(BaseModel):
    n: int = 0
    threads: int = 0
    errors: int = 0
    accuracy: float | None = None
    low: float | None = None
    high: float | None = None
    outcomes: dict[str, int] = {}
    verdict: Verdict | None = None
    threads_needed: int | None = None

    @property
    def unsettled(self) -> int:
        """Replies that are neither right nor wrong."""
        return sum(self.outcomes.get(outcome, 0) for outcome in UNSETTLED)


class Difference(BaseModel):
    n: int = 0
    threads: int = 0
    difference: float | None = None
    low: float | None = None
    high: float | None = None


class ThreadMean(NamedTuple):
    known: float | None
    """Over the probes that have a right or wrong answer."""
    worst: float
    """With failed and unsettled probes counted wrong."""
    best: float
    """With them counted right."""


def _is_correct(record: Record) -> bool | None:
    return record.correct


def _thread(record: Record) -> Hashable:
    # Threads of one index share people and values across levels, so they count as one.
    return record.measurement, record.thread_index


def _thread_mean(records: Sequence[Record], judge: Judge = _is_correct) -> ThreadMean:
    marks: list[bool | None] = []
    for (name, variant, _), group in grouped(records, lambda r: r.condition).items():
        each = [judge(record) for record in group]
        if variant in MEASUREMENTS[name].all_or_nothing:
            each = [False if False in each else None if None in each else True]
        marks += each
    right, unknown = marks.count(True), marks.count(None)
    known = right / (len(marks) - unknown) if unknown < len(marks) else None
    return ThreadMean(known, right / len(marks), (right + unknown) / len(marks))


def thread_means(records: Sequence[Record], judge: Judge = _is_correct) -> list[ThreadMean]:
    return [_thread_mean(group, judge) for group in grouped(records, _thread).values()]


def fails_among(means: Sequence[ThreadMean], bar: float, cells: int, anytime: bool) -> bool:
    """Whether a cell fails the whole run. Any of `cells` could by chance, so each must clear a
    higher hurdle (Bonferroni). A pass needs none: it takes every cell."""
    return upper_bound([mean.best for mean in means], ALPHA / cells, anytime) < bar


def estimate(
    records: Sequence[Record],
    bar: float | None = None,
    judge: Judge = _is_correct,
    anytime: bool = False,
) -> Estimate:
    """The interval, and so the verdict, holds however unsettled probes would score."""
    outcomes = Counter(record.outcome for record in records if record.outcome)
    means = thread_means(records, judge)
    result = Estimate(
        n=outcomes.total(),
        threads=len(means),
        errors=sum(record.status == "error" for record in records),
        outcomes={name: outcomes[name] for name in OUTCOMES},
    )
    known = [mean.known for mean in means if mean.known is not None]
    if not known:
        return result
    worst, best = [mean.worst for mean in means], [mean.best for mean in means]
    result.accuracy = fmean(known)
    result.low, result.high = lower_bound(worst, ALPHA, anytime), upper_bound(best, ALPHA, anytime)
    if bar is None:
        return result
    if result.low >= bar or result.high < bar:
        result.verdict = "pass" if result.low >= bar else "fail"
    else:
        result.verdict = "inconclusive"
    if result.verdict == "inconclusive" and not anytime:
        result.threads_needed = threads_to_pass(
            bar, fmean(worst), pvariance(worst)
        ) or threads_to_pass(1 - bar, 1 - fmean(best), pvariance(best))
    return result


def _same_probe(record: Record) -> Hashable:
    return record.condition, record.thread_index, record.number


def paired(
    records: Sequence[Record],
    baseline: Sequence[Record],
    pair: Callable[[Record], Hashable] = _same_probe,
    alpha: float = ALPHA,
) -> Difference:
    """Accuracy of `records` less that of `baseline`, over the pairs that both hold."""
    both = {pair(record) for record in records} & {pair(record) for record in baseline}
    ours, theirs = (
        grouped((record for record in side if pair(record) in both), _thread)
        for side in (records, baseline)
    )
    means = [(_thread_mean(ours[thread]), _thread_mean(theirs[thread])) for thread in ours]
    known = [a.known - b.known for a, b in means if a.known is not None and b.known is not None]
    if not known:
        return Difference()
    # A difference lies in [-1, 1]; the bounds work on [0, 1].
    return Difference(
        n=sum(map(len, ours.values())),
        threads=len(means),
        difference=fmean(known),
        low=2 * lower_bound([(a.worst - b.best + 1) / 2 for a, b in means], alpha) - 1,
        high=2 * upper_bound([(a.best - b.worst + 1) / 2 for a, b in means], alpha) - 1,
    )
