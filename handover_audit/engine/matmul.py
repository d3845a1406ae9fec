"""Faster layers: matrix products on x86 processors, and norms on a GPU.

torch sends products to MKL, which on AMD stops at AVX2. It also ships oneDNN, which is twice as
fast where there is AVX-512, and a sixth slower where there is not.
A processor with no bfloat16 instructions is faster if it widens the weights as it goes.
"""

import os
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeGuard

import torch
from torch import Tensor
from torch.nn import Linear, Parameter

from handover_audit.engine.attention import CURRENT_PASS
from handover_audit.engine.device import CPU_PASS_TOKENS, has_bfloat16

FEWEST_ROWS = 4
"""Below this, oneDNN spends longer on laying out plain weights than it saves."""
_FEWEST_ROWS_TO_WIDEN = 16
_WEIGHT_ROWS_WIDENED_AT_ONCE = 512
# Their attention and MLP blocks only call their linear layers, and never read the weights. The
# MLP computes down(activation(gate(x)) * up(x)) and nothing else, and the norm is the plain one.
_FAMILIES = ("Llama", "Mistral", "Qwen2", "Qwen3", "SmolLM3")

# oneDNN and torch each keep the code for a thousand shapes, in 500 MB. Ours last only one pass.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
os.environ.setdefault("LRU_CACHE_CAPACITY", "128")


def fuse_norms(model: torch.nn.Module) -> None:
    """On a GPU torch's own norm is one kernel, where transformers' is eight."""
    norm: Any
    for norm in model.modules():
        if _is_known(norm, "RMSNorm") and "forward" not in vars(norm):
            vars(norm)["forward"] = partial(_normed, norm=norm)


def _normed(rows: Tensor, norm: Any) -> Tensor:
    weight = norm.weight
    if rows.dtype != weight.dtype:
        normed: Tensor = type(norm).forward(norm, rows)
        return normed
    return torch.nn.functional.rms_norm(rows, weight.shape, weight, norm.variance_epsilon)


def speed_up_products(model: torch.nn.Module) -> None:
    for block in model.modules():
        if _can_fuse(block):
            vars(block)["forward"] = partial(_gated, block=block)
        if _is_known(block, "MLP") or _is_known(block, "Attention"):
            for layer in filter(_is_plain_linear, block.children()):
                _lay_out(layer)
    for layer in filter(_is_plain_linear, model.modules()):
        if layer.weight.dtype == torch.bfloat16 and _is_x86() and not has_bfloat16():
            vars(layer)["forward"] = partial(_widened, weight=layer.weight, bias=layer.bias)
        elif _suits_onednn(layer.weight.dtype):
            vars(layer)["forward"] = partial(_linear, weight=layer.weight, bias=layer.bias)


def skip_unread_rows(model: torch.nn.Module) -> None:
    """Nothing reads the last MLP's output but the logits, and few of a pass's rows have those."""
    if blocks := [block for block in model.modules() if _is_known(block, "MLP")]:
        last, layers = blocks[-1], getattr(model.get_decoder(), "layers", None)  # type: ignore[operator]
        if layers and getattr(layers[-1], "mlp", None) is last:
            vars(last)["forward"] = partial(_of_scored_rows, forward=last.forward)


def _of_scored_rows(rows: Tensor, forward: Callable[[Tensor], Tensor]) -> Tensor:
    current = CURRENT_PASS.get(None)
    if current is None or len(current.scored) == rows.shape[1]:
        return forward(rows)
    output, scored = torch.zeros_like(rows), current.scored.to(rows.device)
    return output.index_copy_(1, scored, forward(rows[:, scored])) if len(scored) else output


def _lay_out(layer: Linear) -> None:
    """Lay the weights out once, not in every call. They replace the plain ones, to save memory."""
    weight = layer.weight.detach()
    if _suits_onednn(weight.dtype):
        weight = torch.ops.mkldnn._reorder_linear_weight(weight, CPU_PASS_TOKENS)
    elif weight.dtype == torch.float32 and _is_x86():
        weight = weight.T.contiguous().T
    layer.weight = Parameter(weight, requires_grad=False)


def _is_known(block: object, part: str) -> bool:
    kind = type(block)
    return kind.__module__.startswith("transformers.") and any(
        kind.__name__ == family + part for family in _FAMILIES
    )


def _is_plain_linear(layer: object) -> TypeGuard[Linear]:
    # Subclasses and hooked layers (quantised, offloaded) have a forward of their own.
    return type(layer) is Linear and "forward" not in vars(layer) and layer.weight.is_cpu


def _can_fuse(block: Any) -> bool:
    return (
        _is_known(block, "MLP")
        and "forward" not in vars(block)
        and block.config.hidden_act == "silu"
        and all(map(_is_plain_linear, (block.gate_proj, block.up_proj)))
    )


def _linear(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if not weight.is_mkldnn and rows.shape[:-1].numel() < FEWEST_ROWS:
        return torch.nn.functional.linear(rows, weight, bias)
    product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return product


def _widened(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if rows.shape[:-1].numel() < _FEWEST_ROWS_TO_WIDEN:
        return torch.nn.functional.linear(rows, weight, bias)
    wide, parts = rows.float(), weight.split(_WEIGHT_ROWS_WIDENED_AT_ONCE)
    linear = _linear if _suits_onednn(torch.float32) else torch.nn.functional.linear
    product = torch.cat([linear(wide, part.float(), None) for part in parts], -1)
    return (product if bias is None else product + bias).to(rows.dtype)


def _gated(rows: Tensor, block: Any) -> Tensor:
    """The largest tensors of a pass are changed in place, which spares them trips to memory."""
    gate = block.gate_proj
    if gate.weight.is_mkldnn:
        opened = torch.ops.mkldnn._linear_pointwise(rows, gate.weight, gate.bias, "swish", [], "")
    else:
        opened = torch.nn.functional.silu(gate(rows), inplace=True)
    output: Tensor = block.down_proj(opened.mul_(block.up_proj(rows)))
    return output


def _is_x86() -> bool:
    return torch.backends.cpu.get_cpu_capability().startswith("AVX")


def _suits_onednn(dtype: torch.dtype) -> bool:
    wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    native = dtype == torch.float32 or (dtype == torch.bfloat16 and has_bfloat16())
    return wide and native and _onednn_works(dtype)


@cache
def _onednn_works(dtype: torch.dtype) -> bool:
    """The operators are private to torch, so try them before relying on them."""
    rows = torch.linspace(-1, 1, 4 * FEWEST_ROWS, dtype=dtype).reshape(FEWEST_ROWS, 4)
    try:
        packed = torch.ops.mkldnn._reorder_linear_weight(rows, CPU_PASS_TOKENS)
        activated = torch.ops.mkldnn._linear_pointwise(rows, packed, None, "swish", [], "")
    except (AttributeError, RuntimeError, TypeError):
        return False
    expected = torch.nn.functional.silu(rows @ rows.T)
    return torch.allclose(activated, expected, atol=8 * torch.finfo(dtype).eps)
