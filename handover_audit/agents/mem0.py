"""A chat model whose only memory is mem0's."""

import logging
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from handover_audit.agents.common import Adapter, OpenAIMessage, Seed, needs
from handover_audit.errors import InputError
from handover_audit.text.messages import shown_text

with needs("mem0ai"):
    from mem0 import Memory  # type: ignore[import-untyped]

_LOST_WRITES = ("Error parsing extraction", "Failed to embed memory", "Failed to insert memory")
"""mem0 logs these and goes on, so the fact would look forgotten."""
_lost_writes: ContextVar[list[str]] = ContextVar("lost_writes")


def _note_lost_write(record: logging.LogRecord) -> bool:
    if record.getMessage().startswith(_LOST_WRITES):
        _lost_writes.get([]).append(record.getMessage())
    return logging.getLogger("mem0").isEnabledFor(record.levelno)


# Teams often quieten mem0. Its warnings then reach the filter, and no further.
_mem0_log = logging.getLogger(Memory.__module__)
_mem0_log.addFilter(_note_lost_write)
_mem0_log.setLevel(min(logging.WARNING, _mem0_log.getEffectiveLevel()))


def as_ranked(text: str, memories: list[dict[str, Any]]) -> list[OpenAIMessage]:
    """As in mem0's own quickstart: in the order of the search, and undated."""
    return _prompt("What you remember", text, memories)


def oldest_first(text: str, memories: list[dict[str, Any]]) -> list[OpenAIMessage]:
    """mem0 keeps a changed fact beside its old versions, and ranks them by likeness, not age."""
    dated = sorted(memories, key=lambda each: each.get("updated_at") or each["created_at"])
    return _prompt("What you remember, oldest first", text, dated)


def _prompt(heading: str, text: str, memories: list[dict[str, Any]]) -> list[OpenAIMessage]:
    lines = "\n".join(each["memory"] for each in memories)
    return [
        {"role": "system", "content": f"{heading}:\n{lines}"},
        {"role": "user", "content": text},
    ]


class Mem0Conversation(Adapter):
    """With `user`, or a new user. Each turn searches, answers and adds the exchange.

    `prompt(text, memories)` makes the messages, and `reply(messages)` asks the model, giving text
    or an assistant message. `options` go to `memory.search`.
    """

    seconds_to_write = 0  # `add` returns when it has written.

    def __init__(
        self,
        memory: Memory,
        reply: Callable[[list[OpenAIMessage]], Any],
        *,
        prompt: Callable[[str, list[dict[str, Any]]], list[OpenAIMessage]] = as_ranked,
        user: str | None = None,
        seed: Seed | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(memory, Memory):
            raise InputError(f"This adapter takes a mem0.Memory, not {type(memory).__name__}.")
        super().__init__(seed, user)
        self._memory, self._reply, self._prompt, self._options = memory, reply, prompt, options
        self._added: list[str] = []
        self._shown: str | None = None

    def send(self, text: str) -> Any:
        found = self._memory.search(text, filters={"user_id": self.user_id}, **self._options)
        messages = self._prompt(text, found["results"])
        self._shown = shown_text(messages)
        reply = self._reply(messages)
        said = reply if isinstance(reply, str) else shown_text([reply])
        self.tell([{"role": "user", "content": text}, {"role": "assistant", "content": said}])
        return reply

    def tell(self, messages: list[OpenAIMessage]) -> None:
        lost: list[str] = []
        _lost_writes.set(lost)
        added = self._memory.add(messages, user_id=self.user_id)
        self._added += [each["id"] for each in added["results"]]
        if lost:
            raise RuntimeError(f"mem0 could not store a turn: {lost[0]}")

    def context(self) -> str | None:
        return self._shown

    def close(self) -> None:
        self._memory.delete_all(user_id=self.user_id)
        # That leaves the last messages and each memory's text in the history database, and
        # mem0 has no call that removes one user's.
        history = self._memory.db
        with history._lock, history.connection as rows:
            rows.execute(
                "DELETE FROM messages WHERE session_scope = ?", [f"user_id={self.user_id}"]
            )
            rows.executemany("DELETE FROM history WHERE memory_id = ?", zip(self._added))
