"""What a failed request means, whichever provider sent it."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from handover_audit.scorers.records import Reply, Status
from handover_audit.systems.secrets import redact

Kind = Literal[
    "too_long",
    "over_cap",  # One request is more than the account may send in a minute.
    "spent",  # The account has run out, for longer than we would wait.
    "filtered",
    "unreachable",
    "denied",
    "not_found",
    "limited",
    "busy",
    "other",
]
PERMANENT: tuple[Kind, ...] = ("too_long", "over_cap", "spent", "filtered")
LONGEST_RETRY_AFTER = 600

_DETAIL_CHARACTERS = 300
# Only a short cut: `length_check` finds a refusal in any other words.
_TOO_LONG = re.compile(
    "|".join(
        (
            r"maximum context length|context_length_exceeded|input tokens exceed",  # OpenAI, vLLM
            r"(prompt|input) (is )?too long|exceed context limit",  # Anthropic, Bedrock
            r"exceeds the maximum number of tokens",  # Gemini
            r"longer than the (maximum )?model('s context)? length",  # vLLM, SGLang
            r"`max_new_tokens` must be <= \d+\. Given: \d+ `inputs`",  # TGI
            r"`inputs` (tokens \+ `max_new_tokens` must be|must have less than)",
            r"maximum (allowed )?(prompt|input) length",  # xAI, OpenRouter
            r"exceeded model token limit",  # Moonshot
            r"exceeds the maximum allowed length|too many input tokens",  # SGLang, Bedrock
            r"reduce the length of the messages",  # Groq
            r"provide a shorter input|>= n_ctx",  # LM Studio
            # Not llama-server's "Context size has been exceeded": its slots' shared cache is
            # full, and the same prompt fits when sent alone.
            r"(exceed\w*|(larger|longer|greater) than)[^.]{0,40}context.(length|size|window)",
            r"context.?(length|window).?exceeded",
        )
    ),
    re.IGNORECASE,
)
_RATE_LIMIT = re.compile(
    r"rate.?limit|quota|per (min|hour|day)|\bTP[MD]\b|throttl|resource.exhausted", re.IGNORECASE
)
_CAP = re.compile(r"\blimit:? (\d+)\b.{0,40}?\brequested:? ~?(\d+)", re.IGNORECASE)
# Not "exceeded your current quota", which Gemini says of a passing limit too.
_SPENT = re.compile(r"insufficient_quota|billing_hard_limit|credit balance is too low")
_FILTERED = re.compile(r"\b(content_filter|content_policy_violation)\b")
# A body's other fields may hold a copy of the prompt.
_BODY_FIELDS = ("error", "detail", "message", "msg", "metadata", "raw", "code", "type", "param")
_BY_STATUS: dict[int, Kind] = {401: "denied", 403: "denied", 404: "not_found", 405: "not_found"}
_RULES_OUT_A_LEVEL: dict[Kind, Status] = {"too_long": "too_long", "over_cap": "unsupported"}
_WRAPPERS = ("ModelGenerateError", "RetryError")


class Malformed(Exception):
    """The server answered, but not with a reply."""


@dataclass(frozen=True)
class Failure:
    kind: Kind
    words: str
    """The provider's own, in full."""
    status: int = 0
    retry_after: float | None = None

    @property
    def unexplained(self) -> bool:
        """The request itself may be at fault, for a reason that we do not know."""
        return self.kind == "other" or (
            self.kind in ("busy", "denied") and self.status in (403, 500, 501)
        )

    @property
    def detail(self) -> str:
        return " ".join(redact(self.words).split())[:_DETAIL_CHARACTERS]

    def as_reply(self) -> Reply:
        if self.kind == "filtered":
            return Reply(ending="filtered")
        return Reply(status=_RULES_OUT_A_LEVEL.get(self.kind, "error"), detail=self.detail)


class FailureError(Exception):
    """One that the proxy saw upstream."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.detail)
        self.failure = failure


def is_rate_limit(words: str) -> bool:
    return bool(_RATE_LIMIT.search(words))


def failure_of(error: BaseException) -> Failure:
    if isinstance(error, FailureError):
        return error.failure
    # Inspect's wrappers add the whole request to the provider's words.
    while type(error).__name__ in _WRAPPERS and error.__cause__:
        error = error.__cause__
    name, response = type(error).__name__, getattr(error, "response", None)
    statuses = [getattr(error, each, None) for each in ("status_code", "code", "status")]
    statuses.append(getattr(response, "status_code", None))
    status = next((each for each in statuses if isinstance(each, int)), 0)
    words = f"{name}: {error}"
    for text in _texts([_body(error, response), getattr(error, "code", None)]):
        if text not in words:
            words += f" | {text}"
    kind, wait = _kind(name, status, words), _retry_after(response)
    if kind in ("limited", "busy") and wait and wait > LONGEST_RETRY_AFTER:
        kind, words = "spent", f"The server asks for a wait of {wait:,.0f} s. {words}"
    return Failure(kind, words, status, wait)


def may_pass(error: BaseException) -> bool:
    """Whether the same request is worth sending again. A ValueError is a body that is not JSON."""
    transient = failure_of(error).kind in ("limited", "busy", "unreachable")
    return transient or isinstance(error, Malformed | ValueError)


def _body(error: BaseException, response: Any) -> object:
    with suppress(Exception):  # No response, or one that is not JSON or was never read.
        return response.json()
    return getattr(error, "body", None)


def _texts(body: object) -> Iterator[str]:
    if isinstance(body, str):
        yield body
    elif isinstance(body, dict):
        yield from _texts([body.get(name) for name in _BODY_FIELDS])
    elif isinstance(body, list):
        for each in body:
            yield from _texts(each)


def _retry_after(response: Any) -> float | None:
    """The header holds either seconds or a date."""
    for seconds_in in (float, lambda date: parsedate_to_datetime(date).timestamp() - time.time()):
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            if math.isfinite(seconds := seconds_in(response.headers["retry-after"])):
                return max(0.0, seconds)
    return None


def _kind(name: str, status: int, words: str) -> Kind:
    if status == 402 or _SPENT.search(words):
        return "spent"
    if status == 429 or (is_rate_limit(words) and not _TOO_LONG.search(words)):
        cap = _CAP.search(words)
        too_large = status == 413 or "request too large" in words.lower()
        return "over_cap" if (int(cap[2]) > int(cap[1]) if cap else too_large) else "limited"
    if status == 413 or _TOO_LONG.search(words):
        return "too_long"
    if 400 <= status < 500 and _FILTERED.search(words):
        return "filtered"
    if status == 408 or status >= 500 or "Timeout" in name:
        return "busy"
    return "unreachable" if "Connect" in name else _BY_STATUS.get(status, "other")
