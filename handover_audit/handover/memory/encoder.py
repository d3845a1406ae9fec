"""Frozen sentence encoders, and a bounded cache in front of one."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handover_audit.errors import InputError, require_extra
from handover_audit.silence import quiet

Array = NDArray[np.float64]

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_BATCH = 32
_MOST_TOKENS = 256


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> ArrayLike:
        """One vector per text, all of one length. A text must always get the same vector."""


class SentenceEncoder:
    """The mean token state of a model on the Hub or in a folder, which is loaded on first use.

    A BERT with safetensors weights runs in numpy. Any other model needs the `local` extra.
    """

    def __init__(self, model: str = MINILM) -> None:
        self._name = model

    def encode(self, texts: Sequence[str]) -> Array:
        # The tokenizer rejects lone surrogates, which JSON from a client can hold.
        valid = [text.encode(errors="replace").decode() for text in texts]
        batches = (valid[start : start + _BATCH] for start in range(0, len(valid), _BATCH))
        return np.array([row for batch in batches for row in self._model(batch)], dtype=np.float64)

    @cached_property
    def _model(self) -> Callable[[list[str]], Any]:
        from huggingface_hub.errors import RemoteEntryNotFoundError
        from safetensors import SafetensorError

        from handover_audit.handover.memory.bert import Bert, OtherModel

        try:
            with suppress(OtherModel, RemoteEntryNotFoundError):
                config, tokenizer, weights = map(self._file, _FILES)
                return Bert(config, tokenizer, weights, _MOST_TOKENS).mean_states
            return self._in_torch()
        except (OSError, ValueError, SafetensorError) as error:
            raise InputError(f"Cannot load the encoder {self._name!r}: {error}") from error

    def _file(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        from handover_audit.handover.memory.bert import OtherModel

        if not Path(self._name).is_dir():
            cached = try_to_load_from_cache(self._name, name)
            return Path(cached if isinstance(cached, str) else hf_hub_download(self._name, name))
        if not (path := Path(self._name, name)).exists():
            raise OtherModel
        return path

    def _in_torch(self) -> Callable[[list[str]], Any]:
        require_extra("local", "torch", "transformers")
        import torch
        from transformers import AutoModel, AutoTokenizer

        with quiet():
            model = AutoModel.from_pretrained(self._name)
            tokenizer = AutoTokenizer.from_pretrained(self._name)

        def mean_states(texts: list[str]) -> Any:
            tokens = tokenizer(
                texts, padding=True, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"
            )
            with torch.inference_mode():
                states = model(**tokens).last_hidden_state.double()
                mask = tokens["attention_mask"].unsqueeze(-1)
                return ((states * mask).sum(1) / mask.sum(1)).numpy()

        return mean_states


class Encodings:
    """Unit vectors for texts. The `size` most recently used are kept; threads may share it."""

    def __init__(self, encoder: Encoder, size: int = 16_384) -> None:
        self._encoder, self._size = encoder, size
        self._kept: OrderedDict[str, Array] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, texts: Sequence[str]) -> Array:
        with self._lock:
            if new := [text for text in dict.fromkeys(texts) if text not in self._kept]:
                fresh = unit(np.asarray(self._encoder.encode(new), dtype=np.float64))
                # A view would keep its whole batch alive after the rest was evicted.
                self._kept.update(zip(new, map(np.copy, fresh), strict=True))
            vectors = np.array([self._kept[text] for text in texts])
            for text in texts:
                self._kept.move_to_end(text)
            while len(self._kept) > self._size:
                self._kept.popitem(last=False)
            return vectors


def unit(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-300))


def encodings_of(encoder: Encoder | None, default: str = MINILM) -> Encodings:
    """Without an encoder of their own, all gates and memories share a model and its cache."""
    return shared_encodings(default) if encoder is None else Encodings(encoder)


@cache
def shared_encodings(model: str) -> Encodings:
    return Encodings(SentenceEncoder(model))
