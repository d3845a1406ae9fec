"""What the adapters share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from handover_audit.datasets_gen.messages import arguments_text, earlier_call
from handover_audit.errors import InputError
from handover_audit.text.messages import MessageCall, calls_of, text_of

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


def assistant_message(text: str, calls: Iterable[MessageCall]) -> OpenAIMessage:
    return {"role": "assistant", "content": text, "tool_calls": [earlier_call(*c) for c in calls]}


def shown_text(messages: Iterable[Any]) -> str:
    """The words in the messages and in their tool calls. Roles and ids could pass for values."""
    texts = []
    for message in messages:
        texts += [text_of(message), *(arguments_text(call.arguments) for call in calls_of(message))]
    return "\n".join(filter(None, texts))
