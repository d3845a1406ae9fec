"""The search of one measurement, variant and arm: steps become probes, and records evidence."""

from collections import Counter
from collections.abc import Iterable, Sequence

from handover_audit.audit.search.ladder import Ladder
from handover_audit.audit.search.steering import Steering, Step
from handover_audit.datasets_gen.probes import Probe
from handover_audit.scorers.estimates import is_correct, thread_mean
from handover_audit.scorers.limits import Ending, Limit
from handover_audit.scorers.records import Record, grouped, not_measured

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
        self.tokens = 0
        self.waiting: list[Probe] = []
        """The probes of the next step; none once the search has finished."""
        self._ladder = ladder
        self._steering = Steering(ladder.levels, bar, ladder.questions, ladder.thread_tokens)
        self._ceiling_reason = ladder.ceiling_reason
        self._threads: Counter[int] = Counter()
        self._step: Step | None = None
        self._plan_step()

    def take(self, records: Sequence[Record]) -> bool:
        """Move on, unless the records of the waiting probes are incomplete or mostly errors."""
        assert self._step
        errors = sum(record.status == "error" for record in records)
        if len(records) < len(self.waiting) or 2 * errors > len(records):
            return False
        self.records += records
        self.tokens += tokens_spent(records)
        level = self._ladder.levels[self._step.level]
        if refusals := not_measured(records):
            self._close(self._step, f"{level:,} was refused: {next(iter(refusals.values()))}")
        else:
            threads = grouped(records, lambda record: record.thread_index).values()
            means = [thread_mean(thread, is_correct) for thread in threads]
            self._steering.learn(self._step, [m.worst for m in means], [m.best for m in means])
            self._threads[level] += self._step.threads
            if 2 * sum(record.outcome == "cut_off" for record in records) > len(records):
                self._close(self._step, f"at {level:,} most replies ran out of --max-tokens")
        self._plan_step()
        return True

    def _close(self, step: Step, reason: str) -> None:
        self._steering.open_levels, self._ceiling_reason = step.level, reason

    def _plan_step(self) -> None:
        window = self._ladder.window
        while step := self._steering.next_step():
            level = self._ladder.levels[step.level]
            numbers = range(self._threads[level], self._threads[level] + step.threads)
            probes = [probe for n in numbers for probe in self._ladder.thread(level, n)]
            if not window or max(probe.tokens for probe in probes) <= window * _SHARE_OF_WINDOW:
                self._step, self.waiting = step, probes
                return
            self._close(step, f"higher levels would not fit a window of {window:,} tokens")
        self._step, self.waiting = None, []

    def limit(self, unfinished: Ending, partial: Sequence[Record]) -> Limit:
        """`partial` holds the records of the waiting step, which cost tokens but decide nothing."""
        ladder, undecided = self._ladder, self._steering.crossing.undecided
        levels = dict(enumerate(ladder.levels))
        return Limit(
            measurement=ladder.measurement,
            variant=ladder.variant,
            arm=ladder.arm,
            last_pass=levels.get(undecided.start - 1),
            first_fail=levels.get(undecided.stop),
            searched=True,
            ended=unfinished if self.waiting else "finished",
            tested_from=min(self._threads, default=None),
            tested_up_to=max(self._threads, default=None),
            ceiling=levels.get(self._steering.open_levels - 1),
            ceiling_reason=self._ceiling_reason,
            threads=self._threads.total(),
            tokens=self.tokens + tokens_spent(partial),
        )
