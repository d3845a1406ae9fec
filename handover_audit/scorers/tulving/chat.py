"""A conversation as far as it has got: one fresh trial's, or that of several running ones."""

from dataclasses import dataclass, field

from handover_audit.datasets_gen.messages import Message
from handover_audit.datasets_gen.tulving.trials import Trial
from handover_audit.scorers.records import Reply
from handover_audit.scorers.tulving.records import TrialRecord, record_trial


@dataclass
class Chat:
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
