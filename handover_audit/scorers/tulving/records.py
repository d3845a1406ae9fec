"""What happened in one trial. Every figure is computed from these, whichever framework ran."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel

from handover_audit.datasets_gen.options import Answer
from handover_audit.datasets_gen.tulving.prompts import CueType
from handover_audit.datasets_gen.tulving.trials import Order, Trial
from handover_audit.scorers.replies import strip_thinking
from handover_audit.scorers.tulving.outcomes import Outcome, score_recall


class Reply(NamedTuple):
    text: str
    truncated: bool = False

    @property
    def said(self) -> str:
        """What stays in the chat for the second probe to see."""
        return strip_thinking(self.text)


class TrialRecord(BaseModel):
    format_version: Literal[1] = 1
    id: str
    thread: str
    level: int
    answer: Answer
    independent: bool
    studied: bool
    """False in the control."""
    encoding: CueType
    order: Order
    target: str
    cues: list[str]
    replies: list[str]
    outcomes: list[Outcome]
    error: str | None = None
    """Why a request failed or was not sent. `replies` then holds those that came before."""

    @property
    def cell(self) -> int | None:
        """The place in [++, +-, -+, --], or None where there is no telling."""
        if self.error is not None or "cut_off" in self.outcomes:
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
        studied=trial.studied,
        encoding=trial.encoding,
        order=trial.order,
        target=trial.target,
        cues=list(trial.cues),
        replies=[reply.text for reply in replies],
        outcomes=[score_recall(reply.text, trial, reply.truncated) for reply in replies],
        error=error,
    )
