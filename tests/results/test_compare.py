import random

import pytest
from results.known_records import always, compared, records, run_of
from rich.console import Console

from handover_audit.errors import InputError
from handover_audit.report.comparison import render
from handover_audit.results.compare import Scope, compare_records


def directions(first, second):
    changes = compare_records(first, second).changes
    return {change.scope: change.direction for change in changes if change.direction}


def printed(first, second):
    console = Console(width=200)
    with console.capture() as captured:
        console.print(*render(compared(first, second)))
    return " ".join(captured.get().split())


def test_a_loss_and_a_gain_are_each_found_where_they_are():
    first = records(lambda t, level, arm: level != 2, 30, levels=(2, 8, 32))
    second = records(lambda t, level, arm: level != 32, 30, levels=(2, 8, 32))
    cell = Scope("none", "capacity", "lookalike")
    expected = {cell._replace(level=2): "better", cell._replace(level=32): "worse"}
    assert directions(first, second[::-1]) == expected
    text = printed(run_of(first), run_of(second, model_settings={"quantised": True}))
    assert "B: m (quantised=true)" in text and "30 went from right to wrong" in text
    assert "B is worse: Capacity at 32 facts, without the sheet: -100 (-100 to " in text


def test_a_loss_too_small_for_any_cell_shows_over_the_measurement():
    levels = range(2, 12)
    second = records(lambda t, level, arm: (t + level) % 10 > 0, 60, levels)
    assert directions(records(always, 60, levels), second) == {
        Scope("none"): "worse",
        Scope("none", "capacity"): "worse",
    }


def test_false_alarms_over_all_comparisons_stay_under_five_percent():
    """Two runs of one reader, as noisy as can be. benchmarks/compare.py measures the rate."""
    rng = random.Random(0)
    right, wrong = (records(lambda *_, r=r: r, 24, range(2, 12)) for r in (True, False))
    alarms = 0
    for _ in range(60):
        pairs = [rng.sample(pair, 2) for pair in zip(right, wrong, strict=True)]
        alarms += bool(directions(*zip(*pairs, strict=True)))
    assert alarms <= 3


def test_failed_requests_are_not_a_loss():
    second = records(lambda t, *_: t < 5 or None, 40)
    assert directions(records(always, 40), second) == {}


def test_what_one_run_lacks_is_left_out_and_said():
    second = records(always, 10)
    second[-1].status, second[-1].outcome, second[-1].detail = "too_long", None, "refused"
    text = printed(run_of(records(always, 12)), run_of(second))
    assert "Of 10 paired probes" in text and "A: 14 probes left out" in text
    assert "B: Capacity at 8 facts was not measured: refused." in text


@pytest.mark.parametrize(
    ("info", "message"),
    [
        ({"scenario": "medicines"}, "the scenario is lockers .* and medicines"),
        ({"filler": {"digest": "1", "own": True, "kept": 1, "left_out": {}}}, "the filler"),
        ({"seed": 1, "answer": "rank"}, "seed is 0 in the first and 1 .*; the answer mode"),
        ({"task_versions": {"capacity": 2}}, "version of capacity"),
    ],
)
def test_runs_that_are_not_comparable_are_refused(info, message):
    with pytest.raises(InputError, match=message):
        compared(run_of(records(always, 2)), run_of(records(always, 2), **info))


def test_so_are_runs_with_nothing_in_common_and_limit_searches():
    with pytest.raises(InputError, match="no measured probe in common"):
        compared(run_of(records(always, 2)), run_of(records(always, 2, levels=[4])))
    searched = run_of(records(always, 2))
    searched.records[0].purpose = "search"
    with pytest.raises(InputError, match="--find-limit"):
        compared(searched, searched)
    with pytest.raises(InputError, match="Give the run's folder"):
        searched.results()
