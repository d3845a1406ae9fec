"""A request as one model will take it: what it rejects, and how much room it needs to think."""

import re
import zlib
from dataclasses import dataclass, replace
from itertools import groupby

from inspect_ai.model import ChatMessage, ChatMessageUser

from handover_audit.systems.failures import Failure

ROOM = (256, 4_096, 32_768)
"""Reply limits, tried in turn. The last is only for a model that is seen to think."""
# These serve open models, and left alone let a small one talk until its window is full.
NEED_A_LIMIT = (
    *("handover-endpoint", "handover-lm-eval", "openai-api", "hf"),
    *("ollama", "vllm", "sglang", "llama-cpp-python"),
)
_REPLY_LIMIT = re.compile(r"max_(\w+_)?tokens|in the (completion|output)|output tokens", re.I)
_TURNS = re.compile(
    r"\balternat(e|ing)\b|(consecutive|successive) \W?(user|messages|turns|roles)"
    r"|(user|messages|turns)\W? in a row",
    re.I,
)
_SYSTEM = re.compile(
    r"system\W? (role|message|prompt|instruction)|role.{0,60}\bsystem\b|developer instruction", re.I
)
_LOOP_CHARACTERS = 1_500
_LOOP_SHRINKS_TO = 0.25


@dataclass(frozen=True)
class RequestStyle:
    greedy: bool = False
    room: int | None = None
    joins_turns: bool = False
    folds_system: bool = False
    renames_limit: bool = False
    """The reply limit is sent as `max_completion_tokens`."""
    takes_schema: bool | None = None
    """None until a request with a response schema has been answered."""
    thinks: bool = False
    opens_thinking: bool = False
    """The chat template opens the thinking block, so the reply shows only its end."""

    def shape(self, messages: list[ChatMessage]) -> list[ChatMessage]:
        if self.folds_system:
            messages = [
                ChatMessageUser(content=m.text) if m.role == "system" else m for m in messages
            ]
        if not (self.joins_turns or self.folds_system):
            return messages
        # Each tool result answers a call of its own.
        kinds = groupby(messages, key=lambda m: id(m) if is_tool_traffic(m) else m.role)
        runs = (list(run) for _, run in kinds)
        return [
            run[0].model_copy(update={"content": "\n\n".join(m.text for m in run)}) for run in runs
        ]

    def after(
        self, failure: Failure, messages: list[ChatMessage], structured: bool
    ) -> "RequestStyle | None":
        """The next thing to try, if something that we chose may have caused the refusal."""
        about_size = failure.kind in ("too_long", "over_cap")
        if not (about_size or failure.kind in ("other", "busy")):
            return None
        if not about_size and (named := self._without_what_is_named(failure.words, messages)):
            return named
        # Servers count the reply's limit against a window or a cap, and refuse a prompt that fits.
        if self.room and _REPLY_LIMIT.search(failure.words) and failure.kind != "over_cap":
            return replace(self, room=None)
        if self.room and self.room > ROOM[0] and (about_size or failure.unexplained):
            return replace(self, room=None)
        if structured and self.takes_schema is None and failure.unexplained:
            return replace(self, takes_schema=False)
        return None

    def _without_what_is_named(
        self, words: str, messages: list[ChatMessage]
    ) -> "RequestStyle | None":
        if not self.renames_limit and "max_completion_tokens" in words:
            return replace(self, renames_limit=True)
        if self.greedy and "temperature" in words.lower():
            return replace(self, greedy=False)
        joined, folded = replace(self, joins_turns=True), replace(self, folds_system=True)
        # Some templates say "roles must alternate" of a system message too.
        tries = [joined, folded] if _TURNS.search(words) else [folded] * bool(_SYSTEM.search(words))
        roles = self._roles(messages)
        return next((each for each in tries if each._roles(messages) != roles), None)

    def with_more_room(self, text: str, thinking: bool) -> "RequestStyle | None":
        """After a reply that ran out of tokens. One that goes round in circles gets no more."""
        steps = ROOM if thinking or self.thinks else ROOM[:-1]
        if self.room is None or self.room >= steps[-1] or (_loops(text) and not thinking):
            return None
        return replace(self, room=next(step for step in steps if step > self.room))

    def _roles(self, messages: list[ChatMessage]) -> list[str]:
        return [message.role for message in self.shape(messages)]


def is_tool_traffic(message: ChatMessage) -> bool:
    return message.role == "tool" or bool(getattr(message, "tool_calls", None))


def _loops(text: str) -> bool:
    tail = text[-_LOOP_CHARACTERS:].encode(errors="replace")
    return len(zlib.compress(tail)) < _LOOP_SHRINKS_TO * len(tail)
