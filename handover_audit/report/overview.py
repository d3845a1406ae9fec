"""The first screen: is the model safe, up to where, does the sheet fix it, and for which facts."""

from collections import Counter
from collections.abc import Iterator, Sequence

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.measurements import AUDIT, MEASUREMENTS
from handover_audit.datasets_gen.measurements.cache_policy import POLICIES
from handover_audit.report import overview_searched, sentences
from handover_audit.report.findings import (
    Answer,
    gain,
    judged,
    judged_arms,
    size_warning,
)
from handover_audit.report.sentences import counted, listed
from handover_audit.results.gate import judge
from handover_audit.results.schema import Results
from handover_audit.scorers.breakdown import Slice
from handover_audit.scorers.cells import Cell

_MOST_NAMED = 10
_VERBS = {
    "fail": ("fails", "fail"),
    "pass": ("passes", "pass"),
    "cut": ("passes on a prompt that the server cut", "pass on prompts that the server cut"),
    "inconclusive": ("is undecided", "are undecided"),
    None: ("was not measured", "were not measured"),
}


def is_safe(results: Results) -> Answer:
    """On the model alone; on another arm only if that is all there is. Safe as the gate is."""
    if results.searched:
        return overview_searched.is_safe(results)
    arms = judged_arms(results.cells)
    cells = judged(results.cells, arms[0]) if arms else []
    if all(cell.accuracy is None for cell in cells):
        return Answer("inconclusive", "No verdict", ("No recall was measured against the bar.",))
    at_bar = sentences.at_bar(results.bar, arms[0])
    details = [_tally(cells, arms[0])]
    if arms[0] != "none":
        details.append("The model on its own was not measured.")
    if failed := [cell for cell in cells if cell.verdict == "fail"]:
        uncut = [cell for cell in failed if cell.variant not in POLICIES]
        worst = min(uncut or failed, key=lambda cell: cell.accuracy or 0)
        where = sentences.condition(worst.measurement, worst.variant, worst.level)
        title, recall = MEASUREMENTS[worst.measurement].title, sentences.recall(worst, results.bar)
        details.append(f"In the {title.lower()} test, recall falls to {recall} at {where}.")
        when = "" if uncut else ", once the cache is cut"
        return Answer("fail", f"Not safe {at_bar}{when}", details)
    if not judge(results, arms[0]).passed:
        details.append(size_warning(results) or "Only a whole run that passes everywhere is safe.")
        return Answer("inconclusive", f"Not shown to be safe {at_bar}", details)
    ran = {cell.measurement for cell in cells}
    details.append("That says nothing of longer or more crowded threads than these.")
    if missing := [MEASUREMENTS[name].title.lower() for name in AUDIT if name not in ran]:
        details.append(f"Not tested: {listed(missing)}.")
    return Answer("pass", f"Safe {at_bar}, as far as tested", details)


def _standing(cells: Sequence[Cell]) -> str:
    counts = Counter("cut" if c.verdict == "pass" and c.past_window else c.verdict for c in cells)
    return listed([f"{counts[v]} {word[counts[v] > 1]}" for v, word in _VERBS.items() if counts[v]])


def _tally(cells: Sequence[Cell], arm: str) -> str:
    return f"Of {counted(len(cells), 'condition')} {ARMS[arm].label}, {_standing(cells)}."


def does_sheet_fix(results: Results) -> Answer:
    if results.searched:
        return overview_searched.does_sheet_fix(results)
    failing = {_condition(c) for c in judged(results.cells, "none") if c.verdict == "fail"}
    details = []
    for arm in ("sheet", "written"):
        cells = judged(results.cells, arm)
        if retried := [cell for cell in cells if _condition(cell) in failing]:
            among = counted(len(retried), "failing condition")
            details.append(f"Of {among} tried again {ARMS[arm].label}, {_standing(retried)}.")
        elif cells:
            details.append(_tally(cells, arm))
    with_sheet = judged(results.cells, "sheet")
    if not any(cell.accuracy is not None for cell in with_sheet):
        return Answer("inconclusive", "Not measured", (*details, "It takes --arms none,sheet."))
    gains = {
        name: effect
        for name in dict.fromkeys(c.measurement for c in with_sheet)
        if (effect := gain(results, name, "sheet"))
    }
    helped = [name for name, effect in gains.items() if effect.low and effect.low > 0]
    harmed = [name for name, effect in gains.items() if effect.high and effect.high < 0]
    others = [cell for cell in with_sheet if _condition(cell) not in failing]
    if failing and any(cell.verdict != "pass" for cell in others):
        details.insert(1, f"Of the other {len(others)}, {_standing(others)}.")
    for verb, names in (("raises", helped), ("lowers", harmed)):
        if names:
            titles = [MEASUREMENTS[name].title.lower() for name in names]
            details.append(f"It {verb} recall in {listed(titles, len(titles))}.")
    if failing and gains and not helped:
        details.append("No test as a whole shows a gain, which does not rule one out.")
    details += filter(None, [sentences.sheet_note(with_sheet)])
    if any(cell.verdict == "fail" for cell in with_sheet):
        fixed = any(c.verdict == "pass" and _condition(c) in failing for c in with_sheet)
        headline = "In part" if fixed else "It helps, but not enough" if helped else "No"
        return Answer("fail", headline, details)
    if judge(results, "sheet").passed:
        headline = "Yes, given a correct record" if failing else "It passes, given a correct record"
        return Answer("pass", headline, details)
    headline = "It helps; whether enough is undecided" if helped else "Undecided"
    return Answer("inconclusive", headline, details)


def _condition(cell: Cell) -> tuple[str, str, int]:
    return cell.measurement, cell.variant, cell.level


def what_moves(results: Results) -> Answer:
    if results.searched:
        note = "A limit search gives no verdict by attribute. A run without --find-limit does."
        return Answer("inconclusive", "Not judged", (note,))
    # A cache policy loses facts by their place, whatever they are about.
    slices = [each for each in results.breakdown if each.measurement != "cache_policy"]
    alone = [each for each in slices if each.arm == "none" and each.accuracy is not None]
    if not alone:
        return Answer("inconclusive", "Not measured")
    if failing := _failing(alone):
        moved = counted(len(failing), "attribute")
        moved += f": {listed(list(failing))}" if len(failing) <= 2 else ""
        return Answer(
            "fail", f"Move {moved}", list(_named_failures(failing, alone, slices, results.bar))
        )
    if is_safe(results).status == "pass":
        note = "No attribute was found to fail. One that is seldom asked could still be weak."
        return Answer("pass", "None found", (note,))
    note = "No attribute fails on its own. The figures pool all levels, so they clear none."
    return Answer("inconclusive", "None can be singled out", (note,))


def _failing(slices: Sequence[Slice]) -> dict[str, list[Slice]]:
    """By attribute, the weakest first."""
    found: dict[str, list[Slice]] = {}
    for each in sorted(slices, key=lambda each: each.high or 0):
        if each.verdict == "fail":
            found.setdefault(each.attribute, []).append(each)
    return found


def _named_failures(
    failing: dict[str, list[Slice]], alone: Sequence[Slice], slices: Sequence[Slice], bar: float
) -> Iterator[str]:
    if len(failing) > 2:
        yield f"Weakest first: {listed(list(failing), _MOST_NAMED)}."
    attribute, (weakest, *_) = next(iter(failing.items()))
    title = MEASUREMENTS[weakest.measurement].title.lower()
    name = f"{attribute} ({weakest.group})" if weakest.group else attribute
    recall = sentences.recall(weakest, bar)
    yield f"Without the sheet, recall of “{name}” is {recall} in the {title} test."
    if groups := [one.group for each in failing.values() for one in each if one.group]:
        yield f"Look-alike groups that fail: {listed(list(dict.fromkeys(groups)))}."
    if still := _failing([each for each in slices if each.arm == "sheet"]):
        names = listed([f"“{name}”" for name in still], 4)
        yield f"Moving is not enough for {names}: recall fails with the sheet too."
    if rest := sorted({each.attribute for each in alone} - failing.keys()):
        yield f"Not found to fail, but not cleared: {listed(rest)}."
