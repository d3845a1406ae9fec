"""One conversation's requests: which of them answer the user, and which the proxy may answer.

A summariser, a memory writer and a guard all quote the user's turn too. So a request is answered
here only if it is framed like one whose real response the agent has passed on as its reply.
"""

from collections import Counter, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from handover_audit.datasets_gen.messages import ToolCall
from handover_audit.systems.failures import Failure
from handover_audit.systems.proxy.reading import Frame, Json, ModelRequest, Voice
from handover_audit.text.messages import shown_text
from handover_audit.text.thinking import strip_thinking

MOST_REPEATS, MOST_REQUESTS = 12, 200
"""In one turn, of requests that end alike and of all. More is a loop."""
_COMPARED_CHARACTERS = 2_000


class Exchange(NamedTuple):
    voice: Voice
    frame: Frame | None
    after_result: bool
    shown: str
    encrypted: bool
    tokens: int
    tools: list[Json]
    said: str
    free: bool
    calls_a_tool: bool


@dataclass
class Turn:
    text: str
    answer: str | None = None
    """For a turn that is only filler."""
    calls: deque[ToolCall] = field(default_factory=deque)
    """Those that the proxy has the agent make first."""
    usage: Callable[[str], int] | None = None
    """The prompt tokens to claim at least, for what the request shows."""
    exchanges: list[Exchange] = field(default_factory=list)
    calling: bool = False
    repeats: Counter[Hashable] = field(default_factory=Counter)

    @property
    def looped(self) -> bool:
        counts = self.repeats
        return counts.total() > MOST_REQUESTS or max(counts.values(), default=0) > MOST_REPEATS


@dataclass
class Habits:
    """What the agent's turns have shown, in any conversation."""

    voices: set[Voice] = field(default_factory=set)
    frames: dict[Frame, tuple[str, str]] = field(default_factory=dict)
    """Each with what the model writes around the reply, such as JSON."""
    barred: set[Frame] = field(default_factory=set)
    chains: bool = False
    """The server keeps its history, and so must see every turn."""

    @property
    def can_answer(self) -> bool:
        return not self.chains and bool(self.frames.keys() - self.barred)


class MisplacedAnswer(Exception):
    """The proxy answered a request that was not the agent's reply. It will not do so again."""


class Line:
    def __init__(self, url: str, habits: Habits) -> None:
        self.url, self.habits = url, habits
        self.turn: Turn | None = None
        self.failures: dict[Hashable, Failure] = {}
        """Those not made good by the same request, or by a shorter one if it was too long."""
        self.pending = 0
        self.was_called = False

    def own_answer(self, request: ModelRequest) -> str | ToolCall | None:
        turn, habits = self.turn, self.habits
        habits.chains |= request.is_chained
        if turn is None or habits.chains or request.voice not in habits.voices:
            return None
        frame = request.frame(turn.text)
        around = habits.frames.get(frame) if frame and frame not in habits.barred else None
        goes_on = turn.calling and request.ends_with_result
        if not (goes_on or (around and not any(each.free for each in turn.exchanges))):
            return None
        turn.calling = bool(turn.calls)
        if turn.calls:
            return turn.calls.popleft()
        return turn.answer and turn.answer.join(around or ("", ""))

    def is_looping(self, request: ModelRequest) -> bool:
        """Counts a request that is to go upstream."""
        if self.turn is None:
            return False
        ending = shown_text(request.messages[-2:])[-_COMPARED_CHARACTERS:]
        self.turn.repeats[request.voice, ending] += 1
        return self.turn.looped

    def note(
        self,
        turn: Turn | None,
        request: ModelRequest,
        tokens: int,
        said: str,
        free: bool,
        calls_a_tool: bool = False,
    ) -> None:
        self.failures.pop(job_of(request, turn), None)
        if turn is None:
            return
        if free:  # A long loop of calls would hold the history many times over.
            turn.exchanges = [each for each in turn.exchanges if each.said or not each.free]
        frame, said = request.frame(turn.text), strip_thinking(said).strip()
        shown = request.text, request.encrypted, tokens, request.tools
        turn.exchanges.append(
            Exchange(
                request.voice, frame, request.ends_with_result, *shown, said, free, calls_a_tool
            )
        )

    def finish(self, reply: str) -> tuple[str, Exchange | None]:
        """The reply without any summary that came with it, and the request that it answers.

        There is none to show where the server keeps the history.
        """
        turn, self.turn, habits = self.turn, None, self.habits
        assert turn
        reply, exchanges = reply.strip(), list(turn.exchanges)
        passed_on = [
            e for e in exchanges if e.said and reply and (e.said in reply or reply in e.said)
        ]
        for each in exchanges:
            if each.free and each.said and each.frame and str(turn.answer).strip() not in reply:
                habits.barred.add(each.frame)
                raise MisplacedAnswer
        answers = [each for each in passed_on if not _is_summary(each, exchanges, reply, habits)]
        for each in passed_on:
            if each not in answers:
                reply = reply.replace(each.said, "", 1).strip()
        for each in reversed(_after_the_answer(answers)):
            answers.pop()
            reply = "".join(reply.rsplit(each.said, 1)).strip()
        if len(answers) == 1:
            self._learn(answers[0], reply, turn)
        known = [each for each in exchanges if each.voice in habits.voices]
        return reply, None if habits.chains else next(reversed(answers or known), None)

    def _learn(self, answer: Exchange, reply: str, turn: Turn) -> None:
        self.habits.voices.add(answer.voice)
        if answer.frame and not answer.free:
            before, _, after = answer.said.partition(reply)
            if answer.said in reply:
                self.habits.frames[answer.frame] = "", ""
            elif turn.answer:  # What stands around a statement's reply may store that statement.
                self.habits.frames[answer.frame] = before, after


def job_of(request: ModelRequest, turn: Turn | None) -> Hashable:
    replies = turn and (request.ends_with_result or request.frame(turn.text))
    return "reply" if replies else request.voice


def _after_the_answer(answers: list[Exchange]) -> list[Exchange]:
    """An agent may answer, compact, and then tell its model to continue. That is no answer."""
    for place, (last, following) in enumerate(pairwise(answers), 1):
        has_answered = (last.frame or last.after_result) and not last.calls_a_tool
        if has_answered and not following.frame and following.tokens < last.tokens:
            return answers[place:]
    return []


def _is_summary(exchange: Exchange, turn: list[Exchange], reply: str, habits: Habits) -> bool:
    """Whether a response that the agent showed its user was written for its own use."""
    known = [each for each in turn if each.voice in habits.voices]
    if exchange not in known:
        answered = any(
            each.said and each.said != exchange.said and each.said in reply for each in known
        )
        return answered and not exchange.tools
    # In the agent's own voice, it answers no turn or result, and then stands for the history.
    later = known[known.index(exchange) + 1 :]
    return not (exchange.free or exchange.frame or exchange.after_result) and any(
        each.tokens < exchange.tokens and exchange.said in each.shown for each in later
    )
