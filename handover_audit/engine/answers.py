"""Turning logits into scores and text, the same way however a prompt was read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from handover_audit.engine.requests import Job, Result, Score
from handover_audit.text.thinking import holds_marker

_LOOK_BACK_TOKENS = 16


class Scoring:
    """Scores for pairs of a row of logits and a token, which leave the device in one transfer."""

    def __init__(self, pairs: Sequence[tuple[int, int]], device: torch.device) -> None:
        """Made before the pass, since a copy to the device waits for all that it has queued."""
        self._pairs = pairs
        self._indices = torch.from_numpy(np.array(pairs)).to(device) if pairs else None

    def start(self, logits: Tensor) -> None:
        # float32 holds the number of any token exactly.
        self._found = logits.argmax(-1).float()
        if self._indices is not None:
            rows, tokens = self._indices.to(logits.device).unbind(1)
            logprobs = logits.log_softmax(-1, dtype=torch.float32)[rows, tokens]
            self._found = torch.cat([logprobs, self._found])

    def fetch(self) -> tuple[dict[tuple[int, int], Score], list[int]]:
        """Each pair's score, and each row's likeliest token."""
        found = self._found.tolist()
        best = [int(token) for token in found[len(self._pairs) :]]
        scored = zip(self._pairs, found, strict=False)
        return {pair: Score(logprob, pair[1] == best[pair[0]]) for pair, logprob in scored}, best


def token_scores(logits: Tensor, tokens: Sequence[int]) -> list[Score]:
    """Score alternatives for the next token against one row of logits."""
    scoring = Scoring([(0, token) for token in tokens], logits.device)
    scoring.start(logits[None])
    scores, _ = scoring.fetch()
    return [scores[0, token] for token in tokens]


def summed(scores: Sequence[Score]) -> Score:
    if len(scores) == 1:
        return scores[0]
    return Score(sum(score.logprob for score in scores), all(score.is_greedy for score in scores))


@dataclass
class Decoding:
    """A generation in progress."""

    job: Job
    tokenizer: Any
    end_tokens: frozenset[int]
    tokens: list[int] = field(default_factory=list)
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
            self._marked = self._text() + piece, len(self.tokens)
        # A stop string may be a special token, which the text leaves out.
        self.stopped = piece in self.job.stop or self._meets_stop()
        return not self.stopped and len(self.tokens) < self.job.max_tokens

    def result(self) -> Result:
        text = self._text()
        text = text[: min((text.index(s) for s in self.job.stop if s in text), default=None)]
        return Result(len(self.job.prompt), (), text, len(self.tokens), not self.stopped)

    def _meets_stop(self) -> bool:
        """Look only at the end, or each step of a long reply would take longer than the model's."""
        if not self.job.stop:
            return False
        reach = max(len(stop.encode()) for stop in self.job.stop) + _LOOK_BACK_TOKENS
        recent = self._text(since=len(self.tokens) - reach)
        return any(stop in recent for stop in self.job.stop)

    def _text(self, since: int = 0) -> str:
        before, count = self._marked
        if since > count:
            before, count = "", since
        return before + self._decode([t for t in self.tokens[count:] if t not in self.end_tokens])

    def _decode(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True))
