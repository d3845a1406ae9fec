"""What a system's own database holds of a thread."""

from handover_audit.datasets_gen.probes import Prompt

Backend = dict[str, dict[str, str]]
"""Subject -> attribute -> value."""


def backend_of(prompt: Prompt) -> Backend:
    """Each fact's first value, so that a change is known only from the conversation."""
    held: Backend = {subject: {} for subject in prompt.content.subjects}
    for said in prompt.content.statements:
        if said.asserts and said.value:
            held[said.fact.subject].setdefault(said.fact.attribute, said.value)
    return held
