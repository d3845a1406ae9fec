"""An agent of the OpenAI Agents SDK, with its history in a session."""

from collections.abc import Callable, Collection, Iterator
from copy import copy
from inspect import isawaitable
from typing import Any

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
from handover_audit.text.messages import calls_of, shown_text

with needs("openai-agents"):
    from agents import (
        Agent,
        FunctionTool,
        Handoff,
        ModelResponse,
        RunHooks,
        Runner,
        Session,
        SQLiteSession,
        ToolGuardrailFunctionOutput,
        ToolInputGuardrail,
    )

_HOLD_BACK = ToolInputGuardrail[Any](lambda _: ToolGuardrailFunctionOutput.reject_content(NOT_RUN))


class AgentsSDKConversation(Adapter):
    """One session, made by `session(id)`. `options` go to `Runner.run`.

    `tell` writes history straight to the session, so it is only for an agent whose model writes
    no memory itself. A call to one of `answer_tools` is the reply, and is never run. Of the
    other tools, only `run_tools` run.
    """

    def __init__(
        self,
        agent: Agent[Any],
        session: Callable[[str], Session] = SQLiteSession,
        *,
        tell: bool = False,
        answer_tools: Collection[str] = (),
        run_tools: Collection[str] | None = None,
        seed: Seed | None = None,
        **options: Any,
    ) -> None:
        if not callable(session):
            raise InputError(
                "Conversations cannot share a session. Pass a function that makes one from an id, "
                "such as SQLiteSession."
            )
        super().__init__(seed)
        found = set(_tools_of(agent, set()))
        allowed = allowed_tools(found, run_tools, answer_tools)
        self.has_tools = bool(found)
        self.session = session(self.id)
        self._agent, self._options = _guarded(agent, allowed, {}), options
        self._hooks = _LastCall(answer_tools, allowed)
        if tell and hasattr(self.session, "run_compaction"):
            raise InputError("This session compacts only after a real reply. Leave `tell` off.")
        if tell:
            self.tell = self._tell

    async def send(self, text: str) -> str | OpenAIMessage:
        try:
            result = await Runner.run(
                self._agent, text, session=self.session, hooks=self._hooks, **self._options
            )
        except _AnsweredByCall as stopped:
            reply = stopped.reply
            results = [
                {"role": "tool", "tool_call_id": call["id"], "content": NOT_RUN}
                for call in reply["tool_calls"]
            ]
            await self._tell([reply, *results])
            return reply
        self._agent = result.last_agent  # A handoff lasts beyond its turn.
        output = result.final_output
        return output.model_dump_json() if hasattr(output, "model_dump_json") else str(output or "")

    def context(self) -> str | None:
        return self._hooks.shown

    def lookups(self) -> str:
        return self._hooks.lookups

    async def close(self) -> None:
        try:
            await self.session.clear_session()
        finally:
            if hasattr(self.session, "close") and isawaitable(closing := self.session.close()):
                await closing

    async def _tell(self, messages: list[OpenAIMessage]) -> None:
        await self.session.add_items([item for message in messages for item in _items(message)])


def _tools_of(agent: Any, seen: set[int]) -> Iterator[str]:
    """With those of every agent that it can hand off to, or call."""
    if agent is None or id(agent) in seen:
        return
    seen.add(id(agent))
    # A server lists its tools only once it is connected.
    yield from (f"those of the MCP server '{server.name}'" for server in agent.mcp_servers)
    for tool in agent.tools:
        yield tool.name
        yield from _tools_of(getattr(tool, "_agent_instance", None), seen)
    for each in agent.handoffs:
        if not isinstance(each, Handoff):
            yield from _tools_of(each, seen)
        elif each._agent_ref:
            yield from _tools_of(each._agent_ref(), seen)
        else:
            yield f"any of the agent '{each.agent_name}'"


def _guarded(agent: Any, allowed: frozenset[str], copies: dict[int, Any]) -> Any:
    """A copy that runs only what is allowed. The application may be using the agent."""
    if id(agent) in copies:
        return copies[id(agent)]
    guarded = copies[id(agent)] = copy(agent)

    async def get_all_tools(context: Any) -> list[Any]:
        tools = await agent.get_all_tools(context)
        # Only a function's call can be answered for it. Any other tool is not offered.
        kept = [tool for tool in tools if tool.name in allowed or isinstance(tool, FunctionTool)]
        return [_guarded_tool(tool, allowed) for tool in kept]

    def handing_off(original: Any) -> Any:
        async def invoke(*arguments: Any) -> Any:
            return _guarded(await original.on_invoke_handoff(*arguments), allowed, copies)

        if not isinstance(original, Handoff):
            return _guarded(original, allowed, copies)
        handoff = copy(original)
        handoff.on_invoke_handoff = invoke
        return handoff

    guarded.get_all_tools, guarded.handoffs = get_all_tools, [*map(handing_off, agent.handoffs)]
    return guarded


def _guarded_tool(tool: Any, allowed: frozenset[str]) -> Any:
    if tool.name not in allowed:
        tool = copy(tool)
        tool.tool_input_guardrails, tool.needs_approval = [_HOLD_BACK], False
    # An agent that is called as a tool has a run of its own, which we cannot reach.
    elif inner := {*_tools_of(getattr(tool, "_agent_instance", None), set())} - allowed:
        raise cannot_hold_back(inner)
    return tool


def _items(message: OpenAIMessage) -> Iterator[Any]:
    """Sessions hold items of the Responses API."""
    if message["role"] == "tool":
        key = message["tool_call_id"]
        yield {"type": "function_call_output", "call_id": key, "output": message["content"]}
    elif message.get("content"):
        yield {"role": message["role"], "content": message["content"]}
    for call in message.get("tool_calls") or ():
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


class _AnsweredByCall(Exception):
    def __init__(self, reply: OpenAIMessage) -> None:
        self.reply = reply


class _LastCall(RunHooks[Any]):
    """Hooks see a prompt after the session, handoff and input filters have changed it."""

    def __init__(self, answer_tools: Collection[str], allowed: frozenset[str]) -> None:
        self._answer_tools, self._allowed = answer_tools, allowed
        self.lookups = ""
        self.shown: str | None = None

    async def on_llm_start(
        self, context: Any, agent: Any, system_prompt: str | None, input_items: list[Any]
    ) -> None:
        # OpenAI's own compaction is encrypted, so nobody can say what it kept.
        hidden = any(item.get("type") == "compaction" for item in input_items)
        self.shown = None if hidden else shown_text([{"content": system_prompt}, *input_items])
        self.lookups = lookups_in(input_items)

    async def on_tool_start(self, context: Any, agent: Any, tool: Any) -> None:
        if tool.name not in self._allowed:  # The SDK made an agent of its own, as for a sandbox.
            raise cannot_hold_back([tool.name])

    async def on_llm_end(self, context: Any, agent: Any, response: ModelResponse) -> None:
        calls = [call for item in response.output for call in calls_of(item)]
        if any(call.name in self._answer_tools for call in calls):
            text = shown_text(item for item in response.output if item.type == "message")
            raise _AnsweredByCall(assistant_message(text, calls))
