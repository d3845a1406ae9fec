"""Faster float32 matrix products on x86 processors.

torch sends them to MKL, which runs at half speed on AMD. It also ships oneDNN, which does not.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeGuard

import torch
from torch import Tensor
from torch.nn import Linear

FEWEST_ROWS = 4
"""Below this, reading the weights takes all the time, and oneDNN only adds its set-up."""
# Each computes down(activation(gate(x)) * up(x)) and nothing else.
_GATED_BLOCKS = ("LlamaMLP", "MistralMLP", "Qwen2MLP", "Qwen3MLP")


def use_onednn(model: torch.nn.Module) -> None:
    if not _available():
        return
    for block in model.modules():
        if _can_fuse(block):
            vars(block)["forward"] = partial(_gated, block=block, unfused=block.forward)
    for layer in model.modules():
        if _is_plain_linear(layer):
            vars(layer)["forward"] = partial(_linear, weight=layer.weight, bias=layer.bias)


def _is_plain_linear(layer: object) -> TypeGuard[Linear]:
    # Subclasses and hooked layers (quantised, offloaded) have a forward of their own.
    if type(layer) is not Linear or "forward" in vars(layer):
        return False
    return layer.weight.is_cpu and layer.weight.dtype == torch.float32


def _can_fuse(block: Any) -> bool:
    return (
        type(block).__name__ in _GATED_BLOCKS
        and type(block).__module__.startswith("transformers.")
        and "forward" not in vars(block)
        and block.config.hidden_act == "silu"
        and all(map(_is_plain_linear, (block.gate_proj, block.up_proj)))
    )


def _has_few(rows: Tensor) -> bool:
    return rows.shape[:-1].numel() < FEWEST_ROWS


def _linear(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if _has_few(rows):
        return torch.nn.functional.linear(rows, weight, bias)
    product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return product


def _gated(rows: Tensor, block: Any, unfused: Callable[[Tensor], Tensor]) -> Tensor:
    """The activation rides on its product, which spares the largest tensors two trips to memory."""
    if _has_few(rows):
        return unfused(rows)
    gate = block.gate_proj
    opened = torch.ops.mkldnn._linear_pointwise(rows, gate.weight, gate.bias, "swish", [], "")
    output: Tensor = block.down_proj(opened.mul_(block.up_proj(rows)))
    return output


def _available() -> bool:
    """The operator is private to torch, so try it before relying on it."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    rows = torch.linspace(-1, 1, 4 * FEWEST_ROWS).reshape(FEWEST_ROWS, 4)
    try:
        activated = torch.ops.mkldnn._linear_pointwise(rows, rows, None, "swish", [], "")
    except (AttributeError, RuntimeError, TypeError):
        return False
    return torch.allclose(activated, torch.nn.functional.silu(rows @ rows.T), atol=1e-6)
