"""Put probes to a model, an application or an agent, and keep what comes back."""

from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Sequence
from functools import partial
from typing import NamedTuple

import anyio
from inspect_ai.model import ChatMessage, Model

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.backend import MOST_LOOKUPS, lookup_round, only_looks_up
from handover_audit.datasets_gen.messages import messages_tokens
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import ANSWER_SCHEMA, Probe, Prompt
from handover_audit.scorers.lookups import read_lookups
from handover_audit.scorers.records import Record, Reply, SideRequest, record_of, unanswered
from handover_audit.systems.agent import AgentAPI
from handover_audit.systems.asking import ask, is_engine, logging_only
from handover_audit.systems.inspect_types import chat_messages
from handover_audit.tasks.inspect_ai.agent_threads import ask_agent, read_context
from handover_audit.tasks.inspect_ai.recording import Keep
from handover_audit.tasks.prompts import (
    ArmRequests,
    asking_key,
    chosen,
    hints_of,
    past_window,
    shared_characters,
    unsendable,
)


class Asked(NamedTuple):
    record: Record
    reply: Reply | None = None
    logged: Sequence[ChatMessage] = ()
    """As much of the prompt as the log keeps."""


class Asker:
    """The log keeps prompts of up to `most_logged` tokens whole."""

    def __init__(
        self, plan: Plan, waiting: Sequence[Probe], keep: Keep, most_logged: float
    ) -> None:
        self._plan, self._keep, self._most_logged = plan, keep, most_logged
        self._prompts_of = Counter(probe.thread for probe in waiting)
        self._together: dict[tuple[str, str], list[Probe]] = {}
        for probe in waiting:
            self._together.setdefault((probe.thread, probe.arm), []).append(probe)
        self._locks: dict[Hashable, anyio.Lock] = {}
        self._prepared: dict[Hashable, list[str]] = {}
        self._conversed: dict[Hashable, dict[str, Asked]] = {}

    async def put(self, probe: Probe, model: Model, epoch: int = 1) -> Asked:
        if reason := unsendable(probe, self._plan.options.window, is_engine(model)):
            return Asked(self._keep(unanswered(probe, "unsupported", reason, sent=False)))
        if isinstance(model.api, AgentAPI):
            return await self._put_to_agent(probe, model, epoch)
        thread = Prompt.of(probe, self._plan.scenario)
        replies = await self._arm_replies(thread, model)
        if isinstance(replies, Reply):
            detail = f"while writing the sheet: {replies.detail}"
            return Asked(self._keep(unanswered(probe, replies.status, detail)))
        prompt = ARMS[probe.arm].apply(thread, replies)
        rank = self._plan.options.answer == "rank" and bool(probe.choices)
        hints = hints_of(prompt, rank)
        if rank and not probe.call:
            hints["prefill"] = probe.answer_prefix
        logged, whole = self._logged(prompt), self._is_logged(probe)
        asking = partial(
            ask,
            model if whole else logging_only(model, logged),
            hints=hints,
            schema=ANSWER_SCHEMA if probe.structured else None,
            shared=shared_characters(thread, prompt, alone=self._prompts_of[probe.thread] == 1),
            tools=prompt.content.tools,
        )
        reply = await asking(logged if whole else chat_messages(prompt.messages))
        if only_looks_up(prompt, reply.tool_calls):
            reply, rounds = await self._after_lookups(prompt, reply, asking)
            logged = [*logged, *rounds]
        if "prefill" in hints and reply.status == "scored" and reply.text not in probe.choices:
            reply.text = chosen(probe, reply.text)
        read_context(prompt, reply)
        read_lookups(prompt, reply)
        return self._kept(prompt, reply, logged)

    async def _after_lookups(
        self, prompt: Prompt, first: Reply, asking: Callable[[list[ChatMessage]], Awaitable[Reply]]
    ) -> tuple[Reply, list[ChatMessage]]:
        """The last reply, and the messages between the question and it."""
        reply, size, spent = first, prompt.tokens, 0
        rounds: list[ChatMessage] = []
        for step in range(MOST_LOOKUPS + 1):
            # Each is stored under its own prompt, since the later ones depend on the backend too.
            # One with signed thinking is not, as no later run could go on from its text.
            if reply.status == "scored" and not reply.signed:
                self._keep(SideRequest(id=reply.prompt_hash or "", reply=reply))
            goes_on = reply.ending == "tool_call" and only_looks_up(prompt, reply.tool_calls)
            if step == MOST_LOOKUPS or not goes_on:
                break
            ids = [call.id for call in reply.signed.tool_calls] if reply.signed else []
            added = lookup_round(prompt, reply.visible, reply.tool_calls, step, ids)
            made, *results = chat_messages(added)
            rounds += [reply.signed or made, *results]
            size += messages_tokens(added)
            reply = await asking([*chat_messages(prompt.messages), *rounds])
            spent += reply.prompt_tokens or size
        # The serving diagnosis sets the count against the length of the probe's own prompt.
        counts = first.model_dump(include={"prompt_tokens", "cached_tokens"})
        last = reply.model_copy(update=counts | {"prompt_hash": None, "lookup_tokens": spent})
        return last, rounds

    def _is_logged(self, probe: Probe) -> bool:
        return probe.tokens <= self._most_logged

    def _logged(self, prompt: Prompt) -> list[ChatMessage]:
        if self._is_logged(prompt.probe):
            return chat_messages(prompt.messages)
        parts = ("[The thread is not logged.]", prompt.content.insert, prompt.probe.question)
        return chat_messages([{"role": "user", "content": "\n\n".join(filter(None, parts))}])

    def _kept(
        self, prompt: Prompt, reply: Reply, logged: list[ChatMessage], stateful: bool = False
    ) -> Asked:
        record = record_of(prompt, reply)
        if not self._is_logged(prompt.probe):
            reply.context = None
        if stateful:
            record.stateful = record.in_turns = True
        return Asked(self._keep(record), reply, logged)

    async def _put_to_agent(self, probe: Probe, model: Model, epoch: int) -> Asked:
        """The first probe of a thread and arm has all its questions asked, in one conversation."""
        key = id(model), epoch, probe.thread, probe.arm
        async with self._locks.setdefault(key, anyio.Lock()):
            if probe.id not in self._conversed.get(key, ()):
                window, together = self._plan.options.window, self._together[key[2:]]
                probes = [each for each in together if not past_window(each, window)]
                answered = await ask_agent(model, self._plan, probes)
                # All at once, so that an interruption keeps the whole thread or none of it.
                self._conversed[key] = {
                    p.probe.id: self._kept(p, r, self._logged(p), stateful=True)
                    for p, r in answered
                }
            return self._conversed[key].pop(probe.id)

    async def _arm_replies(self, prompt: Prompt, model: Model) -> list[str] | Reply:
        """To the arm's own requests, made once for a thread; or the request that failed."""
        arm = ARMS[prompt.probe.arm]
        if not arm.makes_requests:
            return []
        key = id(model), asking_key(prompt.probe)  # One task may be run on several models.
        async with self._locks.setdefault(key, anyio.Lock()):
            if key not in self._prepared:
                asking = ArmRequests(arm, prompt)
                while asking.request:
                    messages = chat_messages(asking.request)
                    quiet = logging_only(model, messages[-1:])
                    reply = await ask(model if self._is_logged(prompt.probe) else quiet, messages)
                    if reply.status != "scored":
                        return reply
                    self._keep(SideRequest(id=reply.prompt_hash or "", reply=reply))
                    asking.answer(reply)
                self._prepared[key] = asking.replies
            return self._prepared[key]
