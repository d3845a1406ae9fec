"""The solver of all our tasks, and how it meets the settings that a user gives Inspect."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Protocol

from inspect_ai import Task
from inspect_ai.log import EvalSpec
from inspect_ai.model import Model, get_model
from inspect_ai.scorer import SampleScore, Scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from handover_audit.errors import InputError
from handover_audit.results.journal import E
from handover_audit.scorers.metrics import MOST_UNSCORED, NULL_KEY, MetricValue, why_null
from handover_audit.scorers.records import RECORD_KEY, JournalEntry

Put = Callable[[Model, TaskState], Awaitable[JournalEntry]]
Figures = Callable[[list[SampleScore]], Mapping[str, MetricValue]]
logger = logging.getLogger(__name__)


class Keep(Protocol):
    def __call__(self, entry: E, /) -> E:
        """Stores a finished entry, and gives it back as it was stored."""


def recording_task(
    solver_name: str, put: Put, scorer: Scorer, scorer_name: str, figures: Figures, **arguments: Any
) -> Task:
    """A task whose solver leaves each sample's record where its scorer looks for it."""

    @solver(name=solver_name)
    def make() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            try:
                record = await put(get_model(), state)
            except Exception as error:
                watcher.fatal = error
                raise
            # As text, since Inspect copies and compares the store field by field at every step.
            state.store.set(RECORD_KEY, record.model_dump_json())
            if record.failed and task.early_stopping is watcher:
                # Inspect would not score it, and an error that is not counted flatters a verdict.
                if score := await scorer(state, state.target):
                    state.scores = {scorer_name: score}
                # As the sample's error, so that `eval-retry` and `eval-set` ask it again.
                failure = RuntimeError(f"The request failed: {score and score.explanation}")
                if watcher.stops_at_a_failure:
                    watcher.fatal = failure
                raise failure
            return state

        return solve

    task = Task(
        solver=make(),
        scorer=scorer,
        fail_on_error=MOST_UNSCORED,
        continue_on_fail=True,
        **arguments,
    )
    task.early_stopping = watcher = _EvalWatcher(task, figures)
    return task


class _EvalWatcher:
    """An Inspect `EarlyStopping`: no other hook sees the eval's settings, or its end.

    Failed requests let the task go on, and any other error ends it.
    """

    def __init__(self, task: Task, figures: Figures) -> None:
        self._task, self._solver, self._figures = task, task.solver, figures
        self._scores: dict[object, SampleScore] = {}
        self.stops_at_a_failure = False
        self.fatal: Exception | None = None

    async def start_task(self, task: EvalSpec, samples: Any, epochs: int) -> str:
        if task.solver is not None or self._task.solver is not self._solver:
            raise InputError(
                f"The solver of {task.task} cannot be replaced, since it is what writes out each "
                "prompt. To audit your own pipeline, use --model handover-app/module:function."
            )
        config, self.fatal = task.config, None
        self.stops_at_a_failure = config.fail_on_error is True and not config.retry_on_error
        return "handover_settings"

    async def schedule_sample(self, id: str | int, epoch: int) -> None:
        if self.fatal:
            raise self.fatal

    async def complete_sample(
        self, id: str | int, epoch: int, scores: dict[str, SampleScore]
    ) -> None:
        for score in scores.values():
            if RECORD_KEY in (score.score.metadata or {}):
                self._scores[id, epoch] = score

    async def complete_task(self) -> dict[str, Any]:
        if self.fatal:
            raise self.fatal
        if reason := why_null(self._figures(list(self._scores.values()))):
            logger.warning(reason)
        return {NULL_KEY: reason} if reason else {}
