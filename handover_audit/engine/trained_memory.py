"""A trained memory's folder: the projection from a readout to every layer's key and value."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from handover_audit.disk import write_whole
from handover_audit.engine.source import describe, loading, locate
from handover_audit.errors import InputError
from handover_audit.stored import Stored, load

MEMORY_FILE = "memory.safetensors"
_INFO_KEY = "handover_audit"
_WEIGHT_FILES = "model*.safetensors"
Tensors = Mapping[str, NDArray[np.float32]]


class MemoryInfo(Stored):
    """docs/larimar.md describes the fields."""

    format_version: int = 1
    decoder: str
    decoder_digest: str
    encoder: str
    scenario: str
    scenario_digest: str
    values: list[str]
    scope: float
    steps: int
    steps_done: int = 0
    held_out: dict[str, float] = {}


@dataclass(frozen=True, eq=False)
class TrainedMemory:
    folder: str
    digest: str
    info: MemoryInfo
    weight: NDArray[np.float32]
    bias: NDArray[np.float32]

    def check_decoder(self, model: str, revision: str | None = None) -> None:
        """By its weights, so a copy in another folder passes and a fine-tuned one does not."""
        # The shape comes first, to spare the download of a model that cannot fit.
        fits = describe(model, revision).cache_numbers_per_token == len(self.bias)
        if not (fits and weights_digest(model, revision) == self.info.decoder_digest):
            raise InputError(
                f"The memory in {self.folder} was trained for {self.info.decoder}, and {model} "
                f"has other weights. Train one for it: handover-audit train-memory --model {model}"
            )


def open_memory(folder: str) -> TrainedMemory:
    path = Path(folder).expanduser() / MEMORY_FILE
    if path.parent.is_file():
        raise InputError(f"memory: {folder} is a file. Give the folder that holds it.")
    if not path.is_file():
        raise InputError(
            f"{folder} has no {MEMORY_FILE}. Make or finish one with: "
            f"handover-audit train-memory --out {folder}"
        )
    return _opened(folder, path.resolve(), path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _opened(folder: str, path: Path, changed_at: int) -> TrainedMemory:
    info, tensors = read_tensors(path)
    if not {"weight", "bias"} <= tensors.keys():
        raise InputError(f"{path} is damaged: it holds no projection.")
    digest = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    return TrainedMemory(folder, digest, info, tensors["weight"], tensors["bias"])


def read_tensors(path: Path) -> tuple[MemoryInfo, Tensors]:
    try:
        with cast(Any, safe_open(path, "numpy")) as file:
            info = load(MemoryInfo, (file.metadata() or {}).get(_INFO_KEY, "{}"), path)
            return info, file.get_tensors()
    except SafetensorError as error:
        raise InputError(f"{path} is damaged: {error}.") from None


def write_tensors(path: Path, info: MemoryInfo, tensors: Tensors) -> None:
    write_whole(path, save(dict(tensors), {_INFO_KEY: info.model_dump_json()}))


def weights_digest(model: str, revision: str | None = None) -> str:
    """Of the first row of every tensor as it is stored, whatever number type it is loaded in."""
    import torch
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    folder, rows = locate(model), {}
    if not Path(folder).is_dir():
        with loading(model), disable_progress_bars():
            folder = snapshot_download(folder, revision=revision, allow_patterns=_WEIGHT_FILES)
    for path in Path(folder).glob(_WEIGHT_FILES):
        with cast(Any, safe_open(path, "pt")) as file:
            for name in file.keys():  # noqa: SIM118
                tensor = file.get_slice(name)
                first = tensor[:1] if len(tensor.get_shape()) > 1 else tensor[...]
                rows[name] = first.to(torch.float32).numpy().tobytes()
    if not rows:
        raise InputError(f"A memory needs a model with safetensors weights, and {model} has none.")
    return hashlib.sha256(b"".join(rows[name] for name in sorted(rows))).hexdigest()[:16]
