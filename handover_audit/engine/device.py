"""Fitting the work to the device: how much to take on at once, and which kernels to allow."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch

CPU_PASS_TOKENS = 768
"""Shorter passes spend more on fetching weights, and longer ones outgrow the processor's caches."""
GPU_PASS_TOKENS = 16_384
FEWEST_PASS_TOKENS = 16
_CPU_CAUSAL_ROWS = 1024
"""A processor's causal kernel skips only whole blocks of 512 keys, so a short run gains nothing."""
_LEAST_CPU_CACHE, _MOST_CPU_CACHE = 256 << 20, 1 << 30
_PASS_BYTES_A_FEATURE = 48
"""What a pass holds for each token and each feature of the model's width, roughly."""
_OMP_PAUSE_SOFT = 1
_OUT_OF_MEMORY = ("MPS backend out of memory", "Invalid buffer size", "can't allocate memory")


@dataclass(frozen=True)
class Sizes:
    pass_tokens: int
    cache_bytes: int
    causal_rows: int = 48
    """A prefix of at least this many tokens gets a call of the causal kernel to itself."""
    continued_rows: int = 1024
    """So do this many that continue a long past. Only a GPU has a kernel for that."""

    @property
    def scored_rows(self) -> int:
        """The most rows of logits in a pass. Each is as long as the vocabulary."""
        return max(self.pass_tokens // 8, min(self.pass_tokens, CPU_PASS_TOKENS))

    def halved(self) -> "Sizes":
        return replace(self, pass_tokens=self.pass_tokens // 2, cache_bytes=self.cache_bytes // 2)


def sizes_for(model: Any, pass_tokens: int | None, cache_mb: int | None) -> Sizes:
    """By default half of a GPU's free memory is for the cache, and up to a quarter for a pass.

    On a processor the cache is a third of the weights' size, within limits.
    """
    third = sum(weight.numel() * weight.itemsize for weight in model.parameters()) // 3
    cache_bytes = min(max(third, _LEAST_CPU_CACHE), _MOST_CPU_CACHE)
    sizes = Sizes(CPU_PASS_TOKENS, cache_bytes, causal_rows=_CPU_CAUSAL_ROWS)
    if (free := _free_bytes(model.device)) is not None:
        width = model.get_input_embeddings().weight.shape[1]
        fitting = free // 4 // (_PASS_BYTES_A_FEATURE * width)
        sizes = Sizes(min(max(fitting, CPU_PASS_TOKENS), GPU_PASS_TOKENS), free // 2)
    cache_bytes = cache_mb << 20 if cache_mb else sizes.cache_bytes
    return replace(sizes, pass_tokens=pass_tokens or sizes.pass_tokens, cache_bytes=cache_bytes)


def _free_bytes(device: torch.device) -> int | None:
    if device.type == "cuda":
        spare = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + spare
    if device.type == "mps":
        return max(torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory(), 0)
    return None


def has_bfloat16() -> bool:
    """Whether the processor multiplies in bfloat16. The check is private to torch."""
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def has_slow_attention(rows: torch.Tensor) -> bool:
    """torch's fused attention uses a processor's bfloat16 instructions only if they are AMX's."""
    has_tiles = getattr(torch.cpu, "_is_amx_tile_supported", bool)
    return rows.is_cpu and rows.dtype == torch.bfloat16 and has_bfloat16() and not has_tiles()


def is_out_of_memory(error: Exception) -> bool:
    named = any(words in str(error) for words in _OUT_OF_MEMORY)
    return named or isinstance(error, torch.OutOfMemoryError)


def release_memory() -> None:
    """Give the system what is no longer used. Each allocator would keep it for this process."""
    gc.collect()
    torch.cuda.empty_cache()
    if torch.mps.is_available():
        torch.mps.empty_cache()
    _call_if_present("malloc_trim", 0)


def dismiss_helper_threads() -> None:
    """OpenMP keeps helpers for each thread that has used torch. Once they outnumber the cores it
    lets them all sleep between operators, and waking them slows the thread that is working."""
    _call_if_present("omp_pause_resource_all", _OMP_PAUSE_SOFT)


def _call_if_present(name: str, argument: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(argument)


@contextmanager
def inference() -> Iterator[None]:
    """No gradients, and no cuDNN attention: it plans afresh for each shape, and ours all differ."""
    allowed = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(allowed)
