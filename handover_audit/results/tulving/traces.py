"""`traces` in results.json: what the Tulving-Watkins trials say about the memory trace."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, NamedTuple, get_args

import numpy as np
from pydantic import AfterValidator, BaseModel

from handover_audit.datasets_gen.options import Answer
from handover_audit.datasets_gen.tulving.prompts import CueType
from handover_audit.datasets_gen.tulving.trials import CUE_ORDERS, CUE_TYPES, Order
from handover_audit.reduction import reduce_trace
from handover_audit.scorers.tulving.outcomes import UNANSWERED, RecallOutcome
from handover_audit.scorers.tulving.records import TrialRecord
from handover_audit.scorers.tulving.valences import CELLS, Array, Range, order_test, resample

Encoding = Literal["associate", "rhyme", "pooled"]
VALENCES = {
    "both": "both",
    "associate_only": "x_only",
    "rhyme_only": "y_only",
    "neither": "neither",
    "gross_associate": "gross_x",
    "gross_rhyme": "gross_y",
}
"""Our name for each, and the reduction's."""
_MATRICES: dict[Order, str] = {"AR": "xy", "RA": "yx"}
OutcomeCounts = Annotated[
    dict[RecallOutcome, int],
    # Stored results lack the outcomes that were named after them.
    AfterValidator(lambda counts: dict.fromkeys(get_args(RecallOutcome), 0) | counts),
]


class Interval(BaseModel):
    """The 95% interval is over lists, and holds however the unscored trials would have gone."""

    value: float
    low: float
    high: float


class DataMatrix(BaseModel):
    """++, +-, -+ and --, where the first sign is the cue asked first."""

    counts: list[int]
    shares: list[Interval]


class MeasuredTrace(BaseModel):
    data: dict[Order, DataMatrix]
    both: Interval | None
    associate_only: Interval | None
    rhyme_only: Interval | None
    neither: Interval
    gross_associate: Interval | None
    gross_rhyme: Interval | None
    discrepancy: Interval
    """P(both fail | AR) - P(both fail | RA), which the reduction assumes to be 0."""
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
    first_cue: dict[CueType, Guessing]
    """Recall to each type of cue, when asked first."""
    lead: Guessing | None = None
    outcomes: dict[CueType, OutcomeCounts]


class TraceResult(BaseModel):
    level: int
    answer: Answer
    independent: bool
    running: bool = False
    comparable: bool
    """With the published traces: only free recall in running chats is."""
    threads: int
    n: int
    """Trials, the control's included. Those in the next six counts went unscored."""
    errors: int
    cut_off: int
    blank: int = 0
    filtered: int = 0
    refused: int = 0
    tool_call: int = 0
    encodings: dict[Encoding, MeasuredTrace | None]
    specificity: Interval | None
    outcomes: dict[CueType, OutcomeCounts]
    control: Control | None
    lead: Interval | None = None
    """Recall to a first associate less recall to a first rhyme, on studied targets."""
    drift: dict[CueType, Drift] | None = None

    @property
    def unscored(self) -> dict[str, int]:
        """Trials, by the name of the count that holds them."""
        return {name: getattr(self, name) for name in ("errors", *UNANSWERED)}


def build_traces(records: Iterable[TrialRecord]) -> list[TraceResult]:
    """One result for each level and way of asking. A repeated trial counts within its list."""
    groups: dict[tuple[int, Answer, bool, bool], list[TrialRecord]] = defaultdict(list)
    for record in records:
        groups[record.level, record.answer, record.independent, record.running].append(record)
    return [_result(groups[key]) for key in sorted(groups)]


class _Figure(NamedTuple):
    value: float
    drawn: Range

    def minus(self, other: "_Figure") -> "_Figure":
        """Paired, where both are from the same lists."""
        return _Figure(self.value - other.value, self.drawn.minus(other.drawn))


class _Sample:
    """Some trials of a set of lists, counted and resampled."""

    def __init__(self, records: Iterable[TrialRecord], threads: Sequence[str]) -> None:
        rows = {thread: row for row, thread in enumerate(threads)}
        self.counts: Array = np.zeros((len(threads), len(CUE_ORDERS), CELLS + 1))
        for record in records:
            cell = CELLS if record.cell is None else record.cell
            self.counts[rows[record.thread], list(CUE_ORDERS).index(record.order), cell] += 1
        self.totals = self.counts[..., :CELLS].sum(axis=0)
        self.ranges = resample(self.counts) if self.totals.any(axis=1).all() else {}

    def trace(self) -> MeasuredTrace | None:
        if not self.ranges:
            return None
        reduced = reduce_trace(*self.totals)
        estimates = {
            ours: _estimate(getattr(reduced, name), self.ranges[name])
            if name in self.ranges
            else None
            for ours, name in (VALENCES | {"discrepancy": "discrepancy"}).items()
        }
        return MeasuredTrace(
            data={order: self._matrix(row, order) for row, order in enumerate(_MATRICES)},
            discrepancy_p=order_test(self.counts),
            undefined=reduced.undefined,
            negative=reduced.negative,
            **estimates,  # type: ignore[arg-type]
        )

    def first_cue(self, cue_type: CueType) -> _Figure:
        row = CUE_TYPES.index(cue_type)
        name = list(_MATRICES.values())[row]
        recall = self.totals[row, :2].sum() / self.totals[row].sum()
        return _Figure(recall, self.ranges[f"{name}_first"])

    def lead(self) -> _Figure:
        return self.first_cue("associate").minus(self.first_cue("rhyme"))

    def _matrix(self, row: int, order: Order) -> DataMatrix:
        counts = [int(count) for count in self.totals[row]]
        shares = [
            _estimate(count / sum(counts), self.ranges[f"{_MATRICES[order]}_{cell}"])
            for cell, count in enumerate(counts)
        ]
        return DataMatrix(counts=counts, shares=shares)


def _estimate(value: float, drawn: Range) -> Interval:
    low, high = drawn.interval()
    return Interval(value=value, low=min(low, value), high=max(high, value))


def _result(records: Sequence[TrialRecord]) -> TraceResult:
    first = records[0]
    threads = sorted({record.thread for record in records})
    studied = [record for record in records if record.studied]
    samples: dict[Encoding, _Sample] = {
        name: _Sample((r for r in studied if name in (r.encoding, "pooled")), threads)
        for name in get_args(Encoding)
    }
    unanswered = Counter(record.unanswered for record in records if not record.failed)
    return TraceResult(
        level=first.level,
        answer=first.answer,
        independent=first.independent,
        running=first.running,
        comparable=first.answer == "generate" and first.running,
        threads=len(threads),
        n=len(records),
        errors=sum(record.failed for record in records),
        **{str(name): unanswered[name] for name in UNANSWERED},
        encodings={name: sample.trace() for name, sample in samples.items()},
        specificity=_specificity(samples["associate"], samples["rhyme"]),
        outcomes=_outcomes(studied),
        control=_control(samples["pooled"], [r for r in records if not r.studied], threads),
        lead=_estimate(*samples["pooled"].lead()) if samples["pooled"].ranges else None,
        drift=_drift(studied, threads) if first.running else None,
    )


def _specificity(associate: _Sample, rhyme: _Sample) -> Interval | None:
    """Gross valence of the cue that matches the encoding, less the other's, over both encodings."""
    leads = []
    for sample in (associate, rhyme):
        if not sample.ranges:
            return None
        trace = reduce_trace(*sample.totals)
        if trace.gross_x is None or trace.gross_y is None:
            return None
        leads.append(trace.gross_x - trace.gross_y)
    twice = associate.ranges["x_over_y"].minus(rhyme.ranges["x_over_y"])
    return _estimate((leads[0] - leads[1]) / 2, Range(twice.least / 2, twice.most / 2))


def _control(
    studied: _Sample, records: Sequence[TrialRecord], threads: Sequence[str]
) -> Control | None:
    unstudied = _Sample(records, threads)
    if not studied.ranges or (trace := unstudied.trace()) is None:
        return None
    return Control(
        trace=trace,
        first_cue={
            cue_type: _guessing(studied.first_cue(cue_type), unstudied.first_cue(cue_type))
            for cue_type in CUE_TYPES
        },
        lead=_guessing(studied.lead(), unstudied.lead()),
        outcomes=_outcomes(records),
    )


def _guessing(studied: _Figure, unstudied: _Figure) -> Guessing:
    return Guessing(
        studied=_estimate(*studied),
        unstudied=_estimate(*unstudied),
        gain=_estimate(*studied.minus(unstudied)),
    )


def _drift(records: Sequence[TrialRecord], threads: Sequence[str]) -> dict[CueType, Drift] | None:
    halves = [
        _Sample((r for r in records if 2 * (r.place or 0) // r.level == half), threads)
        for half in (0, 1)
    ]
    if not all(half.ranges for half in halves):
        return None
    found = {}
    for cue_type in CUE_TYPES:
        early, late = (half.first_cue(cue_type) for half in halves)
        found[cue_type] = Drift(
            early=_estimate(*early), late=_estimate(*late), change=_estimate(*late.minus(early))
        )
    return found


def _outcomes(records: Iterable[TrialRecord]) -> dict[CueType, dict[RecallOutcome, int]]:
    counts = Counter(
        pair
        for record in records
        for pair in zip(CUE_ORDERS[record.order], record.outcomes, strict=False)
    )
    return {
        cue_type: {outcome: counts[cue_type, outcome] for outcome in get_args(RecallOutcome)}
        for cue_type in CUE_TYPES
    }
