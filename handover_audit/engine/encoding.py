"""Text to tokens, split between prompt and continuation as lm-eval's `hf` backend splits it."""

from typing import Any

from handover_audit.engine.requests import Job, Request, Span, Tokens
from handover_audit.errors import InputError

TAIL_CHARACTERS = 120
TAIL_TOKENS = 8


class PromptEncoder:
    def __init__(
        self, tokenizer: Any, add_bos_token: bool | None = None, start_token: int | None = None
    ) -> None:
        self._tokenizer = tokenizer
        self._add_special = add_bos_token is None or add_bos_token
        starts = (start_token, tokenizer.bos_token_id, tokenizer.eos_token_id)
        self._start = next((token for token in starts if token is not None), None)
        self._start_text = None if self._start is None else tokenizer.decode(self._start)

    def job(self, request: Request) -> Job:
        # Spaces that end a prompt belong to the word that follows them.
        text = request.prompt.rstrip() if request.choices else request.prompt
        choices = [request.prompt[len(text) :] + choice for choice in request.choices]
        opening = self._start_text if request.choices else self._tokenizer.bos_token
        special = self._add_special and not (opening and text.startswith(opening))
        placed = bool(request.eviction or request.hide or request.watch or request.compared)
        encoded = self._tokenizer(
            text, add_special_tokens=special, return_offsets_mapping=placed, verbose=False
        )
        prompt = tuple(encoded["input_ids"])
        if request.prompt and prompt:
            continuations = self._continuations(text, prompt, choices, special)
        else:
            prompt, continuations = self._from_nothing(choices)
        for choice, tokens in zip(choices, continuations, strict=True):
            if not tokens:
                raise InputError(f"The choice {choice!r} adds no token to the prompt.")
        if placed and "offset_mapping" not in encoded:
            raise InputError("Cache policies need a tokenizer that reports character offsets.")
        offsets = encoded["offset_mapping"] if placed else []
        # A token that straddles the question's start is the question's, so no policy sees it.
        inside = (i for i, (_, end) in enumerate(offsets) if end > request.question_at)
        question_at = next(inside, len(prompt) - 1)
        eviction = request.eviction
        if eviction and eviction.always:
            eviction = eviction.with_budget(
                len(prompt) if request.question_guessed else question_at
            )
        return Job(
            prompt,
            continuations,
            max_tokens=request.max_tokens,
            stop=tuple(stop for stop in request.stop if stop),
            question_at=question_at,
            eviction=eviction,
            hide=_covering(request.hide, offsets[:question_at]),
            watch=_covering(request.watch, offsets[:question_at]),
            compared=request.compared,
        )

    def _continuations(
        self, text: str, prompt: Tokens, choices: list[str], special: bool
    ) -> tuple[Tokens, ...]:
        """Encode each choice after the prompt's tail alone, if that splits as the whole does."""
        if not choices:
            return ()
        tail = text[-TAIL_CHARACTERS:]
        [before] = self._encode([tail], special)
        if " " not in tail or before[-TAIL_TOKENS:] != prompt[-TAIL_TOKENS:]:
            tail, before = text, prompt
        wholes = self._encode([tail + choice for choice in choices], special)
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
