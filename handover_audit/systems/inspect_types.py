"""Our messages and tools as Inspect's, and back."""

from collections.abc import Iterable
from secrets import token_hex
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
)
from inspect_ai.tool import ToolInfo

from handover_audit.datasets_gen.messages import Message, earlier_call
from handover_audit.datasets_gen.tools import Tool
from handover_audit.systems.outputs import message_parts


def chat_messages(messages: Iterable[Message]) -> list[ChatMessage]:
    converted: list[ChatMessage] = []
    called: dict[str, str] = {}
    # Inspect would draw a random id for each, which is most of what a message costs.
    batch = token_hex(8)
    for number, message in enumerate(messages):
        role = message["role"]
        common: dict[str, Any] = {"id": f"{batch}{number}", "content": message["content"]}
        if role == "assistant":
            calls = message_parts(message)[1] if "tool_calls" in message else []
            for call, given in zip(calls, message.get("tool_calls", ()), strict=True):
                call.id, called[given["id"]] = given["id"], call.function
            converted.append(ChatMessageAssistant(**common, tool_calls=calls or None))
        elif role == "tool":
            call_id = message["tool_call_id"]
            result = ChatMessageTool(**common, tool_call_id=call_id, function=called.get(call_id))
            converted.append(result)
        else:
            kind = ChatMessageSystem if role == "system" else ChatMessageUser
            converted.append(kind(**common))
    return converted


def plain_messages(messages: Iterable[ChatMessage]) -> list[Message]:
    return list(map(_plain_message, messages))


def _plain_message(message: ChatMessage) -> Message:
    plain: Message = {"role": message.role, "content": message.text}
    if message.role == "tool":
        plain["tool_call_id"] = message.tool_call_id or ""
    elif message.role == "assistant" and message.tool_calls:
        calls = message.tool_calls
        plain["tool_calls"] = [earlier_call(c.id, c.function, c.arguments) for c in calls]
    return plain


def tool_infos(tools: Iterable[Tool]) -> list[ToolInfo]:
    return [ToolInfo.model_validate(tool["function"]) for tool in tools]


def plain_tools(tools: Iterable[ToolInfo]) -> list[Tool]:
    return [{"type": "function", "function": tool.model_dump(exclude_none=True)} for tool in tools]
