"""Run every search side by side, with one call to the driver for each round of steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from handover_audit.datasets_gen.measurements import GENERATED, MEASUREMENTS
from handover_audit.datasets_gen.plan import Plan
from handover_audit.errors import InputError
from handover_audit.runner.driver import INTERRUPTED, Driver, Stopped
from handover_audit.runner.search.budget import Bid, granted, pricing
from handover_audit.runner.search.ladder import Ladder
from handover_audit.runner.search.series import Series, tokens_spent
from handover_audit.scorers.cells import gets_verdict
from handover_audit.scorers.limits import Ending, Limit
from handover_audit.scorers.records import Record
from handover_audit.tasks.inspect_ai.task import ProbeWork


@dataclass(frozen=True)
class Search:
    limits: list[Limit]
    records: list[Record]
    stopped: str | None
    """Why the search ended early."""


def check_searchable(plan: Plan) -> None:
    """Refuses what cannot be searched, without calling the model."""
    if not ladders_of(plan):
        names = ", ".join(name for name in GENERATED if MEASUREMENTS[name].has_limit)
        raise InputError(
            f"--find-limit has nothing to search. It needs one of {names} in --only, "
            "and an arm other than restate."
        )
    if plan.options.update_slots is not None:
        raise InputError("--find-limit does not pad threads, so leave out --update-slots.")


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
    check_searchable(plan)
    return run_series(driver, plan, [Series(each, bar) for each in ladders_of(plan)], budget)


def run_series(driver: Driver, plan: Plan, series: Sequence[Series], budget: int | None) -> Search:
    failing: list[Series] = []
    ending: Ending = "interrupted"
    try:
        for each in series:
            _catch_up(driver, each)
        for number in count(1):
            active = [each for each in series if each.threads_waiting and each not in failing]
            going = _afforded(driver, series, active, budget)
            if not going:
                break
            probes = [probe for each, threads in going.items() for probe in each.waiting(threads)]
            driver.run_with_retry(ProbeWork(plan), probes, f"Search, round {number}")
            for each, threads in going.items():
                if threads == len(each.threads_waiting) and not _catch_up(driver, each):
                    failing.append(each)
        ending, stopped = "budget", None
        if failing:
            stuck = driver.recorded(failing[0].waiting())
            cause = next((each.detail for each in stuck if each.status == "error"), "no reply")
            stopped = f"Most requests of a step failed ({cause})."
        elif active:
            stopped = f"The budget of {budget:,} tokens ran out. Raise --budget to search further."
    except KeyboardInterrupt:
        stopped = INTERRUPTED
    except Stopped as reason:
        ending, stopped = "errors", str(reason)
    limits = [
        each.conclude("errors" if each in failing else ending, driver.recorded(each.waiting()))
        for each in series
    ]
    return Search(limits, [record for each in series for record in each.records], stopped)


def _catch_up(driver: Driver, series: Series) -> bool:
    """Take every step that the journal already holds. False if it holds none."""
    moved = False
    while series.threads_waiting and series.take(driver.recorded(series.waiting())):
        moved = True
    return moved


def _afforded(
    driver: Driver, series: Sequence[Series], active: Sequence[Series], budget: int | None
) -> dict[Series, int]:
    """How many of its waiting threads each search may run now."""
    if budget is None or not active:
        return {each: len(each.threads_waiting) for each in active}
    seen = {each: [*each.records, *driver.recorded(each.waiting())] for each in series}
    everything = [record for records in seen.values() for record in records]
    paid = {record.id for record in everything}
    bids = []
    for each in active:
        price = pricing(seen[each] or everything)
        costs = [
            sum(price(probe.tokens) for probe in thread if probe.id not in paid)
            for thread in each.threads_waiting
        ]
        bids.append(Bid(tokens_spent(seen[each]), costs))
    counts = granted(bids, budget - tokens_spent(everything) - driver.grading_tokens)
    return {each: threads for each, threads in zip(active, counts, strict=True) if threads}
