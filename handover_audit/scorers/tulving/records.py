"""What happened in one trial. Every figure is computed from these, whichever framework ran."""

from collections.abc import Sequence

from handover_audit.datasets_gen.options import Answer
from handover_audit.datasets_gen.tulving.prompts import CueType, Pair
from handover_audit.datasets_gen.tulving.trials import Order, Trial
from handover_audit.scorers.records import JournalEntry, Reply
from handover_audit.scorers.tulving.outcomes import (
    UNANSWERED,
    RecallOutcome,
    Unanswered,
    score_recall,
)


class TrialRecord(JournalEntry):
    FILE = "trials.jsonl"
    thread: str
    level: int
    answer: Answer
    independent: bool
    place: int | None = None
    """How many targets were probed before it in a running chat. None for a fresh trial."""
    studied: bool
    """False in the control."""
    encoding: CueType
    order: Order
    target: str
    cues: list[str]
    study: list[Pair] = []
    replies: list[str]
    raw_replies: list[Reply] = []
    outcomes: list[RecallOutcome] = []
    error: str | None = None
    """Why a request failed or was not sent. `replies` then holds those that came before."""

    @property
    def running(self) -> bool:
        return self.place is not None

    @property
    def failed(self) -> bool:
        return self.error is not None

    def stored_replies(self) -> list[Reply]:
        return self.raw_replies

    def scored(self) -> "TrialRecord":
        """Version 1 kept no study list, so its outcomes stand as they are."""
        if self.redacted or not self.study:
            return self
        return self.model_copy(update={"outcomes": list(map(self._outcome, self.raw_replies))})

    def _outcome(self, reply: Reply) -> RecallOutcome:
        if reply.withheld:
            return reply.withheld
        return score_recall("" if reply.ending == "thinking" else reply.text, self, reply.truncated)

    @property
    def unanswered(self) -> Unanswered | None:
        """The outcome of its first reply that is neither a hit nor a miss."""
        return next((each for each in self.outcomes if each in UNANSWERED), None)

    @property
    def cell(self) -> int | None:
        """The place in [++, +-, -+, --], or None where there is no telling."""
        if self.error is not None or self.unanswered:
            return None
        first, second = (outcome != "recalled" for outcome in self.outcomes)
        return 2 * first + second


def record_trial(trial: Trial, replies: Sequence[Reply], error: str | None = None) -> TrialRecord:
    return TrialRecord(
        id=trial.id,
        thread=trial.thread,
        level=trial.level,
        answer=trial.options.answer,
        independent=trial.options.independent,
        place=len(trial.before) // len(trial.cues) if trial.options.running else None,
        studied=trial.studied,
        encoding=trial.encoding,
        order=trial.order,
        target=trial.target,
        cues=list(trial.cues),
        replies=[reply.text for reply in replies],
        study=list(trial.study),
        raw_replies=list(replies),
        error=error,
    ).scored()
