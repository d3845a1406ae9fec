"""What the engine is asked and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from handover_audit.engine.policies import CacheLimit
from handover_audit.errors import InputError

FULL_BATCH = 128
"""Requests to keep in flight on a CPU. Inspect's 20 would leave passes half empty."""
Span = tuple[int, int]
Tokens = tuple[int, ...]


def common_length(ours: Sequence[object], theirs: Sequence[object]) -> int:
    """How far two texts, or two tuples of tokens, agree. It compares slices, which is done in C."""
    low, high = 0, min(len(ours), len(theirs))
    middle = high
    while low < high:
        if ours[low:middle] == theirs[low:middle]:
            low = middle
        else:
            high = middle - 1
        middle = (low + high + 1) // 2
    return low


class PromptTooLong(InputError):
    """The engine never cuts a prompt, since that would look like forgetting."""

    def __init__(self, tokens: int, window: int) -> None:
        super().__init__(tokens, window)
        self.tokens = tokens
        self.window = window

    def __str__(self) -> str:
        return f"The prompt has {self.tokens:,} tokens, and the model's window is {self.window:,}."


PLACEHOLDER = 0
"""The token that keeps a readout's place, just before a prompt's last. Any would do."""


class Readout(NamedTuple):
    """What was read from a memory matrix, and the trained memory that projects it."""

    folder: str
    vector: tuple[float, ...]


class Cancelled(Exception):
    """The caller no longer wants the answers."""


@dataclass(frozen=True, kw_only=True)
class _Settings:
    max_tokens: int = 64
    stop: tuple[str, ...] = ()
    question_at: int = 0
    """`hide`, and an `eviction` that acts once, limit what is read of what precedes this."""
    question_guessed: bool = False
    """Too little may precede a guess, so a policy that acts always keeps a share of the prompt."""
    eviction: CacheLimit | None = None
    hide: Span | None = None
    watch: Span | None = None
    compared: bool = False
    """The prompt may return under H2O, so note where attention goes while reading it now."""
    readout: Readout | None = None


@dataclass(frozen=True)
class Request(_Settings):
    """Rank `choices` after `prompt` or, with none, generate. Places count characters."""

    prompt: str
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job(_Settings):
    """A request whose text, and places in it, are in tokens."""

    prompt: Tokens
    choices: tuple[Tokens, ...] = ()

    @property
    def longest(self) -> int:
        """The most tokens that any pass over it reads."""
        return len(self.prompt) + max(map(len, self.choices), default=self.max_tokens) - 1

    @property
    def restricted(self) -> bool:
        return self.eviction is not None or self.hide is not None

    @property
    def served(self) -> bool:
        return self.eviction is not None and self.eviction.always

    @property
    def read_in_full(self) -> Tokens:
        """The tokens that are computed as in any other prompt that starts with them."""
        if self.restricted:
            return self.prompt[: self.question_at]
        return self.prompt[:-2] if self.readout else self.prompt


class Score(NamedTuple):
    logprob: float
    is_greedy: bool


@dataclass(frozen=True)
class Result:
    prompt_tokens: int
    scores: tuple[Score, ...] = ()
    """One for each choice."""
    text: str = ""
    """What was generated, up to the first stop string."""
    output_tokens: int = 0
    truncated: bool = False
    survived: float | None = None
    """The share of the watched tokens that the question could read."""
