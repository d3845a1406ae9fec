"""Read and rewrite the text of a chat message, whichever provider's or framework's it is.

A message is a dict or a pydantic object. The formats differ only in the names in the tables below.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from handover_audit.errors import InputError

AnyMessage = TypeVar("AnyMessage")
Route = tuple[str | int, ...]
"""The fields and indexes that lead from a message to something in it."""

_ROLES = {
    **dict.fromkeys(("user", "human", "humanmessagechunk"), "user"),
    **dict.fromkeys(("assistant", "model", "ai", "aimessagechunk"), "assistant"),
    **dict.fromkeys(("tool", "function", "toolmessagechunk"), "tool"),
    # In ShareGPT's files and in support desks' logs
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "bot", "agent"), "assistant"),
    **dict.fromkeys(("observation", "function_response"), "tool"),
    "customer": "user",
}
# Where a message keeps its text: most formats, Gemini, a tool result in OpenAI's Responses API.
_BODIES = ("content", "parts", "output")
_CALL_IDS = ("tool_call_id", "call_id", "tool_use_id", "toolUseId")
# A tool result that is a part of a user message: the field that marks it, then its body's.
_RESULT_PARTS = (
    ("toolResult", "content"),  # Bedrock
    ("function_response", "response"),  # Gemini
    ("functionResponse", "response"),
)
# A tool call is a message or a part of one of these types, or is held in one of these fields.
_CALL_TYPES = ("tool_use", "tool_call", "function_call")
_CALL_FIELDS = ("function_call", "functionCall", "toolUse")
_ARGUMENTS = ("arguments", "args", "input")
_THINKING_TYPES = ("thinking", "reasoning", "reasoning_text")


class MessageText(NamedTuple):
    """One text of a message. Data, such as a tool's result in Gemini, is given as JSON."""

    route: Route
    role: str
    text: str
    is_data: bool = False


class MessageCall(NamedTuple):
    """A tool call. Its arguments are JSON text or parsed, as the message has them."""

    id: str
    name: str
    arguments: Any


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def arguments_text(given: object) -> str:
    """Libraries hold a call's arguments either as JSON text or parsed."""
    return given if isinstance(given, str) else as_json(given)


def field(holder: Any, name: str, default: Any = None) -> Any:
    if isinstance(holder, Mapping):
        return holder.get(name, default)
    return getattr(holder, name, default)


def at(holder: Any, route: Route) -> Any:
    for step in route:
        holder = holder[step] if isinstance(step, int) else field(holder, step)
    return holder


def can_rewrite(message: object) -> bool:
    return isinstance(message, Mapping) or hasattr(message, "model_copy")


def rewritten(holder: Any, route: Route, value: Any) -> Any:
    """A copy that has `value` at the end of `route`, and shares everything else."""
    if not route:
        return value
    step = route[0]
    inner = rewritten(at(holder, (step,)), route[1:], value)
    if isinstance(step, int):
        return [*holder[:step], inner, *holder[step + 1 :]]
    if isinstance(holder, Mapping):
        return {**holder, step: inner}
    if len(route) == 1 and isinstance(inner, list):
        # Validation turns a new part from a dict into the library's own class.
        model: Any = type(holder)
        inner = _field_type(model, step).validate_python(inner)
    return holder.model_copy(update={step: inner})


@lru_cache(maxsize=64)
def _field_type(model: Any, name: str) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(model.model_fields[name].annotation)


def role_of(message: object) -> str:
    """user, assistant or tool, or "" for anything else, such as a system prompt."""
    role = field(message, "role") or field(message, "type")
    if role is None and field(message, "parts") is not None:
        return "user"
    if not isinstance(role, str):
        return ""
    return "tool" if role.endswith("_output") else _ROLES.get(role.strip().lower(), "")


def body_of(message: object) -> str:
    return next((name for name in _BODIES if field(message, name) is not None), _BODIES[0])


def call_id(holder: object) -> str:
    return next((str(found) for name in _CALL_IDS if (found := field(holder, name))), "")


def result_route(part: object) -> Route:
    """The way from a part to the body of the tool result that it is, or () if it is none."""
    if field(part, "type") == "tool_result":  # Anthropic
        return ("content",)
    return next((route for route in _RESULT_PARTS if field(part, route[0]) is not None), ())


def passages_of(message: object) -> list[MessageText]:
    if not (role := role_of(message)):
        return []
    body = body_of(message)
    return list(_passages(field(message, body), (body,), role))


def _passages(body: Any, route: Route, role: str) -> Iterator[MessageText]:
    if isinstance(body, str):
        yield MessageText(route, role, body)
    elif isinstance(body, Mapping) and route[-1] in ("response", "json"):
        yield MessageText(route, role, as_json(body), True)
    elif isinstance(body, list | tuple):
        for index, part in enumerate(body):
            if isinstance(part, str):
                yield MessageText((*route, index), role, part)
            elif inner := result_route(part):
                yield from _passages(at(part, inner), (*route, index, *inner), "tool")
            elif _is_thinking(part):
                continue
            elif isinstance(field(part, "text"), str):
                yield MessageText((*route, index, "text"), role, field(part, "text"))
            elif field(part, "type") == "text" and isinstance(field(part, "content"), str):
                # OpenTelemetry
                yield MessageText((*route, index, "content"), role, field(part, "content"))
            elif isinstance(part, Mapping):
                yield from _passages(part.get("json"), (*route, index, "json"), role)


def text_of(message: object, between: str = "\n") -> str:
    """All that a message says, whatever its role, without its thinking or its tool calls."""
    body = body_of(message)
    return between.join(each.text for each in _passages(field(message, body), (body,), ""))


def _first(holder: object, names: Iterable[str]) -> Any:
    return next(filter(None, (field(holder, name) for name in names)), None)


def _parts(message: object) -> Sequence[Any]:
    body = field(message, body_of(message))
    return body if isinstance(body, list | tuple) else ()


def _is_thinking(part: object) -> bool:
    return field(part, "type") in _THINKING_TYPES or bool(field(part, "thought"))


def thinking_of(message: object) -> str:
    """The thinking that is kept apart from the text, unless it is encrypted."""
    parts = [each for each in _parts(message) if _is_thinking(each) and not field(each, "redacted")]
    thoughts = [_first(part, ("thinking", "reasoning", "text", "content")) for part in parts]
    thoughts = thoughts or [_first(message, ("reasoning_content", "reasoning"))]
    return "\n".join(filter(None, (text_of({"content": each}, "") for each in thoughts)))


def refusal_of(message: object) -> str:
    """The words of a refusal that the provider marked as one."""
    said = (field(each, "refusal") for each in (message, *_parts(message)))
    return "".join(each for each in said if isinstance(each, str))


def calls_of(message: object) -> list[MessageCall]:
    # LangChain has Anthropic's calls both in `tool_calls` and as parts.
    calls = field(message, "tool_calls") or [
        each if field(each, "type") in _CALL_TYPES else _first(each, _CALL_FIELDS)
        for each in (message, *_parts(message))
    ]
    return [_call(each) for each in calls if each]


def _call(call: object) -> MessageCall:
    function = field(call, "function")
    if isinstance(function, str):  # Inspect
        name, named = function, call
    else:
        name = field(named := function or call, "name")
    key = call_id(call) or field(call, "id") or ""
    return MessageCall(str(key), str(name), _first(named, _ARGUMENTS) or {})


def shown_text(messages: Iterable[Any]) -> str:
    """The words in the messages and in their tool calls. Roles and ids could pass for values."""
    texts = []
    for message in messages:
        texts += [text_of(message), *(arguments_text(call.arguments) for call in calls_of(message))]
    return "\n".join(filter(None, texts))


def turns_of(messages: Iterable[Any]) -> list[dict[str, str]]:
    """Who said what, as plain `role` and `content` dicts. Each tool result is a turn."""
    turns = []
    for message in messages:
        texts: dict[tuple[str, Route], list[str]] = {}
        for passage in passages_of(message):
            result = passage.route[:2] if passage.role != role_of(message) else ()
            texts.setdefault((passage.role, result), []).append(passage.text)
        for (role, _), parts in texts.items():
            if content := "\n".join(filter(None, parts)).strip():
                turns.append({"role": role, "content": content})
    return turns


def text_part(text: str, beside: Sequence[Any], body: str) -> dict[str, str]:
    """A part in the format of those `beside` it."""
    types = [str(field(part, "type") or "") for part in beside if not isinstance(part, str)]
    if body == "parts" or (types and not any(types)):  # Gemini, Bedrock
        return {"text": text}
    # OpenAI's Responses API names its parts input_text, input_image and so on.
    inputs = any(kind.startswith("input_") for kind in types)
    responses_api = body == "output" or (inputs and not {"text", "input_audio"} & set(types))
    return {"type": "input_text" if responses_api else "text", "text": text}


def checked(messages: Iterable[AnyMessage]) -> list[AnyMessage]:
    if isinstance(messages, str | Mapping) or role_of(messages):
        raise InputError('Pass a list of messages, such as [{"role": "user", "content": "Hi"}].')
    listed = list(messages)
    for number, message in enumerate(listed, start=1):
        pair = isinstance(message, tuple | list) and message[:1] in (("user",), ("human",))
        is_user = role_of(message) == "user"
        if pair or isinstance(message, str) or (is_user and not can_rewrite(message)):
            raise InputError(
                f"Message {number}: a user message must be a dict, or a message object of "
                "LangChain, Inspect or Gemini."
            )
        body = body_of(message)
        if is_user and not isinstance(field(message, body), str | list | tuple):
            raise InputError(f"Message {number}: {body!r} must be text or a list of parts.")
    return listed
