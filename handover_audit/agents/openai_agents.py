"""An agent of the OpenAI Agents SDK, with its history in a session."""

from collections.abc import Callable, Collection, Iterator
from inspect import isawaitable
from typing import Any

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

with needs("openai-agents"):
    from agents import Agent, ModelResponse, RunHooks, Runner, Session, SQLiteSession


class AgentsSDKConversation:
    """One session, made by `session(id)`. `options` go to `Runner.run`.

    `tell` writes history straight to the session, so it is only for an agent whose model writes
    no memory itself. A call to one of `answer_tools` is the reply, and is never run.
    """

    def __init__(
        self,
        agent: Agent[Any],
        session: Callable[[str], Session] = SQLiteSession,
        *,
        tell: bool = False,
        answer_tools: Collection[str] = (),
        **options: Any,
    ) -> None:
        if not callable(session):
            raise InputError(
                "Conversations cannot share a session. Pass a function that makes one from an id, "
                "such as SQLiteSession."
            )
        self.session = session(new_id())
        self._agent, self._options = agent, options
        self._hooks = _LastCall(answer_tools)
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

    async def close(self) -> None:
        try:
            await self.session.clear_session()
        finally:
            if hasattr(self.session, "close") and isawaitable(closing := self.session.close()):
                await closing

    async def _tell(self, messages: list[OpenAIMessage]) -> None:
        await self.session.add_items([item for message in messages for item in _items(message)])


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

    def __init__(self, answer_tools: Collection[str]) -> None:
        self._answer_tools = answer_tools
        self.shown: str | None = None

    async def on_llm_start(
        self, context: Any, agent: Any, system_prompt: str | None, input_items: list[Any]
    ) -> None:
        # OpenAI's own compaction is encrypted, so nobody can say what it kept.
        hidden = any(item.get("type") == "compaction" for item in input_items)
        self.shown = None if hidden else shown_text([{"content": system_prompt}, *input_items])

    async def on_llm_end(self, context: Any, agent: Any, response: ModelResponse) -> None:
        calls = [call for item in response.output for call in calls_of(item)]
        if any(call.name in self._answer_tools for call in calls):
            text = shown_text(item for item in response.output if item.type == "message")
            raise _AnsweredByCall(assistant_message(text, calls))
