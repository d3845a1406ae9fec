"""A LangChain or LangGraph agent that keeps its history in a checkpointer."""

import asyncio
from collections.abc import Collection
from typing import Any
from uuid import UUID

from handover_audit.agents.common import (
    NOT_RUN,
    OpenAIMessage,
    assistant_message,
    needs,
    new_id,
    shown_text,
)
from handover_audit.errors import InputError
from handover_audit.text.messages import calls_of

with needs("langgraph"):
    from langchain_core.callbacks import BaseCallbackHandler
    from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
    from langchain_core.outputs import ChatGeneration, LLMResult
    from langgraph.checkpoint.base import BaseCheckpointSaver

MOST_LOOKUPS = 25
"""Resuming a graph resets its own limit on steps."""


class LangGraphConversation:
    """One thread of a compiled graph whose state holds `messages`.

    `tell` lets history in without the answering model, so it is only for an agent whose model
    writes no memory itself. A call to one of `answer_tools` is the reply, and is never run.
    `options` go to `invoke`, or with `use_async` to `ainvoke`.
    """

    def __init__(
        self,
        agent: Any,
        *,
        tell: bool = False,
        answer_tools: Collection[str] = (),
        use_async: bool = False,
        **options: Any,
    ) -> None:
        if not isinstance(getattr(agent, "checkpointer", None), BaseCheckpointSaver):
            raise InputError(
                "The agent has no checkpointer, so it would forget every turn. Pass the compiled "
                "graph, made with checkpointer=InMemorySaver() or your own."
            )
        for node, option, used in (
            ("model", "tell", tell),
            ("tools", "answer_tools", answer_tools),
        ):
            if used and node not in agent.nodes:
                raise InputError(f"`{option}` needs a node called '{node}', as create_agent makes.")
        self.thread_id = new_id()
        self._agent, self._answer_tools, self._use_async = agent, answer_tools, use_async
        self._calls = _ModelCalls()
        config = options.pop("config", {})
        self._options = options
        self._config = config | {
            "configurable": config.get("configurable", {}) | {"thread_id": self.thread_id},
            "callbacks": [*config.get("callbacks", ()), self._calls],
        }
        self._waiting: list[Any] = []  # These enter the graph with its next input.
        self._shown: str | None = None
        if tell:
            self.tell = self._tell

    async def send(self, text: str) -> str | OpenAIMessage:
        self._calls.clear()
        self._waiting.append({"role": "user", "content": text})
        stop = ["tools"] if self._answer_tools else None
        reply = await self._run(stop)
        lookups = 0
        while stop and self._only_looks_up(reply) and (lookups := lookups + 1) <= MOST_LOOKUPS:
            reply = await self._run(stop)
        self._shown = self._calls.prompt_of(reply)
        if not isinstance(reply, AIMessage | ToolMessage):
            raise RuntimeError("The agent stopped without adding a reply to `messages`.")
        if isinstance(reply, ToolMessage) or not reply.tool_calls:
            return str(reply.text)
        calls = calls_of(reply)
        self._waiting += [ToolMessage(NOT_RUN, tool_call_id=key) for key, _, _ in calls]
        return assistant_message(str(reply.text), calls)

    def context(self) -> str | None:
        return self._shown

    async def close(self) -> None:
        await self._call(self._agent.checkpointer, "delete_thread", self.thread_id)

    async def _tell(self, messages: list[OpenAIMessage]) -> None:
        """Run the graph up to each model call, so that middleware compacts when it really would."""
        acts_later = any(".after_" in node for node in self._agent.nodes)
        for message in messages:
            if message["role"] == "assistant" and self._waiting:
                await self._run(["model"])
            if acts_later and message["role"] == "assistant" and not message.get("tool_calls"):
                update = {"messages": [message]}
                await self._call(self._agent, "update_state", self._config, update, as_node="model")
                await self._run(["model"])
            else:
                self._waiting.append(message)

    def _only_looks_up(self, reply: BaseMessage) -> bool:
        called = {call.name for call in calls_of(reply)}
        return bool(called) and called.isdisjoint(self._answer_tools)

    async def _run(self, stop_before: list[str] | None) -> BaseMessage:
        """Hand the graph what is waiting, or else resume it. Returns its last message."""
        given, self._waiting = {"messages": self._waiting} if self._waiting else None, []
        options = {"durability": "exit", "interrupt_before": stop_before} | self._options
        state = await self._call(self._agent, "invoke", given, self._config, **options)
        if state.get("__interrupt__"):
            raise RuntimeError(
                "The agent is waiting for a person. Audit it without that interrupt."
            )
        last: BaseMessage = state["messages"][-1]
        return last

    async def _call(self, owner: Any, method: str, *arguments: Any, **options: Any) -> Any:
        if self._use_async:
            return await getattr(owner, f"a{method}")(*arguments, **options)
        return await asyncio.to_thread(getattr(owner, method), *arguments, **options)


class _ModelCalls(BaseCallbackHandler):
    """Callbacks see a prompt after every middleware has changed it."""

    run_inline = True

    def __init__(self) -> None:
        self._prompts: dict[UUID, list[BaseMessage]] = {}
        self._replies: dict[UUID, BaseMessage] = {}

    def clear(self) -> None:
        self._prompts.clear()
        self._replies.clear()

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **_: Any
    ) -> None:
        self._prompts[run_id] = messages[0]

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        if isinstance(generation := response.generations[0][0], ChatGeneration):
            self._replies[run_id] = generation.message

    def prompt_of(self, reply: BaseMessage) -> str | None:
        """Found by its reply, since a summariser or a guard may have been called last."""
        runs = [run for run, said in self._replies.items() if said.id == reply.id]
        runs = runs or [run for run, said in self._replies.items() if said.text == reply.text]
        return shown_text(self._prompts[runs[-1]]) if runs else None
