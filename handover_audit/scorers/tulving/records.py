"""What happened in one trial. Every figure is computed from these, whichever framework ran."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from handover_audit.datasets_gen.messages import Message
from handover_audit.datasets_gen.options import Answer
from handover_audit.datasets_gen.tulving.prompts import Pair
from handover_audit.datasets_gen.tulving.trials import Trial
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
    encoding: str
    order: str
    target: str
    cues: list[str]
    relations: list[str] = []
    """How each cue was worded. A reply may repeat these words."""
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
            return cast(RecallOutcome, reply.withheld)  # A breakdown is stored as an error.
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
        relations=trial.relations,
        replies=[reply.text for reply in replies],
        study=list(trial.study),
        raw_replies=list(replies),
        error=error,
    ).scored()


@dataclass
class Chat:
    """A conversation as far as it has got: one fresh trial's, or that of several running ones."""

    replies: list[Reply] = field(default_factory=list)
    error: str | None = None
    """A failed request ends the chat, since later probes would lack a reply that they must see."""

    def add(self, reply: Reply) -> None:
        if reply.status == "scored":
            self.replies.append(reply)
        else:
            self.error = reply.detail or reply.status

    def unasked(self, trial: Trial) -> int:
        """The probes still to be sent, up to the trial's last."""
        return 0 if self.error is not None else max(0, trial.turns.stop - len(self.replies))

    def prompt(self, trial: Trial, turn: int | None = None) -> list[Message]:
        """Of the next probe, or of an earlier `turn`."""
        return trial.messages([reply.visible for reply in self.replies[:turn]])

    def record(self, trial: Trial) -> TrialRecord:
        turns = trial.turns
        error = self.error if len(self.replies) < turns.stop else None
        if error is not None and len(self.replies) < turns.start:
            error = f"an earlier probe of its chat failed: {error}"
        return record_trial(trial, self.replies[turns.start : turns.stop], error)
