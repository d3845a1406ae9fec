"""`--find-limit`: search for the level at which recall crosses the bar.

The searches run side by side, with one call to the driver for each round of steps.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, takewhile

from handover_audit.datasets_gen.measurements import GENERATED, MEASUREMENTS
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.errors import InputError
from handover_audit.runner.adaptive.budget import Bid, granted, pricing, tokens_spent
from handover_audit.runner.adaptive.steering import Ladder, Steering, Step
from handover_audit.runner.driver import INTERRUPTED, Driver, Stopped
from handover_audit.scorers.cells import gets_verdict
from handover_audit.scorers.estimates import thread_means
from handover_audit.scorers.limits import Ending, Limit
from handover_audit.scorers.records import Record, not_measured
from handover_audit.tasks.inspect_ai.task import ProbeWork

# Leaves room for the error of the token estimate and for the reply.
_SHARE_OF_WINDOW = 0.85


class Series:
    """The search of one measurement, variant and arm."""

    def __init__(self, ladder: Ladder, bar: float) -> None:
        self.records: list[Record] = []
        self.threads_waiting: list[list[Probe]] = []
        """The next step; empty once the search has finished."""
        self._ladder = ladder
        self._steering = Steering(ladder, bar)
        self._ceiling_reason = ladder.ceiling_reason
        self._threads: Counter[int] = Counter()
        self._step: Step | None = None
        self._plan_step()

    def waiting(self, threads: int | None = None) -> list[Probe]:
        return [probe for thread in self.threads_waiting[:threads] for probe in thread]

    def take(self, records: Sequence[Record]) -> bool:
        """Move on, unless the records of the waiting probes are incomplete or mostly errors."""
        errors = sum(record.status == "error" for record in records)
        if len(records) < len(self.waiting()) or 2 * errors > len(records):
            return False
        self.threads_waiting = []  # First, so that an interruption cannot count them twice.
        self.records += records
        self._weigh(records)
        self._plan_step()
        return True

    def _weigh(self, records: Sequence[Record]) -> None:
        step = self._step
        assert step
        level = self._ladder.levels[step.level]
        if refusals := not_measured(records):
            self._close(step, f"{level:,} was refused: {next(iter(refusals.values()))}")
            return
        means = thread_means(records)
        self._steering.learn(step, [mean.worst for mean in means], [mean.best for mean in means])
        self._threads[level] += len(means)
        if 2 * sum(record.outcome == "cut_off" for record in records) > len(records):
            self._close(step, f"at {level:,} most replies ran out of --max-tokens")

    def _close(self, step: Step, reason: str) -> None:
        self._steering.open_levels, self._ceiling_reason = step.level, reason

    def _plan_step(self) -> None:
        window = self._ladder.window
        while step := self._steering.next_step():
            level = self._ladder.levels[step.level]
            numbers = range(self._threads[level], self._threads[level] + step.threads)
            self._step = step
            self.threads_waiting = [self._ladder.thread(level, number) for number in numbers]
            longest = max(probe.tokens for probe in self.waiting())
            if not window or longest <= window * _SHARE_OF_WINDOW:
                return
            self._close(step, f"higher levels would not fit a window of {window:,} tokens")
        self._step, self.threads_waiting = None, []

    def conclude(self, unfinished: Ending, partial: Sequence[Record]) -> Limit:
        """`partial` holds the waiting step's records. Its threads count up to the first hole."""
        self.records += partial
        known = {record.id: record for record in partial if record.status != "error"}
        whole = takewhile(lambda thread: all(p.id in known for p in thread), self.threads_waiting)
        if usable := [known[probe.id] for thread in whole for probe in thread]:
            self._weigh(usable)
        ladder, undecided = self._ladder, self._steering.crossing.undecided
        levels = dict(enumerate(ladder.levels))
        return Limit(
            measurement=ladder.measurement,
            variant=ladder.variant,
            arm=ladder.arm,
            last_pass=levels.get(undecided.start - 1),
            first_fail=levels.get(undecided.stop),
            searched=True,
            ended=unfinished if self._step else "finished",
            tested_from=min(self._threads, default=None),
            tested_up_to=max(self._threads, default=None),
            ceiling=levels.get(self._steering.open_levels - 1),
            ceiling_reason=self._ceiling_reason,
            threads=self._threads.total(),
            tokens=tokens_spent(self.records),
        )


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
