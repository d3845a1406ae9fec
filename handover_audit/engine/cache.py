"""The prefix cache: a tree of tokens, each with one slot of keys and values in every layer."""

from collections.abc import Hashable, Iterable

import numpy as np
import torch

from handover_audit.engine.policies import Attention

ROOT = -1
Edge = tuple[int, int, Hashable]
"""The parent's slot, the token, and the restriction under which the token read its past."""


class PrefixCache:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.clear()

    def clear(self) -> None:
        self.attention: dict[int, Attention] = {}
        """What the prefix that ends at a slot paid to each of its own tokens."""
        self._slots: dict[Edge, int] = {}
        self._uses: dict[int, tuple[int, int, Edge]] = {}
        self._free = list(reversed(range(self.capacity)))
        self._layers: dict[int, list[torch.Tensor]] = {}
        self._clock = 0

    def begin(self, tokens: int) -> None:
        """Start work that holds up to `tokens` at once. Whatever it touches stays until it ends."""
        self._clock += 1
        if tokens > self.capacity:
            self._free[:0] = reversed(range(self.capacity, tokens))
            self.capacity = tokens

    def extend(self, path: list[int], tokens: Iterable[int], restriction: Hashable) -> int:
        """Append the tokens' slots to `path`, and return how many at its end are new and empty."""
        new = 0
        for token in tokens:
            edge = (path[-1] if path else ROOT, token, restriction)
            slot = self._slots.get(edge)
            if slot is None:
                if not self._free:
                    self._evict()
                slot = self._slots[edge] = self._free.pop()
                new += 1
            self._uses[slot] = (self._clock, -len(path), edge)
            path.append(slot)
        return new

    def write(
        self, layer: int, slots: torch.Tensor, keys: torch.Tensor, values: torch.Tensor
    ) -> list[torch.Tensor]:
        """Store [token, head, width] keys and values, and return the layer's whole store."""
        stores = self._layers.setdefault(layer, [keys[:0], values[:0]])
        for index, new in enumerate((keys, values)):
            held = stores[index]
            if len(held) < self.capacity:
                stores[index] = new.new_empty((self.capacity, *new.shape[1:]))
                stores[index][: len(held)] = held
            stores[index].index_copy_(0, slots, new)
        return stores

    def _evict(self) -> None:
        """Free the longest unused, deepest first, so that no token outlives its parent."""
        idle = sorted((use[:2], slot) for slot, use in self._uses.items() if use[0] < self._clock)
        freed = [slot for _, slot in idle[: self.capacity // 16 + 1]]
        for slot in freed:
            del self._slots[self._uses.pop(slot)[2]]
            self.attention.pop(slot, None)
        self._free = sorted(freed, reverse=True)

    def noted(self, path: list[int]) -> Attention:
        """The attention noted for the longest prefix of `path` that has any."""
        found = (self.attention[slot] for slot in reversed(path) if slot in self.attention)
        return next(found, np.zeros((0, 0, 0), dtype=np.float32))
