"""The eviction records that bear on the server, and what each kind of evidence in them shows."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.measurements.eviction import Eviction
from handover_audit.results.serving import recall
from handover_audit.results.serving.counts import read_counts
from handover_audit.scorers.records import Record, grouped

NARROW = 1.2
"""The middle of a bracket no wider than this is within 10% of the window."""


class Bracket(NamedTuple):
    """Around the window, in estimated tokens."""

    low: float | None
    high: float

    @property
    def middle(self) -> float:
        return math.sqrt((self.low or self.high) * self.high)

    def within(self, ratio: float) -> bool:
        return self.low is not None and self.high <= ratio * self.low


class Observed:
    def __init__(self, records: Iterable[Record]) -> None:
        asked = [r for r in records if r.measurement == Eviction.name and r.arm == BASELINE]
        # What an agent forgets is its own doing, and no server's window.
        asked = [] if any(record.stateful for record in asked) else asked
        self.any = bool(asked)
        self.answered = [record for record in asked if record.status == "scored"]
        self.refused = [record for record in asked if record.status == "too_long" and record.sent]
        kinds = grouped(self.answered, lambda r: "grid" if r.in_a_cell else r.purpose)
        grid, lone, system, sides = (kinds.get(k, []) for k in ("grid", "lone", "system", "side"))
        self.counts = read_counts([*grid, *lone, *system])
        # A lone fact is easier than one of nine, so the two are never pooled.
        self.grid, self.lone = recall.curves(grid), recall.curves(lone)
        self.system = recall.curves(system)["start"]
        # The level of these is the fact's distance from its side of the prompt.
        self.sides = recall.curves(
            [record.model_copy(update={"estimated_tokens": record.level}) for record in sides]
        )

    @property
    def longest(self) -> int:
        return max((record.estimated_tokens for record in self.answered), default=0)

    def all_parts_seen(self) -> bool:
        grid, lone = recall.at_longest(self.grid), recall.at_longest(self.lone)
        return all(
            any(t.seen and t.estimated * NARROW > self.longest for t in (grid[part], lone[part]))
            for part in recall.PARTS
        )

    def by_counts(self) -> Bracket | None:
        if not self.counts or not self.counts.cut:
            return None
        low = self.counts.scale.estimated(self.counts.most)
        return Bracket(low, max(low, self.counts.cut[0].estimated))

    def by_refusals(self) -> Bracket | None:
        # A refusal of a prompt well short of one that was answered is not about the window.
        sizes = [r.estimated_tokens for r in self.refused]
        high = min((size for size in sizes if size * NARROW > self.longest), default=None)
        return None if high is None else Bracket(min(self.longest, high) or None, high)

    def by_recall(self) -> tuple[recall.Part, Bracket] | None:
        found = self.lone if any(self.lone.values()) else self.grid
        part = recall.suspect(found)
        step = recall.find_drop(found[part]) if part else None
        if not part or not step or not step.is_abrupt or self.all_parts_seen():
            return None
        bracket = Bracket(step.low, step.high)
        # Losing everything somewhere between two distant lengths is what weak readers do too.
        other_part_seen = any(tally.seen for tally in recall.at_longest(found).values())
        if not other_part_seen and not bracket.within(NARROW):
            return None
        return part, self.both_sides(bracket)

    def short_side(self) -> recall.Part | None:
        """The side that a cut in the middle leaves less of, if it is off centre."""
        start, end = (recall.pooled(self.sides[side][-1:]) for side in ("start", "end"))
        return (
            "start" if start.unseen and end.seen else "end" if end.unseen and start.seen else None
        )

    def both_sides(self, centre_lost: Bracket) -> Bracket:
        """An off-centre cut reaches the centre only at twice the length of its longer side."""
        side = self.short_side()
        if side is None or centre_lost.low is None:
            return centre_lost
        step = recall.find_drop(self.sides[side])
        low, high = centre_lost.low / 2, centre_lost.high / 2
        if step is None:
            return Bracket(low, centre_lost.high)
        return Bracket(low + step.low, high + step.high)

    def part_cut(self, whole: float) -> recall.Part | None:
        """Where a cut is known, and prompts of up to `whole` tokens escape it."""
        for found in (self.lone, self.grid):
            if (part := recall.suspect(found)) and recall.lost_past(found[part], whole):
                return part
        # An off-centre cut can spare the centre too. With both ends read, no other part is left.
        start, _, end = recall.at_longest(self.lone).values()
        return "middle" if start.seen and end.seen and start.estimated > NARROW * whole else None
