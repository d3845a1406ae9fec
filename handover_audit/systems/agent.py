"""A team's stateful system as an Inspect model: a factory of conversations."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from copy import deepcopy
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import anyio
from inspect_ai.model import ChatMessage, GenerateConfig, ModelOutput
from inspect_ai.tool import ToolChoice, ToolInfo

from handover_audit.datasets_gen.messages import Message, user_turns
from handover_audit.errors import InputError
from handover_audit.systems.failures import failure_of
from handover_audit.systems.hosting import HostedAPI, Worker, accepts
from handover_audit.systems.inspect_types import plain_messages
from handover_audit.systems.outputs import returned_output

logger = logging.getLogger(__name__)
_SECONDS_TO_FINISH = 5
"""How long an abandoned call may hold up `close`."""
_SECONDS_TO_CLOSE = 60
SECONDS_TO_CATCH_UP = 5
"""The pause after which a write that was only late should have landed."""
UserTurn = list[Message]


class AgentAPI(HostedAPI):
    FLAG = "--agent"
    TAKES = "no arguments, and returns a new conversation"

    def __init__(self, model_name: str, **arguments: Any) -> None:
        super().__init__(model_name, **arguments)
        self._made: WeakValueDictionary[int, Any] = WeakValueDictionary()

    def _can_call(self, function: Any) -> bool:
        return accepts(function)

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        """For any task that sends a whole chat: each gets a conversation of its own."""
        *told, (last, *_) = user_turns(plain_messages(input))
        (output,) = await self.converse(told, [last["content"]], config)
        return output

    async def converse(
        self,
        told: Sequence[UserTurn],
        questions: Sequence[str],
        config: GenerateConfig,
        pause: bool = False,
    ) -> list[ModelOutput]:
        """In one new conversation. Nothing is tried again, since a failed turn may have landed."""
        async with self._turn(config.max_connections), self._opened(config) as conversation:
            if not conversation.has("tell") and any(m["role"] == "tool" for t in told for m in t):
                raise InputError(
                    f"--agent {self.model_name}: tool results reach a conversation only through "
                    "tell(messages), and it has none."
                )
            for turn in told:
                if conversation.has("tell"):
                    await conversation.call("tell", deepcopy(turn))
                elif turn[0]["role"] == "user":
                    await conversation.call("send", turn[0]["content"])
            if pause:
                await anyio.sleep(SECONDS_TO_CATCH_UP)
            outputs = []
            for question in questions:
                reply = await conversation.call("send", question)
                if conversation.has("context"):
                    reply = reply, await conversation.call("context")
                outputs.append(returned_output(self.model_name, reply))
            return outputs

    @asynccontextmanager
    async def _opened(self, config: GenerateConfig) -> AsyncIterator["_Conversation"]:
        factory = self.function
        conversation = _Conversation(self, self._worker(), config.attempt_timeout)
        # Shielded, or an interruption would leave a conversation that nobody can close.
        with anyio.CancelScope(shield=True):
            made = conversation.made = await conversation.run(factory)
        if id(made) in self._made:
            raise InputError(
                f"--agent {self.model_name} returned the same conversation twice, so threads would "
                "mix. It must make a new one each time."
            )
        with suppress(TypeError):  # Not every object can be referred to weakly.
            self._made[id(made)] = made
        try:
            if not conversation.has("send"):
                kind = type(made).__name__
                raise InputError(f"--agent {self.model_name} returned {kind}, with no send(text).")
            yield conversation
        finally:
            with anyio.CancelScope(shield=True):
                await conversation.close()
            self._idle.append(conversation.worker)


class _Conversation:
    """Its plain methods all run on one thread, and each may be async."""

    made: Any = None

    def __init__(self, api: AgentAPI, worker: Worker, seconds: int | None) -> None:
        self.worker, self._api, self._seconds = worker, api, seconds

    def has(self, method: str) -> bool:
        return callable(getattr(self.made, method, None))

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
