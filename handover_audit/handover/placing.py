"""Put text at the start of the latest user message, and take earlier sheets out again.

No message is added or dropped, so roles alternate as before and tool calls keep their results.
Messages that need no change are passed on as they are, including a client's own reply objects.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from handover_audit.errors import InputError
from handover_audit.handover.framing import Frame, without_sheet

AnyMessage = TypeVar("AnyMessage")


def place(messages: Iterable[AnyMessage], text: str) -> list[AnyMessage]:
    """A copy of `messages` whose latest user message starts with `text` and a blank line."""
    placed: list[Any] = _checked(messages)
    if not text:
        return placed
    users = [index for index, message in enumerate(placed) if _is_user(message)]
    if not users:
        raise InputError("There is no user message to put the sheet in.")
    latest = placed[users[-1]]
    placed[users[-1]] = {**latest, "content": _prefixed(latest["content"], f"{text}\n\n")}
    return placed


def remove_sheets(messages: Iterable[AnyMessage], frame: Frame) -> list[AnyMessage]:
    cleaned: list[Any] = _checked(messages)
    for index, message in enumerate(cleaned):
        if _is_user(message):
            cleaned[index] = {**message, "content": _cleaned(message["content"], frame)}
    return cleaned


def latest_user_text(messages: Sequence[Any]) -> str:
    """What the user last wrote. A turn of tool results or images alone is passed over."""
    for message in reversed(messages):
        if _is_user(message):
            content = message["content"]
            texts = [content] if isinstance(content, str) else map(_text_of, content)
            if text := "\n".join(filter(None, texts)).strip():
                return text
    return ""


def _checked(messages: Iterable[AnyMessage]) -> list[AnyMessage]:
    if isinstance(messages, str | Mapping):
        raise InputError('Pass a list of messages, such as [{"role": "user", "content": "Hi"}].')
    listed = list(messages)
    for number, message in enumerate(listed, start=1):
        if not isinstance(message, Mapping):
            if getattr(message, "role", None) == "user":
                raise InputError(f"Message {number}: a user message must be a dict.")
        elif _is_user(message) and not isinstance(message.get("content"), str | list | tuple):
            raise InputError(f"Message {number}: 'content' must be text or a list of parts.")
    return listed


def _is_user(message: object) -> bool:
    return isinstance(message, Mapping) and message.get("role") == "user"


def _type_of(part: object) -> str:
    return str(part.get("type") if isinstance(part, Mapping) else getattr(part, "type", ""))


def _text_of(part: object) -> str:
    text = part.get("text") if isinstance(part, Mapping) else None
    return text if isinstance(text, str) else ""


def _opening(parts: Sequence[Any]) -> int:
    """Anthropic rejects a message in which anything comes before a tool result."""
    results = [index for index, part in enumerate(parts) if _type_of(part) == "tool_result"]
    return results[-1] + 1 if results else 0


def _prefixed(content: str | Sequence[Any], text: str) -> str | list[Any]:
    if isinstance(content, str):
        return text + content
    # OpenAI's Responses API names its parts input_text, input_image and so on.
    responses_api = any(_type_of(part).startswith("input_") for part in content) and not any(
        _type_of(part) in ("text", "input_audio") for part in content
    )
    at = _opening(content)
    part = {"type": "input_text" if responses_api else "text", "text": text}
    return [*content[:at], part, *content[at:]]


def _cleaned(content: str | Sequence[Any], frame: Frame) -> str | list[Any]:
    if isinstance(content, str):
        return without_sheet(content, frame)
    parts: list[Any] = list(content)
    at = _opening(parts)
    while at < len(parts):
        text = _text_of(parts[at])
        if (rest := without_sheet(text, frame)) == text:
            break
        parts[at : at + 1] = [{**parts[at], "text": rest}] if rest else []
    return parts
