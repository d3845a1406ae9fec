"""The terminal gets one screen, with everything that qualifies the verdict."""

import re

import pytest
from report.simulated_results import erratic, info, right, simulate, stale_without_sheet
from rich.console import Console

from handover_audit.datasets_gen.measurements import GENERATED
from handover_audit.report import terminal
from handover_audit.report.markdown import summary
from handover_audit.report.page import page
from handover_audit.results.build import build_results
from handover_audit.scorers.limits import Limit
from handover_audit.scorers.records import unanswered

ARMS = "none,sheet,focused"
OTHER_LINES = 2  # The command adds "Loading" and the page's path.


def screen(results, width=100):
    console = Console(width=width)
    with console.capture() as captured:
        for part in terminal.render(results):
            console.print(part)
    return [line.rstrip() for line in captured.get().splitlines()]


def said(results):
    return " ".join(" ".join(screen(results)).split())


def rows(results):
    """Each row's name, and its figure in the arm that is judged."""
    found = (re.split(r"  +", line.strip()) for line in screen(results, 200))
    return {row[0]: row[1] for row in found if len(row) > 1 and ", " in row[0]}


@pytest.mark.parametrize(
    ("reader", "only"),
    [(stale_without_sheet, None), (erratic(), ",".join(GENERATED))],
    ids=["stale", "wrong in every way"],
)
def test_a_run_fits_one_screen(reader, only):
    results = simulate(reader, only=only, arms=ARMS, threads=4).results
    assert len(screen(results)) + OTHER_LINES <= 24
    assert screen(results)[3].startswith("Not ") and "Next: " in said(results)


def test_a_failure_is_shown_by_failing_rows_of_each_measurement():
    def reader(probe, content):
        is_weak = probe.measurement == "update_depth" or probe.condition[::2] == ("capacity", 32)
        return "No idea." if is_weak and probe.arm == "none" else probe.answer

    shown = rows(simulate(reader, only="capacity,position,update_depth").results)
    assert set(shown.values()) == {"0% (0-37) fail"}
    assert [name.split(",")[0] for name in shown] == ["Capacity", *["Update depth"] * 2]
    assert "32 facts" in next(iter(shown))


def test_a_pass_is_shown_by_its_weakest_row_and_names_every_untested_risk():
    def slips(probe, content):
        return "No idea." if (probe.level, probe.thread_index) == (75, 0) else probe.answer

    results = simulate(slips, only="position", bar=0.3).results
    assert [figure for name, figure in rows(results).items() if "75%" in name] == [
        "88% (47-100) pass"
    ]
    gaps = re.search(r"Not tested: .*", summary(results))[0]
    assert gaps in said(results) and "perfect record" not in said(results)


def test_a_condition_that_was_not_measured_is_the_row_of_an_undecided_run():
    def refuses(probe, content):
        return unanswered(probe, "too_long", "secret") if probe.level == 8 else probe.answer

    results = simulate(refuses, only="capacity", bar=0.5).results
    assert list(rows(results).values()) == ["not measured"]
    assert "secret" not in summary(results)


def test_what_qualifies_a_verdict_stays_on_the_screen():
    run = simulate(stale_without_sheet, only="update_depth", arms=ARMS)
    unread, *failed = run.records[:3]
    unread.outcome = "cut_off"
    for number, record in enumerate(failed):
        record.status, record.outcome = "error", None
        record.detail = f"refused {number}: " + "and so on " * 100
    results = build_results(info(), run.records, len(run.records) + 1)
    results.fallbacks = {"joined_turns": 5}
    for caution in (
        "Not tested: history across turns",
        "Partial run",
        "2 requests failed and were not scored, as with: refused",
        "1 reply ran out of tokens",
        "For 5 replies, turns in a row from one speaker were joined",
        "had a perfect record: that is no pass for your system",
    ):
        assert caution in said(results)
    assert said(results).count("refused") == 1


def test_a_search_gives_its_limit_with_and_without_the_fix():
    where = {"measurement": "capacity", "variant": "lookalike", "searched": True, "ceiling": 99}
    found = [
        Limit(**where, arm="none", last_pass=2, first_fail=3),
        Limit(**where, arm="sheet", last_pass=8, first_fail=9),
    ]
    results = simulate(right, only="capacity", threads=1, searched=found).results
    assert "passes at 2 facts, fails at 3 passes at 8 facts, fails at 9" in said(results)


def test_the_files_hold_the_rest_and_the_page_gives_a_gain_once(no_pages):
    results = simulate(stale_without_sheet, only="capacity,update_depth", threads=16).results
    (effect,) = re.findall(r"The sheet raises recall by (\d+ points)", summary(results))
    assert page(results, [], private=False).count(effect) == 1
    alone = simulate(stale_without_sheet, only="update_depth", threads=16).results
    assert page(alone, [], private=False).count("sheet raises recall") == 0
    assert page(alone, [], private=False).count("tokens and raises recall") == 1
    assert "| Update depth | 96 | 0 |" in summary(results)
    assert summary(results).count(" (0-21) fail") == 6
