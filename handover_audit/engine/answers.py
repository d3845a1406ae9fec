"""Turning logits into scores and text, the same way for shared and plain passes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from handover_audit.engine.requests import Job, Result, Score
from handover_audit.thinking import holds_marker


def token_scores(logits: Tensor, tokens: Sequence[int]) -> list[Score]:
    """Score alternatives for the next token against one row of logits."""
    logprobs = logits.log_softmax(-1, dtype=torch.float32)[list(tokens)].tolist()
    best = int(logits.argmax())
    return [Score(logprob, token == best) for logprob, token in zip(logprobs, tokens, strict=True)]


def summed(scores: Sequence[Score]) -> Score:
    return Score(sum(score.logprob for score in scores), all(score.is_greedy for score in scores))


@dataclass
class Decoding:
    """A generation in progress."""

    job: Job
    tokenizer: Any
    end_tokens: frozenset[int]
    tokens: list[int] = field(default_factory=list)
    text: str = ""
    stopped: bool = False
    _marked: tuple[str, int] = ("", 0)
    """The text up to the last thinking marker that is a special token, and its length in tokens."""

    def add(self, token: int) -> bool:
        """Take the next token, and say whether another is wanted."""
        self.tokens.append(token)
        if token in self.end_tokens:
            self.stopped = True
            return False
        piece = self.tokenizer.decode([token])
        # Without its markers, thinking would read as the answer.
        if holds_marker(piece) and not self._decode([token]):
            self._marked = self.text + piece, len(self.tokens)
        before, count = self._marked
        self.text = before + self._decode(self.tokens[count:])
        # A stop string may be a special token, which the text leaves out.
        self.stopped = piece in self.job.stop
        if cuts := [self.text.index(stop) for stop in self.job.stop if stop in self.text]:
            self.text, self.stopped = self.text[: min(cuts)], True
        return not self.stopped and len(self.tokens) < self.job.max_tokens

    def result(self) -> Result:
        return Result(len(self.job.prompt), (), self.text, len(self.tokens), not self.stopped)

    def _decode(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True))
