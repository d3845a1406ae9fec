"""The test's options, which have the same names in both frameworks."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from handover_audit.datasets_gen.options import (
    MOST_THREADS,
    Answer,
    CheckedOptions,
    as_text,
    split_items,
)
from handover_audit.datasets_gen.presets import FRAMEWORK_THREADS

if TYPE_CHECKING:
    from handover_audit.datasets_gen.hub.source import Source


def _balanced(levels: tuple[int, ...]) -> tuple[int, ...]:
    if any(level < 4 or level % 4 for level in levels):
        raise ValueError("a chat holds 4, 8, 12... words, to balance the four conditions")
    return tuple(dict.fromkeys(levels))


class TulvingOptions(CheckedOptions):
    threads: Annotated[int, Field(ge=1, le=MOST_THREADS)] = FRAMEWORK_THREADS
    """Lists of 16 targets or more. Intervals are over lists."""
    levels: Annotated[
        tuple[int, ...],
        BeforeValidator(split_items),
        Field(min_length=1),
        AfterValidator(_balanced),
    ] = (4,)
    """Words studied in one chat."""
    words: Annotated[str, BeforeValidator(as_text)] | None = None
    """A word list in place of the shipped one."""
    independent: bool = False
    """Ask the second probe without the first, as the control for re-encoding."""
    answer: Answer = "generate"
    control: bool = True
    """Also give every pair of cues after a list that lacks their target."""

    def _decided_by(self, source: "Source") -> dict[str, Any]:
        from handover_audit.datasets_gen.hub.stored_trials import stored_trial_options

        return super()._decided_by(source) | stored_trial_options(self, source)
