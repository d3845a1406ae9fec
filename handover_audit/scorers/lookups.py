"""What an agent's own lookups for a question show about a wrong answer."""

from handover_audit.datasets_gen.backend import backend_of
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.scorers.contexts import cause_if_wrong
from handover_audit.scorers.outcomes import GONE, IN_MEMORY
from handover_audit.scorers.records import Reply
from handover_audit.text.values import names_found, values_found


def read_lookups(prompt: Prompt, reply: Reply) -> None:
    """After the context has been read."""
    probe = prompt.probe
    if probe.scoring == "choice" or not (reply.cause_if_wrong or reply.lookups):
        return
    if any(backend_of(prompt).values()):
        # The backend's old value follows the current one by our design, and by no fault of theirs.
        if reply.cause_if_wrong and reply.cause_if_wrong not in GONE:
            reply.cause_if_wrong = "unknown"
    elif names_found([probe.subject], reply.lookups) and not values_found(
        [probe.answer, *probe.stale], reply.lookups
    ):
        reply.empty_lookup = "blank_record" if reply.seeded else "not_found"
        if reply.context and reply.cause_if_wrong not in IN_MEMORY:
            # An agent may look a fact up because it has lost it, and the lookup's words hide that.
            remembered = reply.context.replace(reply.lookups, "")
            reply.cause_if_wrong = cause_if_wrong(prompt, remembered, reply.text)
