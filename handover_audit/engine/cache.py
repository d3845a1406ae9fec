"""The prefix cache: a tree of tokens, each with one slot of keys and values in every layer."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from handover_audit.engine.policies import Attention
from handover_audit.engine.requests import Tokens, common_length

Indices = NDArray[np.int64]
Kept = NDArray[np.bool_]
"""Which tokens before the question may be read, as [layer or 1, KV head or 1, token]."""


@dataclass(eq=False, repr=False)
class Node:
    """Consecutive tokens with no branch among them."""

    parent: "Node | None"
    start: int
    tokens: Sequence[int]
    slots: Indices
    restriction: Hashable = None
    """What limited the tokens' reading of their past. It is part of their identity."""
    kept: Kept | None = None
    injected: NDArray[np.float32] | None = None
    """For a readout's placeholder, the keys and values that replace its own."""
    children: dict[tuple[int, Hashable], "Node"] = field(default_factory=dict)
    used: int = 0
    due: bool = True
    """It has yet to be computed, or to be computed again."""
    scored: bool = False
    """Its logits are wanted."""
    attention: Attention | None = None
    """What the prefix that ends with this node paid to each of its own tokens."""

    @property
    def stop(self) -> int:
        return self.start + len(self.tokens)

    @property
    def edge(self) -> tuple[int, Hashable]:
        return self.tokens[0], self.restriction

    def path(self, after: "Node | None" = None) -> list["Node"]:
        """The nodes from the root, or from `after`, down to this one."""
        nodes, node = [], self
        while node is not after and node.parent:
            nodes.append(node)
            node = node.parent
        return nodes[::-1]


class PrefixCache:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.clear()

    def clear(self) -> None:
        self.root = Node(None, 0, (), np.arange(0), due=False)
        self._freed = np.arange(0)
        self._issued = 0
        """Slots from here on have never been used, and need no memory yet."""
        self._stores: dict[int, Tensor] = {}
        self._clock = 0

    @property
    def token_bytes(self) -> int:
        return sum(store[0].nbytes for store in self._stores.values())

    def begin(self, tokens: int) -> None:
        """Start work that holds up to `tokens` at once. Whatever it touches stays until it ends."""
        self._clock += 1
        self.capacity = max(self.capacity, tokens)

    def extend(
        self, node: Node, tokens: Tokens, restriction: Hashable = None, kept: Kept | None = None
    ) -> Node:
        """Follow `tokens` down from `node`, adding what is missing. Return the node they end."""
        while tokens:
            child = node.children.get((tokens[0], restriction))
            if child is None:
                child = Node(node, node.stop, tokens, self.take(len(tokens)), restriction)
            elif (same := common_length(child.tokens, tokens)) < len(child.tokens):
                child = _split(child, same)
            node.children[child.edge] = child
            child.used, child.kept = self._clock, kept
            node, tokens = child, tokens[len(child.tokens) :]
        return node

    def due(self) -> list[Node]:
        """Depth first, so that the tokens which read any one token are neighbours."""
        return [node for node in self._nodes(used_since=self._clock) if node.due]

    def take(self, count: int) -> Indices:
        lacking = count - len(self._freed) - (self.capacity - self._issued)
        if lacking > 0:
            self._evict(lacking + self.capacity // 16)
        reused, self._freed = self._freed[:count], self._freed[count:]
        first, self._issued = self._issued, self._issued + count - len(reused)
        return np.concatenate([reused, np.arange(first, self._issued)])

    def release(self, nodes: Sequence[Node]) -> None:
        self._freed = np.concatenate([self._freed, *(node.slots for node in nodes)])

    def write(self, layer: int, slots: Tensor, states: Tensor) -> Tensor:
        """Store [token, KV head, key then value], and return the layer's whole store."""
        store = self._stores.get(layer)
        if store is None or store.shape[0] < self._issued:
            size = max(self._issued, min(2 * self._issued, self.capacity))
            grown = states.new_empty((size, *states.shape[1:]))
            if store is not None:
                grown[: store.shape[0]] = store
            store = self._stores[layer] = grown
        return store.index_copy_(0, slots, states)

    def _nodes(self, used_since: int = 0) -> Iterator[Node]:
        waiting = [self.root]
        while waiting:
            children = (c for c in waiting.pop().children.values() if c.used >= used_since)
            # The longest comes straight after its parent, and so extends its causal run.
            waiting += sorted(children, key=lambda c: (repr(c.restriction), len(c.tokens)))
            if waiting:
                yield waiting[-1]

    def _evict(self, tokens: int) -> None:
        """Free the longest unused, deepest first, so that no token outlives its parent."""
        idle = [node for node in self._nodes() if node.used < self._clock]
        freed = []
        for node in sorted(idle, key=lambda node: (node.used, -node.start)):
            if tokens <= 0:
                break
            assert node.parent
            del node.parent.children[node.edge]
            tokens -= len(node.tokens)
            freed.append(node)
        self.release(freed)


def _split(node: Node, count: int) -> Node:
    """Give the first `count` tokens to a new parent. Whoever holds `node` still holds its end."""
    upper = replace(
        node, tokens=node.tokens[:count], slots=node.slots[:count], children={}, attention=None
    )
    node.parent, node.start = upper, upper.stop
    node.tokens, node.slots = node.tokens[count:], node.slots[count:]
    upper.children[node.edge] = node
    return upper
