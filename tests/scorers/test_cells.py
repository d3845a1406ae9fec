import random

import pytest

from handover_audit.scorers.breakdown import make_breakdown
from handover_audit.scorers.cells import make_cells
from handover_audit.scorers.effects import make_effects
from handover_audit.scorers.estimates import estimate, paired
from handover_audit.scorers.limits import make_limits
from handover_audit.scorers.records import Record

STATES = {
    "+": {"status": "scored", "outcome": "correct"},
    "-": {"status": "scored", "outcome": "stale", "versions_back": 1},
    "~": {"status": "scored", "outcome": "cut_off"},
    "!": {"status": "error"},
    "L": {"status": "too_long", "detail": "raise max_length"},
}


def records(*threads, **fields):
    """A string for each thread, with a character of STATES for each probe."""
    cell = {"measurement": "update_depth", "variant": "plain", "level": 1, "arm": "none", **fields}
    fixed = {"id": "", "thread": "", "answer": "lamp", "estimated_tokens": 1}
    return [
        Record(thread_index=index, number=number, **fixed, **cell, **STATES[mark])
        for index, marks in enumerate(threads)
        for number, mark in enumerate(marks)
    ]


@pytest.mark.parametrize(
    ("threads", "verdict"),
    [
        (["++"] * 36, "pass"),
        (["++"] * 35, "inconclusive"),
        (["+-"] * 8, "fail"),
        (["++"] * 40 + ["!!"] * 4, "inconclusive"),
        (["++"] * 40 + ["~~"] * 4, "inconclusive"),
        (["--"] + ["!!"] * 7, "inconclusive"),
        (["!!"] * 8, None),
    ],
)
def test_a_verdict_holds_however_unscored_probes_would_go(threads, verdict):
    assert estimate(records(*threads), 0.9).verdict == verdict


def test_errors_and_cut_offs_are_counted_and_not_wrong():
    found = estimate(records("+!", "+~"), 0.9)
    assert (found.accuracy, found.n, found.errors, found.outcomes["cut_off"]) == (1, 3, 1, 1)


def test_more_questions_on_the_same_threads_do_not_narrow_the_interval():
    assert estimate(records(*["+" * 50] * 8)).low == estimate(records(*["+"] * 8)).low


def test_an_undecided_cell_says_how_many_threads_would_decide():
    needed = estimate(records(*["++++", "+++-"] * 4), 0.8).threads_needed
    assert estimate(records(*["++++", "+++-"] * (needed // 2 + 1)), 0.8).verdict == "pass"
    assert estimate(records(*["++++", "+++-"] * (needed // 2 - 1)), 0.8).verdict == "inconclusive"


def test_one_prompt_too_long_leaves_its_level_unmeasured_in_every_arm():
    mixed = records("++", "++") + records("++", "+L", arm="sheet") + records("++", level=0)
    shallow, *deep = make_cells(mixed, 0.9)
    assert shallow.accuracy == 1
    for cell in deep:
        assert (cell.n, cell.accuracy, cell.low, cell.verdict) == (0, None, None, None)
        assert cell.not_measured == "raise max_length"
    assert not make_effects(mixed)


def test_restate_and_controls_decide_nothing():
    control = records(*["-"] * 8, measurement="cache_policy", variant="hide_asked")
    cells = make_cells(records(*["+"] * 40, arm="restate") + control, 0.9)
    assert [cell.verdict for cell in cells] == [None, None]
    assert make_limits(cells) == []


def test_a_pass_beyond_a_failure_is_not_a_limit():
    good, bad = ["+"] * 40, ["-"] * 40
    grid = [r for level, t in enumerate([good, good, bad, good]) for r in records(*t, level=level)]
    (limit,) = make_limits(make_cells(grid, 0.9))
    assert (limit.last_pass, limit.first_fail) == (1, 2)


def test_one_leak_fails_the_thread():
    assert estimate(records("+++-", "++++", measurement="editing", variant="leak")).accuracy == 0.5


def test_a_difference_uses_whole_pairs_only():
    assert paired(records("+", "+", arm="sheet"), records("-+", "-+", "++")).difference == 1


@pytest.mark.parametrize("threads", [8, 100])
def test_paired_intervals_cover(threads):
    rng, covered = random.Random(0), 0
    for _ in range(100):
        draws = [rng.random() for _ in range(threads)]
        sides = (records(*("++" if d < recall else "--" for d in draws)) for recall in (0.8, 0.6))
        found = paired(*sides)
        covered += found.low <= 0.2 <= found.high
    assert covered >= 93


def test_filler_effects_are_paired_at_the_same_gap():
    neutral, similar = (
        records(*[marks] * 20, measurement="delay", variant=variant, level=300)
        for variant, marks in (("neutral", "++"), ("similar", "--"))
    )
    (effect,) = make_effects(neutral + similar)
    assert (effect.kind, effect.baseline, effect.difference) == ("variant", "neutral", -1)
    assert effect.high < 0


def test_the_breakdown_finds_the_failing_group():
    both = records(*["-"] * 9, attribute="drug", group="a") + records(
        "+", attribute="drug", group="b"
    )
    verdicts = {each.group: each.verdict for each in make_breakdown(both, 0.9)}
    assert verdicts == {None: "fail", "a": "fail", "b": "inconclusive"}
