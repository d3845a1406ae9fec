"""Cells: one estimate for each measurement, variant, level and arm. Arms are never pooled."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.scorers.estimates import Estimate, estimate, fails_among, thread_means
from handover_audit.scorers.outcomes import CAUSES, GONE, Cause, EmptyLookup
from handover_audit.scorers.records import Condition, Record, grouped, not_measured

Survival = Literal["kept", "partly", "evicted"]


class CellKey(BaseModel):
    measurement: str
    variant: str
    level: int
    arm: str

    @property
    def condition(self) -> Condition:
        return self.measurement, self.variant, self.level

    @property
    def key(self) -> "CellKey":
        return CellKey(**{name: getattr(self, name) for name in CellKey.model_fields})


class Cell(Estimate, CellKey):
    unit: str
    chance: float | None = None
    not_measured: str | None = None
    """Why there is no figure."""
    generated: bool = True
    """False where the scenario could not fill the condition."""
    estimated_tokens: int | None = None
    prompt_tokens: int | None = None
    sheet_tokens: int | None = None
    rivals: int | None = None
    """Other subjects who have the asked attribute: the facts that truly look alike."""
    stale_by_chance: float | None = None
    """How often a blind wrong guess would be one of the fact's earlier values."""
    past_window: bool | None = None
    stale_by_versions_back: dict[int, int] = {}
    survival: dict[Survival, Estimate] = {}
    sheet_right: Estimate | None = None
    """How often a `focused` or `written` sheet showed the asked fact rightly."""
    when_sheet_right: Estimate | None = None
    """How often the reader then used it."""
    in_turns: bool | None = None
    """Its threads came in separate turns, and not as lines of one message."""
    leaks: int = 0
    """In this condition under any arm, as a leak is no arm's doing. One fails the cell."""
    gave_up: dict[EmptyLookup, int] = {}
    """Wrong answers that followed an agent's own empty lookup. They have no cause."""
    causes: dict[Cause, int] = {}
    """Of the wrong answers. Empty unless the system showed its context, as are the next four."""
    compacted: int | None = None
    """Replies for which the history was seen to be dropped or rewritten since the fact changed."""
    unsettled_without_fact: int | None = None
    """Replies that are neither right nor wrong, from a model that was shown no current value."""
    turns: int | None = None
    """The user turns in a thread."""
    lost_after: int | None = None
    """The fewest turns since its last statement after which a current value was gone."""


def gets_verdict(measurement: str, variant: str, arm: str) -> bool:
    return not ARMS[arm].gives_answer and variant not in MEASUREMENTS[measurement].controls


def judged(cells: Iterable[Cell], arm: str) -> list[Cell]:
    """An arm's cells, measured or not, without the controls and the ceiling."""
    return [c for c in cells if c.arm == arm and gets_verdict(c.measurement, c.variant, c.arm)]


def cell_order(cell: CellKey) -> tuple[int, int, int, int]:
    variant = MEASUREMENTS[cell.measurement].place_of(cell.variant)
    place = MEASUREMENTS.place(cell.measurement)
    return place, variant, cell.level, ARMS.place(cell.arm)


def make_cells(
    records: Sequence[Record],
    bar: float | None = None,
    skipped: Mapping[Condition, str] | None = None,
    arms: Iterable[str] = (),
    anytime: bool = False,
) -> list[Cell]:
    """`skipped` conditions were never generated; each gets an empty cell in each of `arms`."""
    reasons = {**not_measured(records), **(skipped or {})}
    groups = grouped(records, lambda record: (record.condition, record.arm))
    groups |= {(condition, arm): [] for arm in arms for condition in skipped or ()}
    cells = [
        _cell(condition, arm, group, bar, reasons.get(condition), anytime)
        for (condition, arm), group in groups.items()
    ]
    leaks = Counter(record.condition for record in records if record.leak)
    for cell in (each for each in cells if each.verdict and leaks[each.condition]):
        cell.leaks, cell.verdict, cell.threads_needed = leaks[cell.condition], "fail", None
    return sorted(cells, key=cell_order)


def _cell(
    condition: Condition,
    arm: str,
    records: list[Record],
    bar: float | None,
    reason: str | None,
    anytime: bool,
) -> Cell:
    name, variant, level = condition
    usable = [] if reason else records
    figures = estimate(usable, bar if gets_verdict(name, variant, arm) else None, anytime=anytime)
    if figures.accuracy is None and not reason:
        reason = "no reply could be scored"
    cell = Cell(
        measurement=name,
        variant=variant,
        level=level,
        arm=arm,
        unit=MEASUREMENTS[name].unit,
        not_measured=reason,
        generated=bool(records),
        estimated_tokens=_mean_count(record.estimated_tokens for record in records),
        prompt_tokens=_mean_count(record.prompt_tokens for record in usable),
        sheet_tokens=_mean_count(record.sheet_tokens for record in usable),
        rivals=_mean_count(record.rivals for record in records),
        **dict(figures),
    )
    if chances := [record.chance for record in records if record.chance and record.chance < 1]:
        cell.chance = fmean(chances)
    if guesses := [
        _stale_by_chance(r) for r in records if r.stale and r.chance and not r.own_values
    ]:
        cell.stale_by_chance = fmean(guesses)
    backs = grouped(usable, lambda record: record.versions_back or 0)
    cell.stale_by_versions_back = {back: len(backs[back]) for back in sorted(backs) if back}
    fates = grouped(usable if variant in MEASUREMENTS[name].cuts_cache else [], _survival)
    cell.survival = {fate: estimate(group) for fate, group in fates.items() if fate}
    if sent := [record.in_turns for record in usable if record.in_turns is not None]:
        cell.in_turns = any(sent)
    if seen := [record.compacted for record in usable if record.compacted is not None]:
        cell.compacted = sum(seen)
    cell.gave_up = dict(Counter(record.gave_up for record in usable if record.gave_up))
    if shown := [record for record in usable if record.cause_if_wrong]:
        causes = Counter(record.cause for record in shown)
        cell.causes = {cause: causes[cause] for cause in CAUSES}
        cell.turns = _mean_count(record.turns for record in shown)
        gone = [r for r in shown if r.cause_if_wrong in GONE and not r.correct]
        cell.unsettled_without_fact = sum(record.correct is None for record in gone)
        cell.lost_after = min(
            (r.turns_back for r in gone if r.turns_back is not None), default=None
        )
    if any(record.sheet_right is not None for record in usable):
        cell.sheet_right = estimate(usable, judge=lambda record: record.sheet_right)
        cell.sheet_right.outcomes = {}
        cell.when_sheet_right = estimate([record for record in usable if record.sheet_right])
    return cell


def _stale_by_chance(record: Record) -> float:
    assert record.chance
    return len(set(record.stale) - {record.answer}) / (round(1 / record.chance) - 1)


def failing_cells(
    records: Sequence[Record], cells: Sequence[Cell], bar: float, anytime: bool
) -> list[CellKey]:
    """Those whose failure stands once the number of cells in their arm is allowed for."""
    judged = Counter(cell.arm for cell in cells if cell.verdict)
    groups = grouped(records, lambda record: (record.condition, record.arm))
    return [
        cell.key
        for cell in cells
        if cell.leaks
        or (
            cell.verdict == "fail"
            and fails_among(
                thread_means(groups[cell.condition, cell.arm]), bar, judged[cell.arm], anytime
            )
        )
    ]


def _survival(record: Record) -> Survival | None:
    if record.survived is None:
        return None
    return "kept" if record.survived >= 1 else "evicted" if record.survived <= 0 else "partly"


def _mean_count(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return round(fmean(known)) if known else None
