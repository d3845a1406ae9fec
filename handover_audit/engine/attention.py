"""Attention over the prefix cache, plugged into transformers in place of the model's own.

A forward pass packs tokens of many prompts into one row. Only attention mixes tokens, so only
attention has to know which belong together.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from handover_audit.engine.cache import PrefixCache
from handover_audit.engine.packing import Block
from handover_audit.engine.requests import Cancelled

IMPLEMENTATION = "handover"
UNSUPPORTED_OPTIONS = ("softcap", "s_aux", "position_bias", "alibi", "indices")


class Unshareable(Exception):
    """Sharing prefixes would change this model's answers. The message says why."""


@dataclass
class Pass:
    cache: PrefixCache
    slots: Tensor
    blocks: list[Block]
    cancelled: Callable[[], bool]
    layer: int = 0


CURRENT_PASS: ContextVar[Pass] = ContextVar("current_pass")


def attend(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    current = CURRENT_PASS.get()
    if current.cancelled():
        raise Cancelled
    if attention_mask is not None:
        raise Unshareable("its attention makes its own mask")
    for name in UNSUPPORTED_OPTIONS:
        if options.get(name) is not None:
            raise Unshareable(f"its attention uses {name}")
    layer = current.layer
    current.layer += 1
    stores = current.cache.write(
        layer, current.slots.to(key.device), key[0].transpose(0, 1), value[0].transpose(0, 1)
    )
    _, heads, tokens, width = query.shape
    scale = width**-0.5 if scaling is None else scaling
    output = query.new_empty((1, tokens, heads, value.shape[-1]))
    for block in current.blocks:
        columns = block.columns.to(key.device)
        keys, values = (store.index_select(0, columns).transpose(0, 1) for store in stores)
        read = _read(block, layer, query[0, :, block.rows], keys, values, scale)
        output[0, block.rows] = read.transpose(0, 1)
    return output, None


def _read(
    block: Block, layer: int, query: Tensor, keys: Tensor, values: Tensor, scale: float
) -> Tensor:
    heads, rows, width = query.shape
    kv_heads = len(keys)
    # Query heads that share a KV head are folded into its rows, so no key is repeated.
    query = query.reshape(kv_heads, -1, width)
    bias = block.bias(layer, heads // kv_heads, query)
    if block.tallies:
        weights = torch.baddbmm(bias, query, keys.transpose(1, 2), alpha=scale)
        weights = weights.softmax(-1, dtype=torch.float32)
        block.tally(layer, weights.unflatten(1, (-1, rows)).sum(1))
        read = weights.to(values.dtype) @ values
    else:
        read = scaled_dot_product_attention(
            query[None], keys[None], values[None], attn_mask=bias[None], scale=scale
        )
    return read.reshape(heads, rows, -1)


AttentionInterface.register(IMPLEMENTATION, attend)
