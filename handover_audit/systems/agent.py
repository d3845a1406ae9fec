"""A team's stateful system as an Inspect model: a factory of conversations."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from inspect import signature
from typing import Any
from weakref import WeakValueDictionary

import anyio
from inspect_ai.model import ChatMessage, GenerateConfig, ModelOutput
from inspect_ai.tool import ToolChoice, ToolInfo

from handover_audit.datasets_gen.messages import user_turns
from handover_audit.errors import InputError
from handover_audit.systems.conversation import Conversation
from handover_audit.systems.failures import failure_of
from handover_audit.systems.hosting import HostedAPI, accepts
from handover_audit.systems.inspect_types import plain_messages
from handover_audit.systems.playing import Player, new_user
from handover_audit.systems.proxy.lines import MisplacedAnswer, Turn
from handover_audit.systems.proxy.server import Proxy
from handover_audit.systems.proxy.settings import ProxySettings
from handover_audit.systems.script import Played, Script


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
        self._one_address: dict[asyncio.AbstractEventLoop, asyncio.Lock] = {}
        self._uses_proxy = False
        self._player: Player | None = None

    def _can_call(self, function: Any) -> bool:
        return callable(function) and accepts(function, **_wanted(function, proxy_url="", user=""))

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
        if self._player is None:
            overstates = bool(self.proxy and self.proxy.settings.fill == "usage")
            has_users = bool(_wanted(self.function, user=""))
            self._player = Player(partial(self.opened, config), has_users, overstates)
        async with self._turn(config.max_connections), self._its_turn(script, config):
            while True:
                # Each time, the proxy has one kind of request fewer to answer.
                with suppress(MisplacedAnswer):
                    return await self._player.play(script)

    @asynccontextmanager
    async def _its_turn(self, script: Script, config: GenerateConfig) -> AsyncIterator[None]:
        """Requests that all come to one address are told apart by having one conversation open."""
        if self.proxy and not self.proxy.tells_apart:
            async with self._one_address.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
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

    @asynccontextmanager
    async def opened(
        self, config: GenerateConfig, user: str = "", backend: dict[str, Any] | None = None
    ) -> AsyncIterator[Conversation]:
        talk = Conversation(self, self._worker(), config.attempt_timeout, self.proxy)
        given = {"user": user or new_user()} | ({"proxy_url": talk.line.url} if talk.line else {})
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


def _wanted(factory: Any, **offered: str) -> dict[str, str]:
    """Those that it has a parameter for."""
    with suppress(TypeError, ValueError):
        names = signature(factory).parameters
        return {name: value for name, value in offered.items() if name in names}
    return {}
