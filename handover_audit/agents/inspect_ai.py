"""A model behind one of Inspect's compaction strategies, as its `react` agent applies them."""

import asyncio
from collections.abc import Coroutine, Sequence
from contextvars import Context
from typing import Any, TypeVar, cast

from inspect_ai.model import (
    ChatMessage,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    CompactionStrategy,
    Model,
    compaction,
    messages_from_openai,
)
from inspect_ai.tool import Tool, ToolDef, ToolInfo

from handover_audit.agents.common import (
    NOT_RUN,
    Adapter,
    OpenAIMessage,
    Seed,
    assistant_message,
)
from handover_audit.text.messages import calls_of, shown_text

T = TypeVar("T")


class InspectConversation(Adapter):
    """The model is offered `tools`. A call to one is the reply, and is never run."""

    def __init__(
        self,
        model: Model,
        strategy: CompactionStrategy,
        *,
        system: str | None = None,
        tools: Sequence[Tool | ToolDef | ToolInfo] = (),
        seed: Seed | None = None,
    ) -> None:
        super().__init__(seed)
        self.has_tools = bool(tools)
        self._model, self._tools = model, list(tools)
        self._history: list[ChatMessage] = [ChatMessageSystem(content=system)] if system else []
        self._compact = compaction(strategy, self._history, self._tools, model)
        self._shown: list[ChatMessage] = []

    async def send(self, text: str) -> str | OpenAIMessage:
        return await _outside_any_eval(self._send(text))

    async def tell(self, messages: list[OpenAIMessage]) -> None:
        await _outside_any_eval(self._tell(messages))

    def context(self) -> str | None:
        parts = [part for message in self._shown for part in message.content_list]
        if not parts or any(part.type == "data" for part in parts):
            return None  # A provider's own compaction is opaque.
        return shown_text(self._shown)

    def close(self) -> None:
        self._history, self._shown = [], []
        self.__dict__.pop("_compact", None)  # It holds the compacted history.

    async def _send(self, text: str) -> str | OpenAIMessage:
        self._history.append(ChatMessageUser(content=text))
        self._shown = await self._compacted()
        output = await self._model.generate(self._shown, self._tools)
        if output.error or output.stop_reason == "model_length":
            raise RuntimeError(output.error or output.completion)  # Not an answer to be scored.
        await self._compact.record_output(self._shown, output)
        self._history.append(output.message)
        calls = calls_of(output.message)
        self._history += [
            ChatMessageTool(content=NOT_RUN, tool_call_id=key, function=name)
            for key, name, _ in calls
        ]
        return assistant_message(output.completion, calls) if calls else output.completion

    async def _tell(self, messages: list[OpenAIMessage]) -> None:
        for message in await messages_from_openai(cast(Any, messages)):
            if message.role == "assistant":
                await self._compacted()  # The model would have been called here.
            self._history.append(message)

    async def _compacted(self) -> list[ChatMessage]:
        messages, summary = await self._compact.compact_input(self._history)
        if summary:
            self._history.append(summary)
        return messages


async def _outside_any_eval(work: Coroutine[Any, Any, T]) -> T:
    """The audit is an eval too. Its settings, limits and log must not become the agent's."""
    return await asyncio.create_task(work, context=Context())
