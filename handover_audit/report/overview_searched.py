"""The first screen's answers after a limit search, whose cells carry no verdict."""

from collections.abc import Sequence

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.report import sentences
from handover_audit.report.findings import Answer, judged_arms
from handover_audit.report.sentences import capitalised
from handover_audit.results.schema import Results
from handover_audit.scorers.limits import Limit


def _of(results: Results, arm: str) -> list[Limit]:
    return [limit for limit in results.limits if limit.arm == arm]


def _tally(limits: Sequence[Limit], arm: str) -> str:
    found = sum(limit.verdict == "fail" for limit in limits)
    tally = f"{capitalised(ARMS[arm].label)}, {found} of {len(limits)} searches found a failure"
    undecided = sum(limit.verdict == "inconclusive" for limit in limits)
    return f"{tally} and {undecided} ended undecided." if undecided else f"{tally}."


def is_safe(results: Results) -> Answer:
    arm = judged_arms(results.limits)[0]
    limits = _of(results, arm)
    details = (_tally(limits, arm),)
    at_bar = sentences.at_bar(results.bar, arm)
    statuses = {limit.verdict for limit in limits}
    if "fail" in statuses:
        bounded = results.complete and all(limit.last_pass is not None for limit in limits)
        headline = "Safe only up to the limits below," if bounded else "Not safe"
        return Answer("fail", f"{headline} {at_bar}", details)
    if statuses == {"pass"} and results.complete:
        return Answer("pass", f"Safe {at_bar}, as far as searched", details)
    return Answer("inconclusive", f"Not shown to be safe {at_bar}", details)


def does_sheet_fix(results: Results) -> Answer:
    limits = _of(results, "sheet")
    if not limits:
        return Answer("inconclusive", "Not measured")
    failed = {(one.measurement, one.variant): one.first_fail for one in _of(results, "none")}
    moved = sum(
        (level := failed.get((limit.measurement, limit.variant))) is not None
        and limit.last_pass is not None
        and limit.last_pass >= level
        for limit in limits
    )
    details = [_tally(limits, "sheet")]
    if moved:
        details.append(f"In {moved} it passes a level at which the model alone fails.")
    details += filter(None, [sentences.sheet_note(results.cells)])
    statuses = {limit.verdict for limit in limits}
    if "fail" in statuses:
        return Answer("fail", "It helps, up to a limit" if moved else "Not everywhere", details)
    if statuses == {"pass"} and results.complete:
        return Answer("pass", "It passes, given a correct record", details)
    return Answer(
        "inconclusive", "It helps; how far is undecided" if moved else "Undecided", details
    )
