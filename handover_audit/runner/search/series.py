"""The search of one measurement, variant and arm: steps become probes, and records evidence."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile

from handover_audit.datasets_gen.probes import Probe
from handover_audit.runner.search.ladder import Ladder
from handover_audit.runner.search.steering import Steering, Step
from handover_audit.scorers.estimates import thread_means
from handover_audit.scorers.limits import Ending, Limit
from handover_audit.scorers.records import Record, not_measured

# Leaves room for the error of the token estimate and for the reply.
_SHARE_OF_WINDOW = 0.85


def tokens_spent(records: Iterable[Record]) -> int:
    """A failed request may have been charged for, so it counts. A refused one was not read."""
    return sum(
        record.prompt_tokens or record.estimated_tokens
        for record in records
        if record.status in ("scored", "error")
    )


class Series:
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
