"""The first screen, for readers whose faults are known."""

import re
from pathlib import Path

import pytest
import readers
from report.simulated_results import reading, right, simulate, stale_without_sheet

from handover_audit.api import run_audit
from handover_audit.datasets_gen.scenarios import BUILT_IN
from handover_audit.report import notes, sentences
from handover_audit.report.causes import causes
from handover_audit.report.criteria import criteria
from handover_audit.report.figures import measurement_figures, older_version_figures
from handover_audit.report.fixes import what_fixes
from handover_audit.report.limits import limit_rows
from handover_audit.report.overview import is_safe, what_moves
from handover_audit.scorers.estimates import Estimate
from handover_audit.scorers.limits import Limit, make_limits
from handover_audit.scorers.records import unanswered

# Eight flawless threads pass a bar of a half, and eight wrong ones fail it.
DEPTH = {"only": "update_depth", "variants": "plain", "bar": 0.5}
CAPACITY = {"only": "capacity", "bar": 0.5}


def said(answer):
    return " ".join([answer.headline, *answer.lines])


def limits(results, arm="none"):
    return [row.answers[arm] for row in limit_rows(results)]


def test_a_narrowed_run_passes_only_what_was_run():
    results = simulate(right, **DEPTH).results
    assert is_safe(results).headline == "Passed what was run, at a bar of 50%"
    assert is_safe(results).details[0].startswith("Not tested: history across turns, a crowd")
    assert limits(results)[0].headline == "Passes up to 3 updates, the most measured"
    assert what_moves(results).headline == "None found"


def test_a_flawless_run_that_is_too_small_is_not_safe_and_says_what_it_takes():
    results = simulate(right, only="update_depth").results
    assert is_safe(results).status == what_fixes(results).status == "inconclusive"
    assert "36 flawless threads" in said(is_safe(results))
    assert what_moves(results).headline == "None can be singled out"


@pytest.mark.parametrize(
    ("variant", "reply", "cause"),
    [
        ("unrelated", lambda probe: "I don't know.", "It gets general questions wrong"),
        ("forget", lambda probe: "A violin.", "It offers a value for a fact that has none"),
        ("leak", lambda probe: probe.stale[-1], "It gives away a retracted value"),
        ("history", lambda probe: f"{probe.answer}, {probe.stale[0]}", "It cannot list"),
    ],
)
def test_a_wrong_answer_that_needs_no_current_value_is_no_lost_fact(variant, reply, cause):
    def reader(probe, content):
        return reply(probe) if probe.variant == variant else probe.answer

    results = simulate(reader, only="editing", variants=f"edit,{variant}", bar=0.5).results
    [found] = causes(results, "none")
    assert found.startswith(cause)


def test_a_change_with_no_gap_after_it_is_not_called_buried():
    options = {"only": "delay", "variants": "updated", "levels": "0,300"}
    assert causes(simulate(stale_without_sheet, **options).results, "none") == [
        "It gives an old value after a change, as at 0 tokens of gap (updated)."
    ]


def test_a_stale_reader_fails_at_one_update_and_the_sheet_fixes_it():
    results = simulate(stale_without_sheet, threads=16, **DEPTH).results
    assert is_safe(results).headline == "Not safe at a bar of 50%"
    assert limits(results)[0].headline == "Passes up to 0 updates; fails at 1"
    fix = what_fixes(results)
    assert fix.headline == "With a perfect record, the sheet would pass"
    assert re.match(r"The sheet adds \d+ tokens and raises recall by 67 points", fix.details[0])
    assert "No changed fact was tested after a gap" in said(is_safe(results))
    (figure,) = older_version_figures(results)
    assert figure.description == "the previous value: 0; 2 versions back: 0; the first value: 16"


def test_a_partial_run_is_never_safe():
    results = simulate(right, unfinished=1, **DEPTH).results
    answers = [is_safe(results), what_fixes(results), what_moves(results), *limits(results)]
    assert {answer.status for answer in answers} == {"inconclusive"}
    assert limits(results)[0].headline.startswith("So far")


def test_a_level_that_was_not_measured_caps_the_limit():
    def refuses_eight(probe, content):
        return unanswered(probe, "too_long", "refused") if probe.level == 8 else probe.answer

    results = simulate(refuses_eight, **CAPACITY).results
    assert is_safe(results).status == "inconclusive"
    assert "1 was not measured" in said(is_safe(results))
    assert said(limits(results)[0]) == "Passes up to 2 facts; undecided beyond Not measured at 8"
    assert {limit.last_pass for limit in results.limits} == {2}


def test_refusals_that_differ_in_wording_get_one_line_a_level():
    def refuses(probe, content):
        return unanswered(probe, "too_long", f"{probe.tokens} tokens, {probe.variant}")

    results = simulate(refuses, only="eviction", levels="500", threads=2).results
    assert (
        sum("Not measured at 500" in each for each in notes.measurement_notes(results, "eviction"))
        == 1
    )


def test_a_pass_on_a_prompt_that_the_server_cut_is_not_safe():
    results = simulate(right, **CAPACITY).results
    for cell in results.cells:
        cell.past_window = cell.level == 32
    results.limits = make_limits(results.cells)
    assert {limit.last_pass for limit in results.limits} == {8}
    assert is_safe(results).status == "inconclusive"
    assert limits(results)[0].headline.startswith("Passes up to 8 facts")


def test_the_weakest_variant_sets_the_limit():
    options = {"only": "eviction", "levels": "500,2000", "arms": "none", "bar": 0.5}
    results = simulate(reading(readers.windowed), **options).results
    assert limits(results)[0].headline.startswith("Passes up to 500 tokens; fails at 2,000 (start")
    assert what_fixes(results).headline == "No fix was measured"


def test_the_ceiling_decides_nothing():
    def only_restated(probe, content):
        return probe.answer if probe.arm == "restate" else "No idea."

    results = simulate(only_restated, arms="none,sheet,restate", **CAPACITY).results
    assert what_fixes(results).headline == "No fix that ran is enough"
    assert list(limit_rows(results)[0].answers) == ["none", "sheet"]
    assert is_safe(simulate(right, arms="restate", **CAPACITY).results).headline == "No verdict"


def test_a_verdict_on_the_sheet_alone_says_so():
    answer = is_safe(simulate(right, arms="sheet", **CAPACITY).results)
    assert "with the sheet" in answer.headline
    assert "The model on its own was not measured." in answer.details


def test_the_written_arm_stands_beside_the_sheet():
    def writer_errs(probe, content):
        return probe.answer if probe.arm == "sheet" else "No idea."

    results = simulate(writer_errs, arms="none,sheet,placebo,written", **CAPACITY).results
    assert list(limit_rows(results)[0].answers) == ["none", "sheet", "written"]
    assert re.search(r"model-written sheet .* Of 3 conditions, 3 fail", said(what_fixes(results)))


def test_only_the_attribute_that_fails_is_moved_and_no_other_is_cleared():
    def weak_on_statins(probe, content):
        return "No idea." if (probe.attribute, probe.arm) == ("statin", "none") else probe.answer

    options = {"scenario": "medicines", "levels": "64", "questions": 32, "only": "capacity"}
    assert what_moves(simulate(weak_on_statins, **options).results).headline == "Watch statin"
    answer = what_moves(simulate(weak_on_statins, bar=0.97, threads=16, **options).results)
    assert answer.headline == "Move 1 attribute: statin"
    assert answer.details[-1].startswith("Not found to fail, but not cleared: ")


def test_an_interval_around_zero_is_not_called_no_effect():
    results = simulate(right, only="capacity,position", bar=0.5).results
    (sentence,) = [
        line for line in notes.measurement_notes(results, "capacity") if "points" in line
    ]
    assert sentence.endswith("which this run cannot tell from zero.")


def test_rounding_does_not_carry_a_bound_across_the_bar():
    assert (
        sentences.recall(Estimate(accuracy=0.78, low=0.505, high=0.8942), 0.9) == "78% (50-89.42)"
    )
    assert sentences.recall(Estimate(accuracy=1, low=0.9963, high=1), 0.995) == "100% (99.63-100)"
    assert sentences.recall(Estimate(accuracy=0.78, low=0.505, high=0.8942), 0.8) == "78% (50-90)"


def test_criteria_have_evidence_only_from_what_was_run():
    results = simulate(stale_without_sheet, threads=16, **DEPTH).results
    evidence = {each.name: each.evidence for each in criteria(results)}
    assert len(evidence) == 7
    assert [name for name in evidence if evidence[name]] == ["Interference", "Executive control"]
    assert "0 to 3 updates (plain) lowers recall by 100 points" in evidence["Interference"][0]


@pytest.mark.parametrize(
    ("found", "headline"),
    [
        ({"last_pass": 8, "first_fail": 32}, "Passed only up to the limits below"),
        ({"last_pass": None, "first_fail": 2}, "Not safe"),
        ({"last_pass": 8, "first_fail": None}, "Not shown to be safe"),
        ({"last_pass": 32, "first_fail": None}, "Passed what was run"),
    ],
)
def test_a_search_is_judged_by_its_limits(found, headline):
    where = {"measurement": "capacity", "variant": "lookalike", "arm": "none"}
    limit = Limit(**where, **found, searched=True, ceiling=32, ceiling_reason="the most")
    results = simulate(right, arms="none", searched=[limit], **CAPACITY).results
    assert is_safe(results).headline.startswith(headline)
    assert what_moves(results).headline == "Not judged"


def test_a_chart_plots_its_cells_with_the_bar_and_chance():
    results = simulate(stale_without_sheet, **DEPTH).results
    (figure,) = measurement_figures(results, results.cells)
    rows = [row for data in figure.chart().to_dict()["datasets"].values() for row in data]
    plotted = sorted((round(r["x"]), r["y"], r["low"], r["high"]) for r in rows if "low" in r)
    cells = [([0, 1, 3].index(c.level), c.accuracy, c.low, c.high) for c in results.cells]
    assert plotted == sorted(cells)
    assert {"y": 0.5} in rows and {"y": pytest.approx(1 / 47)} in rows


def test_only_replies_about_a_fact_suggest_a_missing_alias():
    def reply(probe, content):
        return "Monday" if probe.scoring == "unrelated" else "A teapot"

    results = simulate(reply, only="editing", variants="edit,unrelated", threads=1).results
    assert list(results.commonest_no_answers) == ["A teapot"]


def test_the_fix_that_passes_is_named_even_where_the_whole_sheet_fails():
    def crowded(probe, content):
        return probe.answer if probe.arm == "focused" else "No idea."

    results = simulate(crowded, arms="none,sheet,placebo,focused", **CAPACITY).results
    fix = what_fixes(results)
    assert fix.headline == "With a perfect record, the focused sheet would pass"
    assert "Sheet(focus=True)" in fix.code and "placebo" not in said(fix)
    assert "too." not in said(what_moves(results))


def test_a_fix_that_needs_no_perfect_record_is_preferred():
    results = simulate(stale_without_sheet, arms="none,sheet,written", threads=16, **DEPTH).results
    assert what_fixes(results).headline == "Ship the model-written sheet: it passes what was run"


@pytest.mark.parametrize(
    ("weak", "headline"),
    [
        ("cache_policy", "With a perfect record, the sheet helps, and fails only"),
        ("position", "With a perfect record, the sheet helps, but not enough"),
    ],
)
def test_a_fix_that_fails_somewhere_is_advised_only_if_that_is_a_cache_policy(weak, headline):
    def reader(probe, content):
        return probe.answer if probe.arm == "sheet" and probe.measurement != weak else "No idea."

    results = simulate(reader, only=f"capacity,update_depth,{weak}").results
    assert what_fixes(results).headline.startswith(headline)


def test_an_undecided_cell_is_not_said_to_be_read_well():
    def mostly_stale(probe, content):
        return (
            probe.answer if (probe.variant, probe.thread_index) == ("plain", 0) else probe.stale[0]
        )

    shape = {"levels": "1", "variants": "plain,buried", "threads": 3, "arms": "none"}
    verdict = said(is_safe(simulate(mostly_stale, only="update_depth", **shape).results))
    assert "It gives an old value" in verdict and "reads a recent change" not in verdict


def test_one_chance_failure_among_many_cells_does_not_condemn_a_model():
    def slips(probe, content):
        unlucky = probe.condition[1:] == ("lookalike", 50) and probe.thread_index < 4
        return "No idea." if unlucky else probe.answer

    alone = simulate(slips, only="position", levels="50", arms="none").results
    among = simulate(slips, only="position,capacity,update_depth", arms="none").results
    assert (alone.verdicts["none"], among.verdicts["none"]) == ("fail", "inconclusive")
    assert "could be chance" in said(is_safe(among))
    assert "fail" not in {answer.status for answer in [what_moves(among), *limits(among)]}
    assert "May fail in 1 of 5 conditions" in [answer.headline for answer in limits(among)]


def test_a_fix_has_its_failures_counted_as_the_baseline_has():
    """Counting only those that fail the run would credit a useless fix with the difference."""

    def slips(probe, content):
        lost = {25: 8, 50: 4}.get(probe.level, 0)
        return "No idea." if probe.thread_index < lost else probe.answer

    results = simulate(slips, only="position", arms="none,sheet").results
    assert len(results.failing_in("sheet")) == 1
    for answer in (is_safe(results), what_fixes(results)):
        assert "2 fail and 3 are undecided" in said(answer)


def test_a_limit_found_in_one_variant_names_it():
    assert limit_rows(simulate(right, **DEPTH).results)[0].label == "Updates to one fact (plain)"


def unclear(probe, content):
    return "Her favourite things." if probe.thread_index else probe.answer


def wrong_without_focus(probe, content):
    return probe.answer if probe.arm == "focused" else "No idea."


@pytest.mark.parametrize(
    ("reader", "options", "step"),
    [
        (right, {"bar": 0.5}, "To test the rest"),
        (right, {}, "36 flawless threads"),
        (right, {"unfinished": 1}, "Finish the run"),
        (unclear, {}, "rescore with --grader"),
        (wrong_without_focus, {}, "--arms none,sheet,focused"),
        (wrong_without_focus, {"arms": "none,focused"}, "Add the focused sheet to your system"),
        (wrong_without_focus, {"arms": "none,sheet"}, "Try another model"),
    ],
)
def test_the_next_step_fits_the_verdict(reader, options, step):
    results = simulate(reader, **{"only": "capacity", "levels": "2", "arms": "none"} | options)
    assert step in is_safe(results.results).step


def test_a_model_that_passes_is_not_told_to_measure_a_fix():
    assert what_fixes(simulate(right, arms="none", **CAPACITY).results).headline.startswith(
        "No fault"
    )


def test_structured_answers_are_not_advised_where_they_are_refused():
    results = simulate(right, only="capacity", threads=1).results
    assert "--answer structured" in notes.remedy(results, "unclear")
    results.options["layout"] = "tools"
    assert "structured" not in notes.remedy(results, "unclear")


def test_small_talk_is_not_called_harmless_from_unchanged_facts():
    options = {"only": "delay", "variants": "neutral", "levels": "0,300", "bar": 0.5}
    results = simulate(right, **options).results
    assert "a buried change may still be missed" in said(is_safe(results))
    assert "says nothing of changed ones" in criteria(results)[2].evidence[0]
    results = simulate(right, only="update_depth,eviction", threads=1).results
    assert "tested only 40 messages back, though threads ran to" in said(is_safe(results))


def test_too_few_values_to_tell_stale_from_a_guess_are_pointed_out():
    def remarks(scenario):
        options = {"only": "update_depth", "variants": "plain", "levels": "1,16", "threads": 4}
        results = simulate(right, scenario=scenario, **options).results
        return [
            line for line in notes.measurement_notes(results, "update_depth") if "too few" in line
        ]

    assert (
        "From 16 updates" in remarks(str(Path(__file__).parents[2] / "examples/medicines.csv"))[0]
    )
    assert [remarks(name) for name in BUILT_IN] == [[]] * len(BUILT_IN)


@pytest.mark.parametrize(("scenario", "rivals"), [("medicines", "1, 2 and 4"), ("lockers", None)])
def test_true_rivals_are_counted_where_facts_are_of_several_attributes(
    scenario, rivals, here, no_pages
):
    options = {"only": "capacity", "arms": "none", "threads": 2, "scenario": scenario}
    results = run_audit(app=lambda messages: "No idea.", **options)
    found = re.search(
        r"True rivals, with the asked attribute: (.*?) among", said(limits(results)[0])
    )
    assert (found and found[1]) == rivals
