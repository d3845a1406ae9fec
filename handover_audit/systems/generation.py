"""Generation settings: which are valid, how to batch, and how long to wait between retries."""

import logging
import math
import random
import time
from typing import Any

import psutil
from inspect_ai.model import BatchConfig, GenerateConfig, Model, ModelAPI, ModelName
from pydantic import ValidationError
from tenacity import RetryCallState
from tenacity.wait import wait_base

from handover_audit.errors import InputError, unknown
from handover_audit.systems.failures import PERMANENT, Failure, failure_of

_FLAGS = {"attempt_timeout": "--timeout"} | {
    name: f"--{name.replace('_', '-')}"
    for name in ("max_tokens", "temperature", "max_connections", "max_retries")
}
_POSITIVE = ("max_tokens", "max_connections", "timeout", "attempt_timeout", "stream_idle_timeout")
_RANGES = dict.fromkeys(_POSITIVE, (1.0, math.inf)) | {
    "max_retries": (0, math.inf),
    "reasoning_tokens": (0, math.inf),
    "temperature": (0, 2),
    "top_p": (0, 1),
    "num_choices": (1, 1),
}
_LONGEST_WAIT_SECONDS = 60
_SILENT_WAIT_SECONDS = 10
_TAKE_BATCHES = ("anthropic", "google", "grok", "openai", "together")
_GATHERING_SECONDS, _GATHERING_SECONDS_A_REQUEST = 15, 0.05
_BYTES_A_WAITING_REQUEST = 400_000
"""Inspect holds over half of that. To run out of memory would lose a batch that is paid for."""
logger = logging.getLogger(__name__)


def check_generation(settings: dict[str, Any]) -> None:
    for name in settings:
        if name not in GenerateConfig.model_fields:
            raise unknown("generation setting", name, GenerateConfig.model_fields)
    try:
        config = GenerateConfig(**settings)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"-G {first['loc'][0]}: {first['msg']}.") from None
    for name, (low, high) in _RANGES.items():
        if (value := getattr(config, name)) is not None and not low <= value <= high:
            allowed = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
            raise InputError(f"{_FLAGS.get(name, f'-G {name}')} must be {allowed} (got {value}).")


def batch_whole(model: Model, requests: int) -> int | None:
    """Under `-G batch`, have these requests sent together, and say how many go at once.

    Each batch may take hours. The wait runs out only if some of the requests are never made, as
    when their replies are already stored.
    """
    config = model.config
    if not config.batch or ModelName(model).api not in _TAKE_BATCHES:
        return None
    fitting: int = max(psutil.virtual_memory().available // _BYTES_A_WAITING_REQUEST, 1)
    size = config.max_connections = min(requests, config.max_connections or fitting)
    given = config.batch if isinstance(config.batch, BatchConfig) else BatchConfig()
    wait = given.send_delay or _GATHERING_SECONDS + _GATHERING_SECONDS_A_REQUEST * size
    config.batch = given.model_copy(update={"size": size, "send_delay": wait})
    return size


class Backoff(wait_base):
    """Four retries outlast a rate limit's minute, but give up on a dead server in seconds."""

    def __init__(self) -> None:
        self._announced_until = 0.0

    def __call__(self, retry_state: RetryCallState) -> float:
        error = retry_state.outcome.exception() if retry_state.outcome else None
        failure = failure_of(error) if error else Failure("other", "")
        seconds = failure.retry_after
        if seconds is None:
            first, growth = {"limited": (2, 3), "busy": (0.5, 2)}.get(failure.kind, (0.2, 2))
            seconds = first * growth ** min(retry_state.attempt_number - 1, 10)
        if failure.retry_after is None or failure.kind not in ("limited", "busy"):
            seconds = min(seconds, _LONGEST_WAIT_SECONDS)
        elif seconds > _SILENT_WAIT_SECONDS and time.monotonic() > self._announced_until:
            # Once for all the requests that are told to wait together.
            self._announced_until = time.monotonic() + seconds
            logger.warning(f"The server asks for a wait of {seconds:.0f} s: {failure.detail}")
        return seconds + random.uniform(0, min(seconds, _LONGEST_WAIT_SECONDS) / 4)


def skip_hopeless_retries(api: ModelAPI) -> None:
    """Providers retry by HTTP status, and a spent quota has that of a passing limit."""
    own = api.should_retry

    def should_retry(ex: Exception) -> Any:
        return failure_of(ex).kind not in PERMANENT and own(ex)

    api.should_retry = should_retry  # type: ignore[method-assign]
