"""Gathering Inspect's concurrent requests into batches, on a thread of their own."""

from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

import anyio

from handover_audit.engine import Request, Result
from handover_audit.engine.requests import Job

if TYPE_CHECKING:
    from handover_audit.engine.core import Engine

QUIET_SECONDS = 0.1
"""A batch starts once no request has come for this long."""


class Batcher:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._waiting: SimpleQueue[tuple[Request, Future[Result]]] = SimpleQueue()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="handover-engine")

    async def answer(self, request: Request) -> Result:
        future: Future[Result] = Future()
        self._waiting.put((request, future))
        self._worker.submit(self._drain)
        try:
            # Its own limiter, since anyio's shared one would cap the batch and starve Inspect.
            return await anyio.to_thread.run_sync(
                future.result, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1)
            )
        finally:
            future.cancel()

    def _drain(self) -> None:
        if self._waiting.empty():
            return
        jobs: list[Job] = []
        futures: list[Future[Result]] = []
        with suppress(Empty):
            while True:
                request, future = self._waiting.get(timeout=QUIET_SECONDS)
                try:
                    if not future.cancelled():
                        jobs.append(self._engine.prepare(request))
                        futures.append(future)
                except Exception as error:
                    _settle(future.set_exception, error)
        self._run(jobs, futures)

    def _run(self, jobs: list[Job], futures: list[Future[Result]]) -> None:
        try:
            for index, result in self._engine.run(jobs, lambda: all(f.done() for f in futures)):
                _settle(futures[index].set_result, result)
        except Exception as error:
            if len(jobs) == 1:
                _settle(futures[0].set_exception, error)
                return
            # One at a time, the failure reaches only the request that causes it.
            for job, future in zip(jobs, futures, strict=True):
                if not future.done():
                    self._run([job], [future])


def _settle(setter: Callable[..., None], outcome: object) -> None:
    with suppress(InvalidStateError):  # It was cancelled meanwhile.
        setter(outcome)
