"""Putting a memory's key and value into every layer of a model.

A placeholder token keeps the place. Its keys and values are replaced as they are computed, so the
model turns them for their position as it does any others.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from torch import Tensor
from torch.nn import Linear

from handover_audit.errors import InputError


def key_and_value_layers(model: Any) -> list[Linear]:
    named = model.get_decoder().named_modules()
    if layers := [each for name, each in named if name.endswith((".k_proj", ".v_proj"))]:
        return layers
    raise InputError(
        f"A {model.config.model_type} model cannot take a memory: its attention has no k_proj "
        "and v_proj."
    )


@contextmanager
def injected(model: Any, rows: Tensor, states: Tensor) -> Iterator[None]:
    """`rows` count through a pass's tokens. Each takes a row of `states`: all layers' in turn."""
    layers = key_and_value_layers(model)
    parts = states.split([layer.out_features for layer in layers], -1)
    with ExitStack() as hooks:
        for layer, part in zip(layers, parts, strict=True):
            hooks.enter_context(layer.register_forward_hook(partial(_replaced, rows, part)))
        yield


def _replaced(rows: Tensor, states: Tensor, layer: Linear, given: object, output: Tensor) -> Tensor:
    flat = output.flatten(0, -2)
    return flat.index_copy(0, rows.to(flat.device), states.to(flat)).view_as(output)
