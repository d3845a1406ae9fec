"""The Tulving-Watkins test as an Inspect task. A sample is one trial: a target's two probes."""

import logging
import math
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import Model
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, Value, metric, scorer
from inspect_ai.solver import TaskState

from handover_audit.datasets_gen.tulving.options import NAME, TulvingOptions
from handover_audit.datasets_gen.tulving.prompts import PREFILL
from handover_audit.datasets_gen.tulving.trials import VERSION, Trial
from handover_audit.engine.hints import Hints
from handover_audit.hub.stored_trials import load_trials
from handover_audit.results.logs.logged_plan import OPTIONS_KEY
from handover_audit.results.tulving.metrics import trace_metrics
from handover_audit.scorers.records import RECORD_KEY
from handover_audit.scorers.tulving.records import Reply, TrialRecord, record_trial
from handover_audit.systems.asking import ask, chat_messages
from handover_audit.tasks.inspect_ai.scoring import metric_values
from handover_audit.tasks.inspect_ai.task import check_answer_mode, recording
from handover_audit.tasks.prompts import continuations

logger = logging.getLogger(__name__)
_SAMPLE_FIELDS = ("thread", "variant", "level", "studied")


def tulving_task(given: Mapping[str, Any]) -> Task:
    trials = load_trials(TulvingOptions.parse(given))
    warned: set[int] = set()

    def warn(record: TrialRecord) -> None:
        if record.error is not None and record.level not in warned:
            warned.add(record.level)
            logger.warning(f"Not scored: a trial of {NAME} at {record.level}: {record.error}")

    return build_tulving_task(trials[0].options, trials, on_record=warn)


def build_tulving_task(
    options: TulvingOptions,
    trials: Iterable[Trial],
    skip: Container[str] = (),
    on_record: Callable[[TrialRecord], None] = lambda record: None,
    name: str | None = None,
) -> Task:
    by_id = {trial.id: trial for trial in trials if trial.id not in skip}

    async def examine(model: Model, state: TaskState) -> TrialRecord:
        check_answer_mode(model, options.answer)
        return await _run(by_id[str(state.sample_id)], model, state)

    return Task(
        name=name,
        dataset=MemoryDataset([_sample(trial) for trial in by_id.values()], name=NAME),
        solver=recording("probe_twice", examine, on_record),
        scorer=cued_recall(),
        version=VERSION,
        metadata={OPTIONS_KEY: options.model_dump(mode="json")},
    )


def _sample(trial: Trial) -> Sample:
    metadata = {field: getattr(trial, field) for field in _SAMPLE_FIELDS}
    messages = chat_messages(trial.first_messages())
    return Sample(messages, target=trial.target, id=trial.id, metadata=metadata)


async def _run(trial: Trial, model: Model, state: TaskState) -> TrialRecord:
    rank = trial.options.answer == "rank"
    replies: list[Reply] = []
    for question in trial.questions:
        hints = Hints(question=question)
        if rank:
            hints["choices"], hints["prefill"] = list(continuations(trial.choices)), PREFILL
        turns = trial.second_messages(replies[0].said) if replies else trial.first_messages()
        messages = chat_messages(turns)
        if replies:
            state.messages.append(messages[-1])
        reply = await ask(model, messages, hints)
        if reply.output is None:
            return record_trial(trial, replies, error=reply.detail)
        state.output = reply.output
        state.messages.append(reply.output.message)
        replies.append(Reply(reply.text.removesuffix(".") if rank else reply.text, reply.truncated))
    return record_trial(trial, replies)


@metric(scores="unreduced")
def valences() -> Metric:
    def compute(scores: list[SampleScore]) -> Value:
        stored = ((each.score.metadata or {})[RECORD_KEY] for each in scores)
        return metric_values(trace_metrics(map(TrialRecord.model_validate, stored)))

    return compute


@scorer(metrics=[valences()])
def cued_recall() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        record = TrialRecord(**state.store.get(RECORD_KEY))
        recalled = [float(outcome == "recalled") for outcome in record.outcomes]
        first, second = (math.nan, math.nan) if record.cell is None else recalled
        return Score(
            value={"first": first, "second": second},
            answer=" / ".join(record.replies),
            explanation=record.error or ", ".join(record.outcomes),
            metadata={RECORD_KEY: record.model_dump()},
        )

    return score
