"""The Tulving-Watkins figures by name, for both frameworks and for traces.csv."""

from collections.abc import Iterable, Iterator

from handover_audit.datasets_gen.tulving.kinds import PUBLISHED, Kinds, orders_of
from handover_audit.results.tulving.traces import (
    Guessing,
    Interval,
    MeasuredTrace,
    TraceResult,
    build_traces,
    valence_names,
)
from handover_audit.scorers.intervals import standard_error
from handover_audit.scorers.metrics import MetricValue, withheld
from handover_audit.scorers.tulving.outcomes import UNANSWERED
from handover_audit.scorers.tulving.records import TrialRecord

_CELLS = ("hit_hit", "hit_miss", "miss_hit", "miss_miss")
Value = Interval | float | None


def trace_metrics(records: Iterable[TrialRecord]) -> dict[str, MetricValue]:
    """The names depend on the options alone. A value of None means not measured."""
    records = list(records)
    results = build_traces(records)
    control = any(not record.studied for record in records)
    metrics = {}
    for result in results:
        null = withheld(sum(result.unscored.values()), result.n)
        for encoding, name, value in named_figures(result, control):
            metrics[metric_name(result.kinds, result.level, encoding, name)] = null or _metric(
                value
            )
        for name, count in wrong_replies(result).items():
            metrics[metric_name(result.kinds, result.level, "", name)] = MetricValue(count)
    for name in ("errors", *UNANSWERED):
        metrics[name] = MetricValue(sum(result.unscored[name] for result in results))
    return metrics


def metric_name(kinds: Kinds, level: int, encoding: str, name: str) -> str:
    pair = "" if kinds == PUBLISHED else "_and_".join(kinds)
    return "_".join(filter(None, [pair, encoding, name, str(level)]))


def named_figures(result: TraceResult, control: bool) -> Iterator[tuple[str, str, Value]]:
    """Each figure's encoding, if it has one, its name and its value."""
    yield "", "specificity", result.specificity
    for encoding, trace in result.encodings.items():
        yield from ((encoding, *named) for named in _of_a_trace(trace, result.kinds))
    yield "", "lead", result.lead
    if control:
        lead = result.control.lead if result.control else None
        for name in ("unstudied", "gain"):
            yield "", f"lead_{name}", getattr(lead, name, None)
    for kind in result.kinds:
        if control:
            guessing = result.control.first_cue[kind] if result.control else None
            for name in Guessing.model_fields:
                yield "", f"first_{kind}_{name}", getattr(guessing, name, None)
        if result.running:
            yield "", f"first_{kind}_drift", result.drift[kind].change if result.drift else None


def wrong_replies(result: TraceResult) -> dict[str, int]:
    return {
        outcome: sum(counts[outcome] for counts in result.outcomes.values())
        for outcome in ("cue_echo", "list_word", "intrusion", "no_answer")
    }


def _of_a_trace(trace: MeasuredTrace | None, kinds: Kinds) -> Iterator[tuple[str, Value]]:
    for name in (*valence_names(kinds), "discrepancy", "discrepancy_p"):
        yield name, getattr(trace, name, None)
    for flag in ("undefined", "negative"):
        yield flag, float(getattr(trace, flag)) if trace else None
    for order in orders_of(kinds):
        for cell, name in enumerate(_CELLS):
            yield f"{order}_{name}", trace.data[order].shares[cell] if trace else None


def _metric(value: Value) -> MetricValue:
    if isinstance(value, Interval):
        return MetricValue(value.value, standard_error(value.value, value.low, value.high))
    return MetricValue(value)
