"""Have a provider read a thread once, and take it from its cache for the thread's other prompts."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
from inspect_ai.model import ChatMessage, ContentText, GenerateConfig, Model, ModelName

from handover_audit.datasets_gen.streams import digest
from handover_audit.systems.wire import with_mark

WRITE_PRICES = {"5m": 1.25, "1h": 2.0}
"""What Anthropic charges to cache a token, as a multiple of its list price, by lifetime."""
_MAY_SERVE_GPT = ("openai", "openrouter", "openai-api", "handover-endpoint")
_EXPLICIT = {"mode": "explicit"}
_INPUT_ROLES = ("system", "user")
"""OpenAI takes a breakpoint in no other message."""


def for_the_cache(
    model: Model, messages: list[ChatMessage], shared: int
) -> tuple[list[ChatMessage], GenerateConfig]:
    """The request, marked so that only its first `shared` characters are paid for as a write.

    Most providers match any prefix, and may put a line break between a message's parts. They get
    no mark.
    """
    api, given, config = ModelName(model).api, model.config, GenerateConfig()
    if given.cache_prompt is False:
        return messages, config
    # Requests with one key go to one machine. Inspect's own key differs with each sample.
    prefix = "".join(message.text for message in messages)[:shared]
    system = messages[0].text if messages[0].role == "system" else ""
    key = digest(prefix)[:32] if prefix != system else None
    if api == "openrouter" and key:
        config.extra_headers = {"x-session-id": key} | (given.extra_headers or {})
    if api == "anthropic":
        if not shared and given.cache_prompt is None:
            config.cache_prompt = False
        messages = _with_breakpoint(messages, shared, (*_INPUT_ROLES, "assistant"))
    elif api == "openrouter" and model.name.startswith("anthropic/"):
        config.cache_prompt = False  # Inspect's own marks follow the question.
        mark = {"cache_control": {"type": "ephemeral"}}
        messages = _with_breakpoint(messages, shared, _INPUT_ROLES, mark)
    elif _is_gpt_with_breakpoints(model):
        body: dict[str, Any] = {"prompt_cache_options": _EXPLICIT}
        if api == "openai":
            # Inspect sends that option itself, at OpenAI's address and only with a breakpoint.
            # Without it the whole prompt is written. One line is too short to be cached.
            vars(model.api)["explicit_prompt_cache"] = True
            body, shared = {}, shared or len(messages[0].text.partition("\n")[0])
        if key and "prompt_cache_key" not in model.model_args:
            body["prompt_cache_key"] = key
        config.extra_body = body | (given.extra_body or {})
        mark = {"prompt_cache_breakpoint": _EXPLICIT}
        messages = _with_breakpoint(messages, shared, _INPUT_ROLES, mark)
    return messages, config


def _is_gpt_with_breakpoints(model: Model) -> bool:
    if ModelName(model).api not in _MAY_SERVE_GPT or model.name.startswith(("azure/", "bedrock/")):
        return False
    from inspect_ai.model._openai import supports_explicit_prompt_cache

    allowed = model.model_args.get("explicit_prompt_cache", True)
    return allowed and supports_explicit_prompt_cache(model.name.rpartition("/")[2])


def _with_breakpoint(
    messages: list[ChatMessage],
    shared: int,
    roles: tuple[str, ...],
    mark: dict[str, Any] | None = None,
) -> list[ChatMessage]:
    """The same text, marked as late in its first `shared` characters as `roles` allow."""
    last: tuple[int, int] | None = None
    for index, message in enumerate(messages):
        if shared > 0 and message.role in roles and message.text[:shared].strip():
            last = index, shared
        shared -= len(message.text)
    if last is None:
        return messages
    index, length = last
    text = messages[index].text
    parts = [ContentText(text=text[:length], cache_breakpoint=True)]
    if text[length:]:
        parts.append(ContentText(text=text[length:]))
    marked = messages[index].model_copy(update={"content": parts})
    return [*messages[:index], with_mark(marked, mark) if mark else marked, *messages[index + 1 :]]


class FirstRequests:
    """A prefix is cached only once a request for it is answered, so the others wait for one."""

    def __init__(self) -> None:
        self._landed: set[int] = set()
        self._under_way: dict[int, anyio.Event] = {}

    @asynccontextmanager
    async def turn(self, messages: list[ChatMessage], shared: int) -> AsyncIterator[None]:
        prefix = hash("".join(message.text for message in messages)[:shared])
        if prefix in self._under_way:
            await self._under_way[prefix].wait()
        if not shared or prefix in self._landed:
            yield
            return
        self._under_way[prefix] = anyio.Event()
        try:
            yield
        finally:
            self._landed.add(prefix)
            self._under_way.pop(prefix).set()
