"""The bench's one number: the mean of its parts, each the mean of its rungs.

Cells weigh the same however many of their rows were asked, so a sample estimates what the whole
tier does. They are fixed, and only threads are drawn, so the error is taken within cells.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from statistics import fmean, variance

from pydantic import BaseModel

from handover_audit.datasets_gen.measurements.bench import Bench
from handover_audit.datasets_gen.measurements.bench.ladder import QUESTIONS, TIERS
from handover_audit.datasets_gen.presets import TierName
from handover_audit.scorers.intervals import interval, standard_error
from handover_audit.scorers.metrics import MetricValue
from handover_audit.scorers.outcomes import UNSETTLED
from handover_audit.scorers.records import Record, grouped

SCORE = "handover_score"
BENCH_METRICS = (SCORE, *Bench.variants, "complete")
# No tokenizer is twice as thrifty as the estimate, or changes its rate much within one part.
_LEAST_SHARE, _LEAST_GROWTH = 0.5, 0.75


class BenchPart(BaseModel):
    value: float
    stderr: float
    low: float
    high: float
    rungs: dict[int, float]


class BenchScore(BaseModel):
    """docs/bench.md describes the fields."""

    version: int
    tier: str
    value: float | None = None
    stderr: float | None = None
    low: float | None = None
    high: float | None = None
    threads: int
    rows: int = 0
    unsettled: int = 0
    complete: bool
    parts: dict[str, BenchPart] = {}
    withheld: str | None = None
    """Why there is no value."""


def bench_score(
    records: Sequence[Record], tier: TierName, withheld: str | None = None
) -> BenchScore:
    """`withheld` is a reason against a score that the records do not show."""
    size, answered = TIERS[tier], [record for record in records if record.outcome]
    rows = len({record.id for record in answered})
    score = BenchScore(
        version=Bench.version,
        tier=tier,
        threads=len({record.thread for record in answered}),
        rows=rows,
        unsettled=sum(record.outcome in UNSETTLED for record in answered),
        complete=rows == len(Bench.variants) * len(size.rungs) * size.threads * QUESTIONS,
        withheld=withheld or next(_objections(records, size.rungs), None),
    )
    if score.withheld:
        return score
    cells = {
        cell: [fmean(bool(r.correct) for r in its) for its in grouped(rs, _thread).values()]
        for cell, rs in grouped(records, _cell).items()
    }
    for part in Bench.variants:
        rungs = {rung: cells[part, rung] for rung in size.rungs}
        means = {rung: fmean(threads) for rung, threads in rungs.items()}
        score.parts[part] = BenchPart(**_figures([*rungs.values()]), rungs=means)
    return score.model_copy(update=_figures([*cells.values()]))


def bench_metrics(records: Sequence[Record], tier: TierName) -> dict[str, MetricValue]:
    score = bench_score(records, tier)
    figures = dict.fromkeys(BENCH_METRICS, MetricValue(None))
    figures[SCORE] = MetricValue(score.value, score.stderr, score.withheld)
    figures |= {name: MetricValue(part.value, part.stderr) for name, part in score.parts.items()}
    return figures | {"complete": MetricValue(float(score.complete))}


def _thread(record: Record) -> str:
    return record.thread


def _cell(record: Record) -> tuple[str, int]:
    return record.variant, record.level


def _figures(cells: Sequence[Sequence[float]]) -> dict[str, float]:
    """Given each cell's threads' means."""
    value, threads = fmean(map(fmean, cells)), sum(map(len, cells))
    # A lone thread shows no spread, so it is given the most that a mean of `value` allows.
    spreads = (variance(c) / len(c) if len(c) > 1 else value * (1 - value) for c in cells)
    spread = min(threads * sum(spreads) / len(cells) ** 2, value * (1 - value))
    low, high = interval(value, spread, threads)
    return {"value": value, "stderr": standard_error(value, low, high), "low": low, "high": high}


def _objections(records: Sequence[Record], rungs: Sequence[int]) -> Iterator[str]:
    if lost := [record for record in records if not record.outcome]:
        what = "failed" if lost[0].failed else "could not be put to the model"
        detail = (lost[0].detail or lost[0].status).rstrip(".")
        yield f"{len(lost):,} of {len(records):,} requests {what}, as in: {detail}"
    if any(record.graded for record in records):
        yield "a grader read some replies, and the bench counts unclear replies as wrong"
    cells, every = grouped(records, _cell), list(product(Bench.variants, rungs))
    if cells.keys() != set(every):
        yield (
            "some part has no reply on some rung. The smallest samples are --threads 1 and "
            f"--limit {len(every)}"
        )
    for part in Bench.variants:
        if cut := _cut([cells[part, rung] for rung in rungs]):
            yield (
                f"the server seems to cut long prompts: it counted {cut.prompt_tokens:,} tokens in "
                f"one of about {cut.estimated_tokens:,}. Raise its context length"
            )


def _cut(rungs: Sequence[Sequence[Record]]) -> Record | None:
    """A prompt whose reported count falls short of its length, or has stopped growing with it."""
    # The highest, since some servers leave out what they had cached.
    longest = [max(rung, key=lambda record: record.prompt_tokens or 0) for rung in rungs]
    counted = [(record.prompt_tokens, record) for record in longest if record.prompt_tokens]
    before = 0.0
    for (few, shorter), (many, longer) in pairwise(counted):
        rate = (many - few) / (longer.estimated_tokens - shorter.estimated_tokens)
        if many < _LEAST_SHARE * longer.estimated_tokens or rate < _LEAST_GROWTH * before:
            return longer
        before = rate
    return None
