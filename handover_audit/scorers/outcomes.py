"""What a reply can be counted as."""

from typing import Literal, get_args

Wrong = Literal["stale", "misbound", "intrusion", "blend", "no_answer"]
Unsettled = Literal["cut_off", "unclear", "blank", "filtered", "refused", "tool_call"]
"""Neither right nor wrong: the system did not get to answer, or we cannot read what it said."""
Outcome = Literal["correct", Wrong, Unsettled]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
UNSETTLED: tuple[Outcome, ...] = get_args(Unsettled)
READING_VERSION = 2
"""Raised whenever the same reply may get another outcome."""
