"""A team's own code as an Inspect model.

It is imported and called on threads of its own. What it makes at import (a database connection,
an async client) stays on that thread, and a call that hangs cannot hang the run.
"""

import asyncio
import importlib
import inspect
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from queue import SimpleQueue
from typing import Any, ClassVar

from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput
from inspect_ai.tool import ToolChoice, ToolInfo

from handover_audit.errors import InputError
from handover_audit.inputs.code import run_file
from handover_audit.systems.inspect_types import plain_messages, plain_tools
from handover_audit.systems.outputs import returned_output
from handover_audit.systems.secrets import redact

AT_ONCE = 4
FUNCTIONS: dict[str, Callable[..., Any]] = {}
"""Code that was given as an object, by name, since Inspect opens a model by its name."""


class HostedAPI(ModelAPI):
    FLAG: ClassVar[str]
    TAKES: ClassVar[str]

    def __init__(self, model_name: str, **arguments: Any) -> None:
        super().__init__(model_name, **arguments)
        self._idle = [Worker()]
        self._loop: asyncio.AbstractEventLoop | None = None
        self._turns: dict[asyncio.AbstractEventLoop, asyncio.Semaphore] = {}

    @cached_property
    def function(self) -> Any:
        """Loaded when first needed: `inspect score` opens a log's model, and never calls it."""
        return self._idle[0].submit(self._load).result()

    def connection_key(self) -> str:
        return self.model_name

    def calls_at_once(self) -> int:
        return AT_ONCE

    def _turn(self, limit: int | None) -> asyncio.Semaphore:
        """Without a stated limit Inspect raises its concurrency by itself."""
        turns = asyncio.Semaphore(limit or self.calls_at_once())
        return self._turns.setdefault(asyncio.get_running_loop(), turns)

    def _worker(self) -> "Worker":
        return self._idle.pop() if self._idle else Worker()

    async def finished(self, result: Any) -> Any:
        """All async code shares one loop, which outlives Inspect's."""
        if not inspect.isawaitable(result):
            return result

        async def outcome() -> Any:
            try:
                return await result
            except SystemExit as error:
                raise _as_exception(error) from None

        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            self._worker().submit(self._loop.run_forever)
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(outcome(), self._loop))

    def _load(self) -> Any:
        spec = self.model_name
        function = FUNCTIONS.pop(spec) if spec in FUNCTIONS else _imported(spec, self.FLAG)
        if not self._can_call(function):
            raise InputError(f"{self.FLAG} {spec} must be a function that takes {self.TAKES}.")
        return function

    def _can_call(self, function: Any) -> bool:
        raise NotImplementedError


def accepts(function: Any, *arguments: Any, **named: Any) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **named)
    except (TypeError, ValueError):
        return False
    return True


class Worker:
    """A daemon thread. An executor's threads would be waited for when Python exits."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._jobs.put((job, future))
        return future

    def _work(self) -> None:
        while True:
            job, future = self._jobs.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except BaseException as error:
                    future.set_exception(_as_exception(error))


def _as_exception(error: BaseException) -> BaseException:
    """A future cannot carry StopIteration, and SystemExit would end the audit."""
    ordinary = isinstance(error, Exception) and not isinstance(error, StopIteration)
    return error if ordinary else RuntimeError(f"the application raised {error!r}")


def source_file(spec: str, flag: str) -> Path | None:
    """The file that `module:function` names, found without running it."""
    module, _, function = spec.rpartition(":")
    if not module or not all(part.isidentifier() for part in function.split(".")):
        raise InputError(f"{flag} takes module:function or file.py:function (got {spec}).")
    if module.endswith(".py"):
        if not (path := Path(module).expanduser()).is_file():
            raise InputError(f"{flag} {spec}: there is no file {module}.")
        return path
    stem = module.replace(".", "/")
    names = (f"{stem}/__init__.py", f"{stem}.py")
    paths = (Path(folder, name) for folder in (".", *sys.path) for name in names)
    return next((path for path in paths if path.is_file()), None)


def _imported(spec: str, flag: str) -> Any:
    path = source_file(spec, flag)
    name, _, attribute = spec.rpartition(":")
    try:
        sys.path.insert(0, str(Path.cwd()))
        module = run_file(path) if path and name.endswith(".py") else importlib.import_module(name)
        return attrgetter(attribute)(module)
    except (Exception, SystemExit) as error:
        problem = redact(f"{type(error).__name__}: {error}")
        raise InputError(f"Cannot load {flag} {spec}: {problem}") from None


class ApplicationAPI(HostedAPI):
    """A team's function: messages in, text out."""

    FLAG = "--app"
    TAKES = "one argument, the list of messages"

    def _can_call(self, function: Any) -> bool:
        return accepts(function, []) or accepts(function, [], tools=[])

    @property
    def _is_async(self) -> bool:
        return inspect.iscoroutinefunction(self.function)

    def calls_at_once(self) -> int:
        """A plain function is not assumed to be thread-safe."""
        return AT_ONCE if self._is_async else 1

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        call = partial(self.function, plain_messages(input))
        # One that takes no tools has its own, which the scenario names.
        if accepts(call, tools=[]) and (tools or not accepts(call)):
            call = partial(call, tools=plain_tools(tools))
        async with self._turn(config.max_connections):
            reply = await self.finished(call() if self._is_async else await self._call(call))
        return returned_output(self.model_name, reply)

    async def _call(self, call: Callable[[], Any]) -> Any:
        worker = self._worker()
        future = worker.submit(call)
        # A worker whose call hangs never comes back, and a new one takes its place.
        future.add_done_callback(lambda _: self._idle.append(worker))
        return await asyncio.wrap_future(future)
