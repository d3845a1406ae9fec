"""What Inspect's providers cannot be asked to send, and what they really sent."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from weakref import WeakSet

from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput
from inspect_ai.util import JSONSchema

from handover_audit.engine.hints import HINTS_KEY

_FIELDS_KEY, _MARK_KEY, _SENT_KEY = "handover_fields", "handover_mark", "handover_sent"
_tapped: WeakSet[ModelAPI] = WeakSet()


class Sent(NamedTuple):
    temperature: float | None = None
    json_mode: bool = False
    """The provider asked for any JSON, in place of the schema."""


def with_fields(message: ChatMessage, **fields: Any) -> ChatMessage:
    """For a provider of OpenAI-style chats, which adds the fields to the message."""
    return _noting(message, _FIELDS_KEY, fields)


def with_mark(message: ChatMessage, mark: dict[str, Any]) -> ChatMessage:
    """For the same providers, which add `mark` to the part that ends at a cache breakpoint."""
    return _noting(message, _MARK_KEY, mark)


def _noting(message: ChatMessage, key: str, fields: dict[str, Any]) -> ChatMessage:
    notes = message.metadata or {}
    return message.model_copy(update={"metadata": notes | {key: notes.get(key, {}) | fields}})


def sent_for(output: ModelOutput) -> Sent | None:
    """None where no provider was asked to generate, as for a ranking."""
    noted = (output.metadata or {}).get(_SENT_KEY)
    return Sent(**noted) if noted else None


def tap(api: ModelAPI) -> None:
    """Make `with_fields`, `with_mark` and `sent_for` work with this provider."""
    if api in _tapped:
        return
    _tapped.add(api)
    generate, convert = api.generate, getattr(api, "messages_to_openai", None)

    async def noted(input: Any, tools: Any, tool_choice: Any, config: GenerateConfig) -> Any:
        if config.extra_body:  # Hosted APIs refuse a field that they do not know.
            body = {name: each for name, each in config.extra_body.items() if name != HINTS_KEY}
            config = config.model_copy(update={"extra_body": body or None})
        result = await generate(input, tools, tool_choice, config)
        output, call = result if isinstance(result, tuple) else (result, None)
        if isinstance(output, ModelOutput):
            request = call.request if call else {"temperature": config.temperature}
            json_mode = _setting(request, "response_format") == {"type": "json_object"}
            sent = Sent(_setting(request, "temperature"), json_mode)
            output.metadata = (output.metadata or {}) | {_SENT_KEY: sent._asdict()}
        return result

    async def amended(input: list[ChatMessage]) -> Any:
        assert convert
        converted = await convert(input)
        if any(message.metadata for message in input):
            for message, plain in zip(input, converted, strict=True):
                plain.update(_fields(message))
        return converted

    vars(api).update({"generate": noted} | ({"messages_to_openai": amended} if convert else {}))


def _fields(message: ChatMessage) -> dict[str, Any]:
    notes = message.metadata or {}
    fields = dict(notes.get(_FIELDS_KEY, {}))
    if (mark := notes.get(_MARK_KEY)) and not isinstance(message.content, str):
        fields["content"] = [
            {"type": "text", "text": part.text} | (mark if part.cache_breakpoint else {})
            for part in message.content
            if part.type == "text"
        ]
    return fields


def _setting(request: Mapping[str, Any], name: str) -> Any:
    """Some providers keep their settings in a section of the request."""
    sections = (each for each in request.values() if isinstance(each, Mapping))
    return next((each[name] for each in (*sections, request) if name in each), None)


class ExactSchema(JSONSchema):
    """Inspect sets `additionalProperties` on every node, and Anthropic refuses it beside anyOf."""

    properties: dict[str, "ExactSchema"] | None = None  # type: ignore[assignment]
    anyOf: list["ExactSchema"] | None = None  # type: ignore[assignment]

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "additionalProperties":
            super().__setattr__(name, value)
