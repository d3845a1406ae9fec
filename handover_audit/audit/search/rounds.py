"""Run every search side by side, with one call to the driver for each round of steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from handover_audit.audit.driver import Driver, Stopped
from handover_audit.audit.search.budget import Bid, granted, likely_cost
from handover_audit.audit.search.ladder import SPANS, Ladder
from handover_audit.audit.search.series import Series, tokens_spent
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.plan import Plan
from handover_audit.errors import InputError
from handover_audit.scorers.cells import gets_verdict
from handover_audit.scorers.limits import Ending, Limit
from handover_audit.scorers.records import Record


@dataclass(frozen=True)
class Search:
    limits: list[Limit]
    records: list[Record]
    stopped: str | None
    """Why the search ended early."""


def check_searchable(plan: Plan, budget: int | None) -> None:
    """Refuses what cannot be searched, without calling the model."""
    if not ladders_of(plan):
        raise InputError(
            f"--find-limit has nothing to search. It needs one of {', '.join(SPANS)} in --only, "
            "and an arm other than restate."
        )
    if plan.options.update_slots is not None:
        raise InputError("--find-limit does not pad threads, so leave out --update-slots.")
    if budget is not None and budget < 1:
        raise InputError(f"--budget is a number of prompt tokens, such as 500000 (got {budget}).")
    if budget is not None and "written" in plan.arms:
        raise InputError("--budget cannot count the tokens that the written arm's writer reads.")


def ladders_of(plan: Plan) -> list[Ladder]:
    return [
        Ladder(plan, design, variant, arm)
        for design in plan.designs
        if MEASUREMENTS[design.measurement].has_limit
        for variant in dict.fromkeys(variant for variant, _ in design.conditions)
        for arm in plan.arms
        if gets_verdict(design.measurement, variant, arm)
    ]


def find_limits(driver: Driver, plan: Plan, bar: float, budget: int | None) -> Search:
    check_searchable(plan, budget)
    return run_series(driver, plan, [Series(each, bar) for each in ladders_of(plan)], budget)


def run_series(driver: Driver, plan: Plan, series: Sequence[Series], budget: int | None) -> Search:
    failing: list[Series] = []
    ending: Ending = "interrupted"
    try:
        for each in series:
            _catch_up(driver, each)
        for number in count(1):
            active = [each for each in series if each.waiting and each not in failing]
            going = _afforded(driver, series, active, budget) if active and budget else active
            if not going:
                break
            probes = [probe for each in going for probe in each.waiting]
            records = driver.run(plan, probes, f"Search, round {number}")
            if any(record.status == "error" for record in records):
                # The last chance: once a step is taken its records must not change.
                driver.run(plan, probes, f"Search, round {number} again")
            failing += [each for each in going if not _catch_up(driver, each)]
        ending, stopped = "budget", None
        if active:
            stopped = f"The budget of {budget:,} tokens ran out. Raise --budget to search further."
        elif failing:
            stopped = "Most requests of a step failed."
    except KeyboardInterrupt:
        stopped = "Interrupted."
    except Stopped as reason:
        ending, stopped = "errors", str(reason)
    limits, records = [], []
    for each in series:
        partial = driver.recorded(each.waiting)
        limits.append(each.limit("errors" if each in failing else ending, partial))
        records += [*each.records, *partial]
    return Search(limits, records, stopped)


def _catch_up(driver: Driver, series: Series) -> bool:
    """Take every step that the journal already holds. False if it holds none."""
    moved = False
    while series.waiting and series.take(driver.recorded(series.waiting)):
        moved = True
    return moved


def _afforded(
    driver: Driver, series: Sequence[Series], active: Sequence[Series], budget: int
) -> list[Series]:
    partial = {each: driver.recorded(each.waiting) for each in series}
    spent = {each: each.tokens + tokens_spent(partial[each]) for each in series}
    seen = [record for each in series for record in (*each.records, *partial[each])]
    bids = []
    for each in active:
        paid = {record.id for record in partial[each]}
        estimates = [probe.tokens for probe in each.waiting if probe.id not in paid]
        bids.append(Bid(spent[each], likely_cost(estimates, each.records or seen)))
    return [active[number] for number in granted(bids, budget - sum(spent.values()))]
