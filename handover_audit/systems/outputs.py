"""What a system returned, as a stored reply."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from inspect_ai.model import ContentText, ModelOutput, StopDetails
from inspect_ai.tool import ToolCall as InspectToolCall

from handover_audit.datasets_gen.messages import ToolCall
from handover_audit.engine.hints import HINTS_KEY, Reading
from handover_audit.scorers.records import Reply, ReplyEnding
from handover_audit.systems.consent import OWN_CODE
from handover_audit.systems.failures import Failure, is_rate_limit
from handover_audit.text.messages import (
    MessageCall,
    as_json,
    body_of,
    calls_of,
    field,
    refusal_of,
    text_of,
    thinking_of,
)
from handover_audit.text.thinking import closes_thinking, visible_part

ENDED_EARLY = StopDetails(type="ended_early")
"""Marks a reply that the server cut short, though not at our limit."""
ANSWERED = StopDetails(type="answered")
"""Marks a reply whose text came after its tool calls were run or denied."""
NO_SERVER = ("handover", *OWN_CODE, "hf")
CONTEXT_KEY, LOOKUPS_KEY = "context", "lookups"


def message_parts(message: Any) -> tuple[str, list[InspectToolCall]]:
    """The text and tool calls of an assistant message. Raises TypeError if it is not one."""
    text, calls, body = text_of(message, ""), calls_of(message), field(message, body_of(message))
    has_body = any(field(message, name, ...) is not ... for name in ("content", "parts"))
    if isinstance(body, list):
        readable = text or calls or thinking_of(message) or all(field(p, "type") for p in body)
    else:
        readable = isinstance(body, str | None)
    if not (readable and (has_body or calls or field(message, "role"))):
        raise TypeError
    return storable(text), [_tool_call(number, call) for number, call in enumerate(calls)]


def message_output(model: str, message: Any) -> ModelOutput:
    text, calls = message_parts(message)
    if refusal := refusal_of(message):
        return ModelOutput.from_content(model, [ContentText(text=storable(refusal), refusal=True)])
    output = ModelOutput.from_content(model, text)
    output.message.tool_calls = calls or None
    if field(message, "answered") is True:
        output.choices[0].stop_details = ANSWERED
    return output


def returned_output(name: str, returned: Any) -> ModelOutput:
    """Of a team's own code: text or a message, perhaps with what its model was shown."""
    is_pair = isinstance(returned, tuple) and len(returned) == 2
    reply, context = returned if is_pair else (returned, field(returned, CONTEXT_KEY))
    try:
        output = message_output(
            name, {"content": reply} if isinstance(reply, str | None) else reply
        )
    except TypeError:
        raise TypeError(f"{name} returned {type(reply).__name__}, not text or a message") from None
    if context is not None:
        output.metadata = {CONTEXT_KEY: storable(_context_text(name, context))}
    return output


def _context_text(name: str, context: Any) -> str:
    """Its format is unknown, so no key is left out: a fact that we missed would count as lost."""
    if isinstance(context, list | tuple):
        return "\n".join(_context_text(name, each) for each in context)
    if isinstance(context, Mapping):
        content = context.get("content")
        plain = isinstance(content, str) and context.keys() <= {"role", "content"}
        return str(content) if plain else as_json(context)
    if not isinstance(context, str):
        raise TypeError(f"the context of {name} is {type(context).__name__}, and must be text")
    return context


def storable(text: str) -> str:
    """JSON and Python strings can hold half a surrogate pair, which no file can."""
    return text.encode(errors="replace").decode()


def _tool_call(number: int, call: MessageCall) -> InspectToolCall:
    given = call.arguments
    with suppress(TypeError, ValueError):
        given = json.loads(given)
    arguments = given if isinstance(given, dict) else {"input": given}
    plain = json.loads(storable(as_json(arguments)))
    return InspectToolCall(str(number), storable(call.name), plain)


def read_output(output: ModelOutput, api: str, limit: int | None) -> Reply | Failure:
    if output.empty:
        return Failure("other", output.error or "the response held no choices")
    said, stop, usage = output.error or output.completion, output.stop_reason, output.usage
    # Providers give this reason for a refused prompt, and for a reply that filled the window.
    if stop == "model_length" and not (usage and usage.output_tokens):
        return Failure("limited" if is_rate_limit(said) else "too_long", said or stop)
    if output.error and stop != "content_filter":
        return Failure("other", f"{stop}: {said}")
    reading: Reading | None = (output.metadata or {}).get(HINTS_KEY)
    tokens = 0
    if usage:
        # input_tokens leaves out cached tokens, which would look like a cut.
        cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
        tokens = usage.input_tokens + cached
    # Inspect makes such an output from an error, under the name that we asked for.
    made_up = stop == "content_filter" and not usage
    calls = output.message.tool_calls or []
    thought = any(part.type == "reasoning" for part in output.message.content_list)
    return Reply(
        text=output.completion,
        ending=_ending(output, limit),
        reasoning=thinking_of(output.message) or None,
        tool_calls=[ToolCall(call.function, call.arguments) for call in calls],
        signed=output.message if calls and thought else None,
        lookups=(output.metadata or {}).get(LOOKUPS_KEY, ""),
        served_model=None if made_up or api in NO_SERVER else output.model or None,
        prompt_tokens=tokens or None,
        cached_tokens=usage.input_tokens_cache_read if usage else None,
        survived=reading["survived"] if reading else None,
        context=(output.metadata or {}).get(CONTEXT_KEY) if api in OWN_CODE else None,
    )


def _ending(output: ModelOutput, limit: int | None) -> ReplyEnding:
    stop, usage, details = output.stop_reason, output.usage, output.choices[0].stop_details
    if any(isinstance(part, ContentText) and part.refusal for part in output.message.content):
        return "refused"
    if stop == "content_filter":
        # Inspect calls a blocked prompt a refusal too, but then the model used no tokens.
        return "refused" if usage and details and details.type == "refusal" else "filtered"
    # A call that was cut short has lost its arguments.
    waits_for_calls = output.message.tool_calls and details != ANSWERED
    if (waits_for_calls and stop != "max_tokens") or stop == "tool_calls":
        return "tool_call"
    # `hf` gives no reason.
    at_limit = stop == "unknown" and usage and limit and usage.output_tokens >= limit
    return "max_tokens" if at_limit or stop in ("max_tokens", "model_length") else "stop"


def more_room_may_help(output: ModelOutput) -> bool:
    return output.stop_reason != "model_length" and output.choices[0].stop_details != ENDED_EARLY


def shows_thinking(output: ModelOutput) -> bool:
    content, text = output.message.content, output.completion
    visible = visible_part(text)
    return bool(
        (not isinstance(content, str) and any(part.type == "reasoning" for part in content))
        or (output.usage and output.usage.reasoning_tokens)
        or (output.stop_reason == "max_tokens" and not visible.text)
        or visible.still_thinking
        or closes_thinking(text)
    )
