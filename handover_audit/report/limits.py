"""Up to how many look-alikes, updates and tokens: one row a measurement, one column an arm."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.report import search, sentences
from handover_audit.report.fixes import best_fix
from handover_audit.report.notes import Answer, judged_arms, rivals_note
from handover_audit.report.sentences import capitalised, listed
from handover_audit.results.schema import Results
from handover_audit.scorers.cells import Cell, judged
from handover_audit.scorers.limits import Limit

_NOT_MEASURED = Answer("inconclusive", "Not measured")
_MOST_ARMS = 3


class LimitRow(NamedTuple):
    measurement: str
    label: str
    answers: dict[str, Answer]


def limit_rows(results: Results) -> list[LimitRow]:
    arms = judged_arms([*results.cells, *results.limits])
    if results.searched:
        return _searched_rows(results.limits, arms)
    first = (BASELINE, best_fix(results))
    # After those, a team's own arms matter most to it.
    arms.sort(key=lambda arm: (arm not in first, not ARMS[arm].is_fix, arm in ARMS.built_in))
    arms = ARMS.in_order(arms[:_MOST_ARMS])
    return [
        LimitRow(name, _label(results, name), {arm: _answer(results, name, arm) for arm in arms})
        for name in dict.fromkeys(cell.measurement for cell in results.cells)
        if arms
    ]


def _label(results: Results, name: str) -> str:
    """A limit that was found in one variant alone must not be read as holding for the others."""
    first, *others = {cell.variant for cell in results.cells if cell.measurement == name}
    return MEASUREMENTS[name].load + ("" if others else sentences.which(name, first))


def _searched_rows(limits: Sequence[Limit], arms: Sequence[str]) -> list[LimitRow]:
    rows: dict[str, LimitRow] = {}
    for limit in (limit for limit in limits if limit.arm in arms):
        name = limit.measurement
        label = MEASUREMENTS[name].load + sentences.which(name, limit.variant)
        row = rows.setdefault(label, LimitRow(name, label, dict.fromkeys(arms, _NOT_MEASURED)))
        finding = capitalised(search.describe(limit))
        row.answers[limit.arm] = Answer(limit.verdict, finding)
    return list(rows.values())


def _answer(results: Results, name: str, arm: str) -> Answer:
    cells = [cell for cell in judged(results.cells, arm) if cell.measurement == name]
    if all(cell.accuracy is None for cell in cells):
        return _NOT_MEASURED
    limits = [each for each in results.limits if (each.measurement, each.arm) == (name, arm)]
    answer = _weakest(limits, cells) if limits else _counted(cells)
    details = list(answer.details)
    if gaps := sorted({cell.level for cell in cells if cell.accuracy is None}):
        details.append(f"Not measured at {listed([f'{level:,}' for level in gaps], 3)}")
    if cut := [cell.level for cell in cells if cell.past_window and cell.accuracy is not None]:
        details.append(f"Past the server's window from {min(cut):,}")
    if limits and arm == judged_arms(results.cells)[0] and (note := rivals_note(cells)):
        details.append(note)
    if answer.status == "fail" and not any(c in cells for c in results.failing_in(arm)):
        answer = Answer("inconclusive", answer.headline.replace("fails", "may fail"))
        details.append("Could be chance, among this many conditions")
    if answer.status == "pass" and (gaps or cut or not results.complete):
        answer = answer._replace(status="inconclusive")
    so_far = "so far " if not results.complete and answer.headline.startswith("passes") else ""
    return Answer(answer.status, capitalised(so_far + answer.headline), details)


def _weakest(limits: Sequence[Limit], cells: Sequence[Cell]) -> Answer:
    """A level counts as passed only if it, and every level under it, passed in every variant."""
    amount = partial(sentences.amount, cells[0].measurement)
    passes = [limit.last_pass for limit in limits if limit.last_pass is not None]
    passed = min(passes) if len(passes) == len(limits) else None
    failed = min((each.first_fail for each in limits if each.first_fail is not None), default=None)
    if failed is not None:
        variants = [limit.variant for limit in limits if limit.first_fail == failed]
        some = len(variants) < len({cell.variant for cell in cells})
        which = f" ({listed(variants, 2)})" if some else ""
        if passed is None:
            lowest = failed == min(cell.level for cell in cells)
            note = "Lowest level tested" if lowest else "No lower level is shown to pass"
            return Answer("fail", f"fails at {amount(failed)}{which}", [note])
        return Answer("fail", f"passes up to {amount(passed)}; fails at {failed:,}{which}")
    most = max(cell.level for cell in cells if cell.accuracy is not None)
    if passed is None:
        return Answer("inconclusive", f"undecided up to {amount(most)}")
    if all(cell.verdict == "pass" and not cell.past_window for cell in cells) and passed < most:
        # Some variants run to a higher level than the rest.
        further = listed([limit.variant for limit in limits if limit.last_pass == most], 2)
        return Answer("pass", f"passes up to {amount(passed)}, and {most:,} ({further})")
    if passed < most:
        return Answer("inconclusive", f"passes up to {amount(passed)}; undecided beyond")
    return Answer("pass", f"passes up to {amount(passed)}, the most measured")


def _counted(cells: Sequence[Cell]) -> Answer:
    """Where a higher level is not a harder one."""
    verdicts = [cell.verdict for cell in cells]
    among = f"of {sentences.counted(len(cells), 'condition')}"
    if "fail" in verdicts:
        return Answer("fail", f"fails in {verdicts.count('fail')} {among}")
    if "pass" not in verdicts:
        return Answer("inconclusive", "undecided")
    passes = f"passes in {verdicts.count('pass')} {among}"
    return Answer("pass" if set(verdicts) == {"pass"} else "inconclusive", passes)
