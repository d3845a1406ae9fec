"""Run probes and trials, keeping each as it finishes and never redoing one."""

import asyncio
import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol, TypeVar

import inspect_ai
from inspect_ai.model import Model
from inspect_ai.util import EarlyStopping

from handover_audit.errors import InputError
from handover_audit.results.build import served_models
from handover_audit.results.journal import Journal
from handover_audit.runner.folder import LOGS_FOLDER
from handover_audit.runner.progress import Watcher
from handover_audit.scorers.records import Record, Reply, SideRequest
from handover_audit.scorers.tulving.records import TrialRecord
from handover_audit.systems.asking import Supervisor, supervise
from handover_audit.systems.failures import Failure
from handover_audit.systems.generation import batch_whole
from handover_audit.systems.secrets import clean_logs, known_secrets, redact, struck
from handover_audit.systems.system import System
from handover_audit.tasks.inspect_ai.recording import Keep

INTERRUPTED = "Interrupted."
T = TypeVar("T")
_REPLY_FIELDS = {"reply", "raw_reply", "reasoning", "tool_calls", "replies", "raw_replies"}


class Item(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def thread(self) -> str: ...


class Work(Protocol):
    """One kind of item, such as probes or Tulving-Watkins trials: how to ask and to score it."""

    is_graded: bool
    """A grader may read its unclear replies."""

    def task(
        self,
        planned: Sequence[Any],
        waiting: Sequence[Any],
        keep: Keep,
        at_once: int,
        stopping: EarlyStopping,
    ) -> inspect_ai.Task: ...

    def scored(self, entry: Any) -> Any: ...


class Stopped(Exception):
    """The run cannot go on for now. What has finished is kept, and the message says why."""


class Driver(ABC):
    """The resume rule, whatever does the asking."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal

    @property
    def grading_tokens(self) -> int:
        """Prompt tokens that the audited system was sent as its own grader."""
        return 0

    def recorded(self, items: Sequence[Item]) -> list[Any]:
        return [entry for item in items if (entry := self.journal.get(item.id))]

    def run(self, work: Work, items: Sequence[Item], stage: str) -> list[Any]:
        """The records of `items`, after asking those that are new or failed last time."""
        done = {entry.id for entry in self.recorded(items) if not entry.failed}
        if waiting := [item for item in items if item.id not in done]:
            self.ask(work, items, waiting, stage)
        return self.recorded(items)

    def run_with_retry(self, work: Work, items: Sequence[Item], stage: str) -> list[Any]:
        """For a caller that acts on the records at once, and so cannot wait for a resumed run."""
        self.run(work, items, stage)
        return self.run(work, items, stage)

    @abstractmethod
    def ask(self, work: Work, items: Sequence[Any], waiting: Sequence[Any], stage: str) -> None:
        """Add an entry to the journal for each of `waiting`, which are some of `items`."""


class InspectDriver(Driver):
    def __init__(
        self, system: System, folder: Path, watcher: Watcher, earlier: Mapping[str, Reply]
    ) -> None:
        super().__init__(Journal(folder))
        self.supervisor = Supervisor(earlier)
        self._system, self._folder, self._watcher = system, folder, watcher
        self._model: Model | None = None
        self._breaker = self.supervisor.breaker
        self._resumed = bool(self.journal)
        finished = [*self.journal.all(Record), *self.journal.all(TrialRecord)]
        self._held = sum(not entry.failed for entry in finished)
        self._served = set(served_models(finished))

    @property
    def taken_over(self) -> int:
        """Replies that were stored before this driver began."""
        return self._held + self.supervisor.reused

    @property
    def answered(self) -> bool:
        """Whether the model has answered any request of this driver's."""
        return self._breaker.answered

    @property
    def swapped(self) -> bool:
        """The run can get no verdict, so no more of it is worth paying for."""
        return len(self._served) > 1 and not self._system.mixture

    def close(self) -> None:
        self._system.release(self._model)

    def ask(self, work: Work, items: Sequence[Any], waiting: Sequence[Any], stage: str) -> None:
        if self.swapped:
            raise Stopped("Stopped: replies come from more than one model.")
        # What failed before goes last, so that it cannot stop the rest from being tried.
        turns = in_lanes(waiting, self._system.lanes)
        waiting = sorted(turns, key=lambda item: self.journal.get(item.id) is not None)
        model = self._open()
        batch = batch_whole(model, len(waiting))
        at_once = batch or self._system.probes_at_once(model)
        task = work.task(items, waiting, partial(self._keep, work), at_once, self._breaker)
        self._watcher.begin(stage, len(items), len(items) - len(waiting))
        self._evaluate(task, model, at_once if batch or self._system.is_agent else None)

    def _keep(self, work: Work, entry: Any) -> Any:
        entry = work.scored(entry)
        said = entry.model_dump(mode="json", include=_REPLY_FIELDS)
        if (clean := struck(said, known_secrets())) != said:
            entry = entry.model_validate(dict(entry) | clean | {"redacted": True})
        self.journal.add(entry)
        if not isinstance(entry, SideRequest):
            self._watcher.advance()
            self._served.update(served_models([entry]))
            self._breaker.halted |= self.swapped
        return entry

    def _open(self) -> Model:
        """Called only when there is something left to ask."""
        if self._model is None:
            self._watcher.note(f"Loading {self._system.label}")
        # Each evaluation has its own event loop, and a client's open connections die with it.
        if self._model is None or not self._system.in_process:
            self._model = self._system.open()
            supervise(self._model, self.supervisor)
        return self._model

    def _evaluate(self, task: inspect_ai.Task, model: Model, max_samples: int | None) -> None:
        # A failed request is only recorded here, so any error is one to stop for.
        task.early_stopping, task.fail_on_error, task.continue_on_fail = self._breaker, True, False
        with clean_logs(self._folder / LOGS_FOLDER) as log_folder:
            logs = _outside_any_loop(
                inspect_ai.eval,
                task,
                model=model,
                log_dir=str(log_folder),
                log_format="eval",
                display="none",
                log_realtime=False,
                ctl_server=False,
                score_display=False,
                max_samples=max_samples,
            )
        if not logs or logs[0].status == "cancelled":
            raise KeyboardInterrupt
        failure = self._breaker.failure
        if failure and not self.answered and self._is_bad_input(failure):
            raise InputError(self._system.explain(failure))
        if failure and failure.kind == "spent":
            raise Stopped(
                f"Stopped: {self._system.label} takes no more requests for now ({failure.detail})."
            )
        if failure and self._breaker.tripped:
            raise Stopped(f"Stopped: {self._system.label} keeps failing ({failure.detail}).")
        if self.supervisor.misuse:
            raise self.supervisor.misuse
        if logs[0].error:
            raise Stopped(redact(logs[0].error.message))

    def _is_bad_input(self, failure: Failure) -> bool:
        # A resumed run may have nothing left but the few requests that the model always fails.
        if failure.kind == "other":
            return not self._resumed
        return failure.kind in ("unreachable", "denied", "not_found")


def _outside_any_loop(call: Callable[..., T], *arguments: Any, **named: Any) -> T:
    """Inspect copes with a notebook's running loop, but not with that of an async test."""
    loop = None
    with suppress(RuntimeError):
        loop = asyncio.get_running_loop()
    if loop is None or "ipykernel" in sys.modules:
        return call(*arguments, **named)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(call, *arguments, **named).result()


def in_lanes(items: Iterable[Item], lanes: int) -> Iterator[Item]:
    """Take turns among as many threads as there are requests in flight.

    Questions on one thread that arrive together all miss the cache. This way each follows the one
    that filled it.
    """
    waiting = deque(deque(its) for _, its in groupby(items, lambda item: item.thread))
    running = deque(waiting.popleft() for _ in range(min(lanes, len(waiting))))
    while running:
        thread = running.popleft()
        yield thread.popleft()
        if thread or waiting:
            running.append(thread or waiting.popleft())
