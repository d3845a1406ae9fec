"""The named metrics that both frameworks print."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple, get_args

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.measurements.cache_policy import POLICIES
from handover_audit.datasets_gen.plan import Plan
from handover_audit.scorers.cells import Survival, make_cells
from handover_audit.scorers.effects import without_controls
from handover_audit.scorers.estimates import Difference, Estimate, estimate, paired
from handover_audit.scorers.intervals import standard_error
from handover_audit.scorers.records import Record, grouped, measured


class MetricValue(NamedTuple):
    value: float | None
    stderr: float | None = None


def metric_value(found: Estimate | Difference) -> MetricValue:
    value = found.accuracy if isinstance(found, Estimate) else found.difference
    if value is None or found.low is None or found.high is None:
        return MetricValue(None)
    return MetricValue(value, standard_error(value, found.low, found.high))


def metric_names(plan: Plan) -> Iterator[str]:
    """Every name that `make_metrics` can give for a plan of one measurement."""
    yield from (f"acc_{arm}" for arm in plan.arms)
    yield from (f"gain_{arm}" for arm in plan.arms[1:] if BASELINE in plan.arms)
    skipped = [(each.variant, each.level) for each in plan.skipped]
    for (variant, level), arm in product([*plan.designs[0].conditions, *skipped], plan.arms):
        where = f"{arm}_{variant}_{level}"
        yield f"acc_{where}"
        if variant in POLICIES:
            yield from (f"acc_{where}_{fate}" for fate in get_args(Survival))
        if ARMS[arm].at_run_time:
            yield from (f"sheet_right_{where}", f"acc_{where}_when_right")
    yield from ("errors", "cut_off", "not_measured")


def make_metrics(records: list[Record]) -> dict[str, MetricValue]:
    """One measurement's metrics. A value of None means not measured."""
    return dict(_metrics(records))


def _metrics(records: list[Record]) -> Iterator[tuple[str, MetricValue]]:
    usable = measured(records)
    arms = grouped(without_controls(usable), lambda record: record.arm)
    names = list(dict.fromkeys(record.arm for record in records))
    for arm in names:
        yield f"acc_{arm}", metric_value(estimate(arms.get(arm, [])))
    for arm in names:
        if arm != BASELINE and BASELINE in names:
            yield f"gain_{arm}", metric_value(paired(arms.get(arm, []), arms.get(BASELINE, [])))
    for cell in make_cells(records):
        where = f"{cell.arm}_{cell.variant}_{cell.level}"
        yield f"acc_{where}", metric_value(cell)
        for fate, part in cell.survival.items():
            yield f"acc_{where}_{fate}", metric_value(part)
        if cell.sheet_right and cell.when_sheet_right:
            yield f"sheet_right_{where}", metric_value(cell.sheet_right)
            yield f"acc_{where}_when_right", metric_value(cell.when_sheet_right)
    yield "errors", MetricValue(sum(record.status == "error" for record in records))
    yield "cut_off", MetricValue(sum(record.outcome == "cut_off" for record in usable))
    yield "not_measured", MetricValue(len(records) - len(usable))
