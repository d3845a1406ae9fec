"""One command's options, when it names the Tulving-Watkins test beside the measurements."""

from collections.abc import Mapping
from typing import Any, TypeVar

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import EVERY, Options, short_name, unknown
from handover_audit.datasets_gen.presets import PRESETS
from handover_audit.datasets_gen.tulving.options import TulvingOptions
from handover_audit.datasets_gen.tulving.trials import NAME
from handover_audit.errors import InputError

Shared = TypeVar("Shared", bound=Options)


def split_options(
    options: Shared, own: Mapping[str, Any], answer: str | None = None
) -> tuple[Shared | None, TulvingOptions | None]:
    """The measurements' options and the test's, or None for either that is not asked for.

    `own` holds the options that only the test has.
    """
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
    tulving = TulvingOptions.parse(
        {
            "threads": options.threads or default_threads,
            "levels": options.levels.get(NAME, None if others else options.levels.get(EVERY)),
            "seed": options.seed,
            "dataset": options.dataset,
            "revision": options.revision,
            "answer": answer,
            **own,
        }
    )
    levels = {name: each for name, each in options.levels.items() if name != NAME}
    rest = options.model_copy(update={"only": others, "levels": levels})
    return rest if others else None, tulving
