"""A solver that adds a handover sheet to any Inspect task."""

from collections.abc import Mapping, Sequence
from uuid import uuid4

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
    token_limit: int | None = None,
    header: str = HEADER,
    footer: str = FOOTER,
) -> Solver:
    """Put the facts in each sample's `metadata[field]` in its last user message or tool result.

    It does not call the model: put it after any prompt template and before `generate()`.
    """

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        sheet = Sheet(
            wording,
            focus=focus,
            pinned=pinned,
            token_limit=token_limit,
            header=header,
            footer=footer,
        )
        replay_field(sheet, state.metadata, field, f"Sample {state.sample_id}'s metadata")
        before = {id(message) for message in state.messages}
        state.messages = [
            # In Inspect an id names one content, so the new content gets a new id.
            message if id(message) in before else message.model_copy(update={"id": uuid4().hex})
            for message in sheet.apply(state.messages)
        ]
        return state

    return solve
