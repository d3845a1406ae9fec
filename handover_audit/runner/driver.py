"""Run probes through Inspect, keeping each as it finishes and never redoing one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Protocol

import inspect_ai
from inspect_ai.model import Model

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.errors import InputError
from handover_audit.results.journal import PROBES_FILE, Journal
from handover_audit.runner.folder import LOGS_FOLDER
from handover_audit.scorers.records import Record
from handover_audit.systems.asking import guard
from handover_audit.systems.breaker import Breaker
from handover_audit.systems.failures import Failure
from handover_audit.systems.secrets import clean_logs, redact
from handover_audit.systems.system import System
from handover_audit.tasks.inspect_ai.task import build_task


class Stopped(Exception):
    """The run cannot go on for now. What has finished is kept, and the message says why."""


class Watcher(Protocol):
    def note(self, text: str) -> None: ...

    def begin(self, stage: str, total: int, done: int) -> None: ...

    def advance(self) -> None: ...


class Driver:
    def __init__(self, system: System, options: Options, folder: Path, watcher: Watcher) -> None:
        self.journal = Journal(folder / PROBES_FILE, Record)
        self.options = options
        self.watcher = watcher
        self.folder = folder
        self._system = system
        self._model: Model | None = None
        self._breaker = Breaker()
        self._resumed = any(folder.glob("*.jsonl"))

    @property
    def answered(self) -> bool:
        """Whether the model has answered any request of this driver's."""
        return self._breaker.answered

    def _open(self) -> Model:
        """Called only when there is something left to ask."""
        if self._model is None:
            self.watcher.note(f"Loading {self._system.label}")
        # Each evaluation has its own event loop, and a client's open connections die with it.
        if self._model is None or not self._system.in_process:
            self._model = self._system.open()
            guard(self._model, self._breaker)
        return self._model

    def recorded(self, probes: Sequence[Probe]) -> list[Record]:
        known = self.journal.records
        return [known[probe.id] for probe in probes if probe.id in known]

    def run(self, plan: Plan, probes: Sequence[Probe], stage: str) -> list[Record]:
        """The records of `probes`, after running those that are new or failed last time."""
        done = {record.id for record in self.recorded(probes) if record.status != "error"}
        if len(done) < len(probes):
            # What failed before goes last, so that it cannot stop the rest from being tried.
            turns = in_lanes(probes, self._system.lanes)
            ordered = sorted(turns, key=lambda probe: probe.id in self.journal.records)
            task = build_task(plan, self.options, ordered, done, self._keep, name="handover_audit")
            self.evaluate(task, lambda: self.watcher.begin(stage, len(probes), len(done)))
        return self.recorded(probes)

    def _keep(self, record: Record) -> None:
        self.journal.add(record.model_copy(update={"reply": record.reply and redact(record.reply)}))
        self.watcher.advance()

    def evaluate(self, task: inspect_ai.Task, on_start: Callable[[], None]) -> None:
        model = self._open()
        on_start()
        task.early_stopping = self._breaker
        with clean_logs(self.folder / LOGS_FOLDER) as log_folder:
            logs = inspect_ai.eval(
                task,
                model=model,
                log_dir=str(log_folder),
                log_format="eval",
                display="none",
                log_realtime=False,
                ctl_server=False,
            )
        if not logs or logs[0].status == "cancelled":
            raise KeyboardInterrupt
        failure = self._breaker.failure
        if failure and not self.answered and self._is_bad_input(failure):
            raise InputError(self._system.explain(failure))
        if failure and self._breaker.tripped:
            raise Stopped(f"Stopped: {self._system.label} keeps failing ({failure.detail}).")
        if logs[0].error:
            raise Stopped(redact(logs[0].error.message))

    def _is_bad_input(self, failure: Failure) -> bool:
        # A resumed run may have nothing left but the few requests that the model always fails.
        if failure.kind == "other":
            return not self._resumed
        return failure.kind in ("unreachable", "denied", "not_found")


def in_lanes(probes: Iterable[Probe], lanes: int) -> Iterator[Probe]:
    """Take turns among as many threads as there are requests in flight.

    Questions on one thread that arrive together all miss the cache. This way each follows the one
    that filled it.
    """
    waiting = deque(deque(its) for _, its in groupby(probes, lambda probe: probe.thread))
    running = deque(waiting.popleft() for _ in range(min(lanes, len(waiting))))
    while running:
        thread = running.popleft()
        yield thread.popleft()
        if thread or waiting:
            running.append(thread or waiting.popleft())
