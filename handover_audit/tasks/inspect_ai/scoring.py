"""The Inspect scorer and its metrics. Both read the record that the solver made."""

import math
from collections.abc import Mapping

from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, Value, metric, scorer
from inspect_ai.solver import TaskState

from handover_audit.scorers.metrics import MetricValue, make_metrics
from handover_audit.scorers.records import RECORD_KEY, Record, grouped


def metric_values(figures: Mapping[str, MetricValue], prefix: str = "") -> dict[str, float]:
    """Inspect drops a metric that is None, so what was not measured is shown as NaN."""
    values = {}
    for name, (value, stderr) in figures.items():
        values[f"{prefix}{name}"] = math.nan if value is None else value
        if stderr is not None:
            values[f"{prefix}{name}_stderr"] = stderr
    return values


# Unreduced: an epoch repeats a thread, and is counted within it, not as a new one.
@metric(scores="unreduced")
def recall(by_measurement: bool = False) -> Metric:
    def compute(scores: list[SampleScore]) -> Value:
        records = [Record(**(each.score.metadata or {})[RECORD_KEY]) for each in scores]
        values: dict[str, float] = {}
        for name, group in grouped(records, lambda record: record.measurement).items():
            values |= metric_values(make_metrics(group), f"{name}/" if by_measurement else "")
        return values

    return compute


@scorer(metrics=[recall()])
def handover() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        record = Record(**state.store.get(RECORD_KEY))
        # In a mapping, because Inspect hides a bare NaN from the metrics, which must count it.
        value = {"correct": math.nan if record.correct is None else float(record.correct)}
        return Score(
            value=value,
            answer=record.value,
            explanation=record.outcome or f"{record.status}: {record.detail}",
            metadata={RECORD_KEY: record.model_dump()},
        )

    return score
