"""Deciding whether sharing prefixes leaves a model's answers as they are."""

import random
from collections.abc import Callable
from typing import Any

import torch

from handover_audit.engine import plain
from handover_audit.engine.answers import Decoding
from handover_audit.engine.attention import IMPLEMENTATION, Unshareable
from handover_audit.engine.requests import Job, Result
from handover_audit.engine.shared import SharedReader

LOCAL_ATTENTION = ("sliding_window", "attention_chunk_size", "window_size", "index_topk")
TOLERANCE = {torch.float32: 1e-3, torch.float16: 0.03, torch.bfloat16: 0.15}
"""Error in log-probabilities, as a share of their spread."""


def enable_sharing(model: Any, window: int, reply_to: Callable[[Job], Decoding]) -> str | None:
    """Switch the model to our attention, or leave it alone and return the reason."""
    original = model.config._attn_implementation
    try:
        _check_design(model, window)
        jobs = _trial_jobs(model)
        expected = [plain.rank(model, job, bool) for job in jobs]
        model.set_attn_implementation(IMPLEMENTATION)
        reader = SharedReader(model, cache_tokens=0)
        try:
            # Two branches in one pass, then a third that reads its prefix from the cache.
            found = reader.answer(jobs[:2], reply_to, bool)
            found += reader.answer(jobs[2:], reply_to, bool)
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
            raise Unshareable(f"a packed pass raised {type(error).__name__}") from error
        _compare(_logprobs(expected), _logprobs(found), TOLERANCE.get(model.dtype, 1e-3))
    except Unshareable as reason:
        if model.config._attn_implementation != original:
            model.set_attn_implementation(original)
        return str(reason)
    return None


def _check_design(model: Any, window: int) -> None:
    """Catch what a short trial cannot show, since it starts only far into a prompt."""
    config = model.config.get_text_config()
    kinds = set(getattr(config, "layer_types", None) or ())
    local = {"sliding_attention", "chunked_attention"}
    if getattr(model, "_is_stateful", False) or kinds - local - {"full_attention", "attention"}:
        raise Unshareable("it has layers that carry a state, or attend sparsely")
    for name in LOCAL_ATTENTION:
        reach = getattr(config, name, None)
        if isinstance(reach, int) and 0 < reach < window and kinds != {"full_attention"}:
            raise Unshareable(f"its attention reaches only {reach:,} tokens back ({name})")
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        switch = rope.get("original_max_position_embeddings", 0)
        if switch < window:
            raise Unshareable(f"its position encoding changes in prompts over {switch:,} tokens")


def _trial_jobs(model: Any) -> list[Job]:
    rng = random.Random(0)
    vocabulary = range(model.get_input_embeddings().weight.shape[0])
    stem = rng.choices(vocabulary, k=6)
    choices = tuple((token,) for token in rng.choices(vocabulary, k=256))
    return [Job((*stem, *rng.choices(vocabulary, k=n)), choices) for n in (5, 2, 1)]


def _logprobs(results: list[Result]) -> torch.Tensor:
    return torch.tensor([[score.logprob for score in result.scores] for result in results])


def _compare(expected: torch.Tensor, found: torch.Tensor, tolerance: float) -> None:
    error = (found - expected).square().mean(-1).sqrt()
    if not (error <= tolerance * expected.std(-1)).all():
        raise Unshareable("a packed pass differs from a plain one")
