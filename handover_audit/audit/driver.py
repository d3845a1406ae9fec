"""Run probes through Inspect, keeping each as it finishes and never redoing one."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

import inspect_ai
from inspect_ai.model import Model

from handover_audit.audit.target import Target
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.results.journal import PROBES_FILE, Journal
from handover_audit.scorers.records import Record
from handover_audit.tasks.inspect_ai.task import build_task
from handover_audit.tasks.task_options import TaskOptions


class Stopped(Exception):
    """The run cannot go on for now. What has finished is kept, and the message says why."""


class Watcher(Protocol):
    def note(self, text: str) -> None: ...

    def begin(self, stage: str, total: int, done: int) -> None: ...

    def advance(self) -> None: ...


class Driver:
    def __init__(
        self, target: Target, options: TaskOptions, folder: Path, watcher: Watcher
    ) -> None:
        self.journal = Journal(folder / PROBES_FILE, Record)
        self.options = options
        self.watcher = watcher
        self.folder = folder
        self._target = target

    @cached_property
    def model(self) -> Model:
        """Opened only when there is something left to ask."""
        self.watcher.note(f"Loading {self._target.name}")
        return self._target.open()

    def recorded(self, probes: Sequence[Probe]) -> list[Record]:
        known = self.journal.records
        return [known[probe.id] for probe in probes if probe.id in known]

    def run(self, plan: Plan, probes: Sequence[Probe], stage: str) -> list[Record]:
        """The records of `probes`, after running those that are new or failed last time."""
        done = {record.id for record in self.recorded(probes) if record.status != "error"}
        if len(done) < len(probes):
            task = build_task(plan, self.options, probes, done, self._keep, name="handover_audit")
            self.evaluate(task, lambda: self.watcher.begin(stage, len(probes), len(done)))
        return self.recorded(probes)

    def _keep(self, record: Record) -> None:
        self.journal.add(record)
        self.watcher.advance()

    def evaluate(self, task: inspect_ai.Task, on_start: Callable[[], None]) -> None:
        model = self.model
        on_start()
        logs = inspect_ai.eval(
            task,
            model=model,
            log_dir=str(self.folder / "logs"),
            display="none",
            log_realtime=False,
            ctl_server=False,
        )
        if not logs or logs[0].status == "cancelled":
            raise KeyboardInterrupt
        if logs[0].error:
            raise Stopped(logs[0].error.message)
