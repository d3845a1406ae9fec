"""Read a request or a response of OpenAI's chat and Responses APIs, or of Anthropic's."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from handover_audit.text.messages import calls_of, field, passages_of, role_of, shown_text, text_of

Api = Literal["chat/completions", "responses", "messages"]
Json = dict[str, Any]
_APIS: tuple[Api, ...] = ("chat/completions", "responses", "messages")
_MESSAGE_BYTES = 16
_WORDS_COMPARED = 6
_SERVERS_THRESHOLD = 150_000
"""Where a provider's own compaction begins, if the request does not say."""


class Voice(NamedTuple):
    """What tells an agent's answering calls from its summaries, titles and memory calls."""

    model: str
    tools: tuple[str, ...]
    system: tuple[str, ...]
    wants_json: bool


class Frame(NamedTuple):
    """How a request ends with the user's turn: the first words before it, and those after."""

    voice: Voice
    before: tuple[str, ...]
    after: tuple[str, ...]


@dataclass(frozen=True)
class ModelRequest:
    api: Api
    body: Json
    system: str
    messages: list[Any]
    """Those that the model reads: a provider's own compaction stands for all before it."""
    text: str
    encrypted: bool

    @cached_property
    def tools(self) -> list[Json]:
        """Each with its `name` and `parameters`."""
        offered = (each.get("function", each) for each in self.body.get("tools") or ())
        return [
            {"name": each["name"], "parameters": each.get("parameters") or each.get("input_schema")}
            for each in offered
            if "name" in each
        ]

    @cached_property
    def size(self) -> int:
        """In bytes, which are turned into tokens at the rate that the model's server counts."""
        tools = json.dumps(self.body.get("tools") or "")
        return (
            len(self.text.encode(errors="replace"))
            + len(tools)
            + _MESSAGE_BYTES * len(self.messages)
        )

    @property
    def is_chained(self) -> bool:
        refers = any(each.get("type") == "item_reference" for each in self.messages)
        return refers or any(map(self.body.get, ("previous_response_id", "conversation")))

    @cached_property
    def voice(self) -> Voice:
        body = self.body
        formats = (field(body.get(name), "format") for name in ("text", "output_config"))
        kinds = {field(each, "type") for each in (body.get("response_format"), *formats)}
        names = tuple(sorted(each["name"] for each in self.tools))
        wants_json = bool(kinds - {None, "text"})
        persona = _opening(self.system.strip().partition("\n")[0])
        return Voice(str(body.get("model")), names, persona, wants_json)

    @property
    def ends_with_result(self) -> bool:
        return any(each.role == "tool" for m in self.messages[-1:] for each in passages_of(m))

    def frame(self, said: str) -> Frame | None:
        """None unless `said` is the request that is still to be answered."""
        unanswered = takewhile(lambda m: role_of(m) in ("user", ""), reversed(self.messages))
        before, found, after = shown_text([*unanswered][::-1]).rpartition(said.strip() or said)
        return Frame(self.voice, _opening(before), _opening(after)) if found else None

    @property
    def server_compacts_at(self) -> float:
        """The size in tokens from which the provider would rewrite this history itself."""
        given = self.body.get("context_management") or ()
        return min(
            (
                field(edit, "compact_threshold")
                or field(field(edit, "trigger"), "value")
                or _SERVERS_THRESHOLD
                for edit in field(given, "edits", given)
                if str(field(edit, "type")).startswith("compact")
            ),
            default=float("inf"),
        )


def _opening(text: str) -> tuple[str, ...]:
    """Without the times and ids that change from call to call."""
    words = (word for word in text[:500].split() if not any(map(str.isdigit, word)))
    return tuple(words)[:_WORDS_COMPARED]


def read_request(path: str, content: bytes) -> ModelRequest | None:
    """None for any other request, such as one for embeddings, and for one that is malformed."""
    if (api := next((each for each in _APIS if path.endswith(f"/{each}")), None)) is None:
        return None
    with suppress(ValueError, TypeError, AttributeError, KeyError):
        body = json.loads(content)
        given = body["input" if api == "responses" else "messages"]
        messages = [{"role": "user", "content": given}] if isinstance(given, str) else given
        opening = list(takewhile(lambda m: m.get("role") in ("system", "developer"), messages))
        own = {"content": body.get("system") or body.get("instructions")}
        system, (messages, encrypted) = shown_text([own, *opening]), _read(messages[len(opening) :])
        text = "\n".join(filter(None, [system, shown_text(messages)]))
        request = ModelRequest(api, body, system, messages, text, encrypted)
        _ = request.voice, request.server_compacts_at
        return request
    return None


def _read(messages: list[Json]) -> tuple[list[Json], bool]:
    """From the provider's last compaction on, and whether that is encrypted."""
    for place in reversed(range(len(messages))):
        message, rest = messages[place], messages[place + 1 :]
        if message.get("type") == "compaction":
            return rest, True
        parts = message.get("content")
        for part in parts if isinstance(parts, list) else ():
            if field(part, "type") == "compaction":
                return [{"role": "assistant", "content": part["content"]}, message, *rest], False
    return messages, False


class ModelResponse(NamedTuple):
    text: str
    prompt_tokens: int | None
    cached_tokens: int
    reply_tokens: int | None
    error: str | None
    """It came with a status of 200, as a failure in the middle of a stream does."""
    calls_a_tool: bool


def read_response(content: bytes, is_reply: bool) -> ModelResponse:
    """Whole, or as server-sent events. One that `is_reply` must also have come to an end."""
    events, streamed = _events(content)
    bodies = [each.get("response") or each.get("message") or each for each in events]
    bodies = [each for each in bodies if isinstance(each, dict)]
    usage = {k: v for each in bodies for k, v in (each.get("usage") or {}).items() if v}
    error = next((str(each["error"]) for each in bodies if each.get("error")), None)
    error = error or next((str(each) for each in events if each.get("type") == "error"), None)
    if is_reply and not (any(map(_is_last, events)) if streamed else events):
        error = error or "the response broke off"
    # Anthropic counts what it cached apart.
    read, written = (usage.get(f"cache_{n}_input_tokens", 0) for n in ("read", "creation"))
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details")
    return ModelResponse(
        "".join(map(_piece if streamed else _whole, events)),
        usage.get("prompt_tokens") or usage.get("input_tokens", 0) + read + written or None,
        read or field(details, "cached_tokens") or 0,
        usage.get("completion_tokens") or usage.get("output_tokens"),
        error,
        any(map(_calls_a_tool, events)),
    )


def _events(content: bytes) -> tuple[list[Json], bool]:
    lines = [line[5:].strip() for line in content.splitlines() if line.startswith(b"data:")]
    events = []
    for line in lines or [content]:
        with suppress(ValueError):
            events.append({"type": "done"} if line == b"[DONE]" else json.loads(line))
    return [each for each in events if isinstance(each, dict)], bool(lines)


def _choice(event: Json) -> Any:
    return (event.get("choices") or [None])[0]


def _is_last(event: Json) -> bool:
    ends = ("done", "message_stop", "response.completed", "response.incomplete")
    return event.get("type") in ends or bool(field(_choice(event), "finish_reason"))


def _calls_a_tool(event: Json) -> bool:
    holders = [event, event.get("item"), event.get("content_block"), *(event.get("output") or ())]
    holders += [field(_choice(event), name) for name in ("message", "delta")]
    return any(calls_of(each) for each in holders if each)


def _whole(body: Json) -> str:
    messages = body.get("output") or [field(_choice(body), "message") or body]
    return "".join(text_of(each, "") for each in messages if role_of(each) == "assistant")


def _piece(event: Json) -> str:
    if event.get("type") == "response.output_text.delta":
        return str(event["delta"])
    if event.get("type") == "content_block_delta":
        return str(event["delta"].get("text", ""))
    return text_of(field(_choice(event), "delta"), "")
