"""The real search, on the benchmark's simulated driver."""

import runpy
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median
from types import SimpleNamespace

import pytest

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.errors import InputError
from handover_audit.report.search import PADDING_NOTE, describe, notes
from handover_audit.runner.adaptive.budget import tokens_spent
from handover_audit.runner.adaptive.search import find_limits
from handover_audit.runner.driver import Stopped
from handover_audit.scorers.limits import Limit
from handover_audit.scorers.records import Record

sim = SimpleNamespace(**runpy.run_path(Path(__file__).parents[3] / "benchmarks/find_limit.py"))


@pytest.fixture(scope="module")
def bench():
    return sim.Bench()


def search(driver, budget=None, bar=0.9, **options):
    plan = make_plan(Options.parse({"only": "capacity", "arms": "none", **options}))
    return find_limits(driver, plan, bar, budget)


def edge(limit, fault=lambda probe: None):
    """A reader with a sharp edge. `fault` may give other fields for a probe's record."""
    driver = sim.SimulatedDriver(sim.sharp_edge(limit), 0)
    read = driver.read
    driver.read = lambda probe: fault(probe) or read(probe)
    return driver


def test_brackets_hold_gradual_limits_at_a_third_of_a_grid(bench):
    trials = [
        (bench.search(sim.SimulatedDriver(sim.square_law(limit), seed, together)).limits[0], limit)
        for limit in sim.LIMITS
        for seed, together in enumerate([False, False, True])
    ]
    assert fmean(sim.holds(*trial) for trial in trials) >= 0.93
    assert fmean(found.tokens for found, _ in trials) <= bench.grid_tokens(threads=5) * 20 / 3
    assert median(sim.width(found) for found, _ in trials) < 3


@pytest.mark.parametrize("limit", [1, 2, 7, 64, 100, 400])
def test_a_sharp_edge_is_bracketed_within_a_factor_of_two(bench, limit):
    (found,) = bench.search(edge(limit)).limits
    assert found.last_pass <= limit < found.first_fail <= 2 * found.last_pass


@pytest.mark.parametrize("bar", [0.5, 0.99])
def test_other_bars(bench, bar):
    (found,) = bench.search(edge(20), bar=bar).limits
    assert found.last_pass <= 20 < found.first_fail <= 2 * found.last_pass


@pytest.mark.parametrize("recall", [0, 0.6])
def test_a_reader_that_fails_at_the_lowest_level(bench, recall):
    (found,) = bench.search(sim.SimulatedDriver(lambda level: recall, 0)).limits
    assert (found.last_pass, found.first_fail) == (None, 1)
    assert describe(found) == "fails at 1 fact, the lowest level searched"


def test_a_flawless_reader_is_taken_to_the_end_of_the_levels_given():
    found = search(edge(10**9), levels="3,50")
    assert describe(found.limits[0]) == "no failure up to 50 facts (the highest of --levels)"
    assert min(record.level for record in found.records) == 3
    assert found.stopped is None


def test_the_scenario_ends_the_widening():
    plan = make_plan(Options.parse({"only": "capacity", "arms": "none"}))
    small = plan.scenario.model_copy(
        update={"subjects": plan.scenario.subjects[:21], "more_subjects": ()}
    )
    plan = replace(plan, scenario=small, designs=(replace(plan.designs[0], scenario=small),))
    (found,) = find_limits(edge(10**9), plan, 0.9, None).limits
    assert describe(found).startswith("no failure up to 21 facts (at 22 it needs 22 facts")


def test_no_prompt_outgrows_the_window():
    found = search(edge(10**9), only="delay", variants="neutral", window=2_000)
    assert max(record.estimated_tokens for record in found.records) < 2_000
    assert 1_200 < found.limits[0].last_pass == found.limits[0].ceiling
    assert "window of 2,000" in describe(found.limits[0])


@pytest.mark.parametrize(
    "fields",
    [
        {"status": "too_long", "detail": "context length"},
        {"status": "scored", "outcome": "cut_off"},
    ],
)
def test_refused_and_cut_off_levels_end_the_widening_and_are_no_failure(bench, fields):
    found = bench.search(edge(10**9, lambda probe: probe.level > 40 and fields))
    assert (found.limits[0].last_pass, found.limits[0].first_fail) == (38, None)
    assert describe(found.limits[0]).startswith("no failure up to 38 facts")
    assert found.stopped is None


def test_a_level_refused_from_the_start_is_not_measured(bench):
    found = bench.search(edge(9, lambda probe: {"status": "too_long", "detail": "context length"}))
    assert describe(found.limits[0]) == "not measured: 1 was refused: context length"


def test_errors_that_hide_the_wrong_answers_do_not_make_a_pass():
    driver = edge(10**9, lambda probe: probe.number == 0 and {"status": "error"})
    (found,) = search(driver, levels="8,32").limits
    assert (found.last_pass, found.first_fail) == (None, None)
    assert describe(found) == "undecided up to 32 facts"


def test_an_outage_stops_the_search_and_leaves_no_mark_on_the_resumed_one(bench):
    down = [True]
    driver = edge(20, lambda p: down and p.level >= 8 and {"status": "error", "detail": "503"})
    found = bench.search(driver)
    assert (found.limits[0].ended, found.limits[0].first_fail) == ("errors", None)
    assert "503" in found.stopped
    down.clear()
    assert bench.search(driver) == bench.search(edge(20))


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, Stopped("No credit.")])
def test_resuming_redoes_nothing(bench, interruption):
    asked = Counter()

    def interrupt_once(probe):
        if asked.total() == 150 and not asked["stop"]:
            asked["stop"] += 1
            raise interruption
        asked[probe.id] += 1

    driver = edge(20, interrupt_once)
    first = bench.search(driver)
    assert first.stopped and len(first.records) == 150
    assert bench.search(driver) == bench.search(edge(20))
    assert set(asked.values()) == {1}


def test_the_budget_covers_resumed_work_and_a_provider_that_counts_more():
    def dearer(probe):
        outcome = "correct" if probe.level <= 20 else "misbound"
        return {"status": "scored", "outcome": outcome, "prompt_tokens": 2 * probe.tokens + 300}

    driver, spent = edge(0, dearer), []
    for budget in (20_000, 20_000, 60_000):
        found = search(driver, budget, arms="none,sheet")
        spent.append(tokens_spent(driver.journal.all(Record)))
        assert budget / 2 < spent[-1] == sum(limit.tokens for limit in found.limits) <= budget
        assert all(limit.ended == "budget" and limit.tokens > budget / 4 for limit in found.limits)
    assert spent[0] == spent[1]
    assert search(driver, arms="none,sheet") == search(edge(0, dearer), arms="none,sheet")


def test_every_series_with_a_verdict_is_searched_in_shared_rounds():
    driver = edge(0)
    found = search(
        driver, only="capacity,position,delay,update_depth,eviction", arms="none,restate"
    )
    assert [(limit.measurement, limit.variant, limit.arm) for limit in found.limits] == [
        ("capacity", "lookalike", "none"),
        ("delay", "neutral", "none"),
        ("delay", "similar", "none"),
        ("delay", "updated", "none"),
        *(("update_depth", variant, "none") for variant in ("plain", "explicit", "buried")),
        *(("eviction", variant, "none") for variant in ("start", "middle", "end")),
    ]
    assert [limit.first_fail for limit in found.limits] == [1, 62, 62, 62, 1, 1, 1, 250, 250, 250]
    assert driver.calls < 20


def test_shallow_threads_are_not_padded_and_the_report_says_so():
    found = search(edge(30), only="update_depth", variants="plain")
    tokens = {record.level: record.estimated_tokens for record in found.records}
    assert tokens[0] < tokens[1] < tokens[32] / 10
    assert PADDING_NOTE in notes(found.limits)


def test_a_grid_limit_is_described_without_the_search_notes():
    limit = Limit(measurement="delay", variant="neutral", arm="none", last_pass=1, first_fail=1000)
    assert describe(limit) == "passes at 1 token of gap, fails at 1,000"
    assert notes([limit]) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": "position"}, "nothing to search"),
        ({"only": "update_depth", "update_slots": 12}, "--update-slots"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        search(edge(1), **options)
