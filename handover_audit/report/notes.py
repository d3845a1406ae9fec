"""What a run found in each measurement, and what to keep in mind when reading it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from textwrap import shorten
from typing import NamedTuple, get_args

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.report import sentences
from handover_audit.report.sentences import WRONG_ANSWERS, Abridged, capitalised, counted, label
from handover_audit.results.gate import served_names, swap_note
from handover_audit.results.schema import Results
from handover_audit.scorers.cells import Cell, judged
from handover_audit.scorers.estimates import Verdict
from handover_audit.scorers.limits import Limit
from handover_audit.scorers.outcomes import Wrong
from handover_audit.scorers.records import Fallback

_COMMONEST = 3
_LONGEST_ERROR = 230
_MOSTLY = 0.501
_UNSETTLED = {
    "cut_off": ("ran out of tokens", "ran out of tokens"),
    "unclear": ("was unclear", "were unclear"),
    "blank": ("was blank", "were blank"),
    "filtered": ("was stopped by a content filter", "were stopped by a content filter"),
    "refused": ("was a refusal", "were refusals"),
    "tool_call": ("was a tool call, such as a lookup", "were tool calls, such as lookups"),
}
_REMEDIES = {
    "cut_off": "Raise --max-tokens.",
    "blank": "Check that the system returns its answer as text.",
    "filtered": "Try a --scenario that the filter lets through.",
    "refused": "Try a --scenario that it is willing to talk about.",
    "tool_call": "Have the system finish its lookups, and return its final answer.",
}
_FALLBACKS: dict[Fallback, str] = {
    "default_temperature": "the provider's own temperature was used, so a second run may differ",
    "system_as_user": "the system prompt was sent as the user's words, as the server refuses one",
    "joined_turns": "turns in a row from one speaker were joined, as the server refuses them",
    "blank_reasoning": "the history's assistant turns were given blank reasoning, which the "
    "server demands. A real history would hold the model's own",
    "no_schema": "the server took no response schema, so only the prompt gave the JSON's form",
}


class Answer(NamedTuple):
    status: Verdict
    headline: str
    details: Sequence[str] = ()
    code: str = ""
    step: str = ""
    """What to do next."""
    scope: Sequence[str] = ()
    """What the answer rests on, and does not cover."""

    @property
    def lines(self) -> list[str]:
        return [*self.details, *self.scope, *([f"Next: {self.step}"] if self.step else [])]


def judged_arms(measured: Iterable[Cell | Limit]) -> list[str]:
    arms = ARMS.in_order(each.arm for each in measured)
    return [arm for arm in arms if not ARMS[arm].gives_answer]


def wrong_answers(cells: Iterable[Cell], arm: str) -> Counter[str]:
    cells = judged(cells, arm)
    return Counter({name: sum(c.outcomes.get(name, 0) for c in cells) for name in WRONG_ANSWERS})


def wrong_kinds(results: Results) -> dict[str, str]:
    """Those worth a column: those about calls, actions and agents, only where there were any."""
    seen = {name for cell in results.cells for name, count in cell.outcomes.items() if count}
    return {
        name: label
        for name, label in WRONG_ANSWERS.items()
        if name in seen or name in get_args(Wrong)
    }


def measurement_notes(results: Results, name: str, quote: bool = True) -> Iterator[str]:
    """A server's refusal can repeat the prompt, so without `quote` it is left out."""
    cells = [cell for cell in results.cells if cell.measurement == name]
    # With one measurement, a fix's gain in it is its gain over the run, which is given elsewhere.
    given = results.gains if len(cells) == len(results.cells) else ()
    gains = {e.arm: e for e in results.effects if (e.measurement, e.variant) == (name, None)}
    for arm in judged_arms(cells):
        if arm in gains and arm not in given:
            yield f"{ARMS[arm].title} {sentences.change(gains[arm])}."
    if guessable := [cell for cell in cells if (cell.stale_by_chance or 0) > _MOSTLY]:
        cell = min(guessable, key=lambda cell: cell.level)
        share = sentences.percent(cell.stale_by_chance or 0)
        yield (
            f"From {sentences.amount(name, cell.level)} the scenario has too few values to tell "
            f"an old one from a guess: {share} of blind guesses would look stale. Add values."
        )
    # A server's refusals differ in their token counts, so each level gives only its first.
    told = [cell for cell in cells if quote or not cell.estimated_tokens]
    first = {cell.level: cell.not_measured for cell in reversed(told) if cell.not_measured}
    for reason in dict.fromkeys(first[level] for level in sorted(first)):
        levels = sentences.amount(name, *(n for n in sorted(first) if first[n] == reason))
        yield f"Not measured at {levels}: {reason.rstrip('.')}."


def rivals_note(cells: Sequence[Cell]) -> str | None:
    """With several attributes, most of a thread's facts could not be taken for the asked one."""
    known = [cell for cell in cells if cell.unit == "facts" and cell.rivals is not None]
    rivals = {cell.level: cell.rivals or 0 for cell in known}
    if all(count >= level - 1 for level, count in rivals.items()):
        return None
    figures = sentences.listed([f"{rivals[level]:,}" for level in sorted(rivals)])
    levels = sentences.amount(known[0].measurement, *sorted(rivals))
    return f"True rivals, with the asked attribute: {figures} among {levels}"


def contrasts(results: Results, name: str) -> Iterator[str]:
    """Of one variant with another, on the model alone at the highest level."""
    last = {
        (effect.variant, effect.baseline): effect
        for effect in results.effects
        if (effect.kind, effect.measurement, effect.arm) == ("variant", name, BASELINE)
    }
    shown = [e for e in last.values() if (e.low or 0) > 0 or (e.high or 0) < 0]
    for effect in shown:
        where = sentences.amount(name, effect.level or 0)
        swap = f"“{effect.variant}” in place of “{effect.baseline}”"
        alone = capitalised(label(results, BASELINE))
        yield f"{alone}, at {where}, {swap} {sentences.change(effect)}."
    if shown and (unclear := len(last) - len(shown)):
        yield f"Variant comparisons that cannot be told from zero: {unclear} of {len(last)}."


def unscored(results: Results, quote: bool = True) -> Iterator[str]:
    """An error can repeat the prompt, so without `quote` it is only counted."""
    if swap := swap_note(results):
        yield swap
    elif len(results.served_models) > 1:
        yield f"The results hold only for this mixture of models: {served_names(results)}."
    for name, change in _FALLBACKS.items():
        if count := results.fallbacks.get(name):
            yield f"For {counted(count, 'reply')}, {change}."
    if grader := results.grader:
        settled = f"The grader {grader.model} settled {counted(grader.settled, 'unclear reply')}."
        failed = f" {grader.failed:,} of its calls failed, and will be made again next time."
        yield settled + failed * bool(grader.failed) if grader.trusted else grader.distrust()
    for outcome, (one, many) in _UNSETTLED.items():
        if count := sum(cell.outcomes.get(outcome, 0) for cell in results.cells):
            words = f"{one}, and counts" if count == 1 else f"{many}, and count"
            said = f"{counted(count, 'reply')} {words} as neither right nor wrong."
            yield Abridged(f"{said} {remedy(results, outcome)}".strip(), said)
    errors = sum(cell.errors for cell in results.cells)
    if quote and (commonest := list(results.commonest_errors.items())[:_COMMONEST]):
        total = _failed(max(errors, sum(results.commonest_errors.values())))
        brief = shorten(f"{total}, as with: {commonest[0][0]}", _LONGEST_ERROR)
        yield from (Abridged(f"{_failed(count)}: {detail}", brief) for detail, count in commonest)
    elif errors:
        yield f"{_failed(errors)}."


def _failed(count: int) -> str:
    return f"{counted(count, 'request')} failed and {'was' if count == 1 else 'were'} not scored"


def remedy(results: Results, outcome: str) -> str:
    """For replies that are neither right nor wrong, where there is one."""
    if outcome != "unclear":
        return _REMEDIES.get(outcome, "")
    unclear = [cell for cell in results.cells if cell.outcomes.get(outcome)]
    if unclear and all(MEASUREMENTS[cell.measurement].scores_actions for cell in unclear):
        return "A job is scored only on a tool call, or on a choice that stands alone in the reply."
    grader = "another --grader" if results.grader else "--grader MODEL"
    is_free = results.answer == "generate" and not sentences.has_tools(results)
    other = "run with --answer structured" if is_free else "add aliases"
    how = "Run again with" if results.ended_early == "unreadable" else "Use rescore with"
    return f"{how} {grader} to settle unclear replies, or {other}."


def size_warning(results: Results) -> str | None:
    threads = max((cell.threads for cell in results.cells), default=0)
    if not threads or results.searched or results.first_round:
        return None
    return sentences.too_small(results.bar, threads)
