"""Notice that a system has stopped answering, and spare the remaining samples their retries."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import anyio
from inspect_ai.util import EarlyStop

from handover_audit.systems.failures import Failure

FAILURES_IN_A_ROW = 6
_CHECKS = 3
_SECONDS_BETWEEN_CHECKS = 0.2
Check = Callable[[], Awaitable[bool]]


class Breaker:
    """Also an Inspect `EarlyStopping`.

    A run of failures may only mean that one level is too much for the server. So before giving
    up, the shortest request that it has answered is sent again.
    """

    def __init__(self) -> None:
        self.answered = False
        self.tripped = False
        self.halted = False
        """No more is to be asked for now. What is in flight finishes."""
        self.failure: Failure | None = None
        self._in_a_row = 0
        self._shortest: tuple[int, Check] | None = None
        self._checking = False
        self._in_flight: set[anyio.CancelScope] = set()

    @contextmanager
    def request(self) -> Iterator[None]:
        """What runs inside is abandoned when the breaker trips."""
        with anyio.CancelScope() as scope:
            self._in_flight.add(scope)
            try:
                yield
            finally:
                self._in_flight.discard(scope)

    def succeeded(self, size: int, again: Check) -> None:
        self.answered, self._in_a_row = True, 0
        if self._shortest is None or size < self._shortest[0]:
            self._shortest = size, again

    async def failed(self, failure: Failure) -> None:
        if failure.kind == "spent":
            return self._trip(failure)
        self.failure = failure
        self._in_a_row += 1
        gone = failure.kind == "unreachable" and self._in_a_row > 1
        if self._checking or not (gone or self._in_a_row >= FAILURES_IN_A_ROW):
            return
        self._checking = True
        try:
            alive = await self._still_answers()
        finally:
            self._checking = False
        if alive:
            self._in_a_row = 0
        else:
            self._trip(failure)

    def _trip(self, failure: Failure) -> None:
        self.tripped, self.failure = True, failure
        for scope in self._in_flight:
            scope.cancel()

    async def _still_answers(self) -> bool:
        if self._shortest:
            for _ in range(_CHECKS):
                await anyio.sleep(_SECONDS_BETWEEN_CHECKS)
                if await self._shortest[1]():
                    return True
        return False

    async def start_task(self, task: Any, samples: Any, epochs: int) -> str:
        self.tripped, self.failure, self._in_a_row = False, None, 0
        return "handover_breaker"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        while self._checking:
            await anyio.sleep(_SECONDS_BETWEEN_CHECKS)
        return (
            EarlyStop(id=id, epoch=epoch, reason="no answers")
            if self.tripped or self.halted
            else None
        )

    async def complete_sample(self, id: str | int, epoch: int, scores: Any) -> None:
        """Failures are counted by request, in `failed`."""

    async def complete_task(self) -> dict[str, Any]:
        return {}
