"""The test's options, which have the same names in both frameworks."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import (
    EVERY,
    MOST_THREADS,
    Answer,
    Options,
    SharedOptions,
    Typed,
    short_name,
    split_items,
)
from handover_audit.datasets_gen.plugins import load_plugins
from handover_audit.datasets_gen.presets import FRAMEWORK_THREADS, PRESETS
from handover_audit.datasets_gen.tulving.kinds import WORD
from handover_audit.datasets_gen.tulving.prompts import RELATIONS
from handover_audit.errors import InputError, unknown

NAME = "tulving_watkins"


def _balanced(levels: tuple[int, ...]) -> tuple[int, ...]:
    if any(level < 4 or level % 4 for level in levels):
        raise ValueError("a chat holds 4, 8, 12... words, to balance the four conditions")
    return tuple(dict.fromkeys(levels))


class TulvingOptions(SharedOptions):
    seed: int = 0
    threads: Annotated[int, Field(ge=1, le=MOST_THREADS)] = FRAMEWORK_THREADS
    """Lists of 16 targets or more. Intervals are over lists."""
    levels: Annotated[
        tuple[int, ...],
        BeforeValidator(split_items),
        Field(min_length=1),
        AfterValidator(_balanced),
    ] = (4,)
    """Words studied in one chat."""
    words: Typed | None = None
    """A word list in place of the shipped one."""
    relations: dict[Annotated[str, Field(pattern=f"^{WORD}$")], str] = RELATIONS
    """Each kind of cue and its wording. The word list or the dataset decides them."""
    independent: bool = False
    """Ask the second probe without the first, as the control for re-encoding."""
    running: bool = False
    """Probe a chat's targets one after another in that chat, as the paper does."""
    answer: Answer = "generate"
    control: bool = True
    """Also give every pair of cues after a list that lacks their target."""

    @field_validator("running")
    @classmethod
    def _not_independent(cls, running: bool, info: ValidationInfo) -> bool:
        if running and info.data.get("independent"):
            raise ValueError(
                "every probe sees the earlier ones, and with independent none does, so choose one"
            )
        return running


def split_options(
    options: Options, own: Mapping[str, Any], answer: str | None = None
) -> tuple[Options | None, dict[str, Any] | None]:
    """The measurements' options and the test's, or None for either that is not asked for.

    `own` holds the options that only the test has.
    """
    load_plugins(options.plugin)
    names = [short_name(name) for name in options.only or ()]
    for name in names:
        if name not in (*MEASUREMENTS, NAME):
            raise unknown("measurement", name, (*MEASUREMENTS, NAME))
    if NAME not in names:
        if own:
            raise InputError(f"--{next(iter(own))} is for --only {NAME}.")
        return options, None
    others = tuple(name for name in names if name != NAME)
    default_threads = None if options.dataset else PRESETS[options.preset or "quick"].threads
    tulving = {
        **options.model_dump(include={"seed", *SharedOptions.model_fields}),
        "threads": options.threads or default_threads,
        "levels": options.levels.get(NAME, None if others else options.levels.get(EVERY)),
        "answer": answer,
        **own,
    }
    levels = {name: each for name, each in options.levels.items() if name != NAME}
    rest = dict(options) | {"only": others, "levels": levels}
    return Options.parse(rest) if others else None, tulving
