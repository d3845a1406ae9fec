"""Laying out the tokens to compute as forward passes, and each pass as blocks of attention."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from handover_audit.engine.policies import Attention

PASS_TOKENS = 512
BLOCK_ROWS = 128


@dataclass
class Stretch:
    """Tokens `start` to `stop` of one sequence, to be computed."""

    tokens: list[int]
    slots: list[int]
    start: int
    stop: int
    kept: Tensor | None = None
    """Which tokens before the question they may read, as [layer or 1, KV head or 1, token]."""


@dataclass
class PassCounts:
    """The attention that a prefix pays its own tokens, summed as its passes go by."""

    slots: list[int]
    earlier: Attention
    """The same for a shorter prefix, whose tokens need no second reading."""
    layers: dict[int, Tensor] = field(default_factory=dict)

    def total(self) -> Attention:
        total = torch.stack([drawn.cpu() for drawn in self.layers.values()]).numpy()
        if self.earlier.size:
            total[..., : self.earlier.shape[-1]] += self.earlier
        return total


def passes(stretches: Iterable[Stretch]) -> Iterator[list[Stretch]]:
    """Fill passes of even size in order, so that every token follows those it reads."""
    stretches = list(stretches)
    total = sum(stretch.stop - stretch.start for stretch in stretches)
    size = total // (total // PASS_TOKENS + 1) + 1
    pieces: list[Stretch] = []
    room = size
    for stretch in stretches:
        start = stretch.start
        while start < stretch.stop:
            stop = min(stretch.stop, start + room, start + BLOCK_ROWS)
            pieces.append(replace(stretch, start=start, stop=stop))
            room -= stop - start
            start = stop
            if not room:
                yield pieces
                pieces, room = [], size
    if pieces:
        yield pieces


def blocks(pieces: list[Stretch], tallies: list[PassCounts]) -> list["Block"]:
    """Join neighbours that read mostly the same keys, which are then fetched once."""
    found: list[Block] = []
    group: list[Stretch] = []
    columns: dict[int, int] = {}
    first = row = 0
    for piece in pieces:
        past = piece.slots[: piece.stop]
        rows = piece.stop - piece.start
        if group and not (
            piece.kept is group[0].kept
            and row + rows - first <= BLOCK_ROWS
            and len(columns.keys() | past) <= 1.5 * min(piece.stop, group[0].stop) + 64
        ):
            found.append(Block(slice(first, row), group, columns, tallies))
            group, columns, first = [], {}, row
        group.append(piece)
        for slot in past:
            columns.setdefault(slot, len(columns))
        row += rows
    return [*found, Block(slice(first, row), group, columns, tallies)]


class Block:
    """Consecutive rows of a pass, and the cache slots that any of them reads."""

    def __init__(
        self, rows: slice, pieces: list[Stretch], columns: dict[int, int], tallies: list[PassCounts]
    ) -> None:
        self.rows = rows
        self.columns = torch.tensor(list(columns))
        self._kept = pieces[0].kept
        self._bias: Tensor | None = None
        self._positions = np.empty(len(columns), dtype=np.int64)
        visible = []
        for piece in pieces:
            places = np.array([columns[slot] for slot in piece.slots[: piece.stop]])
            self._positions[places] = np.arange(piece.stop)
            sees = np.zeros((piece.stop - piece.start, len(columns)), dtype=bool)
            sees[:, places] = np.tri(len(sees), piece.stop, piece.start, dtype=bool)
            visible.append(sees)
        self._visible = torch.from_numpy(np.concatenate(visible))
        own = [(at, piece.slots[at]) for piece in pieces for at in range(piece.start, piece.stop)]
        self.tallies: list[tuple[PassCounts, Tensor]] = []
        for tally in tallies:
            wanted = range(tally.earlier.shape[-1], len(tally.slots))
            counted = [at in wanted and tally.slots[at] == slot for at, slot in own]
            if any(counted):
                self.tallies.append((tally, torch.tensor(counted, dtype=torch.float32)))

    def bias(self, layer: int, group: int, like: Tensor) -> Tensor:
        """The additive mask, as [KV head or 1, row for each of `group` query heads, column]."""
        kept = self._kept
        if self._bias is None or (kept is not None and len(kept) > 1):
            visible = self._visible.repeat(1 if kept is None else kept.shape[1], group, 1)
            if kept is not None:
                # All rows share the tokens before the question, so those are the first columns.
                visible[..., : kept.shape[-1]] &= kept[min(layer, len(kept) - 1), :, None]
            hidden = ~visible.to(like.device)
            self._bias = like.new_zeros(visible.shape).masked_fill_(hidden, -torch.inf)
        return self._bias.to(like.device)

    def tally(self, layer: int, weights: Tensor) -> None:
        """Add one layer's attention, as [KV head, row, column], to the prefixes it belongs to."""
        positions = torch.from_numpy(self._positions).to(weights.device)
        for tally, counted in self.tallies:
            length = len(tally.slots)
            if layer not in tally.layers:
                tally.layers[layer] = weights.new_zeros((len(weights), length))
            # Columns off this prefix drew nothing from its rows, so where they land is no matter.
            drawn = counted.to(weights.device) @ weights
            tally.layers[layer].index_add_(1, positions.clamp(max=length - 1), drawn)
