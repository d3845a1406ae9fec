"""Attention over the prefix cache, plugged into transformers in place of the model's own.

A forward pass packs tokens of many prompts into one row. Only attention mixes tokens, so only
attention has to know which belong together. Nothing here waits for the device or copies to it,
except `Pass.on`, which runs before the first layer.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention.bias import CausalBias, CausalVariant
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface

from handover_audit.engine.cache import Indices, PrefixCache
from handover_audit.engine.device import has_slow_attention
from handover_audit.engine.packing import Block, CausalRun
from handover_audit.engine.requests import Cancelled

IMPLEMENTATION = "handover"
UNSUPPORTED_OPTIONS = ("softcap", "s_aux", "position_bias", "alibi", "indices")
_FEWEST_ROWS_FOR_PRODUCTS = 12
_LOGITS_AT_ONCE = 1 << 22
_NOTHING = torch.empty(0, device="cpu")


class Unshareable(Exception):
    """Sharing prefixes would change this model's answers. The message says why."""


class MaskedCall:
    """A block's tensors on one device."""

    def __init__(self, block: Block, spare_row: int, device: torch.device) -> None:
        self.block = block
        numbers, heights = np.arange(block.rows.shape[1]), block.heights[:, None]
        # A row of padding repeats its group's last row, and writes to a row that nothing reads.
        targets = np.where(numbers < heights, block.rows, spare_row)
        by_row = np.stack([block.rows, targets, np.minimum(numbers, heights - 1)])
        by_column = np.stack([block.columns, block.since.ravel(), block.until.ravel()])
        self.rows, self.targets, self._numbers = _copied(by_row.reshape(3, -1), device)
        self.columns, self._since, self._until = _copied(by_column, device)
        self._evicted = None if block.evicted is None else _copied(block.evicted, device)
        self.counted = (self.targets != spare_row).float() if block.tallied else None
        self._biases: dict[tuple[int, torch.dtype], Tensor] = {}

    def bias(self, layer: int, sharers: int, dtype: torch.dtype) -> Tensor | None:
        """The additive mask, as [group, KV head or 1, row for each of its sharers, column]."""
        if not self.block.masked:
            return None
        if (sharers, dtype) not in self._biases:
            groups = len(self.block.groups)
            rows = self._numbers.view(groups, 1, -1, 1)
            since, until = (each.view(groups, 1, 1, -1) for each in (self._since, self._until))
            hidden = (rows < since).logical_or_(rows >= until)
            bias = hidden.new_zeros(hidden.shape, dtype=dtype).masked_fill_(hidden, -torch.inf)
            self._biases[sharers, dtype] = bias.repeat(1, 1, sharers, 1)
        bias = self._biases[sharers, dtype]
        if self._evicted is None:
            return bias
        return torch.where(self._evicted[layer], -torch.inf, bias)


class Calls(NamedTuple):
    slots: Tensor
    causal: list[tuple[CausalRun, Tensor]]
    masked: list[MaskedCall]


@dataclass
class Pass:
    cache: PrefixCache
    slots: Indices
    runs: list[CausalRun]
    blocks: list[Block]
    window: int
    cancelled: Callable[[], bool]
    scored: Tensor = _NOTHING
    """The rows whose logits are wanted."""
    layer: int = 0
    drawn: dict[Block, list[Tensor]] = field(default_factory=dict)
    """For a tallied block, each layer's attention as [group, KV head, 1, column]."""
    _calls: dict[torch.device, Calls] = field(default_factory=dict)

    def on(self, device: torch.device) -> Calls:
        """Copied once to each device that holds layers."""
        if device not in self._calls:
            arrays = [self.slots, *(run.columns for run in self.runs)]
            slots, *columns = _copied(np.concatenate(arrays), device).split([*map(len, arrays)])
            masked = [MaskedCall(block, len(self.slots), device) for block in self.blocks]
            self._calls[device] = Calls(slots, list(zip(self.runs, columns, strict=True)), masked)
        return self._calls[device]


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
    _check_options(attention_mask, options, current.window)
    calls = current.on(key.device)
    states = torch.cat((key.transpose(1, 2), value.transpose(1, 2)), -1)[0]
    store = current.cache.write(current.layer, calls.slots, states)
    _, heads, tokens, width = query.shape
    scale = width**-0.5 if scaling is None else scaling
    # Both are [row, KV head, query head that shares it, feature].
    queries = query.permute(2, 0, 1, 3).view(tokens, key.shape[1], -1, width)
    output = query.new_empty((tokens + 1, *queries.shape[1:3], value.shape[-1]))
    if calls.causal:
        by_head, into = queries.permute(1, 2, 0, 3), output.permute(1, 2, 0, 3)
        for run, columns in calls.causal:
            read = _read_run(run, by_head, store.index_select(0, columns), scale)
            into.narrow(2, run.row, run.size).copy_(read)
    for call in calls.masked:
        read = _read_block(current, call, queries, store.index_select(0, call.columns), scale)
        output.index_copy_(0, call.targets, read)
    current.layer += 1
    return output[:tokens].view(1, tokens, heads, -1), None


def _check_options(mask: Tensor | None, options: dict[str, Any], window: int) -> None:
    if mask is not None:
        raise Unshareable("its attention makes its own mask")
    for name in UNSUPPORTED_OPTIONS:
        if options.get(name) is not None:
            raise Unshareable(f"its attention uses {name}")
    if 0 < (reach := options.get("sliding_window") or 0) < window:
        raise Unshareable(f"its attention reaches only {reach:,} tokens back (sliding_window)")


def _read_run(run: CausalRun, queries: Tensor, states: Tensor, scale: float) -> Tensor:
    """KV heads stand for the batch, since `enable_gqa` would rule out some of the fused kernels."""
    _, sharers, _, width = queries.shape
    states = states.expand(sharers, *states.shape).permute(2, 0, 1, 3)
    keys, values = states.split([width, states.shape[-1] - width], -1)
    if run.continued:
        bias = _lower_right(run.size, len(run.columns))
        own = queries.narrow(2, run.row, run.size)
        return scaled_dot_product_attention(own, keys, values, bias, scale=scale)
    # The kernel wants a row for each key. Any rows will do for the past, as they are thrown away.
    past = len(run.columns) - run.size
    borrowed = min(past, run.row)
    rows = queries.narrow(2, run.row - borrowed, borrowed + run.size)
    if borrowed < past:
        rows = pad(rows, (0, 0, past - borrowed, 0))
    read = scaled_dot_product_attention(rows, keys, values, is_causal=True, scale=scale)
    return read.narrow(2, past, run.size)


def _lower_right(rows: int, keys: int) -> Tensor:
    """torch's `causal_lower_right`, which itself reserves host memory for two whole masks."""
    bias: Any = Tensor._make_subclass(CausalBias, _NOTHING)
    CausalBias.__init__(bias, CausalVariant.LOWER_RIGHT, rows, keys)
    return cast(Tensor, bias)


def _read_block(
    current: Pass, call: MaskedCall, queries: Tensor, states: Tensor, scale: float
) -> Tensor:
    """Query heads that share a KV head are folded into its rows, so no key is repeated."""
    _, kv_heads, sharers, width = queries.shape
    groups, height = call.block.rows.shape
    rows = queries.index_select(0, call.rows).view(groups, height, kv_heads, sharers, width)
    rows = rows.permute(0, 2, 3, 1, 4).reshape(groups, kv_heads, -1, width)
    states = states.view(groups, -1, *states.shape[1:]).transpose(1, 2)
    keys, values = states.split([width, states.shape[-1] - width], -1)
    bias = call.bias(current.layer, sharers, rows.dtype)
    if call.counted is None:
        if bias is not None and height >= _FEWEST_ROWS_FOR_PRODUCTS and has_slow_attention(rows):
            read = _read_by_products(rows, keys, values, bias, scale)
        else:
            read = scaled_dot_product_attention(rows, keys, values, bias, scale=scale)
    else:
        weights = (rows * scale) @ keys.mT
        weights = (weights if bias is None else weights.add_(bias)).softmax(-1, dtype=torch.float32)
        counted = call.counted.view(groups, 1, 1, height).repeat(1, 1, 1, sharers)
        current.drawn.setdefault(call.block, []).append(counted @ weights)
        read = weights.to(values.dtype) @ values
    return read.view(groups, kv_heads, sharers, height, -1).permute(0, 3, 1, 2, 4).flatten(0, 1)


def _read_by_products(
    rows: Tensor, keys: Tensor, values: Tensor, bias: Tensor, scale: float
) -> Tensor:
    """Attention as two matrix products, on a few heads at a time to bound its memory."""
    # The logits are rounded here, as a fused kernel's are not. Taking one key from all the others
    # changes no weight, and keeps the logits small enough for that to do no harm.
    keys = torch.sub(keys, keys[:, :, :1], out=keys.new_empty(keys.shape))
    values, bias = values.contiguous(), bias.expand(*rows.shape[:-1], -1)
    read = rows.new_empty((*rows.shape[:-1], values.shape[-1]))
    heads = max(_LOGITS_AT_ONCE // bias[0, 0].numel(), 1)
    for group, head in product(range(len(rows)), range(0, rows.shape[1], heads)):
        at = group, slice(head, head + heads)
        logits = torch.baddbmm(bias[at], rows[at], keys[at].mT, alpha=scale)
        torch.bmm(torch.softmax(logits, -1, out=logits), values[at], out=read[at])
    return read


def _copied(array: np.ndarray[Any, Any], device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device)


AttentionInterface.register(IMPLEMENTATION, attend)
