"""Two data matrices in, one trace matrix out."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Any

from handover_audit.errors import InputError


def order_free_terms(xy: Sequence[Any], yx: Sequence[Any]) -> dict[str, Any]:
    """What two matrices of proportions give even when one order recalls nothing."""
    return {"neither": (xy[3] + yx[3]) / 2, "discrepancy": xy[3] - yx[3]}


def valences(xy: Sequence[Any], yx: Sequence[Any]) -> dict[str, Any]:
    """Only a successful cue is assumed to change the trace, so each order is trusted for its first
    cue, and for its second cue after a failure. Both are rescaled to the mean rate of recall."""
    recalled = 1 - order_free_terms(xy, yx)["neither"]
    scale_xy = recalled / (xy[0] + xy[1] + xy[2])
    scale_yx = recalled / (yx[0] + yx[1] + yx[2])
    gross_x = (xy[0] + xy[1]) * scale_xy
    x_only = yx[2] * scale_yx
    return {
        "both": gross_x - x_only,
        "x_only": x_only,
        "y_only": xy[2] * scale_xy,
        "gross_x": gross_x,
        "gross_y": (yx[0] + yx[1]) * scale_yx,
    }


@dataclass(frozen=True, kw_only=True)
class Trace:
    """Probabilities of recall, freed of the order of the cues. None where undefined."""

    both: float | None = None
    """The common valence. It is found by subtraction, so it can be negative."""
    x_only: float | None = None
    """The valence of X reduced by Y."""
    y_only: float | None = None
    neither: float
    gross_x: float | None = None
    gross_y: float | None = None
    discrepancy: float
    """P(both fail | XY) - P(both fail | YX). The method assumes that it is 0."""

    @property
    def undefined(self) -> bool:
        """One order recalled nothing, which makes the equations 0/0."""
        return self.both is None

    @property
    def negative(self) -> bool:
        """The common valence is below 0: sampling noise, or the method's assumption fails."""
        return self.both is not None and self.both < 0


def reduce_trace(xy: Iterable[float], yx: Iterable[float]) -> Trace:
    """Reduce the counts from cue orders XY and YX to the trace that both cues probed.

    Each is `[++, +-, -+, --]`, where the first sign is the cue presented first and + is recall.
    Proportions do as well as counts.
    """
    first, second = _proportions("xy", xy), _proportions("yx", yx)
    exact = order_free_terms(first, second)
    if first[3] < 1 and second[3] < 1:
        exact |= valences(first, second)
    return Trace(**{name: float(value) for name, value in exact.items()})


def _proportions(name: str, counts: Iterable[float]) -> list[Fraction]:
    """Exact, so that rounding never turns a common valence of 0 into a negative one."""
    ordered = isinstance(counts, Iterable) and not isinstance(counts, str | bytes | Mapping | Set)
    cells = list(counts) if ordered else []
    if len(cells) != 4:
        raise InputError(f"{name} must be four counts [++, +-, -+, --], not {counts!r}.")
    for cell in cells:
        if isinstance(cell, bool) or not isinstance(cell, Real) or not 0 <= cell < math.inf:
            raise InputError(f"{name} holds {cell!r}. A count is a finite number, 0 or more.")
    exact = [Fraction(str(cell)) for cell in cells]
    total = sum(exact)
    if not total:
        raise InputError(f"{name} holds no trials: all four counts are 0.")
    return [cell / total for cell in exact]
