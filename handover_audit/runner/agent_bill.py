"""What an agent's model is likely to read in a run, for the dry run."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import cast

import anyio

from handover_audit.datasets_gen.messages import message_tokens
from handover_audit.datasets_gen.tokens import estimate_tokens
from handover_audit.systems.agent import AgentAPI
from handover_audit.systems.failures import failure_of
from handover_audit.systems.filling import NEARLY, PAID_TURNS
from handover_audit.systems.script import OF_USERS, Script, direction_of
from handover_audit.systems.system import System

logger = logging.getLogger(__name__)
USUAL_THRESHOLD = 100_000
_SCOUTING_WHEN_PAID = 6
"""Thresholds read, as a history that grows by a fifth is read again at each turn."""


class AgentBill:
    def __init__(self, system: System, window: int | None) -> None:
        self.turns = self.conversations = self.requests = self.tokens = self.longest = 0
        self._proxy, self._compactions = system.proxy_settings, 0
        self._tells, shows = (False, True) if self._proxy else _abilities(system)
        self._fills = shows or bool(self._tells and window)
        overstates = self._proxy and self._proxy.fill == "usage"
        window = window or (system.program and system.program[1].get("window"))
        self._threshold = 0 if overstates else window or USUAL_THRESHOLD
        self._own_prompt = getattr(system.app, "prompt_tokens", 0) if system.program else 0

    @property
    def _is_free(self) -> bool:
        return bool(self._proxy or self._tells)

    def add(self, script: Script) -> None:
        if script.fills and not self._fills:
            return
        if script.fills and not self._compactions:
            self._read(self._threshold * (1 if self._is_free else _SCOUTING_WHEN_PAID))
        self.conversations += 1
        history = 0
        for turn in script.told:
            if direction := direction_of(turn):
                history = self._directed(direction, history)
                continue
            self.turns += 1
            history += sum(map(message_tokens, turn))
            if not (self._tells or (self._proxy and turn[0]["content"] in script.filler)):
                self._read(history)
        for question in script.questions:
            self.turns += 1
            self._read(history := history + estimate_tokens(question))

    def _directed(self, direction: str, history: int) -> int:
        """The size of the history afterwards."""
        if direction in OF_USERS:
            self.conversations += 1
            return 0
        share = NEARLY if direction == "nearly_fill" else 1
        for turn in () if self._is_free else range(1, PAID_TURNS + 1):
            if history < (size := self._threshold * turn / PAID_TURNS) <= share * self._threshold:
                self._read(size)
        if direction == "nearly_fill":
            return round(NEARLY * self._threshold)
        self._compactions += 1
        self._read(self._threshold)
        return 0

    def _read(self, tokens: float) -> None:
        self.requests += 1
        self.tokens += (size := round(tokens + self._own_prompt))
        self.longest = max(self.longest, size)

    def assumptions(self) -> Iterator[str]:
        if self._proxy:
            yield "The proxy answers the filler. Statements and questions go to the model."
        elif self._tells:
            yield "The conversation has tell(), so only questions go to its model."
        else:
            yield "Every turn goes to its model. With --upstream, filler would cost nothing."
        yield "Each request is taken to read all the turns before it."
        if self._compactions and self._threshold:
            yield (
                f"It counts {self._compactions:,} summaries of {self._threshold:,} tokens each. "
                "The real threshold is found in the run."
            )
        own = "Its" if self._own_prompt else "Its own prompt, its"
        yield f"{own} memory calls and any other summaries are not counted."


def _abilities(system: System) -> tuple[bool, bool]:
    """Whether a conversation has `tell` and `context`. One is made, and sent nothing."""

    async def look() -> tuple[bool, bool]:
        model = system.open()
        async with cast(AgentAPI, model.api).opened(model.config) as talk:
            return talk.has("tell"), talk.has("context")

    if system.program:
        return False, False
    try:
        with ThreadPoolExecutor(1) as thread:  # This one may have a loop already, as in a notebook.
            return thread.submit(anyio.run, look).result()
    except Exception as error:
        logger.warning(
            f"The agent could not be made, so tell() is not counted: {failure_of(error).detail}"
        )
        return False, True
