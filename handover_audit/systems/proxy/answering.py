"""The proxy's own response to a request, in the request's API: whole, or as a stream."""

import json
import time
from collections.abc import Iterator
from typing import NamedTuple
from uuid import uuid4

from handover_audit.datasets_gen.messages import ToolCall, earlier_call
from handover_audit.datasets_gen.tokens import estimate_tokens
from handover_audit.systems.proxy.reading import Json, ModelRequest


class _Written(NamedTuple):
    whole: Json
    events: list[Json]


def own_response(request: ModelRequest, said: str | ToolCall, tokens: int) -> tuple[bytes, str]:
    """Its body and media type. `tokens` are the prompt's."""
    write = {"chat/completions": _chat, "responses": _responses, "messages": _anthropic}
    whole, events = write[request.api](request.body, said, tokens, estimate_tokens(str(said)))
    if not request.body.get("stream"):
        return json.dumps(whole).encode(), "application/json"
    return "".join(_stream(events)).encode(), "text/event-stream"


def _stream(events: list[Json]) -> Iterator[str]:
    for event in events:
        if "type" in event:
            yield f"event: {event['type']}\n"
        yield f"data: {json.dumps(event)}\n\n"
    if "choices" in events[0]:
        yield "data: [DONE]\n\n"


def _new_id(prefix: str) -> str:
    return prefix + uuid4().hex


def _chat(body: Json, said: str | ToolCall, tokens_in: int, tokens_out: int) -> _Written:
    message: Json = {"role": "assistant", "content": said}
    ending = "stop"
    if isinstance(said, ToolCall):
        call = earlier_call(_new_id("call")[:9], *said)  # Mistral takes nine letters and digits.
        message, ending = (
            message | {"content": None, "tool_calls": [{"index": 0, **call}]},
            "tool_calls",
        )
    head = {"id": _new_id("chatcmpl-"), "created": int(time.time()), "model": body.get("model")}
    total = tokens_in + tokens_out
    usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out, "total_tokens": total}
    choice = {"index": 0, "finish_reason": ending}
    whole = {"object": "chat.completion", "choices": [choice | {"message": message}]}
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [choice | {"delta": {}}], "usage": usage},
    ]
    head_of_chunk = head | {"object": "chat.completion.chunk"}
    return _Written(head | whole | {"usage": usage}, [head_of_chunk | each for each in chunks])


def _responses(body: Json, said: str | ToolCall, tokens_in: int, tokens_out: int) -> _Written:
    # The agent sends the id on, and OpenAI takes one that it never made if it has the right prefix.
    item_id = _new_id("fc_" if isinstance(said, ToolCall) else "msg_")
    where: Json = {"item_id": item_id, "output_index": 0}
    item: Json
    if isinstance(said, ToolCall):
        given = json.dumps(said.arguments)
        item = {"type": "function_call", "call_id": _new_id("call_"), "name": said.name}
        begun, item = item | {"arguments": ""}, item | {"arguments": given}
        steps = [
            ("function_call_arguments.delta", where | {"delta": given}),
            ("function_call_arguments.done", where | {"arguments": given, "name": said.name}),
        ]
    else:
        part, where = (
            {"type": "output_text", "text": said, "annotations": []},
            where | {"content_index": 0},
        )
        item = {"type": "message", "role": "assistant"}
        begun, item = item | {"content": []}, item | {"content": [part]}
        steps = [
            ("content_part.added", where | {"part": part | {"text": ""}}),
            ("output_text.delta", where | {"delta": said, "logprobs": []}),
            ("output_text.done", where | {"text": said, "logprobs": []}),
            ("content_part.done", where | {"part": part}),
        ]
    item |= {"id": item_id, "status": "completed"}
    usage = {
        "input_tokens": tokens_in,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens": tokens_out,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": tokens_in + tokens_out,
    }
    head = {"id": _new_id("resp_"), "object": "response", "created_at": int(time.time())}
    head |= {"model": body.get("model"), "tools": [], "tool_choice": "auto"}
    whole = head | {"status": "completed", "output": [item], "usage": usage}
    steps = [
        ("created", {"response": head | {"status": "in_progress", "output": []}}),
        (
            "output_item.added",
            {"output_index": 0, "item": item | begun | {"status": "in_progress"}},
        ),
        *steps,
        ("output_item.done", {"output_index": 0, "item": item}),
        ("completed", {"response": whole}),
    ]
    events = [
        {"type": f"response.{kind}", "sequence_number": number, **fields}
        for number, (kind, fields) in enumerate(steps)
    ]
    return _Written(whole, events)


def _anthropic(body: Json, said: str | ToolCall, tokens_in: int, tokens_out: int) -> _Written:
    block: Json
    if isinstance(said, ToolCall):
        begun = {"type": "tool_use", "id": _new_id("toolu_"), "name": said.name, "input": {}}
        block, ending = begun | {"input": said.arguments}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(said.arguments)}
    else:
        begun, block, ending = (
            {"type": "text", "text": ""},
            {"type": "text", "text": said},
            "end_turn",
        )
        delta = {"type": "text_delta", "text": said}
    usage = {"input_tokens": tokens_in, "output_tokens": tokens_out}
    head = {"id": _new_id("msg_"), "type": "message", "role": "assistant", "usage": usage}
    head |= {"model": str(body.get("model"))}
    stop = {"stop_reason": ending, "stop_sequence": None}
    events: list[Json] = [
        {"type": "message_start", "message": head | {"content": []} | dict.fromkeys(stop)},
        {"type": "content_block_start", "index": 0, "content_block": begun},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]
    return _Written(head | stop | {"content": [block]}, events)
