"""Faster float32 matrix products on x86 processors.

torch sends them to MKL, which runs at half speed on AMD. It also ships oneDNN, which does not.
"""

from functools import partial

import torch
from torch import Tensor
from torch.nn import Linear

FEWEST_ROWS = 4
"""Below this, reading the weights takes all the time, and oneDNN only adds its set-up."""


def use_onednn(model: torch.nn.Module) -> None:
    if not _available():
        return
    for layer in model.modules():
        # Subclasses and hooked layers (quantised, offloaded) have a forward of their own.
        if type(layer) is not Linear or "forward" in vars(layer):
            continue
        if layer.weight.is_cpu and layer.weight.dtype == torch.float32:
            vars(layer)["forward"] = partial(_linear, weight=layer.weight, bias=layer.bias)


def _linear(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if rows.shape[:-1].numel() < FEWEST_ROWS:
        return torch.nn.functional.linear(rows, weight, bias)
    product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return product


def _available() -> bool:
    """The operator is private to torch, so try it before relying on it."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    rows = torch.arange(4.0 * FEWEST_ROWS).reshape(FEWEST_ROWS, 4)
    try:
        return torch.equal(_linear(rows, rows, None), rows @ rows.T)
    except (AttributeError, RuntimeError, TypeError):
        return False
