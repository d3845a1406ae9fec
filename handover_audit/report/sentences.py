"""Results in plain words, for the terminal and the page. None says more than its interval."""

import math
from collections.abc import Sequence

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.results.schema import Results
from handover_audit.scorers.cells import Cell
from handover_audit.scorers.effects import Effect
from handover_audit.scorers.estimates import Estimate
from handover_audit.scorers.intervals import threads_to_pass

ARM_LABELS = {
    "none": "without the sheet",
    "sheet": "with the sheet",
    "placebo": "with a placebo",
    "restate": "answer restated (a ceiling)",
    "focused": "with a focused sheet",
    "written": "with a model-written sheet",
}
_CONDITIONS_NAMED = 4


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def percent(share: float) -> str:
    """Never rounds to 100% or 0% what is not."""
    whole = round(100 * share)
    return f"{100 * share:.1f}%" if whole in (0, 100) and whole != 100 * share else f"{whole}%"


def bar_text(bar: float) -> str:
    return f"{100 * bar:g}%"


def outward(low: float, high: float) -> tuple[int, int]:
    """An interval in whole points, rounded so that it only widens."""
    return math.floor(round(100 * low, 6)), math.ceil(round(100 * high, 6))


def recall(found: Estimate) -> str:
    if found.accuracy is None or found.low is None or found.high is None:
        return "not measured"
    low, high = outward(found.low, found.high)
    return f"{percent(found.accuracy)} ({low}-{high})"


def condition(measurement: str, variant: str, level: int) -> str:
    about = MEASUREMENTS[measurement]
    unit = about.unit.removesuffix("s") if level == 1 else about.unit
    amount = f"{level:,}{'' if unit.startswith('%') else ' '}{unit}"
    return f"{amount} ({variant})" if len(about.variants) > 1 else amount


def _conditions(cells: Sequence[Cell]) -> str:
    names = [condition(cell.measurement, cell.variant, cell.level) for cell in cells]
    more = len(names) - _CONDITIONS_NAMED
    return ", ".join(names[:_CONDITIONS_NAMED]) + (f" and {more} more" if more > 0 else "")


def verdict(cells: Sequence[Cell]) -> str:
    """On one measurement under one arm."""
    judged = [cell for cell in cells if cell.verdict]
    if not judged:
        measured = any(cell.accuracy is not None for cell in cells)
        return "no verdict" if measured else "not measured"
    failed, passed, open_ = (
        [cell for cell in judged if cell.verdict == each]
        for each in ("fail", "pass", "inconclusive")
    )
    if len(judged) > 1 and len(judged) in (len(failed), len(passed)):
        return f"{'fails' if failed else 'passes'} at every level measured"
    parts = [f"fails at {_conditions(failed)}"] if failed else []
    parts += [f"passes at {_conditions(passed)}"] if passed else []
    if open_:
        parts.append(f"undecided at {_conditions(open_)}" if parts else "undecided")
    return "; ".join(parts)


def change(effect: Effect) -> str:
    """As the end of a sentence whose subject is the cause."""
    assert effect.difference is not None and effect.low is not None and effect.high is not None
    low, high = outward(effect.low, effect.high)
    points = round(100 * effect.difference)
    if effect.low > 0:
        return f"raises recall by {points} points ({low} to {high})"
    if effect.high < 0:
        return f"lowers recall by {-points} points ({-high} to {-low})"
    return f"has no effect that this run can show: {points:+} points ({low:+} to {high:+})"


def too_small(bar: float, threads: int) -> str | None:
    needed = threads_to_pass(bar)
    if needed is not None and threads >= needed:
        return None
    enough = f"at least {needed:,} flawless threads" if needed else "over a million threads"
    return (
        f"With {threads:,} thread{'s' * (threads != 1)} this run can find failures but cannot "
        f"pass: a bar of {bar_text(bar)} takes {enough} (--threads)."
    )


def partial(results: Results) -> str | None:
    if results.complete:
        return None
    return f"Partial run: {results.finished:,} of {results.planned:,} probes finished."
