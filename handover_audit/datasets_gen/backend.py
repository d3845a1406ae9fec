"""What a system's own database holds of a thread, and what a lookup finds there."""

from collections.abc import Sequence

from handover_audit.datasets_gen.measurements.lookups import Lookups
from handover_audit.datasets_gen.messages import Message, ToolCall, earlier_call
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.threads import Fact
from handover_audit.datasets_gen.tools import SUBJECT, result_text
from handover_audit.text.messages import as_json
from handover_audit.text.values import names_found

Backend = dict[str, dict[str, str]]
"""Subject -> attribute -> value."""
MOST_LOOKUPS = 4
"""Rounds of them that are answered before one reply."""
NOTHING_NEWER = "There is no newer entry. Go by what this conversation last said."
"""A null value would say that the fact was withdrawn."""


def backend_of(prompt: Prompt) -> Backend:
    """Everyone is on file, but only where lookups are what is measured do they have values.

    Elsewhere a current value would let a forgetful system pass, and an old one mislead a sound one.
    """
    probe, content = prompt.probe, prompt.content
    everyone = (*content.subjects, *(s.fact.subject for s in content.statements), probe.subject)
    held: Backend = {subject: {} for subject in everyone if subject}
    if probe.measurement == Lookups.name:
        for said in content.statements:
            if said.value and (said.kind == "state" or probe.variant == "current"):
                held[said.fact.subject][said.fact.attribute] = said.value
    return held


def only_looks_up(prompt: Prompt, calls: Sequence[ToolCall]) -> bool:
    tools = prompt.scenario.tools
    named = {call.name for call in calls}
    return bool(prompt.content.tools and named) and named <= {tools.lookup, tools.other}


def lookup_round(
    prompt: Prompt, said: str, calls: Sequence[ToolCall], step: int, ids: Sequence[str] = ()
) -> list[Message]:
    """The message that made the calls, and the result of each."""
    ids = ids or [f"look{step}{n:04x}" for n in range(len(calls))]  # Nine long, for Mistral.
    made = [earlier_call(key, *call) for key, call in zip(ids, calls, strict=True)]
    results: list[Message] = [
        {"role": "tool", "content": _result(prompt, call), "tool_call_id": key}
        for key, call in zip(ids, calls, strict=True)
    ]
    return [{"role": "assistant", "content": said, "tool_calls": made}, *results]


def _result(prompt: Prompt, call: ToolCall) -> str:
    if call.name != prompt.scenario.tools.lookup:
        return as_json({"results": []})
    backend = backend_of(prompt)
    if not any(backend.values()):
        return as_json({"note": NOTHING_NEWER})
    entries = []
    for subject in sorted(names_found(set(backend), str(call.arguments.get(SUBJECT)))):
        record = backend[subject]
        # A model may have its own word for the attribute, and then gets the whole record.
        asked = names_found(set(record), str(call.arguments.get("attribute"))) or record
        entries += [result_text("state", Fact(subject, a), record[a], None) for a in sorted(asked)]
    if len(entries) == 1:
        return entries[0]
    return f"[{', '.join(entries)}]" if entries else as_json({"error": "No such subject."})
