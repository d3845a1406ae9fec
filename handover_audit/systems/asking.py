"""One model call in Inspect. A failure comes back as a reply with a status, not as an exception."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle
from typing import Any
from weakref import WeakKeyDictionary

from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    Model,
    ModelAPI,
    ModelName,
    ModelOutput,
    ResponseSchema,
)

from handover_audit.datasets_gen.tools import Tool
from handover_audit.engine.hints import HINTS_KEY, Hints
from handover_audit.errors import InputError
from handover_audit.scorers.records import Reply, prompt_hash
from handover_audit.systems.agent import AgentAPI
from handover_audit.systems.breaker import Breaker
from handover_audit.systems.consent import OWN_CODE, is_loopback, reaches_only_this_machine
from handover_audit.systems.failures import Failure, failure_of
from handover_audit.systems.generation import skip_hopeless_retries
from handover_audit.systems.inspect_types import plain_messages, tool_infos
from handover_audit.systems.length_check import LengthCheck
from handover_audit.systems.outputs import (
    NO_SERVER,
    more_room_may_help,
    read_output,
    shows_thinking,
)
from handover_audit.systems.prompt_cache import FirstRequests, for_the_cache
from handover_audit.systems.request_style import ROOM, RequestStyle, without_placeholders
from handover_audit.systems.script import Inapplicable, Script, replies_of
from handover_audit.systems.wire import ExactSchema, sent_for, tap
from handover_audit.text.thinking import began_in_thinking

Replies = list[Reply] | Failure
Attempt = Callable[[], Awaitable[Replies]]


@dataclass
class _Learned:
    """What a system's replies and refusals have shown so far."""

    style: RequestStyle | None = None
    lengths: LengthCheck = field(default_factory=LengthCheck)
    first_requests: FirstRequests = field(default_factory=FirstRequests)


@dataclass
class Supervisor:
    """What a whole run adds to each request. A task run by a framework has none."""

    stored: Mapping[str, Reply]
    """Earlier replies of the same model and settings, by their prompts' hashes."""
    breaker: Breaker = field(default_factory=Breaker)
    reused: int = 0
    misuse: InputError | None = None
    """An agent broke the protocol. Inspect would keep only the error's text."""
    learned: _Learned = field(default_factory=_Learned)
    """Kept here, since each stage of a run opens the model anew."""


_learned: WeakKeyDictionary[ModelAPI, _Learned] = WeakKeyDictionary()
_supervisors: WeakKeyDictionary[ModelAPI, Supervisor] = WeakKeyDictionary()


def is_engine(model: Model) -> bool:
    return ModelName(model).api == "handover"


def stays_on_machine(model: Model) -> bool:
    if isinstance(model.api, AgentAPI) and model.api.proxy:
        return is_loopback(model.api.proxy.settings.upstream)
    return reaches_only_this_machine(str(model), model.api.base_url)


def supervise(model: Model, supervisor: Supervisor) -> None:
    _adopt(model)
    _supervisors[model.api], _learned[model.api] = supervisor, supervisor.learned


def _adopt(model: Model) -> _Learned:
    if model.api not in _learned:
        skip_hopeless_retries(model.api)
        if ModelName(model).api not in NO_SERVER:
            tap(model.api)
        _learned[model.api] = _Learned()
    return _learned[model.api]


def logging_only(model: Model, shown: list[ChatMessage]) -> Model:
    """The same model, with `shown` in place of the prompt in Inspect's log.

    Inspect copies and keeps each call's messages, which costs more than all the rest of a probe.
    """

    def record(input: list[ChatMessage], **rest: Any) -> Any:
        complete, event = model._record_model_interaction(input=shown, **rest)
        return lambda result, call: complete(result, None), event

    quiet = copy(model)
    quiet._record_model_interaction = record  # type: ignore[method-assign,assignment]
    return quiet


async def ask(
    model: Model,
    messages: list[ChatMessage],
    hints: Hints | None = None,
    *,
    schema: dict[str, Any] | None = None,
    shared: int | None = None,
    tools: Sequence[Tool] = (),
) -> Reply:
    """`shared` is how many characters, from the start, other prompts will repeat, if known."""
    config = GenerateConfig()
    settings: dict[str, Any] | None = None
    if hints and (is_engine(model) or "choices" in hints):
        settings = {HINTS_KEY: hints}
        config.extra_body = (model.config.extra_body or {}) | settings
    if schema:
        settings = (settings or {}) | {"schema": schema}
    if tools:
        settings = (settings or {}) | {"tools": tools}
    hashed = prompt_hash([list(each.values()) for each in plain_messages(messages)], settings)
    if ModelName(model).api in NO_SERVER:  # No response schema, and no cache to wait for.
        schema = shared = None
    request = _Request(model, list(messages), config, _adopt(model), schema, shared, tools)
    if (supervisor := _supervisors.get(model.api)) is None:
        (reply,) = _as_replies(await request.in_turn())
    elif hashed in supervisor.stored:
        supervisor.reused += 1
        reply = supervisor.stored[hashed]
    else:
        size = sum(len(message.text) for message in messages)
        (reply,) = await _guarded(supervisor.breaker, request.in_turn, size, request.check)
    return reply.model_copy(update={"prompt_hash": hashed})


async def converse(model: Model, script: Script) -> list[Reply]:
    """With an agent. If any turn fails, so does every question, and the thread starts afresh."""
    api, supervisor = model.api, _supervisors.get(model.api)
    assert isinstance(api, AgentAPI)

    async def attempt(script: Script) -> Replies:
        try:
            return replies_of(await api.converse(script, model.config), len(script.questions))
        except Inapplicable as reason:
            return [Reply(status="inapplicable", detail=str(reason))]
        except InputError as error:
            if supervisor:
                supervisor.misuse = error
            raise
        except Exception as error:
            return failure_of(error)

    questions = script.questions
    whole = prompt_hash(script.told, [questions, "paused"] if script.pause else questions)
    if any(script.backend.values()):  # The same turns are played against different backends.
        whole = prompt_hash(whole, script.backend)
    hashes = [prompt_hash(whole, place) for place in range(len(questions))]
    if supervisor and all(each in supervisor.stored for each in hashes):
        supervisor.reused += len(hashes)
        return [supervisor.stored[each].model_copy() for each in hashes]
    all_of_it, briefly = partial(attempt, script), partial(attempt, Script([], questions[:1]))
    replies = await _guarded(supervisor.breaker if supervisor else Breaker(), all_of_it, 0, briefly)
    return [
        reply.model_copy(update={"prompt_hash": hashed})
        for hashed, reply in zip(hashes, cycle(replies))
    ]


async def _guarded(breaker: Breaker, attempt: Attempt, size: int, check: Attempt) -> list[Reply]:
    """The replies, or one that says what failed. `check` shows if the system still answers."""

    async def again() -> bool:
        return _is_answer(await check())

    if not breaker.tripped:
        with breaker.request():
            result = await attempt()
            if _is_answer(result):
                breaker.succeeded(size, again)
            elif isinstance(result, Failure):
                await breaker.failed(result)
            return _as_replies(result)
    given_up = f"given up after {breaker.failure and breaker.failure.detail}"
    return [Reply(status="error", detail=given_up)]


def _is_answer(result: Replies) -> bool:
    return not isinstance(result, Failure) or result.as_reply().status != "error"


def _as_replies(result: Replies) -> list[Reply]:
    return [result.as_reply()] if isinstance(result, Failure) else result


@dataclass(frozen=True)
class _Request:
    model: Model
    messages: list[ChatMessage]
    config: GenerateConfig
    learned: _Learned
    schema: dict[str, Any] | None
    shared: int | None
    tools: Sequence[Tool]

    @property
    def api(self) -> str:
        return ModelName(self.model).api

    @property
    def style(self) -> RequestStyle:
        return self.learned.style or RequestStyle.first_for(self.model)

    def once(self) -> "_Request":
        return replace(self, config=self.config.model_copy(update={"max_retries": 0}))

    async def check(self) -> Replies:
        return await self.once().answered()

    async def in_turn(self) -> Replies:
        # A batch's first answer may be hours away.
        shared = 0 if self.model.config.batch else self.shared or 0
        async with self.learned.first_requests.turn(self.messages, shared):
            return await self.answered()

    async def answered(self) -> Replies:
        """Ask, and ask again for as long as a refusal or a cut-off reply shows what to change."""
        style = self.style
        room = style.room
        while True:
            result, output = await self._send(style)
            if isinstance(result, Reply):
                self.learned.lengths.answered(self.messages)
                thinking = shows_thinking(output)
                cut = result.truncated and more_room_may_help(output)
                if not (cut and (changed := style.with_more_room(result.text, thinking))):
                    reply = self._as_sent(result, output, style)
                    return [self._learn(replace(style, room=room), reply, thinking)]
            elif self.api in OWN_CODE or not (
                changed := style.after(result, self.messages, bool(self.schema))
            ):
                return await self._explained(result, style)
            style = changed

    async def _send(self, style: RequestStyle) -> tuple[Reply | Failure, ModelOutput]:
        given, chosen = self.model.config, GenerateConfig()
        messages = without_placeholders(style.shape(self.messages), self.api)
        if self.shared is not None and style.marks_cache:
            messages, chosen = for_the_cache(self.model, messages, self.shared)
        chosen.temperature, chosen.max_tokens = 0 if style.greedy else None, style.room
        limit = style.room or given.max_tokens
        if style.renames_limit and limit:
            body = chosen.extra_body or given.extra_body or {}
            chosen.max_tokens, chosen.extra_body = None, body | {"max_completion_tokens": limit}
        if self.schema and style.takes_schema is not False:
            schema = ExactSchema.model_validate(self.schema)
            chosen.response_schema = ResponseSchema(name="answer", json_schema=schema, strict=True)
        try:
            tools = tool_infos(self.tools)
            output = await self.model.generate(messages, tools, config=self.config.merge(chosen))
            return read_output(output, self.api, limit), output
        except Exception as error:
            return failure_of(error), ModelOutput()

    def _as_sent(self, reply: Reply, output: ModelOutput, style: RequestStyle) -> Reply:
        reply.fallbacks = style.fallbacks(self.messages)
        if sent := sent_for(output):
            reply.temperature = sent.temperature
            if sent.temperature is None:
                reply.fallbacks.append("default_temperature")
            if self.schema and (style.takes_schema is False or sent.json_mode):
                reply.fallbacks.append("no_schema")
        return reply

    async def _explained(self, failure: Failure, style: RequestStyle) -> Failure:
        if not failure.unexplained or self.api in ("handover", "handover-agent"):
            return failure
        # Controls need no long replies.
        brief = replace(style, room=self.style.room and ROOM[0])

        async def send(messages: list[ChatMessage]) -> Failure | None:
            result, _ = await replace(self.once(), messages=messages, shared=0)._send(brief)
            return result if isinstance(result, Failure) else None

        for_length = await self.learned.lengths.confirms(failure, self.messages, send)
        return replace(failure, kind="too_long") if for_length else failure

    def _learn(self, style: RequestStyle, reply: Reply, thinking: bool) -> Reply:
        """Keep what worked for the next request, and what others have learned meanwhile."""
        known = self.style
        opens = known.opens_thinking or began_in_thinking(reply.text)
        thinks = known.thinks or thinking
        takes_schema = known.takes_schema
        if self.schema and takes_schema is None:
            takes_schema = style.takes_schema is not False
        self.learned.style = replace(
            style,
            room=ROOM[1] if thinks and style.room else style.room,
            renames_limit=known.renames_limit or style.renames_limit,
            pads_reasoning=known.pads_reasoning or style.pads_reasoning,
            takes_schema=takes_schema,
            thinks=thinks,
            opens_thinking=opens,
        )
        if opens and reply.truncated and not thinking:
            return reply.model_copy(update={"ending": "thinking"})
        return reply
