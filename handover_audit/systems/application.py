"""A team's function as an Inspect model: messages in, text out.

The application is imported and called on a thread of its own. What it makes at import (a database
connection, an async client) stays on that thread, and a call that hangs cannot hang the run.
"""

import asyncio
import importlib
import inspect
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput
from inspect_ai.tool import ToolChoice, ToolInfo

from handover_audit.errors import InputError
from handover_audit.inputs.code import run_file
from handover_audit.systems.outputs import message_output
from handover_audit.systems.secrets import redact

ASYNC_CALLS_AT_ONCE = 4
FUNCTIONS: dict[str, Callable[..., Any]] = {}
"""Applications that were given as objects, by name, since Inspect opens a model by its name."""


class ApplicationAPI(ModelAPI):
    def __init__(self, model_name: str, **arguments: Any) -> None:
        super().__init__(model_name, **arguments)
        self._idle = [_Worker()]
        self._loop: asyncio.AbstractEventLoop | None = None
        self._turns: dict[asyncio.AbstractEventLoop, asyncio.Semaphore] = {}

    @cached_property
    def function(self) -> Any:
        """Loaded when first needed: `inspect score` opens a log's model, and never calls it."""
        return self._idle[0].submit(partial(_load, self.model_name)).result()

    @property
    def _is_async(self) -> bool:
        return inspect.iscoroutinefunction(self.function)

    def connection_key(self) -> str:
        return self.model_name

    def calls_at_once(self) -> int:
        """A plain function is not assumed to be thread-safe."""
        return ASYNC_CALLS_AT_ONCE if self._is_async else 1

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        messages = [{"role": message.role, "content": message.text} for message in input]
        # Without a stated limit Inspect raises its concurrency by itself.
        limit = asyncio.Semaphore(config.max_connections or self.calls_at_once())
        async with self._turns.setdefault(asyncio.get_running_loop(), limit):
            reply = self.function(messages) if self._is_async else await self._call(messages)
            if inspect.isawaitable(reply):
                reply = await self._finish(reply)
        message = {"content": reply} if isinstance(reply, str | None) else reply
        try:
            return message_output(self.model_name, message)
        except TypeError:
            kind = type(reply).__name__
            raise TypeError(f"{self.model_name} returned {kind}, not text or a message") from None

    def _worker(self) -> "_Worker":
        return self._idle.pop() if self._idle else _Worker()

    async def _call(self, messages: list[dict[str, Any]]) -> Any:
        worker = self._worker()
        call = worker.submit(partial(self.function, messages))
        # A worker whose call hangs never comes back, and a new one takes its place.
        call.add_done_callback(lambda _: self._idle.append(worker))
        return await asyncio.wrap_future(call)

    async def _finish(self, reply: Awaitable[Any]) -> Any:
        async def outcome() -> Any:
            try:
                return await reply
            except SystemExit as error:
                raise _as_exception(error) from None

        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            self._worker().submit(self._loop.run_forever)
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(outcome(), self._loop))


class _Worker:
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


def source_file(spec: str) -> Path | None:
    """The file that `module:function` names, found without running it."""
    module, _, function = spec.rpartition(":")
    if not module or not all(part.isidentifier() for part in function.split(".")):
        raise InputError(f"--app takes module:function or file.py:function (got {spec}).")
    if module.endswith(".py"):
        if not (path := Path(module).expanduser()).is_file():
            raise InputError(f"--app {spec}: there is no file {module}.")
        return path
    stem = module.replace(".", "/")
    names = (f"{stem}/__init__.py", f"{stem}.py")
    paths = (Path(folder, name) for folder in (".", *sys.path) for name in names)
    return next((path for path in paths if path.is_file()), None)


def _load(spec: str) -> Callable[[list[dict[str, Any]]], Any]:
    function = FUNCTIONS.pop(spec) if spec in FUNCTIONS else _imported(spec)
    try:
        inspect.signature(function).bind([])
    except (TypeError, ValueError):
        raise InputError(
            f"--app {spec} must be a function that takes one argument, the list of messages."
        ) from None
    return function


def _imported(spec: str) -> Any:
    path = source_file(spec)
    name, _, attribute = spec.rpartition(":")
    try:
        sys.path.insert(0, str(Path.cwd()))
        module = run_file(path) if path and name.endswith(".py") else importlib.import_module(name)
        return attrgetter(attribute)(module)
    except (Exception, SystemExit) as error:
        problem = redact(f"{type(error).__name__}: {error}")
        raise InputError(f"Cannot load --app {spec}: {problem}") from None
