"""An arm's verdict for a whole run, and the CI gate: it must pass in every cell asked for."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple, Protocol

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.presets import BENCH
from handover_audit.errors import InputError
from handover_audit.scorers.cells import Cell, gets_verdict
from handover_audit.scorers.estimates import Verdict
from handover_audit.scorers.intervals import misses_allowed, threads_to_pass
from handover_audit.scorers.limits import Limit

_NEVER = "The gate could never pass"
_MOST_NAMED = 4


class Judged(Protocol):
    """The fields of Results that verdicts rest on."""

    complete: bool
    planned: int
    finished: int
    cells: list[Cell]
    limits: list[Limit]
    served_models: dict[str, int]
    mixture: bool

    @property
    def ended_early(self) -> str | None: ...

    def failing_in(self, arm: str) -> list[Cell]: ...


class GateResult(NamedTuple):
    arm: str
    passed: bool
    reasons: list[str]
    """Why not, a sentence each. Empty when it passed."""
    caveat: str | None


def judge(results: Judged, arm: str) -> GateResult:
    reasons = list(_reasons(results, arm))
    caveat = (
        f"The arm '{arm}' is handed a perfect record of the facts. It shows what a record would "
        "buy, and a system with no memory can pass it. To judge the system as it is, gate on "
        f"'{BASELINE}'."
    )
    return GateResult(arm, not reasons, reasons, caveat if ARMS[arm].perfect_record else None)


def run_verdict(results: Judged, arm: str) -> Verdict:
    if swap_note(results):
        return "inconclusive"
    if searches := {each.verdict for each in results.limits if each.searched and each.arm == arm}:
        failed, passed = "fail" in searches, searches == {"pass"} and results.complete
    else:
        failed, passed = bool(results.failing_in(arm)), judge(results, arm).passed
    return "fail" if failed else "pass" if passed else "inconclusive"


def swap_note(results: Judged) -> str | None:
    if results.mixture or len(results.served_models) < 2:
        return None
    return (
        "The served model changed during the run, so there is no verdict. Replies came from: "
        f"{served_names(results)}. Pin one model and run again. If it is a router, audit it as "
        "it is with `run --mixture`."
    )


def served_names(results: Judged) -> str:
    ranked = Counter(results.served_models).most_common()
    named = ", ".join(f"{name} ({count:,})" for name, count in ranked[:_MOST_NAMED])
    return f"{named} and others" if len(ranked) > _MOST_NAMED else named


def _reasons(results: Judged, arm: str) -> Iterator[str]:
    if not results.complete:
        yield f"The run is partial: {results.finished:,} of {results.planned:,} probes finished."
    if swap := swap_note(results):
        yield swap
        return
    if {cell.measurement for cell in results.cells} == {BENCH}:
        yield "The bench has a score, and no pass or fail."
        return
    asked = [cell for cell in results.cells if gets_verdict(cell.measurement, cell.variant, arm)]
    cells = [cell for cell in asked if cell.arm == arm]
    if not cells:
        yield f"No cell has a verdict in the arm '{arm}'."
        return
    # Logs of several tasks may each have run other arms.
    for name in dict.fromkeys(cell.measurement for cell in asked):
        if all(cell.measurement != name for cell in cells):
            yield f"{name} was not run in the arm '{arm}'."
    # The other cells were left undecided on purpose.
    stopped_at = results.failing_in(arm) if results.ended_early == "failed" else []
    for cell in stopped_at or cells:
        if shortfall := _shortfall(cell):
            yield f"{_where(cell.measurement, cell.variant, cell.level)} {shortfall}."


def _shortfall(cell: Cell) -> str | None:
    if cell.verdict is None:
        return f"was not measured: {(cell.not_measured or 'no probe was scored').rstrip('.')}"
    if cell.leaks:
        return "fails: one user's facts reached another"
    if cell.past_window:
        return "is past the window that the server keeps"
    if cell.verdict == "pass":
        return None
    figure = f"{cell.accuracy:.1%} ({cell.low:.1%} to {cell.high:.1%})"
    if cell.verdict == "fail":
        return f"fails: {figure}"
    needed = f"; about {cell.threads_needed:,} threads would decide" if cell.threads_needed else ""
    return f"is inconclusive: {figure}{needed}"


def _where(measurement: str, variant: str, level: int) -> str:
    return f"{measurement} ({variant}) at {level:,}"


def check_bar(bar: float) -> None:
    if not 0 < bar < 1:
        raise InputError(f"--bar is a share between 0 and 1, such as 0.9 (got {bar}).")


def gated_arm(gate: bool, arm: str | None) -> str | None:
    """None without --gate."""
    if arm is not None and not gate:
        raise InputError("--gate-arm does nothing without --gate. Add --gate.")
    return (BASELINE if arm is None else arm) if gate else None


def check_arm(arm: str, stored: Iterable[str] = ()) -> None:
    ARMS.check({arm} - set(stored))
    if ARMS[arm].gives_answer:
        raise InputError(f"{_NEVER}: '{arm}' gives the answer away, so it gets no verdict.")


def check_gate(plan: Plan | None, bar: float, arm: str) -> None:
    """Refuse a run that would not pass even if every answer were right."""
    check_arm(arm)
    if plan is None:
        raise InputError(f"{_NEVER}: tulving_watkins has no pass or fail.")
    if arm not in plan.arms:
        raise InputError(f"{_NEVER}: the arm '{arm}' is not run. Add it to --arms.")
    judged = [
        design
        for design in plan.designs
        if any(gets_verdict(design.measurement, variant, arm) for variant, _ in design.conditions)
    ]
    if not judged:
        raise InputError(f"{_NEVER}: the run holds only controls, which get no verdict.")
    needed, threads = threads_to_pass(bar), min(design.threads for design in judged)
    if needed is None:
        raise InputError(f"{_NEVER}: no run is large enough for a bar of {bar}. Lower --bar.")
    if plan.most_threads:
        if misses_allowed(bar, plan.most_threads, anytime=True) < 0:
            raise InputError(f"{_NEVER} within {plan.most_threads:,} threads. Raise --threads.")
    elif threads < needed:
        raise InputError(
            f"{_NEVER}: a bar of {bar} takes at least {needed:,} flawless threads, and this run "
            f"has {threads:,}. Use --threads {needed} or more, or a lower --bar."
        )
    for measurement, variant, level, reason in _unmeasurable(plan):
        if gets_verdict(measurement, variant, arm):
            raise InputError(
                f"{_NEVER}: {_where(measurement, variant, level)} cannot be measured, because "
                f"{reason}. Leave it out with --levels, --variants or --only."
            )


def _unmeasurable(plan: Plan) -> Iterator[tuple[str, str, int, str]]:
    yield from plan.skipped
    if window := plan.options.window:
        for probe in takewhile(lambda probe: probe.thread_index == 0, plan.probes()):
            if probe.tokens > window:
                yield *probe.condition, f"it is past the model's window of {window:,} tokens"
