"""What a task tells our engine beyond the prompt. Other backends never see it.

It travels as plain JSON inside the request, so the frameworks' reply caches key on it:
`extra_body["handover"]` in Inspect, `gen_kwargs["handover"]` of `generate_until` in lm-eval.
"""

from typing import NotRequired, TypedDict

HINTS_KEY = "handover"


class Passage(TypedDict):
    """A stretch of the prompt: the occurrence of `text` that has `later` more after it."""

    text: str
    later: int


class Hints(TypedDict):
    question: str
    """The thread ends at its last occurrence. A policy that evicts once sees nothing past that."""
    choices: NotRequired[list[str]]
    """Rank these continuations (leading space included); the reply is the likeliest, stripped."""
    prefill: NotRequired[str]
    """Inspect only: the start of the assistant's turn. In lm-eval it already ends the prompt."""
    policy: NotRequired[str]
    """`full`, `recent`, `sinks` or `h2o`, in place of the model argument."""
    keep: NotRequired[float]
    """Per cent of the cache that `policy` keeps."""
    hide: NotRequired[Passage]
    """Tokens that the question may not read."""
    watch: NotRequired[Passage]
    """Report what share of these tokens the question could still read."""


class Reading(TypedDict):
    """What the engine reports with a reply: `metadata["handover"]` of Inspect's ModelOutput, and
    the `reading` attribute of the string that lm-eval's `generate_until` returns."""

    prompt_tokens: int
    truncated: bool
    """Generation ran out of tokens."""
    survived: float | None
    """For `watch`: 0 to 1, averaged over layers and heads where they differ."""
