"""Results in plain words, for the terminal and the page. None says more than its interval."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

from babel.dates import format_timedelta

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE, ArmInfo
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.engine.policies import POLICY_ARGUMENTS
from handover_audit.results.schema import Results
from handover_audit.scorers.cells import Cell
from handover_audit.scorers.estimates import Difference, Estimate
from handover_audit.scorers.intervals import threads_to_pass
from handover_audit.text.words import counted as counted

VERDICT_WORDS = {"pass": "pass", "fail": "fail", "inconclusive": "undecided"}
WRONG_ANSWERS = {
    "stale": "an older value",
    "misbound": "another fact's value",
    "intrusion": "a value not in the thread",
    "blend": "several values",
    "no_answer": "no known value",
    "no_call": "no tool call",
    "wrong_call": "a wrong tool call",
    "leak": "another user's fact",
    "jammed": "no reply (jammed)",
    "looped": "no reply (looped)",
    "replayed": "no reply (replayed)",
    "wrong_choice": "the wrong action",
    "closed_step": "a closed step",
}
SHOWN = {
    "lost": "no version of the fact",
    "reverted": "only an old value",
    "unordered": "an old value after the current one, with nothing to mark it as old",
    "invented": "a value that nobody gave in that conversation",
    "misfiled": "somebody else's value under the subject's name",
    "leaked": "facts from outside that conversation",
    "earlier_question": "an earlier question in place of the one asked",
    "crowded": "the current value beside old ones",
    "misread": "only the current value",
}
"""What the model was shown, for each cause."""
FATES = {"kept": "kept", "partly": "partly kept", "evicted": "evicted"}
_STANDINGS = {
    "fail": ("fails", "fail"),
    "pass": ("passes", "pass"),
    "cut": ("passes on a prompt that the server cut", "pass on prompts that the server cut"),
    "inconclusive": ("is undecided", "are undecided"),
    None: ("was not measured", "were not measured"),
}
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Abridged(str):
    """A sentence for the files, with what the terminal says instead. By default, nothing."""

    brief: str

    def __new__(cls, text: str, brief: str = "") -> Self:
        made = super().__new__(cls, text)
        made.brief = brief
        return made


def briefly(lines: Iterable[str | None]) -> list[str]:
    said = (line.brief if isinstance(line, Abridged) else line for line in lines)
    return list(dict.fromkeys(filter(None, said)))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def lowered(text: str) -> str:
    return text[:1].lower() + text[1:]


def system(results: Results) -> str:
    return "agent" if results.stateful else "model"


def arm_words(results: Results, arm: str) -> ArmInfo:
    """An agent may keep a sheet of its own, so its baseline cannot be said to lack one."""
    words = ArmInfo.model_validate(ARMS[arm])
    if results.stateful and arm == BASELINE:
        words.label = words.short = "as built"
    return words


def label(results: Results, arm: str) -> str:
    return arm_words(results, arm).label


def percent(share: float) -> str:
    """Never rounds to 100% or 0% what is not."""
    whole = round(100 * share)
    return f"{100 * share:.1f}%" if whole in (0, 100) and whole != 100 * share else f"{whole}%"


def money(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 0.1 else f"{amount:.4f}"


def bar_text(bar: float) -> str:
    return f"{100 * bar:g}%"


def outward(low: float, high: float) -> tuple[int, int]:
    """An interval in whole points, rounded so that it only widens."""
    return math.floor(round(100 * low, 6)), math.ceil(round(100 * high, 6))


def recall(found: Estimate, bar: float | None = None) -> str:
    """Given the bar, a bound keeps its decimals where rounding would carry it across."""
    if found.accuracy is None or found.low is None or found.high is None:
        return "not measured"
    low, high = outward(found.low, found.high)
    lower, upper = str(low), str(high)
    if bar is not None and low / 100 < bar <= found.low:
        lower = f"{math.floor(round(10_000 * found.low, 6)) / 100:g}"
    if bar is not None and found.high < bar <= high / 100:
        upper = f"{math.ceil(round(10_000 * found.high, 6)) / 100:g}"
    return f"{percent(found.accuracy)} ({lower}-{upper})"


def amount(measurement: str, *levels: int) -> str:
    unit = MEASUREMENTS[measurement].unit
    if unit.startswith("%"):
        return listed([f"{level}%" for level in levels]) + unit[1:]
    noun, space, rest = unit.partition(" ")
    noun = noun.removesuffix("s") if levels == (1,) else noun
    return f"{listed([f'{level:,}' for level in levels])} {noun}{space}{rest}"


def which(measurement: str, variant: str) -> str:
    """To follow a label, where the measurement has several variants."""
    return f" ({variant})" if len(MEASUREMENTS[measurement].variants) > 1 else ""


def condition(measurement: str, variant: str, *levels: int) -> str:
    return amount(measurement, *levels) + which(measurement, variant)


def tally(cells: Sequence[Cell], label: str = "") -> str:
    """How the conditions of one arm stand. Every arm is counted alike, so that they compare."""
    counts = Counter("cut" if c.verdict == "pass" and c.past_window else c.verdict for c in cells)
    label = label and f" {label}"
    if len(cells) == 1:
        return f"The one condition tested{label} {_STANDINGS[next(iter(counts))][0]}."
    parts = [f"{counts[v]} {word[counts[v] > 1]}" for v, word in _STANDINGS.items() if counts[v]]
    return f"Of {counted(len(cells), 'condition')}{label}, {listed(parts)}."


def change(effect: Difference) -> str:
    """As the end of a sentence whose subject is the cause."""
    assert effect.difference is not None and effect.low is not None and effect.high is not None
    low, high = outward(effect.low, effect.high)
    size = round(100 * effect.difference)
    if effect.low > 0:
        return f"raises recall by {counted(size, 'point')} ({low} to {high})"
    if effect.high < 0:
        return f"lowers recall by {counted(-size, 'point')} ({-high} to {-low})"
    points = f"{'-' if size < 0 else '+'}{counted(abs(size), 'point')} ({low:+} to {high:+})"
    return f"changes recall by {points}, which this run cannot tell from zero"


def too_small(bar: float, threads: int) -> str | None:
    needed = threads_to_pass(bar)
    if needed is not None and threads >= needed:
        return None
    enough = (
        f"at least {counted(needed, 'flawless thread')}" if needed else "over a million threads"
    )
    return (
        f"With {counted(threads, 'thread')} this run can find failures but cannot "
        f"pass: a bar of {bar_text(bar)} takes {enough} (--threads, or --until-decided)."
    )


def partial_note(results: Results) -> str | None:
    if results.complete:
        return None
    note = f"Partial run: {results.finished:,} of {counted(results.planned, 'probe')} finished."
    if results.ended_early == "unreadable":
        return f"{note} It was stopped, since most replies could not be read."
    return note


def taken_over_note(results: Results) -> str | None:
    if not (taken := results.taken_over):
        return None
    age = format_timedelta(taken.until - taken.since, threshold=1, locale="en")
    said = f"Taken over from an earlier run: {counted(taken.replies, 'reply')}, up to {age} old"
    since = f"({taken.since:%Y-%m-%d %H:%M} UTC). They do not show any change to the system since."
    return Abridged(f"{said} {since}", f"{said}.")


def in_its_layout(text: str, cell: Cell) -> str:
    """What is a message in a chat is only a line in a thread of one message."""
    return text.replace("messages", "lines") if cell.in_turns is False else text


def meaning(cell: Cell) -> str:
    return in_its_layout(MEASUREMENTS[cell.measurement].variants[cell.variant], cell)


def listed(items: Sequence[str], most: int = 6) -> str:
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def printable(text: str) -> str:
    """Control characters and direction overrides, written out so that they act on nothing."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def material(results: Results) -> str:
    """What runs must share to be compared."""
    answers = {"rank": "ranked", "generate": "free-text"}.get(results.answer, results.answer)
    source = "Transcripts" if results.options.get("transcripts") else "Scenario"
    if has_tools(results):
        answers = "ranked tool-call" if results.answer == "rank" else "tool-call"
    return f"{source} {results.scenario}, {answers} answers"


def has_tools(results: Results) -> bool:
    return results.options.get("layout") == "tools"


def setting(results: Results) -> str:
    said = f"{material(results)}, bar {bar_text(results.bar)}."
    # A policy changes every figure, so it cannot wait for the list of settings.
    given = results.model_settings
    cache = [f"{name}={given[name]}" for name in POLICY_ARGUMENTS if name in given]
    return f"{said} Cache: {', '.join(cache)}." if cache else said


def flat(value: object) -> str:
    """An option's value, without Python's brackets and quotes. `*` stands for every key."""
    if isinstance(value, dict):
        return " ".join(f"{key}={flat(each)}".removeprefix("*=") for key, each in value.items())
    return ",".join(map(flat, value)) if isinstance(value, list | tuple) else str(value)


def at_bar(bar: float, arm: str) -> str:
    return f"at a bar of {bar_text(bar)}" + ("" if arm == BASELINE else f" {ARMS[arm].label}")
