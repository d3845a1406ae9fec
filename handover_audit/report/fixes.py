"""Which of the fixes that ran a team should ship."""

from collections.abc import Iterable
from statistics import fmean

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.report import sentences
from handover_audit.report.notes import Answer, judged_arms
from handover_audit.report.sentences import Abridged, capitalised, counted, listed, lowered
from handover_audit.results.schema import Results
from handover_audit.scorers.cells import judged

_STANDING = {"pass": "It passes.", "fail": "It fails.", "inconclusive": "It is undecided."}
TRY_FIXES = "run again with --arms none,sheet,focused"
_FROM_YOUR_RECORD = (
    "Try your own record first: a database (facts=) or your tools' results (fields=). "
    "A sheet that a model writes may be wrong."
)
_IN_AN_AGENT = """\
# LangChain; the OpenAI Agents SDK's HandoverHook takes the same.
# facts(conversation) returns {{subject: {{attribute: value}}}} from your own record.
HandoverMiddleware(facts=facts{})"""
_AGENT_OPTIONS = {"sheet": "", "focused": ", focus=True", "append_only": ", append_only=True"}


def best_fix(results: Results) -> str | None:
    """One that passes, without a perfect record if it can and at the fewest tokens. Failing that,
    the one that helps most."""
    fixes, verdicts = measured_fixes(results), results.verdicts
    if passing := [arm for arm in fixes if verdicts[arm] == "pass"]:
        return min(passing, key=lambda arm: (ARMS[arm].perfect_record, _mean_tokens(results, arm)))
    helping = {arm: help_ for arm in fixes if (help_ := _help(results, arm)) > 0}
    return max(helping, key=lambda arm: (verdicts[arm] != "fail", helping[arm]), default=None)


def what_fixes(results: Results) -> Answer:
    fixes, verdicts, best = measured_fixes(results), results.verdicts, best_fix(results)
    details = [_line(results, arm) for arm in sorted(fixes, key=lambda arm: arm != best)]
    if verdicts.get(BASELINE) == "pass":
        scope = record_note(fixes)
        if results.untested:
            headline = "No fault was found to fix, but some risks were not tested"
            return Answer("inconclusive", headline, details, scope=scope)
        return Answer("pass", "Nothing needs fixing, as far as tested", details, scope=scope)
    if not fixes:
        return Answer("inconclusive", "No fix was measured", [f"To measure two, {TRY_FIXES}."])
    scope = record_note(fixes)
    if len(results.gains) > 1:
        scope.append("These brackets are widened, to hold for all the fixes at once.")
    if best is None:
        if all(verdicts[arm] == "fail" for arm in fixes):
            return Answer("fail", "No fix that ran is enough", details, scope=scope)
        return Answer("inconclusive", "No fix is shown to help", details, scope=scope)
    code = ARMS[best].code
    if results.stateful and best in _AGENT_OPTIONS:
        code = _IN_AN_AGENT.format(_AGENT_OPTIONS[best])
    if not ARMS[best].perfect_record or results.stateful:
        scope.append(_FROM_YOUR_RECORD)
    return _recommended(results, best)._replace(details=details, code=code, scope=scope)


def record_note(arms: Iterable[str]) -> list[str]:
    given = capitalised(listed([name_of(arm) for arm in arms if ARMS[arm].perfect_record]))
    note = (
        f"{given} had a perfect record of the facts, handed over by the audit. That shows what a "
        "record would buy, and is no pass for your system: even one with no memory gains from it."
    )
    brief = f"{given} had a perfect record: that is no pass for your system."
    return [Abridged(note, brief)] if given else []


def _recommended(results: Results, arm: str) -> Answer:
    """Only a fix that passes by itself is to be shipped. None is called the best: their gains may
    overlap."""
    name, verdict = name_of(arm), results.verdicts[arm]
    needed = results.verdicts.get(BASELINE) == "fail" or _help(results, arm) > 0
    if verdict == "pass" and not ARMS[arm].perfect_record:
        passes = "passes what was run" if results.untested else "passes"
        return Answer(
            "pass", f"Ship {name}: it {passes}" if needed else f"{ARMS[arm].title} {passes}"
        )
    start = f"With a perfect record, {name}" if ARMS[arm].perfect_record else ARMS[arm].title
    if verdict == "pass":
        return Answer("inconclusive", f"{start} would pass")
    if verdict == "inconclusive":
        return Answer("inconclusive", f"{start} helps, but is not shown to pass")
    if {cell.measurement for cell in results.failing_in(arm)} == {"cache_policy"}:
        return Answer("inconclusive", f"{start} helps, and fails only under a cache policy")
    return Answer("fail", f"{start} helps, but not enough")


def name_of(arm: str) -> str:
    return lowered(ARMS[arm].title)


def measured_fixes(results: Results) -> list[str]:
    measured = [cell for cell in results.cells if cell.accuracy is not None]
    return [arm for arm in judged_arms([*measured, *results.limits]) if ARMS[arm].is_fix]


def _help(results: Results, arm: str) -> float:
    """A gain that excludes zero; or after a search, the limits that it is shown to move."""
    if not results.searched:
        gain = results.gains.get(arm)
        return gain.difference or 0 if gain and (gain.low or 0) > 0 else 0
    failed = {(e.measurement, e.variant): e.first_fail for e in results.limits if e.arm == BASELINE}
    return sum(
        (level := failed.get((limit.measurement, limit.variant))) is not None
        and limit.last_pass is not None
        and limit.last_pass >= level
        for limit in results.limits
        if limit.arm == arm
    )


def _sizes(results: Results, arm: str) -> list[int]:
    return [cell.sheet_tokens for cell in judged(results.cells, arm) if cell.sheet_tokens]


def _mean_tokens(results: Results, arm: str) -> float:
    return fmean(_sizes(results, arm) or [0])


def _line(results: Results, arm: str) -> str:
    sizes = sorted(_sizes(results, arm))
    least = f"{sizes[0]:,} to " if len(set(sizes)) > 1 else ""
    added = least + counted(sizes[-1], "token") if sizes else "no tokens"
    parts = [f"adds {added}"]
    if gain := results.gains.get(arm):
        parts.append(sentences.change(gain))
    elif moved := _help(results, arm):
        parts.append(f"passes where the system alone fails in {moved:g} of the searches")
    cells = judged(results.cells, arm)
    itemised = len(cells) > 1 and any(cell.verdict for cell in cells)
    standing = sentences.tally(cells) if itemised else _STANDING[results.verdicts[arm]]
    title = ARMS[arm].title
    return Abridged(f"{title} {' and '.join(parts)}. {standing}", f"{title} {parts[-1]}.")
