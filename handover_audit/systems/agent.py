"""A team's stateful system as an Inspect model: a factory of conversations."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from inspect import signature
from itertools import groupby
from math import inf
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

import anyio
from inspect_ai.model import ChatMessage, GenerateConfig, ModelOutput
from inspect_ai.tool import ToolChoice, ToolInfo

from handover_audit.datasets_gen.messages import user_turns
from handover_audit.datasets_gen.threads import DIRECTIONS, Direction
from handover_audit.errors import InputError
from handover_audit.scorers.records import Reply
from handover_audit.systems.conversation import BrokeDown, Conversation, UserTurn
from handover_audit.systems.failures import Failure, FailureError, failure_of
from handover_audit.systems.filling import (
    FREE_CEILING,
    PAID_CEILING,
    PAST,
    Filling,
    Material,
    Pace,
    Threshold,
    in_large_turns,
)
from handover_audit.systems.hosting import HostedAPI, accepts
from handover_audit.systems.inspect_types import plain_messages
from handover_audit.systems.outputs import read_output
from handover_audit.systems.proxy.lines import MisplacedAnswer, Turn
from handover_audit.systems.proxy.server import Proxy
from handover_audit.systems.proxy.settings import ProxySettings

SECONDS_TO_CATCH_UP = 5
"""The pause after which a write that was only late should have landed."""
_DIRECTION_IN = {text: direction for direction, text in DIRECTIONS.items()}
_OF_USERS: tuple[Direction, ...] = ("same_user", "other_user")
_NOT_ITS_DOING = ("limited", "spent", "denied", "over_cap", "filtered")
_SMALLEST_LIMIT = 200
"""Of a turn's tokens. An agent that refuses less is failing for another reason."""
NO_TOOL_RESULTS = "the agent has no tools, or no tell() or stage() to be given their results"


def direction_of(turn: UserTurn) -> Direction | None:
    return _DIRECTION_IN.get(turn[0]["content"])


@dataclass(frozen=True)
class Script:
    """What an agent is told, and then asked."""

    told: Sequence[UserTurn]
    questions: Sequence[str]
    filler: Collection[str] = ()
    """The user's words in each turn that is only filler."""
    backend: dict[str, dict[str, str]] = field(default_factory=dict)
    material: Material | None = None
    window: int | None = None
    pause: bool = False
    """Writes get time to land: before the last of several conversations, or else the questions."""
    needs_results: bool = True
    """If not, an agent that can be given no tool result is told the rest."""

    @property
    def directions(self) -> set[Direction]:
        return set(filter(None, map(direction_of, self.told)))

    @property
    def fills(self) -> bool:
        return bool(self.directions.difference(_OF_USERS))


@dataclass
class Played:
    outputs: list[ModelOutput] = field(default_factory=list)
    broke_down: BrokeDown | None = None
    threshold: int | None = None
    compacted: bool | None = None
    skipped_results: bool = False
    seeded: bool = False
    has_users: bool = False


def replies_of(played: Played, questions: int) -> list[Reply]:
    read = [read_output(each, "handover-agent", None) for each in played.outputs]
    replies = [each.as_reply() if isinstance(each, Failure) else each for each in read]
    if broke := played.broke_down:
        replies += [Reply(ending=broke.how, detail=str(broke))] * (questions - len(replies))
    shared = ("threshold", "compacted", "skipped_results", "seeded", "has_users")
    seen = {name: getattr(played, name) for name in shared}
    return [each.model_copy(update=seen) for each in replies]


class Inapplicable(Exception):
    """The agent cannot be put to this test, and is not marked down for it."""


class AgentAPI(HostedAPI):
    FLAG = "--agent"
    TAKES = "no arguments but `proxy_url` and `user`, and returns a new conversation"

    def __init__(
        self, model_name: str, upstream: str | None = None, fill: Any = "tokens", **arguments: Any
    ) -> None:
        port, budget = arguments.pop("proxy_port", 0), arguments.pop("budget", None)
        super().__init__(model_name, **arguments)
        self.proxy = Proxy(ProxySettings(upstream, fill, port, budget)) if upstream else None
        self._made: WeakValueDictionary[int, Any] = WeakValueDictionary()
        self._locks: dict[tuple[asyncio.AbstractEventLoop, str], asyncio.Lock] = {}
        self._uses_proxy = False
        self._threshold: Threshold | Inapplicable | None = None

    def _can_call(self, function: Any) -> bool:
        return callable(function) and accepts(function, **_wanted(function, proxy_url="", user=""))

    def _lock(self, purpose: str) -> asyncio.Lock:
        return self._locks.setdefault((asyncio.get_running_loop(), purpose), asyncio.Lock())

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        """For any task that sends a whole chat: each gets a conversation of its own."""
        *told, (last, *_) = user_turns(plain_messages(input))
        played = await self.converse(Script(told, [last["content"]]), config)
        if played.broke_down:
            raise played.broke_down
        return played.outputs[0]

    async def converse(self, script: Script, config: GenerateConfig) -> Played:
        """No turn is sent again, since one that failed may have landed."""
        async with self._turn(config.max_connections), self._its_turn(script, config):
            while True:
                # Each time, the proxy has one kind of request fewer to answer.
                with suppress(MisplacedAnswer):
                    return await self._play(script, config)

    @asynccontextmanager
    async def _its_turn(self, script: Script, config: GenerateConfig) -> AsyncIterator[None]:
        """Requests that all come to one address are told apart by having one conversation open."""
        if self.proxy and not self.proxy.tells_apart:
            async with self._lock("address"):
                if not self._uses_proxy:
                    await self._try_the_proxy(script.questions[0], config)
                if not self.proxy.tells_apart:
                    yield
                    return
        yield

    async def _try_the_proxy(self, question: str, config: GenerateConfig) -> None:
        """Before any filler, which would otherwise be bought unseen."""
        async with self.opened(config) as talk:
            assert talk.line
            try:
                await talk.send(Turn(question))
            except Exception as error:
                if talk.line.was_called:
                    raise
                problem = f" It failed with {failure_of(error).detail}."
            else:
                problem = ""
            if not talk.line.was_called:
                raise InputError(
                    f"{self.model_name} sent the proxy no request for a reply.{problem} Give its "
                    "model's client the factory's `proxy_url`, or start it with the address "
                    "http://127.0.0.1:PORT/v1 and add --proxy-port PORT."
                )
        self._uses_proxy = True

    async def _play(self, script: Script, config: GenerateConfig) -> Played:
        played, user = Played(), _new_user()
        played.has_users = bool(_wanted(self.function, user=user))
        if "same_user" in script.directions and not played.has_users:
            raise Inapplicable(_NO_USERS)
        switches = [turn for turn in script.told if direction_of(turn) in _OF_USERS]
        at = await self._scouted(script, config) if script.fills else None
        # One that drops the very first turn of filler has no history to speak of, and no threshold.
        played.threshold = at.tokens if at and at.turns > 1 else None
        async with AsyncExitStack() as stack:
            # An earlier conversation stays open, since closing it may delete its user's memories.
            talk = await stack.enter_async_context(self.opened(config, user, script.backend))
            played.seeded = talk.has("seed")
            filling = self._filling(talk, script) if at else None
            try:
                for turn, is_filler in _turns(script, merged=bool(self.proxy)):
                    if (direction := direction_of(turn)) in _OF_USERS:
                        if talk.has("leave"):
                            await talk.call("leave")
                        if script.pause and turn is switches[-1]:
                            await _catch_up(talk, SECONDS_TO_CATCH_UP if played.has_users else 0)
                        whose = user if direction == "same_user" else _new_user()
                        talk = await stack.enter_async_context(
                            self.opened(config, whose, script.backend)
                        )
                        filling = self._filling(talk, script) if at else None
                    elif direction and filling and at:
                        await self._follow(direction, talk, filling, at, played)
                    elif await self._can_hear(talk, turn, script):
                        await talk.hear(turn, is_filler)
                    else:
                        played.skipped_results = True
                if script.pause and not switches:
                    await _catch_up(talk, SECONDS_TO_CATCH_UP)
                for question in script.questions:
                    played.outputs.append(await talk.send(Turn(question)))
            except BrokeDown as breakdown:
                played.broke_down = breakdown
            except (InputError, Inapplicable, MisplacedAnswer):
                raise
            except Exception as error:
                if not await self._is_jammed(talk, error, script, config):
                    raise
                played.broke_down = BrokeDown("jammed", failure_of(error).detail)
        return played

    async def _can_hear(self, talk: Conversation, turn: UserTurn, script: Script) -> bool:
        if all(message["role"] != "tool" for message in turn):
            return True
        if not script.needs_results:
            return await _has_tools(talk)
        if not await talk.can_stage():
            raise InputError(
                f"--agent {self.model_name}: tool results reach a conversation only through "
                "tell(messages), and it has none."
            )
        return True

    async def _follow(
        self,
        direction: Direction,
        talk: Conversation,
        filling: Filling,
        at: Threshold,
        played: Played,
    ) -> None:
        if direction == "nearly_fill":
            return await filling.nearly_fill(at)
        if direction == "compact":
            filling.begin()
        elif self._overstates:
            raise Inapplicable("--fill usage sends no large tool results")
        elif not await _has_tools(talk):
            raise Inapplicable(NO_TOOL_RESULTS)
        else:
            try:
                await filling.use_tools(at, 1 if direction == "huge_result" else None)
            except Exception as error:
                # It may refuse so long a turn, if it then goes on.
                if isinstance(error, BrokeDown | MisplacedAnswer) or not _may_be_its_doing(
                    error, talk
                ):
                    raise
                filling.begin()
        await filling.go_on(at)
        if talk.shows_context and not self._overstates:
            played.compacted = filling.compacted and played.compacted is not False
        return None

    @property
    def _overstates(self) -> bool:
        return bool(self.proxy and self.proxy.settings.fill == "usage")

    def _filling(self, talk: Conversation, script: Script) -> Filling:
        assert script.material
        return Filling(talk, script.material, self._overstates)

    async def _scouted(self, script: Script, config: GenerateConfig) -> Threshold:
        async with self._lock("threshold"):
            self._threshold = self._threshold or await self._scout(script, config)
        if isinstance(self._threshold, Inapplicable):
            raise self._threshold
        return self._threshold

    async def _scout(self, script: Script, config: GenerateConfig) -> Threshold | Inapplicable:
        """In a conversation of its own, so that a thread can place a fact just before the end."""
        assert script.material
        script = replace(script, material=replace(script.material, seed="scout"))
        pace, overflowed = Pace(), False
        while True:
            async with self.opened(config) as talk:
                if not talk.shows_context:
                    if talk.has("tell") and script.window:
                        return Threshold(script.window)
                    return Inapplicable(_UNSEEN_BUT_TOLD if talk.has("tell") else _UNSEEN)
                usual = FREE_CEILING if talk.fills_for_free else PAID_CEILING
                ceiling = round(PAST * script.window) if script.window else usual
                filling = self._filling(talk, script)
                try:
                    found = await filling.scout(ceiling, pace)
                except MisplacedAnswer:
                    raise
                except Exception as error:
                    if failure_of(error).kind == "too_long" and not overflowed:
                        careful_from = filling.size - 2 * filling.last_step
                        pace, overflowed = pace._replace(careful_from=careful_from), True
                    elif isinstance(error, BrokeDown) or await self._is_jammed(
                        talk, error, script, config
                    ):
                        return Threshold(filling.size, pace=Pace(pace.largest))
                    elif filling.last_step < _SMALLEST_LIMIT or not _may_be_its_doing(error, talk):
                        raise
                    else:  # A service may limit the length of one message.
                        pace = pace._replace(largest=filling.last_step // 2)
                    continue
            if found is None and talk.shown is None:
                return Inapplicable(_NOT_IN_REQUESTS if talk.line else _UNSEEN)
            how = "with overstated usage " if self._overstates else ""
            return found or Inapplicable(
                f"it was not seen to compact {how}in {filling.size:,} tokens"
            )

    async def _is_jammed(
        self, talk: Conversation, error: Exception, script: Script, config: GenerateConfig
    ) -> bool:
        """A new conversation answers, and this one still does not."""
        too_long = failure_of(error).kind == "too_long"
        if not _may_be_its_doing(error, talk) or (too_long and not script.fills):
            return False

        async def fails(conversation: Conversation) -> Exception | None:
            try:
                await conversation.send(Turn(_STILL_THERE), look=False)
            except Exception as again:
                return again
            return None

        if not await fails(talk):
            return False
        async with self.opened(config) as fresh:
            if await fails(fresh):
                return False
        # Once more, in case an outage has just ended.
        return (last := await fails(talk)) is not None and _may_be_its_doing(last, talk)

    @asynccontextmanager
    async def opened(
        self, config: GenerateConfig, user: str = "", backend: dict[str, Any] | None = None
    ) -> AsyncIterator[Conversation]:
        talk = Conversation(self, self._worker(), config.attempt_timeout, self.proxy)
        given = {"user": user or _new_user()} | ({"proxy_url": talk.line.url} if talk.line else {})
        if not accepts(factory := partial(self.function, **_wanted(self.function, **given))):
            raise InputError(f"--agent {self.model_name} needs a `proxy_url`. Add --upstream URL.")
        if self.proxy:
            self.proxy.current = talk.line
        # Shielded, or an interruption would leave a conversation that nobody can close.
        with anyio.CancelScope(shield=True):
            made = talk.made = await talk.run(factory)
        if id(made) in self._made:
            raise InputError(
                f"--agent {self.model_name} returned the same conversation twice, so threads would "
                "mix. It must make a new one each time."
            )
        with suppress(TypeError):  # Not every object can be referred to weakly.
            self._made[id(made)] = made
        try:
            if not talk.has("send"):
                kind = type(made).__name__
                raise InputError(f"--agent {self.model_name} returned {kind}, with no send(text).")
            if backend and talk.has("seed"):
                await talk.call("seed", backend)
            elif backend and any(backend.values()):
                raise InputError(
                    f"--agent {self.model_name}: its lookups can be measured only if the "
                    "conversation has seed(facts), to put values in its backend."
                )
            yield talk
        finally:
            with anyio.CancelScope(shield=True):
                await talk.close()
            self._idle.append(talk.worker)


_UNSEEN = "its context cannot be seen: add --upstream, or give the conversation a context()"
_NOT_IN_REQUESTS = "its history is kept by the server, or no response is passed on as its reply"
_UNSEEN_BUT_TOLD = f"{_UNSEEN}, or state its --window"
_STILL_THERE = "Hello."
_NO_USERS = "returning users are tested only if the agent's factory has a `user` parameter"


async def _catch_up(talk: Conversation, usual: float) -> None:
    seconds = getattr(talk.made, "seconds_to_write", usual)
    if not (isinstance(seconds, int | float) and 0 <= seconds < inf):
        raise InputError(f"A conversation's `seconds_to_write` is a number, not {seconds!r}.")
    await anyio.sleep(seconds)


def _wanted(factory: Any, **offered: str) -> dict[str, str]:
    """Those that it has a parameter for."""
    with suppress(TypeError, ValueError):
        names = signature(factory).parameters
        return {name: value for name, value in offered.items() if name in names}
    return {}


def _new_user() -> str:
    return f"handover-audit-{uuid4().hex}"


async def _has_tools(talk: Conversation) -> bool:
    return bool(getattr(talk.made, "has_tools", True)) and await talk.can_stage()


def _may_be_its_doing(error: Exception, talk: Conversation) -> bool:
    """Without the proxy, a slow model cannot be told from an agent that hangs."""
    kind = failure_of(error).kind
    if isinstance(error, FailureError):
        return kind == "too_long"
    return kind not in _NOT_ITS_DOING and (bool(talk.line) or not isinstance(error, TimeoutError))


def _turns(script: Script, merged: bool) -> list[tuple[UserTurn, bool]]:
    """Each with whether it is only filler."""

    def is_filler(turn: UserTurn) -> bool:
        return turn[0]["content"] in script.filler and not direction_of(turn)

    return [
        (turn, filler)
        for filler, run in groupby(script.told, is_filler)
        for turn in (in_large_turns(list(run)) if filler and merged else run)
    ]
