"""A solver that adds a handover sheet to any Inspect task."""

from collections.abc import Mapping, Sequence
from typing import Any

from inspect_ai.model import ChatMessage, ChatMessageUser
from inspect_ai.solver import Generate, Solver, TaskState, solver

from handover_audit.handover.framing import FOOTER, HEADER
from handover_audit.handover.records import replay_field
from handover_audit.handover.sheet import Gate, Sheet


@solver
def handover_sheet(
    field: str = "facts",
    *,
    wording: Mapping[str, str] | None = None,
    focus: Gate | bool = False,
    pinned: Sequence[str] = (),
    header: str = HEADER,
    footer: str = FOOTER,
) -> Solver:
    """Put the facts in each sample's `metadata[field]` at the start of its last user message.

    It does not call the model: put it after any prompt template and before `generate()`.
    """

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        sheet = Sheet(wording, focus=focus, pinned=pinned, header=header, footer=footer)
        replay_field(sheet, state.metadata, field, f"Sample {state.sample_id}'s metadata")
        before = [message.model_dump(include={"role", "content"}) for message in state.messages]
        state.messages = [
            message if old == new else _rewritten(message, new["content"])
            for message, old, new in zip(state.messages, before, sheet.apply(before), strict=True)
        ]
        return state

    return solve


def _rewritten(message: ChatMessage, content: Any) -> ChatMessageUser:
    # In Inspect an id names one content, so the new content gets a new id.
    return ChatMessageUser(**message.model_dump(exclude={"id", "content"}), content=content)
