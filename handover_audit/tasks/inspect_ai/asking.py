"""One model call in Inspect. A failure comes back as a reply with a status, not as an exception."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakSet

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
    Model,
    ModelName,
    ModelOutput,
)

from handover_audit.datasets_gen.rendering import Message
from handover_audit.scorers.records import Status
from handover_audit.tasks.consent import is_loopback
from handover_audit.tasks.hints import HINTS_KEY, Hints, Reading

_ROLES: dict[str, type[ChatMessageSystem | ChatMessageUser | ChatMessageAssistant]] = {
    "system": ChatMessageSystem,
    "user": ChatMessageUser,
    "assistant": ChatMessageAssistant,
}
_IN_PROCESS = ("handover", "handover-app", "hf", "mockllm")
_TOO_LONG = re.compile(r"context.(length|size|window)|prompt is too long", re.IGNORECASE)
_DETAIL_CHARACTERS = 300
_rejects_temperature: WeakSet[Model] = WeakSet()


@dataclass(frozen=True)
class Reply:
    status: Status
    text: str = ""
    detail: str = ""
    truncated: bool = False
    prompt_tokens: int | None = None
    survived: float | None = None
    output: ModelOutput | None = None


def is_engine(model: Model) -> bool:
    return ModelName(model).api == "handover"


def stays_on_machine(model: Model) -> bool:
    return ModelName(model).api in _IN_PROCESS or is_loopback(model.api.base_url)


def chat_messages(messages: Sequence[Message]) -> list[ChatMessage]:
    return [_ROLES[message["role"]](content=message["content"]) for message in messages]


async def ask(model: Model, messages: list[ChatMessage], hints: Hints | None = None) -> Reply:
    config = GenerateConfig()
    if hints and is_engine(model):
        config.extra_body = {HINTS_KEY: hints}
    # Inspect's `hf` provider rejects a temperature of 0; it takes `-M do_sample=false`.
    unset = model.config.temperature is None and ModelName(model).api != "hf"
    if greedy := unset and model not in _rejects_temperature:
        config.temperature = 0
    try:
        return _read(await model.generate(messages, config=config))
    except Exception as error:
        problem = _cause(error)
    if greedy and "temperature" in problem.lower():
        _rejects_temperature.add(model)
        return await ask(model, messages, hints)
    status: Status = "too_long" if _TOO_LONG.search(problem) else "error"
    return Reply(status, detail=problem[:_DETAIL_CHARACTERS])


def _cause(error: BaseException) -> str:
    """The provider's own words. Inspect's wrappers add the whole request to them."""
    while type(error).__name__ in ("ModelGenerateError", "RetryError") and error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {error}"


def _read(output: ModelOutput) -> Reply:
    if output.empty:
        return Reply("error", detail=output.error or "the response held no choices")
    said = (output.error or output.completion)[:_DETAIL_CHARACTERS]
    if output.stop_reason == "model_length":
        return Reply("too_long", detail=said)
    if output.error or output.stop_reason == "content_filter":
        return Reply("error", detail=f"{output.stop_reason}: {said}")
    reading: Reading | None = (output.metadata or {}).get(HINTS_KEY)
    tokens = 0
    if usage := output.usage:
        # input_tokens leaves out cached tokens, which would look like a cut.
        cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
        tokens = usage.input_tokens + cached
    return Reply(
        "scored",
        output.completion,
        truncated=output.stop_reason == "max_tokens",
        prompt_tokens=tokens or None,
        survived=reading["survived"] if reading else None,
        output=output,
    )
