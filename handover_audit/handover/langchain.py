"""Middleware for LangChain's `create_agent` that keeps a handover sheet for each thread."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.constants import TAG_NOSTREAM
from langgraph.types import Command

from handover_audit.handover.hooks import Notes, SheetKeeper, message_fingerprint
from handover_audit.handover.placing import remove_sheets
from handover_audit.handover.sheet import Sheet
from handover_audit.handover.writer import Request
from handover_audit.text.messages import turns_of

# The writer's replies are not the agent's, so they must not be streamed to its user.
_UNSTREAMED: RunnableConfig = {"tags": [TAG_NOSTREAM], "run_name": "handover_writer"}


class HandoverState(AgentState[Any]):
    handover: NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]


class HandoverMiddleware(AgentMiddleware[HandoverState, Any]):
    """Reads each user message and tool result into a sheet, and shows it with each model call.

    The sheet is in the agent's state and not in its messages, so a summary cannot lose it. It lasts
    from one invocation to the next if the agent has a checkpointer.
    `model` writes the sheet, and is by default the agent's own. The other options are `focus`,
    `append_only`, `far_back`, `prune`, and those of `Sheet` and `SheetWriter`.
    """

    state_schema = HandoverState

    def __init__(
        self, attributes: Iterable[str], *, model: str | BaseChatModel | None = None, **options: Any
    ) -> None:
        self._keeper = SheetKeeper(attributes, **options)
        self._model = init_chat_model(model) if isinstance(model, str) else model

    def sheet(self, state: Mapping[str, Any]) -> Sheet:
        """A copy of the sheet in `agent.get_state(config).values`."""
        return self._keeper.sheet(state.get("handover", {}))

    def before_agent(self, state: HandoverState, runtime: Any) -> dict[str, Any]:
        """This runs before any summariser, wherever that stands in the list."""
        return {"handover": self._noticed(state)}

    def before_model(self, state: HandoverState, runtime: Any) -> dict[str, Any]:
        return {"handover": self._noticed(state)}

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        model = self._model or request.model
        notes = self._keeper.written(
            self._to_read(request.state), lambda asked: model.invoke(asked, _UNSTREAMED).text
        )
        notes, messages = self._keeper.request(notes, request.messages, _marks(request.messages))
        response = handler(request.override(messages=messages))
        return ExtendedModelResponse(response, Command(update={"handover": notes}))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        async def write(asked: Request) -> str:
            return (await (self._model or request.model).ainvoke(asked, _UNSTREAMED)).text

        notes = await self._keeper.awritten(self._to_read(request.state), write)
        # Focus may load and run an encoder, which would hold up the event loop.
        notes, messages = await asyncio.to_thread(
            self._keeper.request, notes, request.messages, _marks(request.messages)
        )
        response = await handler(request.override(messages=messages))
        return ExtendedModelResponse(response, Command(update={"handover": notes}))

    def _noticed(self, state: Any) -> Notes:
        notes, messages = state.get("handover", {}), state["messages"]
        seen = set(notes.get("seen", ()))

        def is_old(message: BaseMessage) -> bool:
            summary = message.additional_kwargs.get("lc_source") == "summarization"
            return summary or message.id in seen

        return self._keeper.noticed(notes, messages, _marks(messages), is_old)

    def _to_read(self, state: Any) -> Notes:
        """Other middleware may have redacted a message since it was copied out."""
        notes = self._noticed(state)
        messages = dict(zip(_marks(state["messages"]), state["messages"], strict=True))
        turns = []
        for turn in notes["turns"]:
            if not turn["read"] and turn["mark"] in messages:
                now = turns_of(remove_sheets([messages[turn["mark"]]], self._keeper.frame))
                turn = turn | {"content": now[0]["content"]} if len(now) == 1 else turn
            turns.append(turn)
        return notes | {"turns": turns}


def _marks(messages: Sequence[BaseMessage]) -> list[str]:
    return [message.id or message_fingerprint(message) for message in messages]
