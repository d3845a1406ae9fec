"""Text to tokens, split between prompt and continuation as lm-eval's `hf` backend splits it."""

from bisect import bisect_left
from collections import deque
from typing import Any, NamedTuple

from handover_audit.engine.requests import PLACEHOLDER, Job, Request, Span, Tokens, common_length
from handover_audit.errors import InputError

TAIL_CHARACTERS = 120
TAIL_TOKENS = 8
RECENT_TEXTS = 16
OVERLAP_TOKENS = 32
"""Of a shared prefix, this many are tokenised again, to see that the two parts join."""
_MOST_CHOICES = 1 << 16


class Encoded(NamedTuple):
    text: str
    special: bool
    tokens: Tokens
    offsets: list[Span] | None


class PromptEncoder:
    def __init__(
        self, tokenizer: Any, add_bos_token: bool | None = None, start_token: int | None = None
    ) -> None:
        self._tokenizer = tokenizer
        self._add_special = add_bos_token is None or add_bos_token
        starts = (start_token, tokenizer.bos_token_id, tokenizer.eos_token_id)
        self._start = next((token for token in starts if token is not None), None)
        self._start_text = None if self._start is None else tokenizer.decode(self._start)
        self._recent: deque[Encoded] = deque(maxlen=RECENT_TEXTS)
        self._choices: dict[tuple[Tokens, bool, str], Tokens] = {}

    def job(self, request: Request) -> Job:
        # Spaces that end a prompt belong to the word that follows them.
        text = request.prompt.rstrip() if request.choices else request.prompt
        choices = [request.prompt[len(text) :] + choice for choice in request.choices]
        opening = self._start_text if request.choices else self._tokenizer.bos_token
        special = self._add_special and not (opening and text.startswith(opening))
        placed = bool(request.eviction or request.hide or request.watch or request.compared)
        encoded = self._prompt(text, special)
        prompt = encoded.tokens
        if request.prompt and prompt:
            continuations = self._continuations(text, prompt, choices, special)
        else:
            prompt, continuations = self._from_nothing(choices)
        for choice, tokens in zip(choices, continuations, strict=True):
            if not tokens:
                raise InputError(f"The choice {choice!r} adds no token to the prompt.")
        if placed and encoded.offsets is None:
            raise InputError("Cache policies need a tokenizer that reports character offsets.")
        offsets = encoded.offsets if placed and encoded.offsets else []
        # A token that straddles the question's start is the question's, so no policy sees it.
        inside = (i for i, (_, end) in enumerate(offsets) if end > request.question_at)
        question_at = next(inside, len(prompt) - 1)
        eviction = request.eviction
        if eviction and eviction.always:
            eviction = eviction.with_budget(
                len(prompt) if request.question_guessed else question_at
            )
        return Job(
            (*prompt[:-1], PLACEHOLDER, prompt[-1]) if request.readout else prompt,
            continuations,
            max_tokens=request.max_tokens,
            stop=tuple(stop for stop in request.stop if stop),
            question_at=question_at,
            eviction=eviction,
            hide=_covering(request.hide, offsets[:question_at]),
            watch=_covering(request.watch, offsets[:question_at]),
            compared=request.compared,
            readout=request.readout,
        )

    def _prompt(self, text: str, special: bool) -> Encoded:
        """Take over the tokens of a recent text that starts in the same way."""
        shares = [common_length(e.text, text) * (e.special == special) for e in self._recent]
        if 2 * (shared := max(shares, default=0)) > len(text):
            earlier = self._recent[shares.index(shared)]
            if joined := self._joined(earlier, text, shared):
                return joined
        encoded = self._with_offsets(text, special)
        if encoded.offsets:
            self._recent.append(encoded)
        return encoded

    def _joined(self, earlier: Encoded, text: str, shared: int) -> Encoded | None:
        """Join where both give the same run of tokens at the same places, across a space."""
        assert earlier.offsets
        # Tokens that the tokenizer adds at the end have no place in the text.
        last = max(len(earlier.offsets) - TAIL_TOKENS, 0)
        first = bisect_left(earlier.offsets, (shared, 0), hi=last) - OVERLAP_TOKENS
        if first < OVERLAP_TOKENS:
            return None
        start, seam = earlier.offsets[first][0], first + 2 * TAIL_TOKENS
        tail = self._with_offsets(text[start:], earlier.special)
        offsets = [(a + start, b + start) if b else (a, b) for a, b in tail.offsets or ()]
        run = earlier.offsets[seam - TAIL_TOKENS : seam]
        if run[0] not in offsets or " " not in text[run[0][1] : run[-1][0]].strip():
            return None
        at = offsets.index(run[0])
        stop = at + TAIL_TOKENS
        same = tail.tokens[at:stop] == earlier.tokens[seam - TAIL_TOKENS : seam]
        if not same or offsets[at:stop] != run:
            return None
        tokens = earlier.tokens[:seam] + tail.tokens[stop:]
        return Encoded(text, earlier.special, tokens, earlier.offsets[:seam] + offsets[stop:])

    def _with_offsets(self, text: str, special: bool) -> Encoded:
        fast = getattr(self._tokenizer, "is_fast", False)
        encoded = self._tokenizer(
            text, add_special_tokens=special, return_offsets_mapping=fast, verbose=False
        )
        return Encoded(text, special, tuple(encoded["input_ids"]), encoded.get("offset_mapping"))

    def _continuations(
        self, text: str, prompt: Tokens, choices: list[str], special: bool
    ) -> tuple[Tokens, ...]:
        """Encode each choice after the prompt's tail alone, if that splits as the whole does."""
        keys = [(prompt[-2:], special, choice) for choice in choices]
        if all(key in self._choices for key in keys):
            return tuple(self._choices[key] for key in keys)
        tail = text[-TAIL_CHARACTERS:]
        [before] = self._encode([tail], special)
        if " " not in tail or before[-TAIL_TOKENS:] != prompt[-TAIL_TOKENS:]:
            tail, before = text, prompt
        wholes = self._encode([tail + choice for choice in choices], special)
        if len(self._choices) > _MOST_CHOICES:
            self._choices.clear()
        for key, choice, whole in zip(keys, choices, wholes, strict=True):
            # A new word that leaves the prompt's tokens alone splits the same after other prompts.
            if choice.startswith(" ") and whole[: len(before)] == before:
                self._choices[key] = whole[len(before) :]
        return tuple(whole[len(before) :] for whole in wholes)

    def _from_nothing(self, choices: list[str]) -> tuple[Tokens, tuple[Tokens, ...]]:
        if self._start is None:
            raise InputError("The prompt is empty, and the tokenizer has no token to start from.")
        encoded = self._encode(choices, False) if choices else []
        start = (self._start,)
        return start, tuple(tokens[1:] if tokens[:1] == start else tokens for tokens in encoded)

    def _encode(self, texts: list[str], special: bool) -> list[Tokens]:
        encoded = self._tokenizer(texts, add_special_tokens=special, verbose=False)
        return [tuple(tokens) for tokens in encoded["input_ids"]]


def _covering(span: Span | None, offsets: list[Span]) -> Span | None:
    if span is None:
        return None
    touched = [i for i, (start, end) in enumerate(offsets) if start < span[1] and end > span[0]]
    if not touched:
        raise InputError("A passage to hide or watch must come before the question.")
    return touched[0], touched[-1] + 1
