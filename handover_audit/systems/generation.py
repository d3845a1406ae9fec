"""Generation settings: which are valid, and how long to wait between retries."""

import math
import random
from contextlib import suppress
from typing import Any

from inspect_ai.model import GenerateConfig
from pydantic import ValidationError
from tenacity import RetryCallState
from tenacity.wait import wait_base

from handover_audit.errors import InputError, unknown
from handover_audit.systems.failures import failure_of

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


class Backoff(wait_base):
    """Four retries outlast a rate limit's minute, but give up on a dead server in seconds."""

    def __call__(self, retry_state: RetryCallState) -> float:
        error = retry_state.outcome.exception() if retry_state.outcome else None
        kind = failure_of(error).kind if error else "other"
        first, growth = {"limited": (2.0, 3.0), "busy": (0.5, 2.0)}.get(kind, (0.2, 2.0))
        seconds = first * growth ** min(retry_state.attempt_number - 1, 10)
        with suppress(AttributeError, KeyError, ValueError):
            seconds = max(0, float(vars(error)["response"].headers["retry-after"]))
        return min(seconds, _LONGEST_WAIT_SECONDS) * random.uniform(1, 1.25)
