"""Have a provider read a thread once, and take it from its cache for the thread's other prompts."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from inspect_ai.model import ChatMessage, ContentText

WRITE_PRICES = {"5m": 1.25, "1h": 2.0}
"""What Anthropic charges to cache a token, as a multiple of its list price, by lifetime."""


def with_breakpoint(messages: list[ChatMessage], shared: int) -> list[ChatMessage]:
    """The same text, with a cache breakpoint after its first `shared` characters."""
    for index, message in enumerate(messages):
        text = message.text
        if 0 < shared <= len(text):
            parts = [ContentText(text=text[:shared], cache_breakpoint=True)]
            parts += [ContentText(text=text[shared:])] * (shared < len(text))
            marked = message.model_copy(update={"content": parts})
            return [*messages[:index], marked, *messages[index + 1 :]]
        shared -= len(text)
    return messages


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
