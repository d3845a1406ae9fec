"""Laying out a batch as waves, a wave as forward passes, and each pass as calls of attention.

A wave is the jobs that are answered together and fit the cache together.
A long run of tokens goes through the causal kernel. The rest (questions, candidates, the next
token of each reply) form groups that read much the same keys, and groups of like shape are padded
into one masked call. All of it is worked out on the host, once for all layers.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from handover_audit.engine.cache import Indices, Kept, Node
from handover_audit.engine.device import Sizes
from handover_audit.engine.requests import Job, common_length

GROUP_ROWS = 128
MASK_ALIGNMENT = 16
"""The fused kernel on a GPU copies a mask whose rows are not a multiple of this."""
_FETCH_ROWS = 32
"""Fetching a key from the cache costs about as much as this many rows' reading it."""
_FETCH_PADDING = 1.25
"""Replies are mostly fetching. With this slack their calls follow the spread of their lengths,
and not their number."""
RANKING_PASSES = 6
"""Enough to fill the passes. More would only delay the first answers."""
SPARE_TOKENS = 1024
"""Room for further questions on a prompt that overflows the cache by itself."""


class Piece(NamedTuple):
    """Tokens `start` to `stop` of a node, and the row of their pass at which they start."""

    node: Node
    start: int
    stop: int
    row: int = 0

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def slots(self) -> Indices:
        return self.node.slots[self.start : self.stop]

    @property
    def depth(self) -> int:
        """How many tokens its last token reads."""
        return self.node.start + self.stop


class CausalRun(NamedTuple):
    """Consecutive rows of a pass that are the last of `columns`, the slots of one sequence."""

    row: int
    size: int
    columns: Indices
    continued: bool
    """Its past is too long to stand in for with idle rows."""


@dataclass
class Group:
    """Pieces that read mostly the same keys, which are then fetched once."""

    first: Piece
    tallied: bool
    rows: list[int] = field(default_factory=list)
    columns: int = 0
    reads: dict[Node, list[int]] = field(default_factory=dict)
    """For each node: how many of its tokens are read, from which of them they are the group's own
    rows, and the first of the group's rows that reads it and the one after the last."""

    @property
    def kept_by_head(self) -> Kept | None:
        kept = self.first.node.kept
        return kept if kept is not None and kept.shape[:2] != (1, 1) else None

    def admits(self, piece: Piece, path: list[Node]) -> bool:
        if self.tallied or piece.node.kept is not self.first.node.kept:
            return False
        shared = next((node.stop for node in reversed(path) if node in self.reads), 0)
        return (
            len(self.rows) + piece.size <= GROUP_ROWS
            and self.columns + piece.depth - shared <= 1.5 * min(piece.depth, self.first.depth) + 64
        )

    def add(self, piece: Piece, path: list[Node]) -> None:
        since = len(self.rows)
        self.rows += range(piece.row, piece.row + piece.size)
        for node in path:
            if node not in self.reads:
                whole = len(node.tokens)
                count, own = (piece.stop, piece.start) if node is piece.node else (whole, whole)
                self.reads[node] = [count, own, since, 0]
                self.columns += count
            self.reads[node][3] = len(self.rows)


class Block:
    """Groups padded to one shape. Row r of a group reads a column if `since` <= r < `until`."""

    def __init__(self, groups: list[Group]) -> None:
        self.groups = groups
        self.tallied = groups[0].tallied
        self.heights = np.array([len(group.rows) for group in groups])
        height, width = self.heights.max(), max(group.columns for group in groups)
        self.masked = len(groups) > 1 or height > 1 or groups[0].first.node.kept is not None
        if self.masked:
            width += -width % MASK_ALIGNMENT
        self.rows = np.array([g.rows + g.rows[-1:] * (height - len(g.rows)) for g in groups])
        slots, reads = [], []
        for group in groups:
            slots += [node.slots[: read[0]] for node, read in group.reads.items()]
            # Padding repeats a slot that is filled, since an empty one may hold a NaN.
            slots.append(group.first.slots[:1].repeat(width - group.columns))
            reads += [*group.reads.values(), [width - group.columns, 0, 0, 0]]
        count, own, since, until = np.array(reads).T
        past_own = np.arange(len(groups) * width) - (count.cumsum() - count + own).repeat(count)
        self.columns = np.concatenate(slots)
        self.since = (since.repeat(count) + past_own.clip(0)).reshape(-1, width)
        self.until = until.repeat(count).reshape(-1, width)
        self.evicted: Kept | None = None
        """Where heads differ in what they keep, as [layer, group, KV head, 1, column]."""
        for index, group in enumerate(groups):
            self._restrict(index, group)

    def _restrict(self, index: int, group: Group) -> None:
        # A group's rows share the tokens before the question, so those are its first columns.
        if (kept := group.kept_by_head) is not None:
            layers, heads, tokens = kept.shape
            if self.evicted is None:
                shape = layers, len(self.groups), heads, 1, self.until.shape[1]
                self.evicted = np.zeros(shape, dtype=bool)
            self.evicted[:, index, :, 0, :tokens] = ~kept
        elif (kept := group.first.node.kept) is not None:
            self.until[index, : kept.shape[-1]] *= kept[0, 0]


def passes(pieces: Sequence[Piece], sizes: Sizes) -> Iterator[list[Piece]]:
    """Fill passes of even size in order, so that every token follows those it reads."""
    total = sum(piece.size for piece in pieces)
    size = -(-total // max(-(-total // sizes.pass_tokens), 1))
    taken: list[Piece] = []
    row = scored = 0
    for node, start, stop, _ in pieces:
        while start < stop:
            count = min(stop - start, size - row)
            if node.scored:
                count = min(count, sizes.scored_rows - scored)
                scored += count
            taken.append(Piece(node, start, start + count, row))
            start, row = start + count, row + count
            if row == size or scored == sizes.scored_rows:
                yield taken
                taken, row, scored = [], 0, 0
    if taken:
        yield taken


def lay_out(
    pieces: list[Piece], tallied: Container[Node], sizes: Sizes, most_columns: int
) -> tuple[list[CausalRun], list[Block]]:
    """The attention calls of a pass, whose pieces come depth first."""
    runs: list[CausalRun] = []
    groups: list[Group] = []
    for chain in _chains(pieces, tallied):
        first, last = chain[0], chain[-1]
        size = last.row + last.size - first.row
        continued = last.depth - size > size // 4 + sizes.causal_rows
        fewest = sizes.continued_rows if continued else sizes.causal_rows
        if size >= fewest and _is_unrestricted(first, tallied):
            columns = np.concatenate([node.slots for node in last.node.path()])[: last.depth]
            runs.append(CausalRun(first.row, size, columns, continued))
            continue
        for node, start, stop, row in chain:
            path = node.path()
            for at in range(start, stop, GROUP_ROWS):
                piece = Piece(node, at, min(at + GROUP_ROWS, stop), row + at - start)
                if node in tallied or not (groups and groups[-1].admits(piece, path)):
                    groups.append(Group(piece, node in tallied))
                groups[-1].add(piece, path)
    return runs, [Block(each) for each in _like_shaped(groups, sizes.pass_tokens, most_columns)]


def _is_unrestricted(piece: Piece, tallied: Container[Node]) -> bool:
    return piece.node.kept is None and piece.node not in tallied


def _chains(pieces: list[Piece], tallied: Container[Node]) -> list[list[Piece]]:
    """Join each piece to the one before, if it carries that one's sequence on."""
    chains = [pieces[:1]]
    for piece in pieces[1:]:
        before = chains[-1][-1]
        follows = piece.node.parent is before.node and not piece.start
        if follows and _is_unrestricted(before, tallied) and _is_unrestricted(piece, tallied):
            chains[-1].append(piece)
        else:
            chains.append([piece])
    return chains


def _like_shaped(groups: list[Group], pass_tokens: int, most_columns: int) -> list[list[Group]]:
    """Gather groups for as long as padding them costs less than another call would."""
    # A device that wants long passes is one on which a call is dear beside its arithmetic.
    call = pass_tokens**2 // 128
    blocks: list[list[Group]] = []
    shapes: list[tuple[int, float]] = []
    for group in sorted(groups, key=lambda group: -group.columns):
        work = group.columns * (len(group.rows) + _FETCH_PADDING * _FETCH_ROWS)
        for index, (block, (height, useful)) in enumerate(zip(blocks, shapes, strict=True)):
            height, columns = max(height, len(group.rows)), (len(block) + 1) * block[0].columns
            if (
                _kind(group) == _kind(block[0])
                and columns * (height + _FETCH_ROWS) <= useful + work + call
                and columns <= most_columns
                # These two hold a number for every head, row and column.
                and (not any(_kind(group)) or columns * height <= 256 * pass_tokens)
            ):
                block.append(group)
                shapes[index] = height, useful + work
                break
        else:
            blocks.append([group])
            shapes.append((len(group.rows), work))
    return blocks


def _kind(group: Group) -> tuple[bool, bool]:
    return group.tallied, group.kept_by_head is not None


def waves(jobs: Sequence[Job], capacity: int, pass_tokens: int) -> Iterator[list[int]]:
    """Group the jobs' indices, with those that share a prefix side by side."""
    wave: list[int] = []
    held = first = 0
    for index in sorted(range(len(jobs)), key=lambda index: jobs[index].prompt):
        job = jobs[index]
        more = _added(job, jobs[wave[-1]] if wave else None)
        limit = max(capacity, first + SPARE_TOKENS)
        if job.choices:
            limit = min(limit, first + RANKING_PASSES * pass_tokens)
        if wave and held + more > limit:
            yield wave
            wave, held, more = [], 0, _added(job, None)
        if not wave:
            first = more
        wave.append(index)
        held += more
    if wave:
        yield wave


def slots_needed(wave: Sequence[Job]) -> int:
    return sum(map(_added, wave, [None, *wave]))


def _added(job: Job, previous: Job | None) -> int:
    """The most slots that a job can take beyond those of the one before it."""
    shared = common_length(job.read_in_full, previous.read_in_full) if previous else 0
    answer = sum(len(choice) - 1 for choice in job.choices) if job.choices else job.max_tokens
    return len(job.prompt) - shared + answer
