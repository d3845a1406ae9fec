"""One conversation with an agent: its turns, and what its model is seen to be shown."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import anyio
from inspect_ai.model import ModelOutput

from handover_audit.datasets_gen.messages import Message, ToolCall
from handover_audit.scorers.outcomes import Breakdown
from handover_audit.systems.failures import Failure, FailureError, failure_of
from handover_audit.systems.hosting import HostedAPI, Worker
from handover_audit.systems.outputs import CONTEXT_KEY, LOOKUPS_KEY, returned_output
from handover_audit.systems.proxy.ledger import BYTES_A_TOKEN
from handover_audit.systems.proxy.lines import Line, Turn
from handover_audit.systems.proxy.server import Proxy

logger = logging.getLogger(__name__)
_SECONDS_TO_FINISH = 5
"""How long an abandoned call may hold up `close`."""
_SECONDS_TO_CLOSE = 60
_SECONDS_BETWEEN_LOOKS = 0.005
UserTurn = list[Message]


class BrokeDown(Exception):
    """By the agent's own doing, so the thread's questions count as wrong."""

    def __init__(self, how: Breakdown, detail: str) -> None:
        super().__init__(detail)
        self.how = how


class Conversation:
    """Its plain methods all run on one thread, and each may be async."""

    made: Any = None

    def __init__(
        self, api: HostedAPI, worker: Worker, seconds: int | None, proxy: Proxy | None
    ) -> None:
        self.worker, self.proxy, self._api, self._seconds = worker, proxy, api, seconds
        self.line: Line | None = proxy.open_line() if proxy else None
        self.shown: str | None = None
        """What its model read for the last reply, as far as that is known."""
        self.size = 0
        """Of that, in tokens."""
        self._tools: list[dict[str, Any]] = []

    def has(self, method: str) -> bool:
        return callable(getattr(self.made, method, None))

    @property
    def shows_context(self) -> bool:
        return bool(self.line) or self.has("context")

    @property
    def fills_for_free(self) -> bool:
        return self.line.habits.can_answer if self.line else self.has("tell")

    @property
    def tells_filler(self) -> bool:
        """Through the proxy a sent turn is as free as a told one, and shows the context too."""
        return self.has("tell") and not (self.line and self.line.habits.can_answer)

    async def send(self, turn: Turn, look: bool = True) -> ModelOutput:
        """The reply, with the context if one is to `look` at it."""
        returned = await self._through_the_proxy(turn, "send", turn.text)
        output, hidden = returned_output(self._api.model_name, returned), False
        self.shown = (output.metadata or {}).get(CONTEXT_KEY)
        reply, answered = self.line.finish(output.completion) if self.line else ("", None)
        if answered:
            self.shown, hidden, self._tools = answered.shown, answered.encrypted, answered.tools
            self.size = answered.tokens
            if reply != output.completion.strip():
                output.message.content = output.completion = reply
        else:
            await self.look(ask=look)
        output.metadata = None if self.shown is None or hidden else {CONTEXT_KEY: self.shown}
        if answered and answered.after_result and turn.text in answered.shown:
            lookups = answered.shown.rpartition(turn.text)[2]
        else:
            lookups = await self.call("lookups") if look and self.has("lookups") else ""
        if lookups:
            output.metadata = (output.metadata or {}) | {LOOKUPS_KEY: str(lookups)}
        return output

    async def hear(
        self, turn: UserTurn, is_filler: bool, usage: Callable[[str], int] | None = None
    ) -> None:
        """An earlier turn: told if it can be, and otherwise sent."""
        text, results = turn[0]["content"], [m["content"] for m in turn if m["role"] == "tool"]
        if self.has("tell") and (results or self.tells_filler or not is_filler):
            await self._through_the_proxy(Turn(text), "tell", deepcopy(turn))
        elif turn[0]["role"] == "user":
            answer = (turn[-1]["content"] if len(turn) > 1 else "") or "OK."
            calls = deque(await self._staged(results))
            await self.send(Turn(text, answer if is_filler else None, calls, usage), look=False)

    async def can_stage(self) -> bool:
        if self.has("tell"):
            return True
        return self.has("stage") and self.fills_for_free and bool(await self._staged(["."]))

    async def _staged(self, results: Sequence[str]) -> list[ToolCall]:
        """Calls of the agent's own tool, each of which will give one of `results`."""
        calls = [await self.call("stage", text, self._tools) for text in results]
        return [ToolCall(*call) for call in calls if call]

    async def look(self, ask: bool = True) -> None:
        """Where no proxy has seen the context, the conversation may say what it was."""
        if self.shown is None and ask and self.has("context"):
            output = returned_output(self._api.model_name, ("", await self.call("context")))
            self.shown = (output.metadata or {}).get(CONTEXT_KEY)
        if self.shown is not None:
            self.size = len(self.shown.encode()) // BYTES_A_TOKEN

    async def _through_the_proxy(self, turn: Turn, method: str, given: Any) -> Any:
        """A failure upstream is raised even if the agent hid it, since it may have lost a fact."""
        if not (self.proxy and (line := self.line)):
            return await self.call(method, given)
        self.proxy.current, line.turn = line, turn
        try:
            returned = await self.call(method, given)
        except Exception:
            await self._raise_for(line, turn, _SECONDS_TO_FINISH)
            raise
        await self._raise_for(line, turn, self._seconds)
        if turn.calls and not turn.answer:
            raise RuntimeError("the proxy could not have the agent call its tool")
        return returned

    async def _raise_for(self, line: Line, turn: Turn, seconds: int | None) -> None:
        # A summary may be written in the background, and a person would not type faster than that.
        with anyio.move_on_after(seconds):
            while line.pending:
                await anyio.sleep(_SECONDS_BETWEEN_LOOKS)
        failures = sorted(line.failures.values(), key=lambda each: each.kind == "too_long")
        if failures and failures[0].kind != "too_long":
            raise FailureError(failures[0])
        if turn.looped:
            requests = turn.repeats.total()
            raise BrokeDown("looped", f"it made {requests} requests in one turn, and did not stop")
        if failures:
            line.failures.clear()  # It may yet recover.
            raise FailureError(failures[0])
        if line.pending:
            raise FailureError(Failure("busy", "its model was still answering when time ran out"))

    async def call(self, method: str, *arguments: Any) -> Any:
        return await self.run(partial(getattr(self.made, method), *arguments))

    async def run(self, job: Any) -> Any:
        with anyio.move_on_after(self._seconds):
            return await self._api.finished(await asyncio.wrap_future(self.worker.submit(job)))
        raise TimeoutError(f"the agent took more than {self._seconds} s over one turn")

    async def close(self) -> None:
        with anyio.move_on_after(_SECONDS_TO_FINISH) as waiting:
            await asyncio.wrap_future(self.worker.submit(lambda: None))
        if waiting.cancelled_caught:
            self.worker = Worker()
        self._seconds = _SECONDS_TO_CLOSE
        try:
            if self.has("close"):
                await self.call("close")
        except Exception as error:  # Its answers are still good.
            logger.warning(f"A conversation did not close: {failure_of(error).detail}")
        if self.proxy and self.line:
            self.proxy.close_line(self.line)
