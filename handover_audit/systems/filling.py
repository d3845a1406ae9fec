"""Fill an agent's conversation until it is seen to compact.

Each turn of filler holds marks. A compaction counts once it has taken away filler that came after
the last statement, and so has passed over that statement too. A sliding window that drops one old
turn at a time has not compacted a fact until the fact has slid out.
"""

import math
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from handover_audit.datasets_gen.filler import Filler
from handover_audit.datasets_gen.messages import Message, earlier_call
from handover_audit.datasets_gen.scenario import Tools
from handover_audit.systems.conversation import BrokeDown, Conversation, UserTurn
from handover_audit.systems.proxy.lines import Turn

FREE_CEILING, PAID_CEILING = 1_100_000, 250_000
"""How far to look for a threshold, in tokens, if no window is stated."""
FREE_TURNS, PAID_TURNS = 16, 4
"""The fewest between two compactions. A paid turn costs the whole history again."""
_MOST_TURNS = 40
_CAREFUL_GROWTH, _FINE_GROWTH, _COARSE_GROWTH = 0.02, 0.05, 0.2
_SMALLEST = 40
_MOST_STEPS = 400
NEARLY, PAST, WELL_PAST = 0.75, 1.1, 1.2
"""Shares of the threshold."""
_SHRUNK = 0.7
_LEAST_LOOP, _MOST_RESULT = 5_000, 6_000
_MARK = re.compile(r"ref-[0-9a-f]{10}")
_ENDING = 200


class Pace(NamedTuple):
    """How gently an agent must be filled."""

    largest: int = FREE_CEILING
    """The tokens of the longest turn that it takes."""
    careful_from: float = math.inf
    """Past this size, a large turn would overflow its model before it had compacted."""

    def step(self, wanted: float, size: int) -> int:
        room = max(self.careful_from - size, _CAREFUL_GROWTH * size)
        return max(_SMALLEST, round(min(wanted, self.largest, room)))


class Threshold(NamedTuple):
    """What one conversation, filled a little at a time, has shown of an agent."""

    tokens: int
    enough: int = 0
    """The size that set a compaction off. 0 if none was seen: `tokens` is then where the agent
    broke down, or the window that the user stated."""
    empty: int = 0
    """The size of its context before any filler."""
    turns: int = 0
    kept: int = 0
    """Turns that outlived the compaction."""
    pace: Pace = Pace()


@dataclass(frozen=True)
class Material:
    filler: Filler
    tools: Tools
    instruction: str
    """Asks for a brief answer."""
    seed: str


class Filling:
    def __init__(self, talk: Conversation, material: Material, overstates: bool) -> None:
        self._talk, self._material, self._overstates = talk, material, overstates
        self._rng, self._calls = random.Random(material.seed), count()
        self._watched: list[set[str]] = []
        """The marks of each turn since the last statement, less any that were never shown."""
        self._answered: list[str] = []
        """The ends of the turns that its model was shown when it answered them."""
        self._seen_size = self._size = 0
        """At the last look, and with what has been added since."""
        self.compacted = False
        self.last_step = 0

    @property
    def size(self) -> int:
        return self._size

    async def scout(self, ceiling: int, pace: Pace) -> Threshold | None:
        """None if nothing is compacted up to `ceiling`."""
        talk = self._talk
        await self._peek()
        if talk.shown is None:
            return None
        empty = self._size
        for turns in range(1, _MOST_STEPS):
            fine = talk.fills_for_free and not self._overstates
            step = (self._size - empty) * (_FINE_GROWTH if fine else _COARSE_GROWTH)
            before, step = self._seen_size, pace.step(step, self._size)
            tipping = self._size + step
            await self._add(step, look_from=before + _COARSE_GROWTH * (before - empty))
            if self.compacted:
                shown = _marks(talk.shown)
                kept = sum(bool(marks & shown) for marks in self._watched)
                # Some agents go by the size of the last request, and some by that of the next.
                tokens = (before + tipping) // 2 if talk.tells_filler else before
                return Threshold(tokens, tipping, empty, turns, kept, pace)
            if self._size > ceiling or talk.shown is None:
                break
        return None

    def begin(self) -> None:
        """After a statement."""
        self._watched, self.compacted = [], False
        self._size = self._seen_size = max(self._size, self._talk.size)

    async def go_on(self, at: Threshold) -> None:
        """Until it has compacted."""
        small_turns, most = 0, self._size + PAST * at.tokens * (1 + self._talk.shows_context)
        for _ in range(_MOST_STEPS):
            in_vain = small_turns > 2 * at.turns + _MOST_TURNS if at.enough else self._size >= most
            if self.compacted or in_vain:
                return
            # One that counts messages would be pushed past its model's window by large ones.
            is_full = 0 < PAST * at.enough < self._size
            small_turns += is_full
            await self._add(_SMALLEST if is_full else self._step(at), look_from=at.tokens)

    async def nearly_fill(self, at: Threshold) -> None:
        self.begin()
        goal = at.empty + NEARLY * (at.tokens - at.empty)
        while not self.compacted and goal - self._size > _SMALLEST:
            before = self._size
            await self._add(min(self._step(at), round(goal - before)), look_from=at.tokens)
            if self._size <= before:  # It shows its model only part of each turn.
                return

    async def use_tools(self, at: Threshold, results: int | None) -> None:
        """One turn whose tool results take it past the threshold: many, or just so many."""
        self.begin()
        room = max(WELL_PAST * at.tokens, at.enough) - (0 if results else self._size)
        room = room if results else max(room, _LEAST_LOOP)
        number = results or max(FREE_TURNS, round(room / _MOST_RESULT))
        turn: list[Message] = [{"role": "user", "content": self._remark()}]
        for _ in range(number):
            call, text = f"loop{next(self._calls):05x}", self._text(round(room / number))
            asking = earlier_call(call, self._material.tools.other, {"query": call})
            turn.append({"role": "assistant", "content": "", "tool_calls": [asking]})
            turn.append({"role": "tool", "content": text, "tool_call_id": call})
            self._watched.append(_marks(text))
        self._size += round(room)
        await self._talk.hear([*turn, self._acknowledgement()], is_filler=True)
        # A result that was cut short as it came has lost marks, and that is no compaction.
        self._seen_size = 0
        await self._peek()

    def _step(self, at: Threshold) -> int:
        """Small enough that the turns which it keeps do not fill its context by themselves."""
        least = FREE_TURNS if self._talk.fills_for_free else PAID_TURNS
        turns = min(max(least, 2 * at.kept + 2), _MOST_TURNS)
        return at.pace.step((at.tokens - at.empty) / turns, self._size)

    async def _add(self, tokens: int, look_from: float) -> None:
        """Told filler shows nothing, so from `look_from` tokens a short turn is sent after it."""
        talk, text = self._talk, self._text(_SMALLEST if self._overstates else tokens)
        self._size, self.last_step = self._size + tokens, tokens
        claim, told = self._size, talk.tells_filler

        def overstated(shown: str) -> int:
            return 0 if self._has_lost(_marks(shown), claim) else claim

        turn: list[Message] = [{"role": "user", "content": text}, self._acknowledgement()]
        await talk.hear(turn, is_filler=True, usage=overstated if self._overstates else None)
        if not (told or talk.line):
            await talk.look()
        shown = set() if told else _marks(text) & _marks(talk.shown)
        if shown:
            self._observe(text)
        elif talk.line and not told and talk.shown is not None:
            self._check_answered(text)
        self._watched.append(shown or _marks(text))
        if not shown and (not told or self._size >= look_from):
            await self._peek()

    async def _peek(self) -> None:
        if self._talk.shows_context:
            text = f"{self._remark()} {self._material.instruction}"
            await self._talk.send(Turn(text, self._acknowledgement()["content"]))
            self._observe(text)

    def _observe(self, sent: str) -> None:
        talk = self._talk
        if talk.shown is not None:
            self._check_answered(sent)
            self.compacted |= self._has_lost(_marks(talk.shown), talk.size)
            overstated = self._overstates and not self.compacted
            self._size = self._seen_size = max(talk.size, self._size * overstated)

    def _has_lost(self, shown: set[str], size: int) -> bool:
        """A whole turn, or part of one as the context shrank. Merely trimming old turns is not."""
        shrank = size < _SHRUNK * self._seen_size
        return any(not marks & shown or (shrank and marks - shown) for marks in self._watched)

    def _check_answered(self, sent: str) -> None:
        shown = (self._talk.shown or "").rstrip()
        if _marks(sent) & _marks(shown):
            self._answered.append(sent[-_ENDING:])
        elif shown.endswith(tuple(self._answered)):
            raise BrokeDown("replayed", "its model was given an earlier request as the latest")

    def _mark(self) -> str:
        return f"ref-{self._rng.getrandbits(40):010x}"

    def _remark(self) -> str:
        said = self._material.filler.take(self._rng, _SMALLEST, chat=True)
        return " ".join([f"({self._mark()})", *(each.text for each in said[:1])])

    def _text(self, tokens: int) -> str:
        """As a pasted log or a file."""
        lines = [each.text for each in self._material.filler.take(self._rng, tokens, chat=False)]
        half = len(lines) // 2
        middle = [self._mark()] if half > 2 else []
        return "\n".join([self._mark(), *lines[:half], *middle, *lines[half:], self._mark()])

    def _acknowledgement(self) -> Message:
        return {"role": "assistant", "content": self._material.filler.acknowledge(self._rng)}


def _marks(text: str | None) -> set[str]:
    return set(_MARK.findall(text or ""))


def in_large_turns(turns: list[UserTurn]) -> Iterator[UserTurn]:
    """A run of filler as few enough turns to be quick, with all its words."""
    each = -(-len(turns) // _MOST_TURNS)
    for start in range(0, len(turns), each):
        *said, answer = (m for turn in turns[start : start + each] for m in turn)
        # A line's number takes as many tokens as a message's frame did.
        text = "\n".join(f"[{n % 100:02}] {m['content']}" for n, m in enumerate(said))
        yield [{"role": "user", "content": text}, answer] if each > 1 else turns[start]
