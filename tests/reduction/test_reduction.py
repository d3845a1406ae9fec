import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handover_audit.errors import InputError
from handover_audit.reduction import reduce_trace

CASES = json.loads((Path(__file__).parents[1] / "cases/reduction.json").read_text())["cases"]
FIELDS = {
    "both": "both",
    "A_only": "x_only",
    "R_only": "y_only",
    "neither": "neither",
    "gross_A": "gross_x",
    "gross_R": "gross_y",
    "discrepancy_signed": "discrepancy",
}
matrices = st.lists(st.integers(0, 500), min_size=4, max_size=4).filter(lambda m: any(m[:3]))
seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_known_cases(case):
    trace = reduce_trace(case["counts_AR"], case["counts_RA"])
    exact = case.get("expected_exact") or case["still_defined"]
    for name, field in FIELDS.items():
        assert getattr(trace, field) == (float(Fraction(exact[name])) if name in exact else None)
    for name, printed in case.get("published", {}).items():
        assert getattr(trace, FIELDS[name]) == pytest.approx(printed, abs=0.005)
    assert trace.undefined == case.get("undefined", False)
    assert trace.negative == exact.get("both", "").startswith("-")


@seeded
@given(matrices, matrices)
def test_cells_sum_to_one_and_to_the_gross_valences(xy, yx):
    trace = reduce_trace(xy, yx)
    assert trace.both + trace.x_only + trace.y_only + trace.neither == pytest.approx(1)
    assert trace.both + trace.x_only == pytest.approx(trace.gross_x)
    assert trace.both + trace.y_only == pytest.approx(trace.gross_y)


@seeded
@given(matrices, matrices)
def test_swapping_the_cues_transposes_the_matrix(xy, yx):
    one, other = reduce_trace(xy, yx), reduce_trace(yx, xy)
    assert (one.both, one.neither) == (other.both, other.neither)
    assert (one.x_only, one.gross_x) == (other.y_only, other.gross_y)
    assert one.discrepancy == -other.discrepancy


@seeded
@given(matrices, st.integers(1, 5))
def test_no_order_effect_returns_the_data(xy, times):
    trace = reduce_trace(xy, [times * xy[cell] for cell in (0, 2, 1, 3)])
    assert [trace.both, trace.x_only, trace.y_only, trace.neither] == [n / sum(xy) for n in xy]


def test_arrays_and_proportions_are_counts_too():
    counted = reduce_trace([0, 2, 1, 7], [0, 1, 2, 7])
    assert reduce_trace(np.array([0, 0.2, 0.1, 0.7]), np.array([0, 1, 2, 7])) == counted
    assert not counted.negative


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([1, 2, 3], "four counts"),
        ("1234", "four counts"),
        ({1, 2, 3, 4}, "four counts"),
        (None, "four counts"),
        ([1, -2, 3, 4], "-2"),
        ([1, float("nan"), 3, 4], "nan"),
        ([1, float("inf"), 3, 4], "inf"),
        ([1, "2", 3, 4], "'2'"),
        ([True, False, True, True], "True"),
        ([0, 0, 0, 0], "no trials"),
    ],
)
def test_invalid_counts_name_the_cause(counts, message):
    with pytest.raises(InputError, match=f"yx .*{message}"):
        reduce_trace([1, 1, 1, 1], counts)
