"""One sequence's cache under a policy that evicts after every token, and attention over it."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from handover_audit.engine.policies import Attention, Policy
from handover_audit.engine.requests import Cancelled, Span

IMPLEMENTATION = "handover_bounded"


class Layer(NamedTuple):
    """What one layer holds, as [KV head, token, ...]. Never changed in place, so forks share it."""

    keys: Tensor
    values: Tensor
    positions: NDArray[np.int64]
    """Like `drawn`, it has one row for all heads if the policy does not read attention."""
    drawn: Attention


class Turnover(NamedTuple):
    """A chunk's evictions. Columns are the tokens held before it, then its own."""

    visible: NDArray[np.bool_]
    """[KV head or 1, row, column]"""
    staying: NDArray[np.intp]
    drawn: Attention


@dataclass
class BoundedCache:
    policy: Policy
    budget: int
    hide: Span | None = None
    """Positions that no further token may read."""
    length: int = 0
    layers: dict[int, Layer] = field(default_factory=dict)

    def fork(self) -> "BoundedCache":
        return replace(self, layers=self.layers.copy())

    @property
    def nbytes(self) -> int:
        return sum(_bytes(layer.keys, layer.values) for layer in self.layers.values())

    def readable_share(self, span: Span) -> float:
        positions = np.stack([layer.positions for layer in self.layers.values()])
        readable = _within(positions, span) & ~_within(positions, self.hide)
        return float(readable.sum(-1).mean() / (span[1] - span[0]))


@dataclass
class Chunk:
    """A forward pass in progress."""

    cache: BoundedCache
    cancelled: Callable[[], bool]
    layer: int = 0
    turnover: Turnover | None = None
    peak_bytes: int = 0


CURRENT_CHUNK: ContextVar[Chunk] = ContextVar("current_chunk")


def attend(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    """For models that passed the self-check, and so need no mask or option of their own."""
    chunk = CURRENT_CHUNK.get()
    if chunk.cancelled():
        raise Cancelled
    cache = chunk.cache
    _, heads, rows, width = query.shape
    scale = width**-0.5 if scaling is None else scaling
    keys, values, positions, drawn = _with_chunk(cache, chunk.layer, key[0], value[0])
    chunk.peak_bytes = max(chunk.peak_bytes, cache.nbytes + _bytes(keys, values))
    hidden = _within(positions, cache.hide)
    query = query.reshape(len(keys), -1, width)
    if cache.policy.reads_attention:
        logits = (query.float() @ keys.float().mT * scale).unflatten(1, (-1, rows)).cpu().numpy()
        np.copyto(logits, -np.inf, where=hidden[:, None, None])
        chunk.turnover = _turnover(cache, drawn, rows, logits)
    elif chunk.turnover is None:
        chunk.turnover = _turnover(cache, drawn, rows, None)
    visible, staying, drawn = chunk.turnover
    mask = torch.from_numpy(visible & ~hidden[:, None]).repeat(1, heads // len(keys), 1)
    read = scaled_dot_product_attention(
        query[None], keys[None], values[None], attn_mask=mask[None].to(query.device), scale=scale
    )
    # Indexing copies, so nothing keeps the storage of an evicted token alive.
    index = torch.arange(len(keys))[:, None], torch.from_numpy(staying)
    cache.layers[chunk.layer] = Layer(
        keys[index],
        values[index],
        np.take_along_axis(positions, staying, -1),
        np.take_along_axis(drawn, staying, -1),
    )
    chunk.layer += 1
    return read.reshape(1, heads, rows, -1).transpose(1, 2).contiguous(), None


def _with_chunk(cache: BoundedCache, layer: int, keys: Tensor, values: Tensor) -> Layer:
    """Take a layer out of the cache, and append the chunk's tokens."""
    kv_heads, rows, _ = keys.shape
    deciders = kv_heads if cache.policy.reads_attention else 1
    positions = np.tile(np.arange(cache.length, cache.length + rows), (deciders, 1))
    new = Layer(keys, values, positions, np.zeros(positions.shape, np.float32))
    if (held := cache.layers.pop(layer, None)) is None:
        return new
    return Layer(
        torch.cat([held.keys, keys], 1),
        torch.cat([held.values, values], 1),
        np.hstack([held.positions, positions]),
        np.hstack([held.drawn, new.drawn]),
    )


def _turnover(
    cache: BoundedCache, drawn: Attention, rows: int, logits: NDArray[np.float32] | None
) -> Turnover:
    """Admit the chunk's tokens one by one, so that its size changes no result.

    That can be done layer by layer, since a layer's evictions depend on its own attention alone.
    `logits` is [KV head, query head of it, row, column].
    """
    deciders, columns = drawn.shape
    each = np.arange(deciders)
    held = np.tile(np.arange(columns) < columns - rows, (deciders, 1))
    visible = np.empty((deciders, rows, columns), dtype=bool)
    for row, column in enumerate(range(columns - rows, columns)):
        held[:, column] = True
        visible[:, row] = held
        if logits is not None:
            scores = np.where(held[:, None], logits[:, :, row], -np.inf)
            weights = np.exp(scores - scores.max(-1, keepdims=True))
            drawn += (weights / weights.sum(-1, keepdims=True)).sum(1)
        if column >= cache.budget:
            [rating] = cache.policy.priority(drawn[held].reshape(1, deciders, -1), cache.budget)
            held[each, _columns(held)[each, rating.argmin(-1)]] = False
    return Turnover(visible, _columns(held), drawn)


def _columns(held: NDArray[np.bool_]) -> NDArray[np.intp]:
    return held.nonzero()[1].reshape(len(held), -1)


def _within(positions: NDArray[np.int64], span: Span | None) -> NDArray[np.bool_]:
    start, stop = span or (0, 0)
    return (start <= positions) & (positions < stop)


def _bytes(*tensors: Tensor) -> int:
    return sum(tensor.untyped_storage().nbytes() for tensor in tensors)


AttentionInterface.register(IMPLEMENTATION, attend)
