"""Chat messages, in OpenAI's format."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from handover_audit.datasets_gen.tokens import MESSAGE_TOKENS, estimate_tokens
from handover_audit.text.messages import arguments_text

_CALL_TOKENS = 10
"""What a chat template puts around a tool call."""


class ToolCall(NamedTuple):
    """One that a system made."""

    name: str
    arguments: dict[str, Any]


class CalledFunction(TypedDict):
    name: str
    arguments: str
    """JSON."""


class EarlierCall(TypedDict):
    id: str
    type: Literal["function"]
    function: CalledFunction


class Message(TypedDict):
    role: str
    content: str
    tool_calls: NotRequired[list[EarlierCall]]
    tool_call_id: NotRequired[str]


def earlier_call(call_id: str, tool: str, arguments: object) -> EarlierCall:
    function = CalledFunction(name=tool, arguments=arguments_text(arguments))
    return {"id": call_id, "type": "function", "function": function}


def system_messages(system: str | None) -> list[Message]:
    return [{"role": "system", "content": system}] if system else []


def message_tokens(message: Message) -> int:
    calls = [call["function"] for call in message.get("tool_calls", ())]
    called = sum(estimate_tokens(call["name"] + call["arguments"]) + _CALL_TOKENS for call in calls)
    return estimate_tokens(message["content"]) + called + MESSAGE_TOKENS


def messages_tokens(messages: Iterable[Message]) -> int:
    """With the opening of the reply."""
    return sum(map(message_tokens, messages)) + MESSAGE_TOKENS


def user_turns(messages: Sequence[Message]) -> list[list[Message]]:
    """Each user message with all that answers it. A system prompt is in none."""
    turns: list[list[Message]] = []
    for message in (each for each in messages if each["role"] != "system"):
        if message["role"] == "user" or not turns:
            turns.append([])
        turns[-1].append(message)
    return turns
