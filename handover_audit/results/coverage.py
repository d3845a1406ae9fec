"""Which risks a run left untested. An absence of failures says nothing about those."""

from collections.abc import Iterable, Sequence
from typing import get_args

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.measurements.base import Risk
from handover_audit.datasets_gen.scenario import Values
from handover_audit.scorers.cells import Cell


def untested_risks(
    cells: Sequence[Cell], stateful: bool, values: Values, has_users: bool = False
) -> list[Risk]:
    """In the arm that the verdict is on. One that is handed the facts puts no memory to the test.

    Only an agent has a history of its own to compact and work to keep track of, and only some
    scenarios have attributes to mix up.
    """
    arms = ARMS.in_order(cell.arm for cell in cells if not ARMS[cell.arm].perfect_record)[:1]
    tested = {risk for cell in cells if cell.arm in arms for risk in _exercised(cell, stateful)}
    applies: dict[Risk, bool] = dict.fromkeys(("compaction", "rules", "progress"), stateful)
    applies["attributes"] = len(values) != 1
    applies["returning_users"] = applies["other_users"] = has_users
    return [risk for risk in get_args(Risk) if risk not in tested and applies.get(risk, True)]


def risks_of(cell: Cell) -> list[Risk]:
    return MEASUREMENTS[cell.measurement].risks(cell.variant, cell.level)


def is_directed(cell: Cell) -> bool:
    """Its threads grew as they ran, so their planned length says nothing."""
    return cell.variant in MEASUREMENTS[cell.measurement].needs_agent


def _exercised(cell: Cell, stateful: bool) -> Iterable[Risk]:
    if cell.accuracy is None or 2 * (cell.unsettled + cell.errors) > cell.n + cell.errors:
        return
    yield from risks_of(cell)
    if stateful if cell.in_turns is None else cell.in_turns:
        yield "turns"
    # A summariser that ran in only a few threads could fail in them all, and the cell still pass.
    if 2 * (cell.compacted or 0) > cell.n:
        yield "compaction"
