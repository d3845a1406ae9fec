"""What a server's reported token counts say about a cut.

The counts of whole prompts lie on a line against our estimate: its slope is the tokenizer and its
intercept the template. Those of cut prompts stay at one height.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import NamedTuple

from handover_audit.scorers.records import Record, grouped

# The estimate holds within 15%, so a smaller shortfall proves nothing.
_SHORTFALL = 0.85
_GROSS_SHORTFALL = 0.7
# Unless different threads all get the very same count.
_PINNED = 0.97
_IN_PROPORTION = 0.95
# No tokenizer needs fewer tokens than this for one of our estimate.
_FLAT_RATE = 0.1
_SHORTEST_SPAN = 40
_MOSTLY_TEMPLATE = 150
_SMALLEST_WINDOW = 64
_IDENTICAL_THREADS = 4


class Length(NamedTuple):
    """The prompts of one level."""

    estimated: float
    counted: float
    most: int
    identical: bool
    """Several different threads all got one count."""


class Scale(NamedTuple):
    """Estimated tokens to the server's, and back."""

    overhead: float = 0
    rate: float = 1

    def counted(self, estimated: float) -> float:
        return self.overhead + self.rate * estimated

    def estimated(self, counted: float) -> float:
        return (counted - self.overhead) / self.rate


@dataclass(frozen=True)
class Counts:
    scale: Scale
    whole: list[Length]
    cut: list[Length]
    most: int
    """The most that the server read of any prompt."""
    in_proportion: bool = False

    @property
    def calibrated(self) -> bool:
        return _line(self.whole) is not None and 2 * self.whole[-1].counted >= self.most

    @property
    def fills_window(self) -> bool:
        """Cut prompts are as long as any that was read, unlike where half the window is kept."""
        return bool(self.cut) and self.most <= 1.03 * max(length.most for length in self.cut)


def read_counts(records: Sequence[Record]) -> Counts | None:
    """None where there are no counts, or they do not measure the prompt."""
    counted = [record for record in records if record.prompt_tokens]
    if len(counted) <= 0.9 * len(records) or _leaves_out_cached(counted):
        return None
    lengths = sorted(map(_length, grouped(counted, lambda record: record.level).values()))
    last, most = lengths[-1], max(length.most for length in lengths)
    level_with_last = [each for each in lengths if 0.85 <= each.counted / last.most <= 1.03]
    whole: list[Length] = []
    for length in lengths[:-1]:
        line = _line(whole)
        if line and length.counted < _GROSS_SHORTFALL * line.counted(length.estimated):
            break
        if length not in level_with_last:
            whole.append(length)
    line = _line(whole)
    if not _is_cut(lengths, line):
        share = last.counted / line.counted(last.estimated) if line else 0
        trusted = whole if line and share < _IN_PROPORTION else lengths
        scale = _line(trusted) or _guess(last)
        return Counts(scale, lengths, [], most, in_proportion=share >= _IN_PROPORTION)
    # Counts that never change, or that fall to almost nothing, are not a window.
    if not whole or last.most < max(_SMALLEST_WINDOW, 0.4 * most):
        return None
    scale = line or _guess(whole[-1])
    cut = [
        length
        for length in lengths[lengths.index(whole[-1]) + 1 : -1]
        if scale.counted(length.estimated) > 1.06 * max(length.most, last.most)
    ]
    return Counts(scale, whole, [*cut, last], most)


def _length(records: list[Record]) -> Length:
    counts = [record.prompt_tokens or 0 for record in records]
    sizes = {record.thread: record.estimated_tokens for record in records}
    return Length(
        estimated=fmean(record.estimated_tokens for record in records),
        counted=fmean(counts),
        most=max(counts),
        identical=len(set(counts)) == 1 and len(set(sizes.values())) >= _IDENTICAL_THREADS,
    )


def _leaves_out_cached(records: Sequence[Record]) -> bool:
    """A thread's prompts differ only in the question, so their counts should be alike."""
    threads = grouped(records, lambda record: record.thread).values()
    counts = [[record.prompt_tokens or 0 for record in each] for each in threads if len(each) > 1]
    return bool(counts) and median(min(each) / max(each) for each in counts) < 0.5


def _is_cut(lengths: list[Length], line: Scale | None) -> bool:
    *shorter, last = lengths
    flat = any(
        last.counted - each.counted < _FLAT_RATE * (last.estimated - each.estimated)
        for each in shorter
        if last.estimated >= 1.5 * each.estimated
    )
    pinned = last.identical and not all(each.identical for each in shorter)
    if line is None:
        return flat or pinned
    return flat or last.most < (_PINNED if pinned else _SHORTFALL) * line.counted(last.estimated)


def _line(lengths: list[Length]) -> Scale | None:
    if not lengths or (span := lengths[-1].estimated - lengths[0].estimated) < _SHORTEST_SPAN:
        return None
    rate = (lengths[-1].counted - lengths[0].counted) / span
    overhead = lengths[0].counted - rate * lengths[0].estimated
    return Scale(overhead, rate) if rate >= _FLAT_RATE else None


def _guess(length: Length) -> Scale:
    """From one length alone. A short prompt's surplus is mostly template."""
    if length.estimated < _MOSTLY_TEMPLATE:
        return Scale(overhead=length.counted - length.estimated)
    return Scale(rate=length.counted / length.estimated)
