"""Frozen sentence encoders, and a bounded cache in front of one."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handover_audit.errors import InputError, require_extra
from handover_audit.silence import quiet

Array = NDArray[np.float64]

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 64
_MOST_TOKENS = 256


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> ArrayLike:
        """One vector per text, all of one length. A text must always get the same vector."""


class SentenceEncoder:
    """The mean token state of a transformers model, which is loaded on first use."""

    def __init__(self, model: str = MINILM) -> None:
        require_extra("local", "torch", "transformers")
        self._name = model

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from transformers import AutoModel, AutoTokenizer

        try:
            with quiet():
                model = AutoModel.from_pretrained(self._name)
                return AutoTokenizer.from_pretrained(self._name), model
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot load the encoder {self._name!r}: {error}") from error

    def encode(self, texts: Sequence[str]) -> Array:
        import torch

        tokenizer, model = self._loaded
        vectors = np.empty((len(texts), model.config.hidden_size))
        by_length = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        for start in range(0, len(texts), _BATCH):
            batch = by_length[start : start + _BATCH]
            # The tokenizer rejects lone surrogates, which JSON from a client can hold.
            valid = [texts[index].encode(errors="replace").decode() for index in batch]
            tokens = tokenizer(
                valid, padding=True, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"
            )
            with torch.inference_mode():
                states = model(**tokens).last_hidden_state.double()
                mask = tokens["attention_mask"].unsqueeze(-1)
                vectors[batch] = ((states * mask).sum(1) / mask.sum(1)).numpy()
        return vectors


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


def encodings_of(encoder: Encoder | None) -> Encodings:
    """Without an encoder of their own, all gates and memories share one MiniLM and its cache."""
    return _shared() if encoder is None else Encodings(encoder)


@cache
def _shared() -> Encodings:
    return Encodings(SentenceEncoder())
