"""One model call in Inspect. A failure comes back as a reply with a status, not as an exception."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
    Model,
    ModelAPI,
    ModelName,
    ModelOutput,
)

from handover_audit.datasets_gen.rendering import Message
from handover_audit.engine.hints import HINTS_KEY, Hints, Reading
from handover_audit.scorers.records import Reply, prompt_hash
from handover_audit.systems.breaker import Breaker
from handover_audit.systems.consent import reaches_only_this_machine
from handover_audit.systems.failures import Failure, failure_of, is_rate_limit
from handover_audit.systems.request_style import ROOM, RequestStyle
from handover_audit.thinking import visible_part

_ROLES: dict[str, type[ChatMessageSystem | ChatMessageUser | ChatMessageAssistant]] = {
    "system": ChatMessageSystem,
    "user": ChatMessageUser,
    "assistant": ChatMessageAssistant,
}
# These serve open models, and left alone let a small one talk until its window is full.
_NEED_A_LIMIT = (
    *("handover-endpoint", "openai-api", "hf"),
    *("ollama", "vllm", "sglang", "llama-cpp-python"),
)
# Other providers turn a null content into an empty text.
_BLANK_IS_A_REPLY = ("handover", "handover-app", "handover-endpoint", "hf", "mockllm")
_OPENED_BY_TEMPLATE = re.compile(r"(?:(?!<think).)*?</think>", re.DOTALL)
_styles: WeakKeyDictionary[ModelAPI, RequestStyle] = WeakKeyDictionary()
_supervisors: WeakKeyDictionary[ModelAPI, "Supervisor"] = WeakKeyDictionary()


@dataclass
class Supervisor:
    """What a whole run adds to each request. A task run by a framework has none."""

    stored: Mapping[str, Reply]
    """Earlier replies of the same model and settings, by their prompts' hashes."""
    breaker: Breaker = field(default_factory=Breaker)
    reused: int = 0


def is_engine(model: Model) -> bool:
    return ModelName(model).api == "handover"


def stays_on_machine(model: Model) -> bool:
    return reaches_only_this_machine(str(model), model.api.base_url)


def chat_messages(messages: Sequence[Message]) -> list[ChatMessage]:
    return [_ROLES[message["role"]](content=message["content"]) for message in messages]


def supervise(model: Model, supervisor: Supervisor) -> None:
    _supervisors[model.api] = supervisor


async def ask(model: Model, messages: list[ChatMessage], hints: Hints | None = None) -> Reply:
    config = GenerateConfig()
    if hints and is_engine(model):
        config.extra_body = {HINTS_KEY: hints}
    hashed = prompt_hash([(message.role, message.text) for message in messages], config.extra_body)
    if (supervisor := _supervisors.get(model.api)) is None:
        reply = _as_reply(await _converse(model, list(messages), config))
    elif hashed in supervisor.stored:
        supervisor.reused += 1
        reply = supervisor.stored[hashed]
    else:
        reply = await _guarded(model, list(messages), config, supervisor.breaker)
    return reply.model_copy(update={"prompt_hash": hashed})


async def _guarded(
    model: Model, messages: list[ChatMessage], config: GenerateConfig, breaker: Breaker
) -> Reply:
    async def again() -> bool:
        once = config.model_copy(update={"max_retries": 0})
        return _is_answer(await _converse(model, messages, once))

    if not breaker.tripped:
        with breaker.request():
            result = await _converse(model, messages, config)
            if _is_answer(result):
                breaker.succeeded(sum(len(message.text) for message in messages), again)
            elif isinstance(result, Failure):
                await breaker.failed(result)
            return _as_reply(result)
    return Reply(
        status="error", detail=f"given up after {breaker.failure and breaker.failure.detail}"
    )


def _is_answer(result: Reply | Failure) -> bool:
    return isinstance(result, Reply) or result.kind == "too_long"


def _as_reply(result: Reply | Failure) -> Reply:
    if isinstance(result, Reply):
        return result
    return Reply(status="too_long" if result.kind == "too_long" else "error", detail=result.detail)


async def _converse(
    model: Model, messages: list[ChatMessage], config: GenerateConfig
) -> Reply | Failure:
    """Ask, and ask again for as long as a refusal or a cut-off reply shows what to change."""
    api = ModelName(model).api
    style = _styles.get(model.api) or _first_style(model)
    room = style.room
    while True:
        chosen = GenerateConfig(temperature=0 if style.greedy else None, max_tokens=style.room)
        try:
            output = await model.generate(style.shape(messages), config=config.merge(chosen))
            result = _read(output, api, style.room or model.config.max_tokens)
        except Exception as error:
            result = failure_of(error)
        if isinstance(result, Reply):
            thinking = _shows_thinking(output)
            if result.truncated and (roomier := style.with_more_room(result.text, thinking)):
                style = roomier
                continue
            return _learn(model, replace(style, room=room), result, thinking)
        changed = None if api == "handover-app" else style.after(result, messages)
        if changed is None:
            return result
        style = changed


def _first_style(model: Model) -> RequestStyle:
    api, given = ModelName(model).api, model.config
    return RequestStyle(
        # Inspect's `hf` provider rejects a temperature of 0; it takes `-M do_sample=false`.
        greedy=given.temperature is None and api != "hf",
        room=ROOM[0] if given.max_tokens is None and api in _NEED_A_LIMIT else None,
    )


def _learn(model: Model, style: RequestStyle, reply: Reply, thinking: bool) -> Reply:
    """Keep what worked for the next request."""
    known = _styles.get(model.api, style)
    opens = known.opens_thinking or bool(_OPENED_BY_TEMPLATE.match(reply.text))
    thinks = known.thinks or thinking
    room = ROOM[1] if thinks and style.room else style.room
    _styles[model.api] = replace(style, room=room, thinks=thinks, opens_thinking=opens)
    if opens and reply.truncated and not thinking:
        return reply.model_copy(update={"ending": "thinking"})
    return reply


def _reasoning(output: ModelOutput) -> str:
    content = output.message.content
    parts = [] if isinstance(content, str) else content
    return "\n".join(p.reasoning for p in parts if p.type == "reasoning" and not p.redacted)


def _shows_thinking(output: ModelOutput) -> bool:
    content, text = output.message.content, output.completion
    visible = visible_part(text)
    return bool(
        (not isinstance(content, str) and any(part.type == "reasoning" for part in content))
        or (output.usage and output.usage.reasoning_tokens)
        or (output.stop_reason == "max_tokens" and not visible.text)
        or visible.still_thinking
        or "</think>" in text
    )


def _read(output: ModelOutput, api: str, limit: int | None) -> Reply | Failure:
    if output.empty:
        return Failure("other", output.error or "the response held no choices")
    said, stop, usage = output.error or output.completion, output.stop_reason, output.usage
    written = usage.output_tokens if usage else 0
    # Providers give this reason for a refused prompt, and for a reply that filled the window.
    if stop == "model_length" and not written:
        return Failure("limited" if is_rate_limit(said) else "too_long", said or stop)
    if output.error or stop == "content_filter":
        return Failure("other", f"{stop}: {said}")
    # `hf` gives no reason.
    truncated = stop in ("max_tokens", "model_length") or (
        stop == "unknown" and limit is not None and written >= limit
    )
    if not (said.strip() or truncated) and (
        api not in _BLANK_IS_A_REPLY or _shows_thinking(output)
    ):
        return Failure("other", "the response held no answer")
    reading: Reading | None = (output.metadata or {}).get(HINTS_KEY)
    tokens = 0
    if usage:
        # input_tokens leaves out cached tokens, which would look like a cut.
        cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
        tokens = usage.input_tokens + cached
    return Reply(
        text=output.completion,
        ending="max_tokens" if truncated else "stop",
        reasoning=_reasoning(output) or None,
        served_model=output.model or None,
        prompt_tokens=tokens or None,
        survived=reading["survived"] if reading else None,
    )
