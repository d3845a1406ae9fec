"""The named metrics that both frameworks print, and the task's name above them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple, get_args

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import PER_MEASUREMENT, Options, given_for, task_name
from handover_audit.datasets_gen.plan import Plan, make_plan
from handover_audit.errors import InputError
from handover_audit.scorers.cells import Survival, make_cells
from handover_audit.scorers.effects import without_controls
from handover_audit.scorers.estimates import Difference, Estimate, estimate, paired
from handover_audit.scorers.intervals import standard_error
from handover_audit.scorers.outcomes import UNSETTLED
from handover_audit.scorers.records import Record, grouped, measured
from handover_audit.text.words import counted

NULL_KEY = "handover_null_figures"
"""Under which a framework's log says why figures are null."""
MOST_UNSCORED = 0.05
"""A lone number has no bounds to carry the probes that are neither right nor wrong."""


class MetricValue(NamedTuple):
    value: float | None
    stderr: float | None = None
    withheld: str | None = None
    """Why a figure that was measured is null."""


def withheld(unscored: int, probes: int) -> MetricValue | None:
    """The null that stands in for a figure which would leave out too many of its probes."""
    if unscored <= MOST_UNSCORED * probes:
        return None
    reason = (
        f"{unscored:,} of {probes:,} probes are unsettled or failed, which is over "
        f"{MOST_UNSCORED:.0%}. `handover-audit report` on the log gives intervals that allow "
        "for them"
    )
    return MetricValue(None, withheld=reason)


def why_null(figures: Mapping[str, MetricValue]) -> str | None:
    if not (nulls := {name: each.withheld for name, each in figures.items() if each.withheld}):
        return None
    (first, reason), *rest = nulls.items()
    others = f" The same goes for {counted(len(rest), 'other figure')}." if rest else ""
    return f"{first} is null, since {reason}.{others}"


def metric_value(found: Estimate | Difference, *resting_on: Estimate) -> MetricValue:
    for each in (found,) if isinstance(found, Estimate) and not resting_on else resting_on:
        if null := withheld(each.unsettled + each.errors, each.n + each.errors):
            return null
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
        if variant in MEASUREMENTS[plan.designs[0].measurement].cuts_cache:
            yield from (f"acc_{where}_{fate}" for fate in get_args(Survival))
        if ARMS[arm].at_run_time:
            yield from (f"sheet_right_{where}", f"acc_{where}_when_right")
    yield from ("errors", *UNSETTLED, "not_measured")


def make_metrics(records: list[Record]) -> dict[str, MetricValue]:
    """One measurement's metrics. A value of None means not measured."""
    figures = dict(arm_metrics(records))
    for cell in make_cells(records):
        where = f"{cell.arm}_{cell.variant}_{cell.level}"
        figures[f"acc_{where}"] = metric_value(cell)
        for fate, part in cell.survival.items():
            figures[f"acc_{where}_{fate}"] = metric_value(part)
        if cell.sheet_right and cell.when_sheet_right:
            figures[f"sheet_right_{where}"] = metric_value(cell.sheet_right)
            figures[f"acc_{where}_when_right"] = metric_value(cell.when_sheet_right)
    usable = measured(records)
    outcomes = Counter(record.outcome for record in usable)
    figures["errors"] = MetricValue(sum(record.failed for record in records))
    figures |= {outcome: MetricValue(outcomes[outcome]) for outcome in UNSETTLED}
    return figures | {"not_measured": MetricValue(len(records) - len(usable))}


def arm_metrics(records: list[Record]) -> Iterator[tuple[str, MetricValue]]:
    arms = grouped(without_controls(measured(records)), lambda record: record.arm)
    names = list(dict.fromkeys(record.arm for record in records))
    recall = {arm: estimate(arms.get(arm, [])) for arm in names}
    for arm in names:
        yield f"acc_{arm}", metric_value(recall[arm])
    for arm in names:
        if arm != BASELINE and BASELINE in names:
            gain = paired(arms.get(arm, []), arms.get(BASELINE, []))
            yield f"gain_{arm}", metric_value(gain, recall[arm], recall[BASELINE])


def task_label(*plans: Plan, name: str | None = None) -> str:
    """The task's name, and whatever makes its metrics measure something else than by default.

    The seed, the threads and the arms do not. Several plans are one audit's, and share options.
    """
    options = plans[0].options
    designs = [design for plan in plans for design in plan.designs]
    name = name or task_name(designs[0].measurement if len(designs) == 1 else None)
    if options.is_bench:
        return f"{name} ({options.tier})"
    named_answer = "rank" if name.endswith("_ranked") else "generate"
    notes = [
        options.preset and f"preset={options.preset}",
        options.dataset and "stored dataset",
        *(note for design in designs for note in _changes(design, options, len(designs) > 1)),
        options.system is not None and "own system prompt",
        options.answer != named_answer and f"answer={options.answer}",
    ]
    said = ", ".join(dict.fromkeys(note for note in notes if note))
    return f"{name} ({said})" if said else name


def _changes(design: Design, options: Options, one_of_several: bool) -> Iterator[str]:
    """Against the settled default, since one option moves another: depth pads every thread."""
    measurement = design.measurement
    if design.transcripts:
        yield from ["own filler"] * design.filler.own
        return
    try:
        usual = make_plan(Options(only=(measurement,), plugin=options.plugin)).designs[0]
    except InputError:  # A plugin's measurement may need a scenario of its own.
        usual = design
    if design.scenario.digest != usual.scenario.digest:
        # A user's text, which Inspect would print as markup.
        yield "scenario=" + re.sub(r"[^\w.-]+", "_", design.scenario.name)[:24]
    if design.filler.own:
        yield "own filler"
    for option in ("layout", "facts", "questions", "update_slots"):
        if getattr(design, option) != getattr(usual, option):
            whose = f"{measurement} " if one_of_several and option in PER_MEASUREMENT else ""
            yield f"{whose}{option}={getattr(design, option)}"
    for place, option in enumerate(("variants", "levels")):
        ours, theirs = ({cell[place] for cell in each.conditions} for each in (design, usual))
        if ours != theirs and given_for(getattr(options, option), measurement):
            yield f"own {option}"
