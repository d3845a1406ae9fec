"""Why a system fails: codes, each with the cells that show it. No evidence, no cause."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Literal, cast, get_args

import numpy as np
from pydantic import BaseModel

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.measurements.base import Fault, Measurement
from handover_audit.datasets_gen.measurements.users import AT_ONCE, Users
from handover_audit.results.coverage import is_directed, risks_of
from handover_audit.results.serving.diagnosis import Serving
from handover_audit.scorers.cells import Cell, CellKey, judged
from handover_audit.scorers.estimates import Estimate
from handover_audit.scorers.outcomes import (
    IN_MEMORY,
    Breakdown,
    Cause,
    EmptyLookup,
    MemoryCause,
    ReaderCause,
    Wrong,
    WrongCall,
    WrongChoice,
)

Pattern = Literal[
    "no_memory",
    "late_writes",
    "late_memories",
    "shares_users",
    "stops_answering",
    "first_value",
    "one_behind",
    "buried_change",
    "most_mentioned",
    "old_value",
    "other_value",
    "window",
    "middle",
    "long_threads",
    "after_compaction",
    "hedges",
    "no_call",
    "wrong_call",
    "skips_work",
]
"""Seen in what the wrong answers were, and where they fell."""
Code = Literal[Pattern, Breakdown, Fault, EmptyLookup, MemoryCause, ReaderCause]

_NEARLY_ALL, _MINOR = 0.8, 0.2
_BY_CHANCE = 0.005
"""Small, since the cells that are set against others were picked for having failed."""
_NEVER_SAID: tuple[Cause, ...] = ("invented", "misfiled", "leaked")


class Finding(BaseModel):
    code: Code
    arm: str
    cells: list[CellKey]
    """Those that show it."""
    against: list[CellKey] = []
    """Those that held, and that it is shown to do worse than."""
    answers: int | None = None
    """For a cause that was read off the context: the wrong answers that have it."""


def make_findings(
    cells: Sequence[Cell], failing: Sequence[CellKey], serving: Serving | None, paused: Estimate
) -> list[Finding]:
    """`paused` is how `weakest_recent` did when the agent was given time before the question."""
    found: list[Finding] = []
    for arm in ARMS.in_order(cell.arm for cell in cells):
        found += _across_users([cell for cell in cells if cell.arm == arm])
        # What a cut cache loses is the policy's doing.
        own = [c for c in judged(cells, arm) if c.variant not in _about(c).cuts_cache]
        # Such cells say nothing of its memory or its reader.
        for code in get_args(EmptyLookup):
            if its := [cell for cell in own if _mostly_gave_up(cell, code)]:
                found.append(_finding(code, its))
                own = [cell for cell in own if cell not in its]
        acts = [cell for cell in own if _about(cell).scores_actions and cell.key in failing]
        found += _stops_answering(own)
        own = [cell for cell in own if not _about(cell).scores_actions]
        failed = [cell for cell in own if cell.key in failing and not cell.leaks]
        retried = weakest_recent(failed) if arm == BASELINE else None
        if retried and _holds_better([paused], [retried]):
            found.append(_finding("late_writes", [retried]))
            continue
        # A run that ends at its first failure may not have reached the cell that explains it.
        explaining = [c for c in own if failed and c not in failed and _fails_its_control(c, own)]
        found += _in_the_answers(
            failed + explaining, [cell for cell in own if cell.verdict], serving
        )
        found += _in_the_context([cell for cell in own if cell.verdict != "pass"])
        known = {(each.arm, each.code) for each in found}
        found += (each for each in _in_the_actions(acts) if (arm, each.code) not in known)
    return found


def _across_users(cells: Sequence[Cell]) -> Iterator[Finding]:
    if leaking := [cell for cell in cells if cell.leaks]:
        yield _finding("shares_users", leaking)
    hurried, waited = (
        [cell for cell in cells if cell.condition[:2] == (Users.name, variant)]
        for variant in (AT_ONCE, "returning")
    )
    if hurried and _holds_better(waited, hurried):
        yield _finding("late_memories", hurried, waited)


def _mostly_gave_up(cell: Cell, code: EmptyLookup) -> bool:
    missed = cell.n - cell.outcomes.get("correct", 0)
    return cell.verdict != "pass" and 2 * cell.gave_up.get(code, 0) > missed


def weakest_recent(failed: Sequence[Cell]) -> Cell | None:
    """The failing cell whose facts could best have been missing for want of time."""
    recent = [
        cell
        for cell in failed
        if not (_fault(cell) or is_directed(cell) or _commonest(cell) in get_args(Breakdown))
        and not (cell.gave_up or {"distance", "length"} & {*risks_of(cell)})
        and 2 * (cell.causes.get("lost", 0) + cell.causes.get("reverted", 0))
        >= sum(cell.causes.values()) - cell.causes.get("unknown", 0)
    ]
    return min(recent, key=lambda cell: (cell.accuracy, _tokens(cell)), default=None)


def _stops_answering(cells: Sequence[Cell]) -> Iterator[Finding]:
    """An outage would hit short threads too."""
    cells = [cell for cell in cells if not is_directed(cell)]
    dead = [cell for cell in cells if cell.errors > 1 and not cell.n]
    alive = [cell for cell in cells if cell.n and not cell.errors]
    if dead and alive and max(map(_tokens, alive)) < min(map(_tokens, dead)):
        yield _finding("stops_answering", dead, alive)


def _in_the_actions(failed: Sequence[Cell]) -> Iterator[Finding]:
    kinds: dict[str | None, list[Cell]] = {}
    for cell in failed:
        chose = sum(cell.outcomes.get(outcome, 0) for outcome in get_args(WrongChoice))
        broke_down = cell.outcomes.get(_commonest(cell), 0) > chose
        kinds.setdefault(_commonest(cell) if broke_down else _fault(cell), []).append(cell)
    for kind, its in kinds.items():
        outcomes = sum((Counter(cell.outcomes) for cell in its), Counter[str]())
        skips = outcomes["closed_step"] < _MINOR * outcomes["wrong_choice"]
        yield _finding("skips_work" if kind == "redoes_work" and skips else cast(Code, kind), its)


def _in_the_answers(
    failed: Sequence[Cell], cells: Sequence[Cell], serving: Serving | None
) -> Iterator[Finding]:
    """The commonest first."""
    plain = [cell for cell in cells if not _fault(cell)]
    kinds: dict[str, list[Cell]] = {}
    for cell in failed:
        kinds.setdefault(_kind(cell, cells), []).append(cell)
    short = [cell for cell in plain if not is_directed(cell)]
    if failed and _shows_no_memory(short):
        yield _finding("no_memory", short)
        return
    for kind, its in sorted(kinds.items(), key=lambda item: -len(item[1])):
        if kind == "stale":
            yield _stale(its, cells)
        elif kind == "no_call" and not any(map(_holds, plain)):
            yield _finding("no_call", its)
        elif kind in ("missing", "misbound", "no_call"):
            yield from _lost(kind, its, plain, serving)
        else:
            controls = {c.condition: c for cell in its for c in _controls(cell, cells)}
            yield _finding(cast(Code, kind), its, list(controls.values()))


def _shows_no_memory(cells: Sequence[Cell]) -> bool:
    """It is no better than a guess, and the shortest threads get a value from elsewhere or none."""
    if len(cells) < 2 or any(map(_holds, cells)):
        return False
    at_the_floor = fmean(cell.accuracy or 0 for cell in cells) <= _MINOR
    return at_the_floor and _commonest(min(cells, key=_tokens)) in ("no_answer", "intrusion")


def _kind(cell: Cell, cells: Sequence[Cell]) -> str:
    """The fault that the cell is built to show, if it does; or else its commonest wrong answer."""
    answer, fault = _commonest(cell), _fault(cell)
    if answer in (*get_args(WrongCall), *get_args(Breakdown)):
        return answer
    if fault == "serves_withdrawn" and answer in ("intrusion", "misbound"):
        return "invents_value"
    if answer == "blend" and fault not in ("serves_withdrawn", "history_order"):
        return "hedges"
    if fault and (not _baselines(cell) or _fails_its_control(cell, cells)):
        return fault
    return "missing" if answer in ("no_answer", "intrusion") else answer


def _fails_its_control(cell: Cell, cells: Sequence[Cell]) -> bool:
    failed = bool(_fault(cell)) and cell.verdict == "fail"
    return failed and _holds_better(_controls(cell, cells), [cell])


def _stale(failed: Sequence[Cell], cells: Sequence[Cell]) -> Finding:
    recent = [c for c in cells if c.condition[:2] == ("update_depth", "plain") and c.level]
    if _holds_better(recent, failed):
        if all("distance" in risks_of(cell) or is_directed(cell) for cell in failed):
            return _finding("buried_change", failed, recent)
        if all(cell.variant == "explicit" for cell in failed):
            return _finding("most_mentioned", failed, recent)
    deep = [cell for cell in failed if cell.measurement == "update_depth" and cell.level > 1]
    stale = sum(cell.outcomes["stale"] for cell in deep)
    first = sum(cell.stale_by_versions_back.get(cell.level, 0) for cell in deep)
    previous = sum(cell.stale_by_versions_back.get(1, 0) for cell in deep)
    if stale and max(first, previous) >= _NEARLY_ALL * stale:
        return _finding("first_value" if first > previous else "one_behind", failed)
    return _finding("old_value", failed)


def _lost(
    kind: str, failed: Sequence[Cell], cells: Sequence[Cell], serving: Serving | None
) -> Iterator[Finding]:
    """A fact that did not get through may be declined, guessed, or taken from a neighbour."""
    ends = [cell for cell in cells if _is_an_end(cell, failed)]
    if serving and serving.silent and kind != "misbound":
        yield _finding("window", failed)
    elif ends and all(map(_holds, ends)) and _holds_better(ends, failed):
        yield _finding("middle", failed, ends)
    elif kind == "misbound":
        yield _finding("other_value", failed)
    elif all(is_directed(c) and c.measurement != Users.name for c in failed) and _holds_better(
        short := [c for c in cells if not is_directed(c)], failed
    ):
        yield _finding("after_compaction", failed, short)
    elif longer := [cell for cell in failed if _holds_better(_shortest_like(cell, cells), [cell])]:
        shorter = {c.condition: c for cell in longer for c in _shortest_like(cell, cells)}
        yield _finding("long_threads", longer, list(shorter.values()))


def _shortest_like(cell: Cell, cells: Sequence[Cell]) -> list[Cell]:
    """The same threads with the least filler. Only they can show that length is the cause."""
    if not _about(cell).in_tokens:
        return _controls(cell, cells) if "distance" in risks_of(cell) else []
    return [each for each in cells if each.condition[:2] == cell.condition[:2]][:1]


def _is_an_end(cell: Cell, failed: Sequence[Cell]) -> bool:
    """It asks about the first or last facts of threads in which a failing cell asks the middle."""
    if cell.measurement == "position":
        return cell.level in (0, 100) and any("position" in risks_of(each) for each in failed)
    middle = cell.measurement, "middle", cell.level
    return cell.variant in ("start", "end") and any(each.condition == middle for each in failed)


def _in_the_context(cells: Sequence[Cell]) -> Iterator[Finding]:
    """Each cause that has more than a minor share of the wrong answers."""
    counts = sum((Counter(cell.causes) for cell in cells), Counter[Cause]())
    total, unknown = counts.total(), counts.pop("unknown", 0)
    # A stray value is often one that somebody else had, by chance. Only the commonest is no chance.
    _, *rarer = sorted(_NEVER_SAID, key=lambda cause: -counts[cause])
    for cause in rarer:
        counts.pop(cause, None)
    # A memory that muddles values does so in the right order at times.
    if sum(counts[cause] for cause in (*_NEVER_SAID, "unordered")) >= _MINOR * total:
        counts.pop("crowded", None)
    in_memory = sum(counts[cause] for cause in IN_MEMORY)
    for cause, count in counts.most_common() if unknown < _NEARLY_ALL * total else ():
        share = in_memory if cause in IN_MEMORY else counts.total() - in_memory
        if share >= _MINOR * total and count >= _MINOR * share:
            finding = _finding(cast(Code, cause), [c for c in cells if c.causes.get(cause)])
            yield finding.model_copy(update={"answers": count})


def _holds_better(held: Sequence[Estimate], failed: Sequence[Estimate]) -> bool:
    """Whether `held` is read well, and better than `failed` by Fisher's exact test on threads."""
    from scipy.stats import fisher_exact

    recalls = [each.accuracy for each in held if each.accuracy is not None]
    if not recalls or fmean(recalls) < _NEARLY_ALL:
        return False
    table = [_right_and_wrong(held), _right_and_wrong(failed)]
    return bool(fisher_exact(np.array(table), alternative="greater").pvalue < _BY_CHANCE)


def _right_and_wrong(cells: Sequence[Estimate]) -> list[int]:
    settled = [(c.threads * (1 - c.unsettled / c.n), c.accuracy or 0) for c in cells if c.n]
    right = round(sum(threads * recall for threads, recall in settled))
    return [right, round(sum(threads for threads, _ in settled)) - right]


def _baselines(cell: Cell) -> list[str]:
    about = _about(cell)
    return [
        b for variant, b in about.contrasts if variant == cell.variant and b not in about.faults
    ]


def _controls(cell: Cell, cells: Sequence[Cell]) -> list[Cell]:
    wanted = [(cell.measurement, variant, cell.level) for variant in _baselines(cell)]
    return [each for each in cells if each.condition in wanted]


def _finding(code: Code, cells: Sequence[Cell], against: Sequence[Cell] = ()) -> Finding:
    keys, others = ([cell.key for cell in each] for each in (cells, against))
    return Finding(code=code, arm=cells[0].arm, cells=keys, against=others)


def _about(cell: Cell) -> Measurement:
    return MEASUREMENTS[cell.measurement]


def _fault(cell: Cell) -> Fault | None:
    return _about(cell).faults.get(cell.variant)


def _commonest(cell: Cell) -> str:
    wrong: tuple[str, ...] = (*get_args(Wrong), *get_args(WrongCall), *get_args(Breakdown))
    return max(wrong, key=lambda outcome: cell.outcomes.get(outcome, 0))


def _holds(cell: Cell) -> bool:
    return cell.verdict != "fail" and (cell.accuracy or 0) >= _NEARLY_ALL


def _tokens(cell: Cell) -> int:
    return cell.estimated_tokens or 0
