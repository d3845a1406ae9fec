"""Take an agent through a script: its turns, its directions, and a check of any failure."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import replace
from math import inf
from uuid import uuid4

import anyio

from handover_audit.datasets_gen.threads import Direction
from handover_audit.errors import InputError
from handover_audit.systems.conversation import BrokeDown, Conversation, UserTurn
from handover_audit.systems.failures import FailureError, failure_of
from handover_audit.systems.filling import (
    FREE_CEILING,
    PAID_CEILING,
    PAST,
    Filling,
    Pace,
    Threshold,
)
from handover_audit.systems.proxy.lines import MisplacedAnswer, Turn
from handover_audit.systems.script import OF_USERS, Inapplicable, Played, Script, direction_of

SECONDS_TO_CATCH_UP = 5
"""The pause after which a write that was only late should have landed."""
_NOT_ITS_DOING = ("limited", "spent", "denied", "over_cap", "filtered")
_SMALLEST_LIMIT = 200
"""Of a turn's tokens. An agent that refuses less is failing for another reason."""
NO_TOOL_RESULTS = "the agent has no tools, or no tell() or stage() to be given their results"
_UNSEEN = "its context cannot be seen: add --upstream, or give the conversation a context()"
_NOT_IN_REQUESTS = "its history is kept by the server, or no response is passed on as its reply"
_UNSEEN_BUT_TOLD = f"{_UNSEEN}, or state its --window"
_STILL_THERE = "Hello."
_NO_USERS = "returning users are tested only if the agent's factory has a `user` parameter"


class Player:
    """`opened(user, backend)` makes a conversation. The agent's threshold is found only once."""

    def __init__(
        self,
        opened: Callable[..., AbstractAsyncContextManager[Conversation]],
        has_users: bool,
        overstates: bool,
    ) -> None:
        self._opened, self._has_users, self._overstates = opened, has_users, overstates
        self._scouting: dict[asyncio.AbstractEventLoop, asyncio.Lock] = {}
        self._threshold: Threshold | Inapplicable | None = None

    async def play(self, script: Script) -> Played:
        played, user = Played(has_users=self._has_users), new_user()
        if "same_user" in script.directions and not played.has_users:
            raise Inapplicable(_NO_USERS)
        switches = [turn for turn in script.told if direction_of(turn) in OF_USERS]
        at = await self._scouted(script) if script.fills else None
        # One that drops the very first turn of filler has no history to speak of, and no threshold.
        played.threshold = at.tokens if at and at.turns > 1 else None
        async with AsyncExitStack() as stack:
            # An earlier conversation stays open, since closing it may delete its user's memories.
            talk = await stack.enter_async_context(self._opened(user, script.backend))
            played.seeded = talk.has("seed")
            filling = self._filling(talk, script) if at else None
            try:
                for turn, is_filler in script.turns(merged=bool(talk.line)):
                    if (direction := direction_of(turn)) in OF_USERS:
                        if talk.has("leave"):
                            await talk.call("leave")
                        if script.pause and turn is switches[-1]:
                            await _catch_up(talk, SECONDS_TO_CATCH_UP if played.has_users else 0)
                        whose = user if direction == "same_user" else new_user()
                        talk = await stack.enter_async_context(self._opened(whose, script.backend))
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
                if not await self._is_jammed(talk, error, script):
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
                "Tool results reach a conversation only through tell(messages), and it has none."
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
                is_ours = isinstance(error, BrokeDown | MisplacedAnswer)
                if is_ours or not _may_be_its_doing(error, talk):
                    raise
                filling.begin()
        await filling.go_on(at)
        if talk.shows_context and not self._overstates:
            played.compacted = filling.compacted and played.compacted is not False
        return None

    def _filling(self, talk: Conversation, script: Script) -> Filling:
        assert script.material
        return Filling(talk, script.material, self._overstates)

    async def _scouted(self, script: Script) -> Threshold:
        async with self._scouting.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            self._threshold = self._threshold or await self._scout(script)
        if isinstance(self._threshold, Inapplicable):
            raise self._threshold
        return self._threshold

    async def _scout(self, script: Script) -> Threshold | Inapplicable:
        """In a conversation of its own, so that a thread can place a fact just before the end."""
        assert script.material
        script = replace(script, material=replace(script.material, seed="scout"))
        pace, overflowed = Pace(), False
        while True:
            async with self._opened() as talk:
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
                    elif isinstance(error, BrokeDown) or await self._is_jammed(talk, error, script):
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

    async def _is_jammed(self, talk: Conversation, error: Exception, script: Script) -> bool:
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
        async with self._opened() as fresh:
            if await fails(fresh):
                return False
        # Once more, in case an outage has just ended.
        return (last := await fails(talk)) is not None and _may_be_its_doing(last, talk)


def new_user() -> str:
    return f"handover-audit-{uuid4().hex}"


async def _catch_up(talk: Conversation, usual: float) -> None:
    seconds = getattr(talk.made, "seconds_to_write", usual)
    if not (isinstance(seconds, int | float) and 0 <= seconds < inf):
        raise InputError(f"A conversation's `seconds_to_write` is a number, not {seconds!r}.")
    await anyio.sleep(seconds)


async def _has_tools(talk: Conversation) -> bool:
    return bool(getattr(talk.made, "has_tools", True)) and await talk.can_stage()


def _may_be_its_doing(error: Exception, talk: Conversation) -> bool:
    """Without the proxy, a slow model cannot be told from an agent that hangs."""
    kind = failure_of(error).kind
    if isinstance(error, FailureError):
        return kind == "too_long"
    return kind not in _NOT_ITS_DOING and (bool(talk.line) or not isinstance(error, TimeoutError))
