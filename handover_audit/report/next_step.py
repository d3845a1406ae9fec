"""The one thing to do after a verdict."""

from collections import Counter
from typing import get_args

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.measurements.cache_policy import POLICIES
from handover_audit.report.causes import findings_in, to_mend
from handover_audit.report.fixes import TRY_FIXES, best_fix, measured_fixes, name_of
from handover_audit.report.notes import remedy, size_warning, wrong_answers
from handover_audit.report.scope import to_cover
from handover_audit.results.findings import Code
from handover_audit.results.schema import Results
from handover_audit.scorers.cells import judged
from handover_audit.scorers.outcomes import UNSETTLED, WrongCall

_MEND = {
    "memory": "Change what it keeps of earlier turns, so that a fact's latest value survives.",
    "reader": "Show its model fewer old values and look-alikes, or use a stronger model.",
}
_STEPS: dict[Code, str] = {
    "not_found": "Give the conversation seed(facts), to put the audit's subjects in its backend.",
    "blank_record": "Have it go by the conversation where its backend has no value.",
    "trusts_backend": "Have it keep a change that the user gave, and put that before a lookup.",
    "no_memory": "Give its model the earlier turns, or a memory of them.",
    "late_writes": "Have it wait for a write before it answers, or show it the latest turns.",
    "stops_answering": "Find out why it fails in long threads.",
    "jammed": "Make compaction recover from a failure, and from a turn that is too long.",
    "looped": "Limit its steps in a turn, and make sure that a compaction leaves room.",
    "replayed": "Keep the latest request last when it compacts.",
    "shares_users": "Limit every read and write of its memory to the user who is speaking.",
    "forgets_users": (
        "Keep each user's latest values between conversations. If its writes are only slow, give "
        "the conversation a longer `seconds_to_write`."
    ),
    "leaked": "Keep each conversation's memories apart.",
    "earlier_question": "Make sure that its model is shown the latest request.",
    "unordered": "Show its model only the current value, or the versions in order.",
    "invented": "Stop its memory from storing what nobody said.",
    "misfiled": "Keep each value with its own subject when it is stored or summarised.",
    "ignores_rules": "Keep each standing rule before its model, word for word, as `pinned` does.",
    "redoes_work": "Keep each step's state before its model, and in every summary.",
    "skips_work": "Keep each step's state before its model, and in every summary.",
}
"""For findings whose remedy is plain."""


def next_step(results: Results, arm: str) -> str:
    verdict = results.verdicts[arm]
    if verdict == "pass" and ARMS[arm].perfect_record:
        return f"To judge the system itself, add {BASELINE} to --arms."
    if verdict == "pass":
        keep = "To keep it so, run this audit with --gate in CI."
        return to_cover(results) if results.untested else keep
    if steps := [_STEPS[each.code] for each in findings_in(results, arm) if each.code in _STEPS]:
        return f"{steps[0]} Then audit it again."
    if results.serving and results.serving.silent:
        return "Widen the server's window, or keep prompts inside it. Then audit it again."
    return _after_a_failure(results, arm) if verdict == "fail" else _to_decide(results, arm)


def _mending(results: Results, arm: str) -> str:
    steps = [_MEND[part] for part in to_mend(results, arm)]
    if not steps:
        return ""
    if (best := best_fix(results)) and best != arm and results.verdicts[best] != "fail":
        steps.append(f"Or try {name_of(best)}.")
    return " ".join([*steps, "Then audit it again."])


def _after_a_failure(results: Results, arm: str) -> str:
    failed = results.failing_in(arm)
    wrong = wrong_answers(failed, arm)
    if 2 * sum(wrong[outcome] for outcome in get_args(WrongCall)) > wrong.total():
        return "Get it to make the right tool call, and audit it again."
    if failed and all(cell.variant in POLICIES for cell in failed):
        return "Serve it with the whole cache, and audit it again that way."
    if mending := _mending(results, arm):
        return mending
    best, fixes = best_fix(results), measured_fixes(results)
    if best and best != arm:
        fails = any(cell.variant not in POLICIES for cell in results.failing_in(best))
        if fails:
            return f"Try {name_of(best)} with another model."
        return f"Add {name_of(best)} to your system, and audit that with --app or --agent."
    if not fixes:
        return f"To see whether a sheet of the current facts helps, {TRY_FIXES}."
    if results.searched:
        return "Keep threads within any limits that passed, or try another model."
    if any(results.verdicts[fix] != "fail" for fix in fixes):
        return "To learn whether a fix helps, run again with more --threads."
    return "Try another model, or another fix."


def _to_decide(results: Results, arm: str) -> str:
    if not (results.complete or results.ended_early):
        return "Finish the run. A partial one cannot pass."
    cells = [cell for cell in judged(results.cells, arm) if cell.verdict != "pass"]
    outcomes = sum((Counter(cell.outcomes) for cell in cells), Counter[str]())
    # At a higher rate of misses than this, no number of threads would pass.
    allowed = (1 - results.bar) * outcomes.total()
    unshown = sum(cell.unsettled_without_fact or 0 for cell in cells)
    if unshown > allowed:
        return f"{_MEND['memory']} Then audit it again."
    if outcomes[commonest := max(UNSETTLED, key=outcomes.__getitem__)] > allowed:
        return remedy(results, commonest)
    if all(cell.verdict is None for cell in cells):
        return "To judge the rest, leave out what could not be measured (--levels, --variants)."
    if results.first_round:
        return "Raise --threads or --budget. Recall that sits on the bar is never decided."
    return size_warning(results) or "Run again with --until-decided, which adds threads as needed."
