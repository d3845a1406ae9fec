"""A LangChain or LangGraph agent that keeps its history in a checkpointer."""

import asyncio
from collections.abc import Collection, Iterator
from copy import copy
from typing import Any
from uuid import UUID

from handover_audit.agents.common import (
    NOT_RUN,
    Adapter,
    OpenAIMessage,
    Seed,
    allowed_tools,
    assistant_message,
    cannot_hold_back,
    lookups_in,
    needs,
)
from handover_audit.errors import InputError
from handover_audit.text.messages import calls_of, field, shown_text

with needs("langgraph"):
    from langchain_core.callbacks import BaseCallbackHandler
    from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
    from langchain_core.outputs import ChatGeneration, LLMResult
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.prebuilt import ToolNode
    from langgraph.pregel import Pregel

MOST_LOOKUPS = 25
"""Resuming a graph resets its own limit on steps."""


class LangGraphConversation(Adapter):
    """One thread of a compiled graph whose state holds `messages`.

    `tell` lets history in without the answering model, so it is only for an agent whose model
    writes no memory itself. A call to one of `answer_tools` is the reply, and is never run.
    Of the other tools, only `run_tools` run. `options` go to `invoke`, or with `use_async` to
    `ainvoke`.
    """

    def __init__(
        self,
        agent: Any,
        *,
        tell: bool = False,
        answer_tools: Collection[str] = (),
        run_tools: Collection[str] | None = None,
        seed: Seed | None = None,
        use_async: bool = False,
        **options: Any,
    ) -> None:
        if not isinstance(getattr(agent, "checkpointer", None), BaseCheckpointSaver):
            raise InputError(
                "The agent has no checkpointer, so it would forget every turn. Pass the compiled "
                "graph, made with checkpointer=InMemorySaver() or your own."
            )
        self._tool_nodes = [
            name
            for name, node in agent.nodes.items()
            if name == "tools" or isinstance(node.bound, ToolNode)
        ]
        if tell and "model" not in agent.nodes:
            raise InputError("`tell` needs a node called 'model', as create_agent makes.")
        if answer_tools and not self._tool_nodes:
            raise InputError("`answer_tools` needs a ToolNode, or a node called 'tools'.")
        super().__init__(seed)
        self.thread_id, found = self.id, set(_tools_of(agent))
        allowed = allowed_tools(found, run_tools, answer_tools)
        self.has_tools = bool(found or allowed or answer_tools)
        self._agent = _guarded(agent, allowed) if found else agent
        self._answer_tools, self._use_async = answer_tools, use_async
        self._guard = _OtherTools(allowed, {*found, *answer_tools})
        self._calls = _ModelCalls()
        config = options.pop("config", {})
        self._options = options
        self._config = config | {
            "configurable": config.get("configurable", {}) | {"thread_id": self.thread_id},
            "callbacks": [*config.get("callbacks", ()), self._guard, self._calls],
        }
        self._waiting: list[Any] = []  # These enter the graph with its next input.
        self._shown: list[BaseMessage] = []
        if tell:
            self.tell = self._tell

    async def send(self, text: str) -> str | OpenAIMessage:
        self._calls.clear()
        self._waiting.append({"role": "user", "content": text})
        stop = self._tool_nodes if self._answer_tools else None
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
        return shown_text(self._shown) if self._shown else None

    def lookups(self) -> str:
        return lookups_in(self._shown)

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
        try:
            state = await self._call(self._agent, "invoke", given, self._config, **options)
        finally:
            self._guard.check()  # Middleware that retries or falls back may have caught its error.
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


def _tools_of(graph: Any) -> Iterator[str]:
    for node in graph.nodes.values():
        if isinstance(node.bound, ToolNode):
            yield from node.bound.tools_by_name
        elif isinstance(node.bound, Pregel):
            yield from _tools_of(node.bound)


def _guarded(graph: Any, allowed: frozenset[str]) -> Any:
    """A copy whose tool nodes run only what is allowed. The application may be using the graph."""
    nodes = dict(graph.nodes)
    for name, node in graph.nodes.items():
        if isinstance(node.bound, ToolNode):
            nodes[name] = node.copy({"bound": _guarded_node(node.bound, allowed)})
        elif isinstance(node.bound, Pregel):
            inner = _guarded(node.bound, allowed)
            nodes[name] = node.copy({"bound": inner, "subgraphs": [inner]})
    return graph.copy({"nodes": nodes})


def _guarded_node(original: ToolNode, allowed: frozenset[str]) -> ToolNode:
    """The check comes before any middleware, which may run a call itself."""

    def not_run(call: Any) -> ToolMessage:
        return ToolMessage(NOT_RUN, name=call["name"], tool_call_id=call["id"])

    def run(call: Any, *rest: Any) -> Any:
        return original._run_one(call, *rest) if call["name"] in allowed else not_run(call)

    async def arun(call: Any, *rest: Any) -> Any:
        return await original._arun_one(call, *rest) if call["name"] in allowed else not_run(call)

    node = copy(original)
    vars(node).update(func=node._func, afunc=node._afunc, _run_one=run, _arun_one=arun)
    return node


class _OtherTools(BaseCallbackHandler):
    """Stops a turn before it uses a tool that no tool node holds, such as a provider's own."""

    run_inline = raise_error = True

    def __init__(self, allowed: frozenset[str], held_back: set[str]) -> None:
        self._allowed, self._held_back = allowed, held_back
        self._refused: set[str] = set()

    def check(self) -> None:
        if self._refused:
            raise cannot_hold_back(self._refused)

    def on_chat_model_start(self, serialized: Any, messages: Any, **rest: Any) -> None:
        offered = map(_name_of, field(rest.get("invocation_params"), "tools") or ())
        self._refused |= {*offered} - self._allowed - self._held_back
        self.check()

    def on_tool_start(self, serialized: Any, input_str: str, **_: Any) -> None:
        self._refused |= {serialized["name"]} - self._allowed
        self.check()


def _name_of(tool: Any) -> str:
    """In any provider's format. A hosted tool may have only a type, or be only a key."""
    described = field(tool, "function") or field(tool, "toolSpec") or tool
    return str(field(described, "name") or field(tool, "type") or next(iter(tool)))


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

    def prompt_of(self, reply: BaseMessage) -> list[BaseMessage]:
        """Found by its reply, since a summariser or a guard may have been called last."""
        runs = [run for run, said in self._replies.items() if said.id == reply.id]
        runs = runs or [run for run, said in self._replies.items() if said.text == reply.text]
        return self._prompts[runs[-1]] if runs else []
