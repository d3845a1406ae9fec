"""How a run tells its user how it goes."""

import sys
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn
from rich.prompt import Confirm

from handover_audit.report.terminal import plain

_SECONDS_BETWEEN_LINES = 20
_REPLIES_BEFORE_ESTIMATE = 40


class Watcher:
    """Told how a run goes. This one shows nothing, and agrees to nothing."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None: ...

    def note(self, text: str) -> None: ...

    def begin(self, stage: str, total: int, done: int) -> None: ...

    def advance(self) -> None: ...

    def confirm(self, warning: str, question: str) -> bool | None:
        """None where there is nobody to ask."""
        return None


class ProgressWatcher(Watcher):
    """A bar in a terminal; in a log, a line now and then."""

    def __init__(self) -> None:
        console = Console(stderr=True)
        columns = ("{task.description}", BarColumn(), MofNCompleteColumn())
        self._bar = Progress(
            *columns,
            TextColumn("{task.fields[left]}"),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        self._task: TaskID | None = None

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def note(self, text: str) -> None:
        self._bar.console.print(plain(text), soft_wrap=True)

    def confirm(self, warning: str, question: str) -> bool | None:
        if not (sys.stdin and sys.stdin.isatty()):
            return None
        self.note(warning)
        return Confirm.ask(question, console=self._bar.console, default=False)

    def begin(self, stage: str, total: int, done: int) -> None:
        is_first_stage = self._task is None
        if self._task is not None:
            self._bar.remove_task(self._task)
        self._task = self._bar.add_task(stage, total=total, completed=done, left="")
        self._stage, self._total, self._before, self._done = stage, total, done, done
        self._started = time.monotonic()
        if is_first_stage:  # Not for later ones: a search or a diagnosis is many short stages.
            self._last_line = self._started
        if done and is_first_stage:
            self.note(f"{stage}: {done:,} of {total:,} are finished already.")

    def advance(self) -> None:
        assert self._task is not None
        self._done += 1
        now = time.monotonic()
        # The rate over the whole stage: replies come in bursts, so a recent rate would jump.
        seconds = (now - self._started) / (self._done - self._before) * (self._total - self._done)
        settled = self._done - self._before >= min(_REPLIES_BEFORE_ESTIMATE, self._total // 10)
        left = f"about {_duration(seconds)} left" if settled else "estimating the time left"
        self._bar.update(self._task, completed=self._done, left=left)
        if self._bar.disable and now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            self.note(f"{self._stage}: {self._done:,} of {self._total:,}, {left}")


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
