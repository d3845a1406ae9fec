"""Middleware for LangChain's `create_agent` that keeps a handover sheet for each thread."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import fields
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
from langgraph.config import get_config
from langgraph.types import Command

from handover_audit.handover.hooks import (
    Conversation,
    Message,
    Notes,
    SheetKeeper,
    message_fingerprint,
)
from handover_audit.handover.hooks.notes import Entry
from handover_audit.handover.hooks.reading import WriterCall, awaited, tolerated
from handover_audit.handover.placing import holds_signed_thinking
from handover_audit.handover.sheet import Sheet

# Every stream is fed by the run's callbacks, and the writer's replies are not the agent's.
_UNSTREAMED: RunnableConfig = {"callbacks": [], "run_name": "handover_writer"}
_SHEETS = "handover_sheets"


class HandoverState(AgentState[Any]):
    handover: NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]


class HandoverMiddleware(AgentMiddleware[HandoverState, Any]):
    """Shows a sheet with each model call, after all other middleware has had the messages.

    The facts come from `facts`, a function of the `Conversation`; from the `fields` of tools' JSON
    results; or from a writer that tracks `attributes` in user messages and the results of `tools`.
    `model` is the writer's, and by default the agent's own. The other options are `focus`,
    `append_only`, `far_back`, `prune`, and those of `Sheet` and `SheetWriter`.
    """

    state_schema = HandoverState

    def __init__(
        self,
        attributes: Iterable[str] | None = None,
        *,
        model: str | BaseChatModel | None = None,
        **options: Any,
    ) -> None:
        self._keeper = SheetKeeper(attributes, **options)
        self._model = init_chat_model(model) if isinstance(model, str) else model

    def sheet(self, state: Mapping[str, Any]) -> Sheet:
        """A copy of what was read into the sheet, from `agent.get_state(config).values`."""
        return self._keeper.sheet(Notes.open(state.get("handover")))

    def before_agent(self, state: HandoverState, runtime: Any) -> dict[str, Any] | None:
        """This runs before any summariser, wherever that stands in the list."""
        return self._update(state, in_run=False)

    def before_model(self, state: HandoverState, runtime: Any) -> dict[str, Any] | None:
        return self._update(state, in_run=True)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        call = _ModelCall(self._keeper, self._model, request)
        return call.finished(handler(call.intercepted()))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        call = _ModelCall(self._keeper, self._model, request)
        return call.finished(await handler(call.intercepted()))

    def _update(self, state: Any, in_run: bool) -> dict[str, Any] | None:
        if not self._keeper.reads_messages:
            return None
        notes = Notes.open(state.get("handover"))
        _follow(self._keeper, notes, _described(self._keeper, state["messages"]), in_run)
        return {"handover": notes.stored()}


def _described(keeper: SheetKeeper, messages: Sequence[BaseMessage]) -> list[Message]:
    return keeper.described(messages, (each.id or message_fingerprint(each) for each in messages))


def _follow(
    keeper: SheetKeeper, notes: Notes, history: list[Message], in_run: bool
) -> list[tuple[Entry, int]]:
    known = {entry.mark for entry in notes.entries}
    before = [entry for entry in notes.entries if not entry.compacted]
    step = get_config()["metadata"]["langgraph_step"]
    held = keeper.follow(notes, history, has_ids=True, in_run=in_run)
    # If the one node since we last looked was the summariser, nothing has redacted our copies.
    if step == notes.step + 2 and any(each.summary and each.mark not in known for each in history):
        for entry in before:
            entry.screened |= entry.compacted
    for entry, _ in held:  # One that we met in an earlier run has been through all middleware.
        entry.screened |= not in_run and entry.mark in known and bool(entry.copy_of)
    notes.step = step
    return held


class _ModelCall:
    """Later middleware may still filter the messages, so we wait for the model itself."""

    def __init__(
        self, keeper: SheetKeeper, writer: BaseChatModel | None, request: ModelRequest[Any]
    ) -> None:
        self._keeper, self._writer, self._request = keeper, writer, request
        state: Any = request.state
        self._notes, self._history = Notes.open(state.get("handover")), state["messages"]
        self._earlier_sheets: dict[str, str] = {}
        self._signed = False
        self.filtered = list(map(id, request.messages)) != list(map(id, self._history))

    def intercepted(self) -> ModelRequest[Any]:
        given = {each.name: getattr(self._request, each.name) for each in fields(self._request)}
        given["model"] = _InterceptedModel(given["model"], self)
        return _InterceptedRequest(**given)

    def with_sheet(self, model: Any, messages: list[BaseMessage]) -> list[BaseMessage]:
        sheet = None
        with tolerated("The sheet"):
            for call in self._calls(messages):
                with tolerated("The writer"):
                    call.reply = (self._writer or model).invoke(call.request, _UNSTREAMED).text
            if inspect.isawaitable(record := self._record(messages)):
                with ThreadPoolExecutor(1) as pool:  # This thread may have a loop running.
                    record = pool.submit(copy_context().run, asyncio.run, awaited(record)).result()
            sheet = self._keeper.with_record(self._notes, record)
        return self._placed(sheet, messages)

    async def awith_sheet(self, model: Any, messages: list[BaseMessage]) -> list[BaseMessage]:
        sheet = None
        with tolerated("The sheet"):
            for call in self._calls(messages):
                with tolerated("The writer"):
                    reply = await (self._writer or model).ainvoke(call.request, _UNSTREAMED)
                    call.reply = reply.text
            sheet = self._keeper.with_record(self._notes, await awaited(self._record(messages)))
        # Focus may load and run an encoder, which would hold up the event loop.
        return await asyncio.to_thread(self._placed, sheet, messages)

    def finished(self, response: ModelResponse[Any]) -> ExtendedModelResponse[Any]:
        """A signed reply carries its sheet, as the history may come back with no checkpoint."""
        if self._signed or any(map(holds_signed_thinking, response.result)):
            new = dict(self._notes.sheets.items() - self._earlier_sheets.items())
            for message in response.result[:1] if new else ():
                message.response_metadata[_SHEETS] = new
        return ExtendedModelResponse(response, Command(update={"handover": self._notes.stored()}))

    def _calls(self, messages: list[BaseMessage]) -> Iterator[WriterCall]:
        if self._keeper.reads_messages:
            history, sent = (_described(self._keeper, each) for each in (self._history, messages))
            held = _follow(self._keeper, self._notes, history, in_run=True)
            yield from self._keeper.read(self._notes, held, history, sent, self.filtered)

    def _record(self, messages: list[BaseMessage]) -> Any:
        if self._keeper.facts is None:
            return None
        thread, request = get_config()["configurable"].get("thread_id"), self._request
        context = request.runtime.context
        return self._keeper.facts(Conversation(thread, context, list(messages), request.state))

    def _placed(self, sheet: Sheet | None, messages: list[BaseMessage]) -> list[BaseMessage]:
        self._signed = any(map(holds_signed_thinking, messages))
        for message in self._history:
            self._earlier_sheets |= message.response_metadata.get(_SHEETS, {})
        self._notes.sheets |= self._earlier_sheets
        return self._keeper.placed(self._notes, sheet, messages)


class _InterceptedRequest(ModelRequest[Any]):
    """Keeps the interception when middleware picks another model, such as a fallback."""

    def override(self, **overrides: Any) -> ModelRequest[Any]:
        model: Any = self.model
        if type(model) is not _InterceptedModel:
            return super().override(**overrides)
        model.call.filtered |= "messages" in overrides
        if "model" in overrides and type(overrides["model"]) is not _InterceptedModel:
            overrides["model"] = _InterceptedModel(overrides["model"], model.call)
        return super().override(**overrides)


class _InterceptedModel:
    """Passes for the model. The agent binds it and then calls it, and that call gets the sheet."""

    def __init__(self, model: Any, call: _ModelCall, bound: Any = None) -> None:
        target = model if bound is None else bound
        vars(self).update(call=call, _model=model, _bound=bound, _target=target)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Middleware for one provider asks `isinstance`."""
        return type(self._target)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._target, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._target, name, value)

    def bind(self, **options: Any) -> Any:
        return _InterceptedModel(self._model, self.call, self._target.bind(**options))

    def bind_tools(self, *tools: Any, **options: Any) -> Any:
        return _InterceptedModel(self._model, self.call, self._target.bind_tools(*tools, **options))

    def invoke(self, messages: Any, *more: Any, **options: Any) -> Any:
        if self._bound is not None and isinstance(messages, list):
            messages = self.call.with_sheet(self._model, messages)
        return self._target.invoke(messages, *more, **options)

    async def ainvoke(self, messages: Any, *more: Any, **options: Any) -> Any:
        if self._bound is not None and isinstance(messages, list):
            messages = await self.call.awith_sheet(self._model, messages)
        return await self._target.ainvoke(messages, *more, **options)
