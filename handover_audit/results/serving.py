"""Eviction records -> what the serving stack does with a long prompt."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel

from handover_audit.results import serving_recall as recall
from handover_audit.results.serving_counts import Counts, Scale, read_counts
from handover_audit.scorers.cells import Cell
from handover_audit.scorers.records import Record

DIAGNOSIS = "diagnosis."
"""Starts the id of a probe that was asked to narrow the diagnosis, and belongs in no cell."""
SYSTEM_CHECK = f"{DIAGNOSIS}system."
NARROW = 1.2
"""The middle of a bracket no wider than this is within 10% of the window."""
Evidence = Literal["token_counts", "recall", "refusals"]


class Serving(BaseModel):
    """docs/serving.md describes the fields."""

    tested_up_to: int | None = None
    window_tokens: int | None = None
    drops: Literal["start", "middle", "end", "rejects", "none", "unknown"] = "unknown"
    window_low: int | None = None
    window_high: int | None = None
    unit: Literal["tokens", "estimated tokens"] = "estimated tokens"
    silent: bool | None = None
    system_prompt_survives: bool | None = None
    evidence: list[Evidence] = []
    whole_up_to: int | None = None
    """In estimated tokens, as cells are. So is `past_from`."""
    past_from: int | None = None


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
    """The eviction records that bear on the server, and each kind of evidence in them."""

    def __init__(self, records: Iterable[Record]) -> None:
        asked = [r for r in records if r.measurement == "eviction" and r.arm == "none"]
        self.any = bool(asked)
        self.answered = [record for record in asked if record.status == "scored"]
        self.refused = [record for record in asked if record.status == "too_long"]
        self.counts = read_counts(self.answered)
        system = [r for r in self.answered if r.id.startswith(SYSTEM_CHECK)]
        extra = [r for r in self.answered if r.id.startswith(DIAGNOSIS)]
        self.system = recall.curves(system)["start"]
        self.grid = recall.curves([r for r in self.answered if not r.id.startswith(DIAGNOSIS)])
        # A lone fact is easier than one of nine, so the two are never pooled.
        self.lone = recall.curves([r for r in extra if not r.id.startswith(SYSTEM_CHECK)])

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
        step = recall.find_step(found[part]) if part else None
        if not part or not step or not step.is_abrupt or self.all_parts_seen():
            return None
        bracket = Bracket(step.below[-1].estimated, step.above[0].estimated)
        # Losing everything somewhere between two distant lengths is what weak readers do too.
        other_part_seen = any(tally.seen for tally in recall.at_longest(found).values())
        return (part, bracket) if other_part_seen or bracket.within(NARROW) else None

    def part_cut(self, whole: float) -> recall.Part | None:
        """Where a cut is known, and prompts of up to `whole` tokens escape it."""
        for found in (self.lone, self.grid):
            if (part := recall.suspect(found)) and recall.lost_past(found[part], whole):
                return part
        return None


def diagnose(records: list[Record]) -> Serving | None:
    """None if eviction was not measured without a sheet."""
    seen = Observed(records)
    if not seen.any:
        return None
    tested = (record.level for record in [*seen.answered, *seen.refused])
    serving = Serving(tested_up_to=max(tested, default=None))
    if bracket := seen.by_counts():
        part = seen.part_cut(bracket.low or 0)
        serving.drops, serving.silent = part or "unknown", True
        serving.evidence = ["token_counts", "recall"] if part else ["token_counts"]
    elif found := seen.by_recall():
        serving.drops, bracket = found
        serving.silent, serving.evidence = True, ["recall"]
    elif bracket := seen.by_refusals():
        serving.drops, serving.silent, serving.evidence = "rejects", False, ["refusals"]
    else:
        serving.evidence = _evidence_of_no_cut(seen)
        if serving.evidence:
            serving.drops, serving.whole_up_to = "none", seen.longest
        return serving
    _set_window(serving, bracket, seen.counts)
    if serving.silent:
        serving.system_prompt_survives = _system_prompt_survives(seen, serving, bracket)
    return serving


def _evidence_of_no_cut(seen: Observed) -> list[Evidence]:
    counts: list[Evidence] = ["token_counts"] if seen.counts and seen.counts.in_proportion else []
    if seen.all_parts_seen():
        return [*counts, "recall"]
    # Some servers report the uncut count, so counts do not outweigh a part that went missing.
    reads = any(t.seen for found in (seen.grid, seen.lone) for c in found.values() for t in c)
    return [] if reads and any(t.unseen for t in recall.at_longest(seen.grid).values()) else counts


def _set_window(serving: Serving, bracket: Bracket, counts: Counts | None) -> None:
    scale = counts.scale if counts else Scale()
    serving.unit = "tokens" if counts else "estimated tokens"
    serving.window_high = round(scale.counted(bracket.high))
    serving.past_from = round(bracket.high)
    if bracket.low is None:
        return
    serving.window_low = round(scale.counted(bracket.low))
    serving.whole_up_to = round(bracket.low)
    filled = counts is not None and counts.fills_window
    window = bracket.low if filled else bracket.middle
    if filled or bracket.within(NARROW):
        serving.window_tokens = round(scale.counted(window))
    if bracket.within(NARROW):
        serving.whole_up_to, serving.past_from = round(window), round(window) + 1


def _system_prompt_survives(seen: Observed, serving: Serving, bracket: Bracket) -> bool | None:
    if not seen.system or seen.system[-1].estimated < bracket.middle:
        return None
    if seen.system[-1].seen:
        return True
    # Where the end goes the question may go too, and then no reply shows anything.
    question_arrives = serving.drops in ("start", "middle")
    return False if question_arrives and recall.lost_past(seen.system, bracket.low or 0) else None


def mark_past_window(cells: Sequence[Cell], serving: Serving | None) -> None:
    """Left null for a cell that lies inside a wide bracket, or beyond what was tested."""
    for cell in cells:
        # A cut prompt's reported count is the window's, so only the estimate can tell.
        if serving is None or (tokens := cell.estimated_tokens) is None:
            continue
        if serving.past_from is not None and tokens >= serving.past_from:
            cell.past_window = True
        elif serving.whole_up_to is not None and tokens <= serving.whole_up_to:
            cell.past_window = False
