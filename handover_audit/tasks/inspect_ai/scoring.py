"""The Inspect scorer and its metrics. The scorer reads the stored reply, so `inspect score` can."""

import logging
import math
from collections.abc import Mapping
from functools import cache
from typing import Any

import anyio
from inspect_ai.model import Model, get_model, model_roles
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, Value, metric, scorer
from inspect_ai.solver import TaskState

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.frozen import refusal
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.presets import BENCH, TierName
from handover_audit.errors import InputError
from handover_audit.results.journal import E, Journal
from handover_audit.results.rescoring import current_scenario
from handover_audit.results.schema import Described, described_by
from handover_audit.results.tulving.metrics import trace_metrics
from handover_audit.scorers.bench import SCORE, bench_metrics
from handover_audit.scorers.grader import GRADER_KEY, GraderReport
from handover_audit.scorers.metrics import MetricValue, make_metrics
from handover_audit.scorers.probe_scoring import ProbeScorer
from handover_audit.scorers.records import RECORD_KEY, Record, grouped
from handover_audit.scorers.tulving.records import TrialRecord
from handover_audit.stored import load
from handover_audit.systems.asking import stays_on_machine
from handover_audit.systems.grading import KNOWN, Grading, to_grade

logger = logging.getLogger(__name__)
_PLUGINS_KEY = "plugins"


def metric_values(figures: Mapping[str, MetricValue]) -> dict[str, float]:
    """Inspect drops a metric that is None, so what was not measured is shown as NaN."""
    values = {}
    for name, (value, stderr, _) in figures.items():
        values[name] = math.nan if value is None else value
        if stderr is not None:
            values[f"{name}_stderr"] = stderr
    return values


def scored_record(kind: type[E], sample: SampleScore) -> E:
    return load(kind, (sample.score.metadata or {})[RECORD_KEY], f"Sample {sample.sample_id}")


def stored_record(kind: type[E], state: TaskState) -> E:
    return load(kind, state.store.get(RECORD_KEY), f"Sample {state.sample_id}")


def recall_figures(scores: list[SampleScore], by_measurement: bool) -> dict[str, MetricValue]:
    records = [scored_record(Record, each) for each in scores]
    plugins = (scores[0].score.metadata or {}).get(_PLUGINS_KEY, {}) if scores else {}
    with described_by(Described(**plugins)):
        return {
            f"{measurement}/{name}" if by_measurement else name: figure
            for measurement, group in grouped(records, lambda record: record.measurement).items()
            for name, figure in make_metrics(group).items()
        }


def valence_figures(scores: list[SampleScore]) -> dict[str, MetricValue]:
    return trace_metrics(scored_record(TrialRecord, each) for each in scores)


# Unreduced: an epoch repeats a thread, and is counted within it, not as a new one.
@metric(scores="unreduced")
def recall(by_measurement: bool = False) -> Metric:
    def compute(scores: list[SampleScore]) -> Value:
        return metric_values(recall_figures(scores, by_measurement))

    return compute


def bench_figures(scores: list[SampleScore], tier: TierName) -> dict[str, MetricValue]:
    return bench_metrics([scored_record(Record, each) for each in scores], tier)


@metric(scores="unreduced")
def bench(tier: TierName) -> Metric:
    def compute(scores: list[SampleScore]) -> Value:
        figures = bench_figures(scores, tier)
        # Inspect's tools take the metric named `stderr` for the error of the first.
        named = {SCORE: figures[SCORE], "stderr": MetricValue(figures[SCORE].stderr)} | figures
        return metric_values({name: MetricValue(each.value) for name, each in named.items()})

    return compute


class _RoleGrader:
    """Inspect's log holds the calls, so the journal only spares repeats."""

    def __init__(self, model: Model) -> None:
        self._model, self._grading, self._journal = model, Grading(str(model)), Journal()
        self._checking = anyio.Lock()

    async def settle(
        self, record: Record, reading: ProbeScorer
    ) -> tuple[Record, GraderReport | None]:
        """With the report so far, if the grader was needed."""
        grading, journal = self._grading, self._journal
        if (case := to_grade(record, reading)) is None:
            return record, None
        async with self._checking:
            if not grading.checked:
                await grading.ask(self._model, KNOWN, journal)
                grading.check(journal)
                if not grading.trusted:
                    logger.warning(grading.report().distrust())
        if grading.trusted:
            await grading.ask(self._model, [case], journal)
        return grading.settle(record, reading, journal), grading.report()


@scorer(metrics=[recall()])
def handover(
    scenario: str | None = None,
    encoding: str | None = None,
    described: Any = None,
    private: bool = False,
) -> Scorer:
    """By `scenario`, or else the run's own: as its file stands now, or as `described` if gone.

    The `grader` role, if set, reads unclear replies. Where they may quote `private` text, it must
    be on this machine.
    """
    stored = Described.model_validate(described or {})
    grader_of = cache(_RoleGrader)
    # The metrics see only the scores, and `inspect score` runs them without the plugin.
    plugins = stored.model_dump(
        include={
            "measurements": stored.measurements.keys() - MEASUREMENTS.built_in,
            "arms": stored.arms.keys() - ARMS.built_in,
        }
    )
    about = {_PLUGINS_KEY: plugins} if any(plugins.values()) else {}

    @cache
    def reader(own: str | None) -> ProbeScorer:
        current = current_scenario(scenario, own, encoding)
        return ProbeScorer(current.values if current else stored.values)

    async def score(state: TaskState, target: Target) -> Score:
        record = stored_record(Record, state)
        if scenario and record.outcome and record.raw_reply is None:
            raise InputError("This log is from before whole replies were kept. Use `rescore`.")
        # `inspect score --scorer` forgets the task's arguments, so a sample may say it too.
        grader = _grader_model(private or bool(state.metadata.get("private")))
        if record.measurement == BENCH and (grader or scenario):
            raise refusal("grader" if grader else "scenario")
        report = None
        if record.raw_reply is not None:
            reading = reader(state.metadata.get("scenario"))
            reading.check([record])
            record = reading.score(record.model_copy(update={"raw_reply": state.output.completion}))
            if grader:
                record, report = await grader_of(grader).settle(record, reading)
        # In a mapping, because Inspect hides a bare NaN from the metrics, which must count it.
        value = {"correct": math.nan if record.correct is None else float(record.correct)}
        return Score(
            value=value,
            answer=record.value,
            explanation=record.outcome or f"{record.status}: {record.detail}",
            metadata={RECORD_KEY: record.model_dump(mode="json"), **about}
            | ({GRADER_KEY: report.model_dump(mode="json")} if report else {}),
        )

    return score


def _grader_model(private: bool) -> Model | None:
    if GRADER_KEY not in model_roles():
        return None
    model = get_model(role=GRADER_KEY)
    if private and not stays_on_machine(model):
        raise InputError(
            f"Replies may quote your own messages, which would leave this machine for the grader "
            f"{model}. Use a grader on this machine, or run the task with -T send_filler=true."
        )
    return model


@metric(scores="unreduced")
def valences() -> Metric:
    def compute(scores: list[SampleScore]) -> Value:
        return metric_values(valence_figures(scores))

    return compute


@scorer(metrics=[valences()])
def cued_recall() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        record = stored_record(TrialRecord, state).scored()
        recalled = [float(outcome == "recalled") for outcome in record.outcomes]
        first, second = (math.nan, math.nan) if record.cell is None else recalled
        return Score(
            value={"first": first, "second": second},
            answer=" / ".join(record.replies),
            explanation=record.error or ", ".join(record.outcomes),
            metadata={RECORD_KEY: record.model_dump(mode="json")},
        )

    return score
