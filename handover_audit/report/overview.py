"""The first screen: is the model safe, up to where, and for which facts must it be fixed."""

from collections.abc import Iterator, Sequence

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.measurements.cache_policy import POLICIES
from handover_audit.report import sentences
from handover_audit.report.causes import NO_CAUSE, causes, findings_in, where_lost
from handover_audit.report.fixes import best_fix, measured_fixes, record_note
from handover_audit.report.next_step import next_step
from handover_audit.report.notes import Answer, judged_arms
from handover_audit.report.scope import beyond, gaps, of_the_agent, reach
from handover_audit.report.sentences import Abridged, capitalised, counted, label, listed
from handover_audit.results.gate import judge, swap_note
from handover_audit.results.schema import Results
from handover_audit.scorers.breakdown import Slice
from handover_audit.scorers.cells import Cell, judged

_MOST_NAMED = 10
_NO_VERDICT = Answer("inconclusive", "No verdict", ("No recall was measured against the bar.",))


def is_safe(results: Results) -> Answer:
    """On the model alone; on another arm only if that is all there is."""
    if swap := swap_note(results):
        return Answer("inconclusive", "No verdict", (swap,))
    if results.searched:
        return _is_safe_as_searched(results)
    arms = judged_arms(results.cells)
    cells = judged(results.cells, arms[0]) if arms else []
    answer = _NO_VERDICT
    if cells:
        answer = _judged(results, arms[0], cells)._replace(step=next_step(results, arms[0]))
    if answer.scope:
        return answer._replace(scope=[*answer.scope, *of_the_agent(results)])
    return answer._replace(details=[*answer.details, *of_the_agent(results)])


def _judged(results: Results, arm: str, cells: Sequence[Cell]) -> Answer:
    why = [*causes(results, arm), *_where(results, arm)]
    if all(cell.accuracy is None for cell in cells):
        return _NO_VERDICT._replace(details=[*_NO_VERDICT.details, *why])
    at_bar = sentences.at_bar(results.bar, arm)
    failed, how_far = results.failing_in(arm), reach(results, arm)
    # A failure stands, however far the test reached.
    scope = [sentences.tally(cells, label(results, arm)), Abridged(how_far) if failed else how_far]
    if arm != BASELINE:
        alone = f"The {sentences.system(results)} on its own was not measured."
        scope[1:1] = [alone, *record_note([arm])]
    if failed:
        uncut = _uncut(failed)
        if uncut and not findings_in(results, arm):
            why.insert(0, NO_CAUSE)
        if results.ended_early == "failed":
            scope.insert(0, "The run ended at its first failure.")
        details = [*why, _worst(results, uncut or failed)]
        when = "" if uncut else ", once the cache is cut"
        return Answer("fail", f"Not safe {at_bar}{when}", details, scope=[*scope, *gaps(results)])
    if not judge(results, arm).passed:
        details = [_worst(results, cells), *why, *gaps(results)]
        if any(cell.verdict == "fail" for cell in cells):
            scope.insert(1, "Among this many conditions, such a failure could be chance.")
        return Answer("inconclusive", f"Not shown to be safe {at_bar}", details, scope=scope)
    return _passed(results, arm, scope)


def _uncut(cells: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in cells if cell.variant not in POLICIES]


def deciding(results: Results, arm: str) -> list[Cell]:
    """The cells that the verdict rests on, the weakest first."""
    failed, cells = results.failing_in(arm), judged(results.cells, arm)
    undecided = [cell for cell in cells if cell.verdict != "pass" or cell.past_window]
    chosen = _uncut(failed) or failed or undecided or cells
    return sorted(chosen, key=lambda cell: (not cell.leaks, cell.accuracy or 0, cell.low or 0))


def _passed(results: Results, arm: str, scope: Sequence[str]) -> Answer:
    """The limits of a pass are no small print."""
    at_bar = sentences.at_bar(results.bar, arm)
    details = [*gaps(results, in_full=True), *scope, *beyond(results, arm)]
    if results.untested:
        return Answer("inconclusive", f"Passed what was run, {at_bar}", details)
    return Answer("pass", f"Safe {at_bar}, as far as tested", details)


def _where(results: Results, arm: str) -> list[str]:
    found = list(where_lost(results, arm))
    return [Abridged(" ".join(found), " ".join(sentences.briefly(found)))] if found else []


def _worst(results: Results, cells: Sequence[Cell]) -> str:
    measured = [cell for cell in cells if cell.accuracy is not None]
    worst = min(measured, key=lambda cell: cell.accuracy or 0)
    title, recall = MEASUREMENTS[worst.measurement].title, sentences.recall(worst, results.bar)
    lowest = "as low as " * any(cell.accuracy != worst.accuracy for cell in measured)
    where = sentences.condition(*worst.condition)
    return Abridged(f"In the {title.lower()} test, recall is {lowest}{recall} at {where}.")


def moves_question(results: Results) -> str:
    """An agent may have the facts on a sheet already."""
    return "Which facts fail?" if results.stateful else "Which facts must move onto the sheet?"


def what_moves(results: Results) -> Answer:
    if results.searched:
        note = "A limit search gives no verdict by attribute. A run without --find-limit does."
        return Answer("inconclusive", "Not judged", (note,))
    # A cache policy loses facts by their place, whatever they are about.
    slices = [each for each in results.breakdown if each.measurement != "cache_policy"]
    alone = [each for each in slices if each.arm == BASELINE and each.accuracy is not None]
    if not alone:
        return Answer("inconclusive", "Not measured")
    failing = _failing(alone)
    if failing and results.verdicts[BASELINE] == "fail":
        moved = counted(len(failing), "attribute")
        moved += f": {listed(list(failing))}" if len(failing) <= 2 else ""
        details = list(_named_failures(failing, alone, slices, results))
        return Answer("fail", moved if results.stateful else f"Move {moved}", details)
    if results.verdicts[BASELINE] == "pass":
        note = "No attribute was found to fail. One that is seldom asked could still be weak."
        return Answer("inconclusive" if results.untested else "pass", "None found", (note,))
    if failing:
        note = "Recall there is under the bar, though the run as a whole does not fail."
        return Answer("inconclusive", f"Watch {listed(list(failing))}", (note,))
    note = "No attribute is shown to fail. That does not show any to be safe."
    return Answer("inconclusive", "None can be singled out", (note,))


def _failing(slices: Sequence[Slice]) -> dict[str, list[Slice]]:
    """By attribute, the weakest first."""
    found: dict[str, list[Slice]] = {}
    for each in sorted(slices, key=lambda each: each.high or 0):
        if each.verdict == "fail":
            found.setdefault(each.attribute, []).append(each)
    return found


def _named_failures(
    failing: dict[str, list[Slice]],
    alone: Sequence[Slice],
    slices: Sequence[Slice],
    results: Results,
) -> Iterator[str]:
    if len(failing) > 2:
        yield f"Weakest first: {listed(list(failing), _MOST_NAMED)}."
    attribute, (weakest, *_) = next(iter(failing.items()))
    title = MEASUREMENTS[weakest.measurement].title.lower()
    name = f"{attribute} ({weakest.group})" if weakest.group else attribute
    recall = sentences.recall(weakest, results.bar)
    yield (
        f"{capitalised(label(results, BASELINE))}, recall of “{name}” is {recall} over the whole "
        f"{title} test."
    )
    if groups := [one.group for each in failing.values() for one in each if one.group]:
        yield f"Look-alike groups that fail: {listed(list(dict.fromkeys(groups)))}."
    fixes = measured_fixes(results)
    all_fail = fixes and all(results.verdicts[arm] == "fail" for arm in fixes)
    fix = best_fix(results) or (fixes[0] if all_fail else "")
    if results.verdicts.get(fix) == "fail" and (
        still := _failing([s for s in slices if s.arm == fix])
    ):
        names = listed([f"“{name}”" for name in still], 4)
        yield f"Recall of {names} fails {ARMS[fix].label} too."
    if rest := sorted({each.attribute for each in alone} - failing.keys()):
        yield f"Not found to fail, but not cleared: {listed(rest)}."
    elif len(failing) == 1:
        yield "No other attribute was asked about. To test more, use --scenario."


def _is_safe_as_searched(results: Results) -> Answer:
    arm = judged_arms(results.limits)[0]
    limits = [limit for limit in results.limits if limit.arm == arm]
    details = [reach(results, arm)]
    at_bar = sentences.at_bar(results.bar, arm)
    statuses = {limit.verdict for limit in limits}
    if "fail" in statuses:
        bounded = results.complete and all(limit.last_pass is not None for limit in limits)
        headline = "Passed only up to the limits below," if bounded else "Not safe"
        details = [*_where(results, arm), *details, *gaps(results)]
        return Answer("fail", f"{headline} {at_bar}", details, step=next_step(results, arm))
    if statuses == {"pass"} and results.complete:
        return _passed(results, arm, details)
    return Answer("inconclusive", f"Not shown to be safe {at_bar}", [*details, *gaps(results)])
