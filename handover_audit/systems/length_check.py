"""Find out by experiment whether a refusal is for the prompt's length, whatever its words."""

from collections.abc import Awaitable, Callable

import anyio
from inspect_ai.model import ChatMessage

from handover_audit.datasets_gen.tokens import MESSAGE_TOKENS, estimate_tokens
from handover_audit.systems.failures import Failure
from handover_audit.systems.request_style import is_tool_traffic

Send = Callable[[list[ChatMessage]], Awaitable[Failure | None]]
# Short, Padded, and the Refused prompt itself. Long and short follow the Thue-Morse sequence,
# which no fault that comes round in turn can match. Random faults match once in 65,000 at most.
_ORDER = "SPRSRSSRRSSRSRRS"
_CLEARLY = 1.2
"""Two prompts of the same estimated size may differ by this much in the server's tokens."""
_PADDING = "This line is only padding. "
_PADDED_BY = 1.25
_SHORT_CHARACTERS = 200


class LengthCheck:
    """Length is the cause if, time after time, the prompt is refused and its last words are not,
    and harmless text of its size is refused too."""

    def __init__(self) -> None:
        self._longest: list[ChatMessage] = []
        self._refused_from: dict[int, int] = {}
        """By HTTP status, the smallest size that has been shown to be too long."""
        self._lock = anyio.Lock()

    def answered(self, messages: list[ChatMessage]) -> None:
        self._longest = max(self._longest, messages, key=_characters)

    async def confirms(self, failure: Failure, messages: list[ChatMessage], send: Send) -> bool:
        size, short = _tokens(messages), _shortened(messages)
        if 2 * _tokens(short) > size:
            return False
        # One at a time. That also takes the load off a server that fails only when it is full.
        async with self._lock:
            if self._has_answered_more_than(size):
                return False
            if size >= self._refused_from.get(failure.status, size + 1):
                return True
            prompts = {"S": short, "P": _padded(messages), "R": messages}
            for step in _ORDER:
                refusal = await send(prompts[step])
                if refusal is None:
                    self.answered(prompts[step])
                same = (
                    refusal is not None and refusal.unexplained and refusal.status == failure.status
                )
                if not (refusal is None if step == "S" else same):
                    return False
            if self._has_answered_more_than(size):
                return False
            self._refused_from[failure.status] = size
            return True

    def _has_answered_more_than(self, size: int) -> bool:
        return _tokens(self._longest) >= _CLEARLY * size


def _characters(messages: list[ChatMessage]) -> int:
    return sum(len(message.text) for message in messages)


def _tokens(messages: list[ChatMessage]) -> int:
    return sum(estimate_tokens(message.text) + MESSAGE_TOKENS for message in messages)


def _shortened(messages: list[ChatMessage]) -> list[ChatMessage]:
    """With one of each kind of turn, since any of them may be what the server rejects."""
    turns: list[list[ChatMessage]] = []
    for message in messages:
        if message.role == "user" or not turns:
            turns.append([])
        turns[-1].append(message)
    *earlier, last = turns
    kinds: dict[object, list[ChatMessage]] = {}
    for turn in earlier:
        kinds.setdefault(tuple((m.role, is_tool_traffic(m), not m.text) for m in turn), turn)
    kept = [message for turn in (*kinds.values(), last) for message in turn]
    return [m.model_copy(update={"content": m.text[-_SHORT_CHARACTERS:]}) for m in kept]


def _padded(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Longer than the prompt, whether the server counts tokens or characters."""

    def padding(text: str) -> str:
        lines = max(
            len(text) / len(_PADDING), estimate_tokens(text) / estimate_tokens(_PADDING.strip())
        )
        return (_PADDING * int(_PADDED_BY * lines + 1)).strip()

    return [m.model_copy(update={"content": m.text and padding(m.text)}) for m in messages]
