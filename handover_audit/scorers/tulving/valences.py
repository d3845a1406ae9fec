"""Valences with 95% intervals over lists.

This is Gaffke's bound (see `scorers.intervals`) carried over to statistics that are not means.
Lists get random Dirichlet weights, and one pseudo-list is added. In every draw, the pseudo-list
and all unscored trials fall in whichever cells push the statistic furthest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handover_audit.reduction.trace import order_free_terms, valences
from handover_audit.scorers.intervals import ALPHA

Array = NDArray[np.float64]
CELLS = 4
"""++, +-, -+ and --. Counts have one more column, for unscored trials."""
_DRAWS = 4_000
_LISTS_AT_ONCE = 500


class Range(NamedTuple):
    """The least and the most that a statistic can be, in each draw."""

    least: Array
    most: Array

    def minus(self, other: "Range") -> "Range":
        return Range(self.least - other.most, self.most - other.least)

    def interval(self) -> tuple[float, float]:
        low, high = np.quantile(self.least, ALPHA / 2), np.quantile(self.most, 1 - ALPHA / 2)
        return float(low), float(high)


def resample(counts: Array) -> dict[str, Range]:
    """Each statistic of `counts[list, order, cell]`, where both orders have scored trials.

    The weights depend only on the number of lists, so ranges from the same lists are paired.
    """
    rng = np.random.default_rng(0)
    free = rng.standard_exponential((_DRAWS, 1)) * counts.sum(axis=2).max(axis=0)
    weighted = np.zeros((_DRAWS, *counts.shape[1:]))
    for start in range(0, len(counts), _LISTS_AT_ONCE):
        some = counts[start : start + _LISTS_AT_ONCE]
        weighted += np.tensordot(rng.standard_exponential((_DRAWS, len(some))), some, axes=1)
    free = free + weighted[..., CELLS]
    # [draw, order, the cell that takes the free trials, cell]
    filled = weighted[:, :, None, :CELLS] + free[..., None, None] * np.eye(CELLS)
    shares = filled / filled.sum(axis=3, keepdims=True)
    xy = [shares[:, 0, :, None, cell] for cell in range(CELLS)]
    yx = [shares[:, 1, None, :, cell] for cell in range(CELLS)]
    defined = counts[..., : CELLS - 1].sum(axis=(0, 2)).all()
    return {
        name: Range(values.min(axis=(1, 2)), values.max(axis=(1, 2)))
        for name, values in _statistics(xy, yx, bool(defined)).items()
    }


def _statistics(xy: Sequence[Array], yx: Sequence[Array], defined: bool) -> dict[str, Array]:
    found = order_free_terms(xy, yx)
    for name, shares in (("xy", xy), ("yx", yx)):
        found |= {f"{name}_{cell}": share for cell, share in enumerate(shares)}
        found[f"{name}_first"] = shares[0] + shares[1]
    if defined:
        found |= valences(xy, yx)
        found["x_over_y"] = found["gross_x"] - found["gross_y"]
    return found


def order_test(counts: Array) -> float | None:
    """The two-sided p-value of xy = yx, by flipping the sign of each list's discrepancy."""
    from scipy.stats import permutation_test

    scored = counts[..., :CELLS].sum(axis=2)
    both_orders = scored.all(axis=1)
    if both_orders.sum() < 2:
        return None
    failed = counts[both_orders, :, CELLS - 1] / scored[both_orders]
    test = permutation_test(
        (failed[:, 0] - failed[:, 1],),
        lambda differences, axis: np.round(differences.sum(axis=axis), 9),
        permutation_type="samples",
        vectorized=True,
        batch=1_000,
        random_state=0,
    )
    return float(test.pvalue)
