"""`traces` in results.json: what the Tulving-Watkins trials say about the memory trace."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Annotated, NamedTuple, get_args

import numpy as np
from pydantic import AfterValidator, BaseModel, Field

from handover_audit.datasets_gen.options import Answer
from handover_audit.datasets_gen.tulving.kinds import (
    POOLED,
    PUBLISHED,
    Kinds,
    kinds_asked,
    orders_of,
    pair_in,
)
from handover_audit.reduction import reduce_trace
from handover_audit.scorers.tulving.outcomes import UNANSWERED, RecallOutcome
from handover_audit.scorers.tulving.records import TrialRecord
from handover_audit.scorers.tulving.valences import CELLS, Array, Range, order_test, resample

_MATRICES = ("xy", "yx")
OutcomeCounts = Annotated[
    dict[RecallOutcome, int],
    # Stored results lack the outcomes that were named after them.
    AfterValidator(lambda counts: dict.fromkeys(get_args(RecallOutcome), 0) | counts),
]


def valence_names(kinds: Kinds) -> dict[str, str]:
    """Our name for each, and the reduction's. The first four are the cells of the trace."""
    x, y = kinds
    return {
        "both": "both",
        f"{x}_only": "x_only",
        f"{y}_only": "y_only",
        "neither": "neither",
        f"gross_{x}": "gross_x",
        f"gross_{y}": "gross_y",
    }


class Interval(BaseModel):
    """The 95% interval is over lists, and holds however the unscored trials would have gone."""

    value: float
    low: float
    high: float


class DataMatrix(BaseModel):
    """++, +-, -+ and --, where the first sign is the cue asked first."""

    counts: list[int]
    shares: list[Interval]


class MeasuredTrace(BaseModel, extra="allow"):
    """It also has the valences that are named after its kinds, such as `rhyme_only`."""

    __pydantic_extra__: dict[str, Interval | None] = Field(init=False)
    data: dict[str, DataMatrix]
    both: Interval | None
    neither: Interval
    discrepancy: Interval
    """P(both fail | XY) - P(both fail | YX), which the reduction assumes to be 0."""
    discrepancy_p: float | None
    undefined: bool
    negative: bool


class Guessing(BaseModel):
    """A figure with and without study, and their paired difference."""

    studied: Interval
    unstudied: Interval
    gain: Interval


class Drift(BaseModel):
    """Recall to a first cue in each half of a running chat, and their paired difference."""

    early: Interval
    late: Interval
    change: Interval


class Control(BaseModel):
    trace: MeasuredTrace
    first_cue: dict[str, Guessing]
    """Recall to each type of cue, when asked first."""
    lead: Guessing | None = None
    outcomes: dict[str, OutcomeCounts]


class TraceResult(BaseModel):
    kinds: Kinds = PUBLISHED
    """X and Y."""
    level: int
    answer: Answer
    independent: bool
    running: bool = False
    comparable: bool
    """With the published traces: only free recall to their kinds of cue in running chats is."""
    threads: int
    n: int
    """Trials, the control's included. Those in the next six counts went unscored."""
    errors: int
    cut_off: int
    blank: int = 0
    filtered: int = 0
    refused: int = 0
    tool_call: int = 0
    encodings: dict[str, MeasuredTrace | None]
    specificity: Interval | None
    outcomes: dict[str, OutcomeCounts]
    control: Control | None
    lead: Interval | None = None
    """Recall to a first X less recall to a first Y, on studied targets."""
    drift: dict[str, Drift] | None = None

    @property
    def unscored(self) -> dict[str, int]:
        """Trials, by the name of the count that holds them."""
        return {name: getattr(self, name) for name in ("errors", *UNANSWERED)}


class Group(NamedTuple):
    level: int
    answer: Answer
    independent: bool
    running: bool
    kinds: Kinds


def trial_groups(records: Iterable[TrialRecord]) -> dict[Group, list[TrialRecord]]:
    """The trials of each trace."""
    groups: dict[Group, list[TrialRecord]] = defaultdict(list)
    for r in records:
        groups[Group(r.level, r.answer, r.independent, r.running, pair_in(r.order))].append(r)
    return dict(sorted(groups.items()))


def build_traces(records: Iterable[TrialRecord]) -> list[TraceResult]:
    """One for each level, way of asking and pair of kinds. A repeat counts within its list."""
    return [_result(group) for group in trial_groups(records).values()]


def trace_figures(records: Sequence[TrialRecord]) -> dict[tuple[str, str], "Figure"]:
    """One group's valences and specificity, by encoding and name, less those that are undefined.

    Figures from the same lists are paired, whichever runs they are from.
    """
    samples = _by_encoding(records)
    found = {
        (encoding, name): figure
        for encoding, sample in samples.items()
        for name, figure in sample.valences().items()
    }
    specificity = _specificity(samples)
    return found | ({(POOLED, "specificity"): specificity} if specificity else {})


class Figure(NamedTuple):
    value: float
    drawn: Range

    def minus(self, other: "Figure") -> "Figure":
        """Paired, where both are from the same lists."""
        return Figure(self.value - other.value, self.drawn.minus(other.drawn))

    def interval(self) -> Interval:
        low, high = self.drawn.interval()
        return Interval(value=self.value, low=min(low, self.value), high=max(high, self.value))


class _Sample:
    """Some trials of a set of lists, counted and resampled."""

    def __init__(self, records: Iterable[TrialRecord], among: Sequence[TrialRecord]) -> None:
        rows = {thread: row for row, thread in enumerate(sorted({r.thread for r in among}))}
        self.kinds = pair_in(among[0].order)
        self.orders = orders_of(self.kinds)
        self.counts: Array = np.zeros((len(rows), len(self.orders), CELLS + 1))
        for record in records:
            cell = CELLS if record.cell is None else record.cell
            self.counts[rows[record.thread], self.orders.index(record.order), cell] += 1
        self.totals = self.counts[..., :CELLS].sum(axis=0)
        self.ranges = resample(self.counts) if self.totals.any(axis=1).all() else {}

    def valences(self) -> dict[str, Figure]:
        reduced = reduce_trace(*self.totals) if self.ranges else None
        return {
            ours: Figure(getattr(reduced, name), self.ranges[name])
            for ours, name in valence_names(self.kinds).items()
            if name in self.ranges
        }

    def trace(self) -> MeasuredTrace | None:
        if not self.ranges:
            return None
        reduced = reduce_trace(*self.totals)
        found = {name: figure.interval() for name, figure in self.valences().items()}
        return MeasuredTrace(
            data={order: self._matrix(row) for row, order in enumerate(self.orders)},
            discrepancy=Figure(reduced.discrepancy, self.ranges["discrepancy"]).interval(),
            discrepancy_p=order_test(self.counts),
            undefined=reduced.undefined,
            negative=reduced.negative,
            **{name: found.get(name) for name in valence_names(self.kinds)},  # type: ignore[arg-type]
        )

    def first_cue(self, kind: str) -> Figure:
        row = self.kinds.index(kind)
        recall = self.totals[row, :2].sum() / self.totals[row].sum()
        return Figure(recall, self.ranges[f"{_MATRICES[row]}_first"])

    def lead(self) -> Figure:
        x, y = map(self.first_cue, self.kinds)
        return x.minus(y)

    def _matrix(self, row: int) -> DataMatrix:
        counts = [int(count) for count in self.totals[row]]
        shares = [
            Figure(count / sum(counts), self.ranges[f"{_MATRICES[row]}_{cell}"]).interval()
            for cell, count in enumerate(counts)
        ]
        return DataMatrix(counts=counts, shares=shares)


def _by_encoding(records: Sequence[TrialRecord]) -> dict[str, _Sample]:
    return {
        name: _Sample((r for r in records if r.studied and name in (r.encoding, POOLED)), records)
        for name in (*pair_in(records[0].order), POOLED)
    }


def _result(records: Sequence[TrialRecord]) -> TraceResult:
    first, samples = records[0], _by_encoding(records)
    pooled, specificity = samples[POOLED], _specificity(samples)
    unanswered = Counter(record.unanswered for record in records if not record.failed)
    return TraceResult(
        kinds=pooled.kinds,
        level=first.level,
        answer=first.answer,
        independent=first.independent,
        running=first.running,
        comparable=first.answer == "generate" and first.running and pooled.kinds == PUBLISHED,
        threads=len(pooled.counts),
        n=len(records),
        errors=sum(record.failed for record in records),
        **{str(name): unanswered[name] for name in UNANSWERED},
        encodings={name: sample.trace() for name, sample in samples.items()},
        specificity=specificity.interval() if specificity else None,
        outcomes=_outcomes(records, studied=True),
        control=_control(pooled, records),
        lead=pooled.lead().interval() if pooled.ranges else None,
        drift=_drift(records) if first.running else None,
    )


def _specificity(samples: dict[str, _Sample]) -> Figure | None:
    """Gross valence of the cue that matches the encoding, less the other's, over both encodings."""
    leads = []
    for kind in samples[POOLED].kinds:
        sample = samples[kind]
        if "x_over_y" not in sample.ranges:
            return None
        x, y = (sample.valences()[f"gross_{each}"].value for each in sample.kinds)
        leads.append(Figure(x - y, sample.ranges["x_over_y"]))
    value, twice = leads[0].minus(leads[1])
    return Figure(value / 2, Range(twice.least / 2, twice.most / 2))


def _control(studied: _Sample, records: Sequence[TrialRecord]) -> Control | None:
    unstudied = _Sample((r for r in records if not r.studied), records)
    if not studied.ranges or (trace := unstudied.trace()) is None:
        return None
    return Control(
        trace=trace,
        first_cue={
            kind: _guessing(studied.first_cue(kind), unstudied.first_cue(kind))
            for kind in studied.kinds
        },
        lead=_guessing(studied.lead(), unstudied.lead()),
        outcomes=_outcomes(records, studied=False),
    )


def _guessing(studied: Figure, unstudied: Figure) -> Guessing:
    return Guessing(
        studied=studied.interval(),
        unstudied=unstudied.interval(),
        gain=studied.minus(unstudied).interval(),
    )


def _drift(records: Sequence[TrialRecord]) -> dict[str, Drift] | None:
    halves = [
        _Sample((r for r in records if r.studied and 2 * (r.place or 0) // r.level == n), records)
        for n in (0, 1)
    ]
    if not all(half.ranges for half in halves):
        return None
    found = {}
    for kind in halves[0].kinds:
        early, late = (half.first_cue(kind) for half in halves)
        found[kind] = Drift(
            early=early.interval(), late=late.interval(), change=late.minus(early).interval()
        )
    return found


def _outcomes(records: Sequence[TrialRecord], studied: bool) -> dict[str, dict[RecallOutcome, int]]:
    counts = Counter(
        pair
        for record in records
        if record.studied == studied
        for pair in zip(kinds_asked(record.order), record.outcomes, strict=False)
    )
    return {
        kind: {outcome: counts[kind, outcome] for outcome in get_args(RecallOutcome)}
        for kind in pair_in(records[0].order)
    }
