"""What a failed request means, whichever provider sent it."""

import re
from dataclasses import dataclass
from typing import Literal

from handover_audit.systems.secrets import redact

Kind = Literal["too_long", "unreachable", "denied", "not_found", "limited", "busy", "other"]

_DETAIL_CHARACTERS = 300
_TOO_LONG = re.compile(
    "|".join(
        (
            r"maximum context length|context_length_exceeded|input tokens exceed",  # OpenAI, vLLM
            r"(prompt|input) (is )?too long|exceed context limit",  # Anthropic, Bedrock
            r"exceeds the maximum number of tokens",  # Gemini
            r"longer than the (maximum )?model('s context)? length",  # vLLM, SGLang
            r"`max_new_tokens` must be <= \d+\. Given: \d+ `inputs`",  # TGI
            r"`inputs` (tokens \+ `max_new_tokens` must be|must have less than)",
            r"maximum (prompt|input) length|exceeded model token limit",  # xAI, Moonshot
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
_BY_STATUS: dict[int, Kind] = {401: "denied", 403: "denied", 404: "not_found", 405: "not_found"}
_WRAPPERS = ("ModelGenerateError", "RetryError")


class Malformed(Exception):
    """The server answered, but not with a reply."""


@dataclass(frozen=True)
class Failure:
    kind: Kind
    words: str
    """The provider's own, in full."""

    @property
    def detail(self) -> str:
        return " ".join(redact(self.words).split())[:_DETAIL_CHARACTERS]


def is_rate_limit(words: str) -> bool:
    return bool(_RATE_LIMIT.search(words))


def failure_of(error: BaseException) -> Failure:
    # Inspect's wrappers add the whole request to the provider's words.
    while type(error).__name__ in _WRAPPERS and error.__cause__:
        error = error.__cause__
    name = type(error).__name__
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    words = f"{name}: {error}"
    return Failure(_kind(name, status if isinstance(status, int) else 0, words), words)


def _kind(name: str, status: int, words: str) -> Kind:
    # Groq answers 413 to a request that is over the account's tokens a minute.
    if status == 429 or (is_rate_limit(words) and not _TOO_LONG.search(words)):
        return "limited"
    if status == 413 or _TOO_LONG.search(words):
        return "too_long"
    if status == 408 or status >= 500 or "Timeout" in name:
        return "busy"
    return "unreachable" if "Connect" in name else _BY_STATUS.get(status, "other")
