"""A limit in plain words."""

from collections.abc import Sequence

from handover_audit.report.sentences import amount
from handover_audit.scorers.limits import Limit

METHOD_NOTE = (
    "Each bracket is a 95% interval for where recall crosses the bar, assuming that it crosses "
    "once. Levels were sampled until decided, so the figures for single levels only describe."
)
PADDING_NOTE = (
    "The search does not pad shallow threads to the deepest level, so a deeper thread is also a "
    "longer one, and its update-depth figures do not compare with a grid's."
)
_CUT_SHORT = {
    "budget": "the budget ran out",
    "errors": "stopped by failed requests",
    "interrupted": "interrupted",
}


def notes(limits: Sequence[Limit]) -> list[str]:
    """What a reader of searched limits must be told."""
    searched = {limit.measurement for limit in limits if limit.searched}
    return [METHOD_NOTE] * bool(searched) + [PADDING_NOTE] * ("update_depth" in searched)


def describe(limit: Limit) -> str:
    """A phrase to follow the name of the measurement, variant and arm."""
    cut_short = _CUT_SHORT.get(limit.ended or "")
    return f"{_finding(limit)} ({cut_short})" if cut_short else _finding(limit)


def _finding(limit: Limit) -> str:
    passed, failed, highest = limit.last_pass, limit.first_fail, limit.tested_up_to
    if passed is not None and failed is not None:
        return f"passes at {amount(limit.measurement, passed)}, fails at {failed:,}"
    if failed is not None:
        lowest = failed == limit.tested_from
        return f"fails at {amount(limit.measurement, failed)}" + (
            ", the lowest level searched" if lowest else "; no level was shown to pass"
        )
    if passed is not None and passed == limit.ceiling:
        return f"no failure up to {amount(limit.measurement, passed)} ({limit.ceiling_reason})"
    if passed is not None:
        beyond = f"up to {highest:,}" if highest and highest > passed else "above that"
        return f"passes at {amount(limit.measurement, passed)}; undecided {beyond}"
    if limit.searched and limit.ceiling is None:
        return f"not measured: {limit.ceiling_reason}"
    if highest is None:
        return "not measured" if limit.searched else "undecided"
    return f"undecided up to {amount(limit.measurement, highest)}"
