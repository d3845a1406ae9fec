"""The Tulving-Watkins metrics that both frameworks print."""

from collections.abc import Iterable, Iterator
from typing import get_args

from handover_audit.datasets_gen.tulving.trials import CUE_ORDERS, CUE_TYPES
from handover_audit.results.tulving.traces import (
    VALENCES,
    Encoding,
    Guessing,
    Interval,
    MeasuredTrace,
    TraceResult,
    build_traces,
)
from handover_audit.scorers.intervals import standard_error
from handover_audit.scorers.metrics import MetricValue, withheld
from handover_audit.scorers.tulving.outcomes import UNANSWERED
from handover_audit.scorers.tulving.records import TrialRecord

_CELLS = ("hit_hit", "hit_miss", "miss_hit", "miss_miss")
_Named = Iterator[tuple[str, MetricValue]]


def trace_metrics(records: Iterable[TrialRecord]) -> dict[str, MetricValue]:
    """The names depend on the options alone. A value of None means not measured."""
    records = list(records)
    results = build_traces(records)
    control = any(not record.studied for record in records)
    metrics = {}
    for result in results:
        null = withheld(sum(result.unscored.values()), result.n)
        for name, figure in _level_metrics(result, control):
            metrics[f"{name}_{result.level}"] = null or figure
        for outcome in ("cue_echo", "list_word", "intrusion", "no_answer"):
            count = sum(counts[outcome] for counts in result.outcomes.values())
            metrics[f"{outcome}_{result.level}"] = MetricValue(count)
    for name in ("errors", *UNANSWERED):
        metrics[name] = MetricValue(sum(result.unscored[name] for result in results))
    return metrics


def _level_metrics(result: TraceResult, control: bool) -> _Named:
    yield "specificity", _figure(result.specificity)
    for encoding in get_args(Encoding):
        for name, figure in _trace_metrics(result.encodings[encoding]):
            yield f"{encoding}_{name}", figure
    yield "lead", _figure(result.lead)
    if control:
        lead = result.control.lead if result.control else None
        for name in ("unstudied", "gain"):
            yield f"lead_{name}", _figure(getattr(lead, name, None))
    for cue_type in CUE_TYPES:
        if control:
            guessing = result.control.first_cue[cue_type] if result.control else None
            for name in Guessing.model_fields:
                yield f"first_{cue_type}_{name}", _figure(getattr(guessing, name, None))
        if result.running:
            change = result.drift[cue_type].change if result.drift else None
            yield f"first_{cue_type}_drift", _figure(change)


def _trace_metrics(trace: MeasuredTrace | None) -> _Named:
    for name in (*VALENCES, "discrepancy"):
        yield name, _figure(getattr(trace, name, None))
    yield "discrepancy_p", MetricValue(trace.discrepancy_p if trace else None)
    for flag in ("undefined", "negative"):
        yield flag, MetricValue(float(getattr(trace, flag)) if trace else None)
    for order in CUE_ORDERS:
        for cell, name in enumerate(_CELLS):
            yield f"{order}_{name}", _figure(trace.data[order].shares[cell] if trace else None)


def _figure(estimate: Interval | None) -> MetricValue:
    if estimate is None:
        return MetricValue(None)
    return MetricValue(estimate.value, standard_error(estimate.value, estimate.low, estimate.high))
