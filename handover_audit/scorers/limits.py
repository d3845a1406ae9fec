"""Where recall crosses the bar: read off a grid of cells, or found by a search."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from pydantic import BaseModel

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.scorers.cells import Cell, gets_verdict
from handover_audit.scorers.estimates import Verdict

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

    @property
    def verdict(self) -> Verdict:
        """Of a search: it passes if it reached its ceiling without a failure."""
        if self.first_fail is not None:
            return "fail"
        reached = self.last_pass is not None and self.last_pass == self.ceiling
        return "pass" if reached else "inconclusive"


def make_limits(cells: Sequence[Cell]) -> list[Limit]:
    series: dict[tuple[str, str, str], list[Cell]] = {}
    for cell in cells:
        key = cell.measurement, cell.variant, cell.arm
        if MEASUREMENTS[cell.measurement].has_limit and gets_verdict(*key):
            series.setdefault(key, []).append(cell)
    return [_limit(sorted(its, key=lambda cell: cell.level)) for its in series.values()]


def _limit(cells: Sequence[Cell]) -> Limit:
    # A level with no figure, or whose prompts the server cut, vouches for none above it.
    passed = takewhile(lambda cell: cell.verdict == "pass" and not cell.past_window, cells)
    return Limit(
        measurement=cells[0].measurement,
        variant=cells[0].variant,
        arm=cells[0].arm,
        last_pass=max((cell.level for cell in passed), default=None),
        first_fail=next((cell.level for cell in cells if cell.verdict == "fail"), None),
    )
