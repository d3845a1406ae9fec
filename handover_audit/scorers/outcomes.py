"""What a reply can be counted as."""

from typing import Literal, get_args

Wrong = Literal["stale", "misbound", "intrusion", "blend", "no_answer"]
Unsettled = Literal["cut_off", "unclear", "blank", "filtered", "refused", "tool_call"]
"""Neither right nor wrong: the system did not get to answer, or we cannot read what it said."""
WrongCall = Literal["no_call", "wrong_call"]
WrongChoice = Literal["wrong_choice", "closed_step"]
Breakdown = Literal["jammed", "looped", "replayed"]
"""An agent stopped answering, went round in a loop, or took up an earlier request."""
Outcome = Literal["correct", Wrong, Unsettled, WrongCall, Breakdown, WrongChoice, "leak"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
UNSETTLED: tuple[Outcome, ...] = get_args(Unsettled)
MemoryCause = Literal[
    "lost", "reverted", "unordered", "invented", "misfiled", "leaked", "earlier_question"
]
ReaderCause = Literal["crowded", "misread"]
Cause = Literal[MemoryCause, ReaderCause, "unknown"]
"""Where a wrong answer went wrong, by which versions of its fact the model was shown."""
EmptyLookup = Literal["not_found", "blank_record"]
"""An agent looked the subject up and got no value: without `seed`, and with it."""
CAUSES: tuple[Cause, ...] = get_args(Cause)
IN_MEMORY: tuple[Cause, ...] = get_args(MemoryCause)
GONE: tuple[Cause, ...] = ("lost", "reverted")
"""The current value was not shown at all."""
READING_VERSION = 3
"""Raised whenever the same reply may get another outcome."""
