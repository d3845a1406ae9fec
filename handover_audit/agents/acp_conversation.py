"""One session over the Agent Client Protocol, in which every request for permission is denied."""

import asyncio
import re
from collections.abc import Awaitable, Mapping, Sequence
from typing import Any, cast

import acp
from acp import schema

from handover_audit.agents.acp_process import ScratchProcess
from handover_audit.agents.common import OpenAIMessage, assistant_message
from handover_audit.systems.secrets import redact
from handover_audit.text.messages import MessageCall

SECONDS_TO_START = 90
_STAGED = "result-{}.txt"
_READING_TOOL = re.compile(r"(.*__)?(read|view)(_?(text_?)?file)?", re.IGNORECASE)
_PATH_ARGUMENT = re.compile(r"(\w*_|file)?(path|file|filename)", re.IGNORECASE)


class AgentError(RuntimeError):
    """The agent failed, which is not the same as forgetting."""


class AcpConversation:
    def __init__(self, name: str, process: ScratchProcess, proxied: bool) -> None:
        self._name, self._process, self._proxied = name, process, proxied
        self._client, self._staged = _Client(), 0
        self._agent: Any = None

    async def open(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        try:
            streams = await self._process.start(command, environment)
            client = cast(acp.Client, self._client)
            self._agent = acp.connect_to_agent(client, *streams, use_unstable_protocol=True)
            await self._answer(asyncio.wait_for(self._new_session(), SECONDS_TO_START))
        except BaseException:
            await self.close()
            raise

    async def _new_session(self) -> None:
        # An agent that can will then send its summaries apart from its messages.
        session = schema.ClientSessionCapabilities(compaction=schema.CompactionCapabilities())
        await self._agent.initialize(
            acp.PROTOCOL_VERSION, schema.ClientCapabilities(session=session)
        )
        opened = await self._agent.new_session(cwd=str(self._process.folder), mcp_servers=[])
        self._client.session_id = opened.session_id

    async def send(self, text: str) -> OpenAIMessage:
        turn = self._client.turn = _Turn()
        block = schema.TextContentBlock(type="text", text=text)
        asking = self._agent.prompt(self._client.session_id, [block])
        stop = (await self._answer(asking)).stop_reason
        # Or an agent that had forgotten a result could read it again, and pass.
        for file in self._process.folder.glob(_STAGED.format("*")):
            file.unlink()
        # Some agents cancel the turn when they are denied.
        if stop != "end_turn" and not (stop == "cancelled" and turn.denied):
            raise AgentError(f"{self._name} stopped before the end of its turn: {stop}.")
        reply = turn.message(self._proxied)
        if not reply["content"].strip() and not reply["tool_calls"]:
            # This is all that some agents show of a failed request to their model.
            raise AgentError(f"{self._name} ended its turn with no reply.")
        return reply

    def stage(
        self, text: str, tools: Sequence[Mapping[str, Any]]
    ) -> tuple[str, dict[str, str]] | None:
        """Put `text` in a file for one turn, and give the agent's own call that reads it."""
        for tool in tools:
            parameters = tool.get("parameters") or {}
            needed = parameters.get("required") or list(parameters.get("properties", ()))[:1]
            takes_a_path = len(needed) == 1 and _PATH_ARGUMENT.fullmatch(needed[0])
            if takes_a_path and _READING_TOOL.fullmatch(tool["name"]):
                self._staged += 1
                file = self._process.folder / _STAGED.format(self._staged)
                file.write_text(text, encoding="utf-8")
                return tool["name"], {needed[0]: str(file)}
        return None

    async def close(self) -> None:
        try:
            if self._agent:
                await self._agent.close()
        except ConnectionError:
            pass  # It has already gone.
        finally:
            await self._process.end()

    async def _answer(self, request: Awaitable[Any]) -> Any:
        try:
            return await request
        except acp.RequestError as error:
            problem = redact(f"reported an error: {error} {error.data or ''}").strip()
        except ConnectionError:
            problem = f"exited.{await self._process.last_words()}"
        except TimeoutError:
            problem = f"opened no session in {SECONDS_TO_START} s. Does it speak ACP?"
            problem += await self._process.last_words()
        raise AgentError(f"{self._name} {problem}")


class _Turn:
    """What the agent said and tried between a prompt and its end."""

    def __init__(self) -> None:
        self.denied: list[str] = []
        self._calls: dict[str, dict[str, Any]] = {}
        # Between one tool call and the next: the text of each message, by its id.
        self._steps: list[dict[str | None, str]] = [{}]
        self._compacting = False

    def add(self, update: Any) -> None:
        kind = update.session_update
        if kind in ("tool_call", "tool_call_update"):
            self.add_call(update)
        elif kind == "compaction_update":
            self._compacting = update.status == "in_progress"
        elif kind == "agent_message_chunk" and not self._compacting:
            step, text = self._steps[-1], getattr(update.content, "text", "")
            step[update.message_id] = step.get(update.message_id, "") + text

    def add_call(self, update: Any) -> dict[str, Any]:
        """A call comes in parts, each with only the fields that changed."""
        if update.tool_call_id not in self._calls:
            self._steps.append({})
            # A tool's name is often only in its first title, and later ones describe the call.
            named = re.fullmatch(r"[\w.-]+", update.title or "")
            self._calls[update.tool_call_id] = {"name": named and named[0]}
        call = self._calls[update.tool_call_id]
        fields = ("name", "kind", "title", "raw_input")
        call |= {field: value for field in fields if (value := getattr(update, field))}
        return call

    def message(self, proxied: bool) -> OpenAIMessage:
        """A model stops at a message that calls no tool, so the agent asked for any that follow:
        a summary, say. The proxy can tell which those are, and so is given them all."""
        texts = [[text for text in step.values() if text.strip()] for step in self._steps]
        kept = [text for step in texts for text in (step if proxied else step[:1])]
        calls = [
            MessageCall(id, call["name"] or call.get("kind", "other"), call.get("raw_input", {}))
            for id, call in self._calls.items()
        ]
        more = {"denied": self.denied, "answered": bool(texts[-1])}
        return assistant_message("\n\n".join(kept), calls) | more


class _Client:
    """It offers no files and no terminal, and the library refuses requests for them."""

    def __init__(self) -> None:
        self.session_id, self.turn = "", _Turn()

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if session_id == self.session_id:
            self.turn.add(update)

    async def request_permission(self, tool_call: Any, options: list[Any], **_: Any) -> Any:
        call = self.turn.add_call(tool_call)
        self.turn.denied.append(call.get("title") or call.get("kind", "other"))
        outcome: Any = schema.DeniedOutcome(outcome="cancelled")
        # Not "always", after which it would try again unseen.
        if once := next((each for each in options if each.kind == "reject_once"), None):
            outcome = schema.AllowedOutcome(outcome="selected", option_id=once.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)
