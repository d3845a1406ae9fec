"""What the adapters share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from handover_audit.datasets_gen.messages import arguments_text, earlier_call
from handover_audit.errors import InputError

OpenAIMessage = dict[str, Any]

NOT_RUN = "Done."
"""The result stored for a tool call that was taken as the answer. APIs refuse a call with none."""


@contextmanager
def needs(package: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"This adapter needs {package} ({error}). Run: pip install {package}"
        ) from error


def new_id() -> str:
    return f"handover-audit-{uuid4().hex}"


def assistant_message(text: str, calls: Iterable[tuple[Any, str, Any]]) -> OpenAIMessage:
    """`calls` are (id, tool, arguments)."""
    return {"role": "assistant", "content": text, "tool_calls": [earlier_call(*c) for c in calls]}


def shown_text(content: Any) -> str:
    """The words in messages or content blocks. Roles and ids could pass for values."""
    if isinstance(content, str):
        return content
    if isinstance(content, dict):
        if "arguments" in content:
            return arguments_text(content["arguments"])
        keys = ("content", "text", "output", "summary", "tool_calls", "function")
        content = [content.get(key) for key in keys]
    if isinstance(content, list | tuple):
        return "\n".join(filter(None, map(shown_text, content)))
    return ""
