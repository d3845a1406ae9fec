"""A few figures for several measurements together, as lm-eval's group prints them."""

from collections.abc import Sequence
from statistics import fmean

from handover_audit.scorers.cells import gets_verdict
from handover_audit.scorers.estimates import estimate, thread_means
from handover_audit.scorers.intervals import ALPHA, standard_error, upper_bound
from handover_audit.scorers.metrics import MetricValue, arm_metrics, metric_value
from handover_audit.scorers.records import Record, grouped, measured


def headline_metrics(
    measurements: Sequence[list[Record]],
) -> tuple[dict[str, MetricValue], dict[str, str]]:
    """Given each measurement's records: the figures, and the name of each arm's worst cell."""
    each = [dict(arm_metrics(records)) for records in measurements]
    names = dict.fromkeys(name for figures in each for name in figures)
    figures = {name: _mean([one.get(name, MetricValue(None)) for one in each]) for name in names}
    records = [record for its_records in measurements for record in its_records]
    usable, worst_cells = measured(records), {}
    judged = (r for r in usable if gets_verdict(r.measurement, r.variant, r.arm))
    for arm, its_records in grouped(judged, lambda record: record.arm).items():
        if found := _worst(its_records):
            figures[f"worst_{arm}"], worst_cells[arm] = found
    scored = sum(record.correct is not None for record in usable)
    figures["probes"] = MetricValue(len(records))
    figures["unscored"] = MetricValue(len(records) - scored)
    return figures, worst_cells


def _mean(figures: Sequence[MetricValue]) -> MetricValue:
    """Each measurement counts once, however many probes it has. A mean of some would flatter.

    The errors are averaged, and not added in squares: the part that allows for unscored replies
    does not cancel between measurements.
    """
    known = [(v, error) for v, error, _ in figures if v is not None and error is not None]
    if len(known) < len(figures):
        return next((each for each in figures if each.withheld), MetricValue(None))
    return MetricValue(fmean(value for value, _ in known), fmean(error for _, error in known))


def _worst(records: list[Record]) -> tuple[MetricValue, str] | None:
    """The lowest of many cells is low by luck too, so its upper bound allows for their number."""
    cells = grouped(records, lambda record: record.condition)
    estimates = {condition: estimate(cell) for condition, cell in cells.items()}
    known = {where: one.accuracy for where, one in estimates.items() if one.accuracy is not None}
    if not known:
        return None
    where = min(known, key=known.__getitem__)
    # A cell with no scored reply may be at 0.
    low = min(one.low or 0.0 for one in estimates.values())
    high = upper_bound([mean.best for mean in thread_means(cells[where])], ALPHA / len(cells))
    # Any cell's unsettled replies could hide the worst one.
    hidden = (null for null in map(metric_value, estimates.values()) if null.withheld)
    worst = MetricValue(known[where], standard_error(known[where], low, high))
    return next(hidden, worst), " ".join(map(str, where))
