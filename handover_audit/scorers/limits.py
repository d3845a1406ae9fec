"""Where recall crosses the bar: read off a grid of cells, or found by a search."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from pydantic import BaseModel

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.scorers.cells import Cell, gets_verdict

Ending = Literal["finished", "budget", "errors", "interrupted"]


class Limit(BaseModel):
    measurement: str
    variant: str
    arm: str
    last_pass: int | None
    """The highest level that passed with every lower one passing too."""
    first_fail: int | None
    searched: bool = False
    """Found by `--find-limit`. The fields below are null otherwise."""
    ended: Ending | None = None
    tested_from: int | None = None
    tested_up_to: int | None = None
    ceiling: int | None = None
    """The highest level open to the search; null if none could be measured."""
    ceiling_reason: str | None = None
    threads: int | None = None
    tokens: int | None = None
    """Prompt tokens spent, estimated where the provider reports none."""


def make_limits(cells: Sequence[Cell]) -> list[Limit]:
    series: dict[tuple[str, str, str], list[Cell]] = {}
    for cell in sorted(cells, key=lambda cell: cell.level):
        key = cell.measurement, cell.variant, cell.arm
        if MEASUREMENTS[cell.measurement].has_limit and gets_verdict(*key):
            series.setdefault(key, []).append(cell)
    limits = []
    for key in dict.fromkeys((cell.measurement, cell.variant, cell.arm) for cell in cells):
        if key not in series:
            continue
        judged = [cell for cell in series[key] if cell.verdict]
        passed = [cell.level for cell in takewhile(lambda cell: cell.verdict == "pass", judged)]
        failed = [cell.level for cell in judged if cell.verdict == "fail"]
        limits.append(
            Limit(
                measurement=key[0],
                variant=key[1],
                arm=key[2],
                last_pass=max(passed, default=None),
                first_fail=min(failed, default=None),
            )
        )
    return limits
