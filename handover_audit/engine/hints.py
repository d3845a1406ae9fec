"""What a task tells our engine beyond the prompt. Other backends never see it.

It travels as plain JSON inside the request, so the frameworks' reply caches key on it:
`extra_body["handover"]` in Inspect, `gen_kwargs["handover"]` of `generate_until` in lm-eval.
"""

from dataclasses import replace
from typing import NotRequired, TypedDict

from handover_audit.engine import CacheLimit, Request, Result, eviction
from handover_audit.engine.requests import Readout
from handover_audit.errors import InputError

HINTS_KEY = "handover"


class Passage(TypedDict):
    """A stretch of the prompt: the occurrence of `text` that has `later` more after it."""

    text: str
    later: int


class BegunCall(TypedDict):
    """A tool call up to the value of its last argument."""

    tool: str
    given: dict[str, str]
    argument: str


class MemoryHint(TypedDict):
    folder: str
    digest: str
    """So that a reply cache misses once the memory has been trained anew."""
    readout: list[float]


class Hints(TypedDict):
    question: str
    """The thread ends at its last occurrence. A policy that evicts once sees nothing past that."""
    choices: NotRequired[list[str]]
    """Rank these continuations (leading space included); the reply is the likeliest, stripped."""
    prefill: NotRequired[str]
    """Inspect only: the start of the assistant's turn. In lm-eval it already ends the prompt."""
    call: NotRequired[BegunCall]
    """Inspect only: in place of `prefill`. The choices are then bare values of its argument."""
    policy: NotRequired[str]
    """`full`, `recent`, `sinks` or `h2o`, in place of the model argument."""
    keep: NotRequired[float]
    """Per cent of the cache that `policy` keeps."""
    hide: NotRequired[Passage]
    """Tokens that the question may not read."""
    watch: NotRequired[Passage]
    """Report what share of these tokens the question could still read."""
    memory: NotRequired[MemoryHint]
    """A readout to put into every layer."""


class Reading(TypedDict):
    """What the engine reports with a reply: `metadata["handover"]` of Inspect's ModelOutput, and
    the `reading` attribute of the string that lm-eval's `generate_until` returns."""

    prompt_tokens: int
    truncated: bool
    """Generation ran out of tokens."""
    survived: float | None
    """For `watch`: 0 to 1, averaged over layers and heads where they differ."""


def hinted(
    request: Request,
    hints: Hints | None,
    default: CacheLimit | None,
    evict: str | None,
    asked_until: int,
) -> Request:
    """Complete a request from its hints, and from the `default` and `evict` of model arguments.

    `asked_until` is where the user's last words end in the prompt.
    """
    prompt = request.prompt
    if not hints:
        guess = _last_line(prompt[:asked_until])
        return replace(request, question_at=guess, question_guessed=True, eviction=default)
    if "policy" in hints or "keep" in hints:
        default = eviction(hints.get("policy"), hints.get("keep"), evict=evict)
    hide, watch, memory = hints.get("hide"), hints.get("watch"), hints.get("memory")
    # Chat templates may trim a message.
    question_at = prompt.rfind(hints["question"].strip())
    if question_at < 0 and (default or hide or watch):
        raise InputError(f"The question {hints['question']!r} is not in the prompt.")
    return replace(
        request,
        choices=tuple(hints.get("choices", ())),
        question_at=max(question_at, 0),
        eviction=default,
        hide=_span(prompt, hide) if hide else None,
        watch=_span(prompt, watch) if watch else None,
        compared=evict != "always" and ("policy" in hints or "hide" in hints),
        readout=Readout(memory["folder"], tuple(memory["readout"])) if memory else None,
    )


def reply_text(request: Request, result: Result) -> str:
    if not request.choices:
        return result.text
    logprobs = [score.logprob for score in result.scores]
    return request.choices[logprobs.index(max(logprobs))].strip()


def reading(result: Result) -> Reading:
    return Reading(
        prompt_tokens=result.prompt_tokens, truncated=result.truncated, survived=result.survived
    )


def _last_line(text: str) -> int:
    """Where the last line starts, or the one before if it is only a cue such as "Answer:"."""
    before, _, line = text.rstrip().rpartition("\n")
    if line.endswith(":") and len(line.split()) <= 2 and before.strip():
        return before.rstrip().rfind("\n") + 1
    return len(text.rstrip()) - len(line)


def _span(prompt: str, passage: Passage) -> tuple[int, int]:
    text, start = passage["text"], len(prompt)
    for _ in range(passage["later"] + 1):
        start = prompt.rfind(text, 0, start)
        if start < 0:
            raise InputError(f"The passage {text!r} is not in the prompt, or not often enough.")
    return start, start + len(text)
