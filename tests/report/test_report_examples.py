from dataclasses import replace

import pytest
import readers
from harnesses import command, scored
from report.simulated_results import erratic, reading, right, simulate, stale_without_sheet

from handover_audit.datasets_gen.generator import probes_of
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.report.files import write_reports
from handover_audit.results.failing_threads import MOST_FAILURES, failing_threads
from handover_audit.runner.adaptive.steering import Ladder

SECRET = "Our vault phrase is periwinkle"


def test_right_answers_and_the_ceiling_give_no_examples():
    assert simulate(right, only="capacity", threads=1).failures() == []
    assert (
        simulate(lambda *_: "No idea.", only="capacity", arms="restate", threads=1).failures() == []
    )


@pytest.mark.parametrize("scenario", ["lockers", "medicines"])
def test_examples_are_few_varied_and_true_to_the_prompt(scenario):
    only = "capacity,delay,update_depth,editing"
    run = simulate(erratic(), only=only, scenario=scenario, threads=3)
    failures = run.failures()
    assert len(failures) == MOST_FAILURES
    went_wrong = {record.measurement for record in run.records if not record.correct}
    assert {failure.record.measurement for failure in failures} == went_wrong
    assert len({failure.record.outcome for failure in failures}) >= 3
    probes = {probe.id: probe for probe in run.plan.probes()}
    for failure in failures:
        assert failure.record.correct is False
        rest = readers.text_of(probes[failure.record.id].content().messages)
        for line in failure.lines:
            if line.kind in ("current", "older", "other", "filler"):
                _, found, rest = rest.partition(line.text.removesuffix("…"))
                assert found, line
        assert rest.endswith(failure.question)


def test_a_deep_thread_keeps_the_version_that_won_and_counts_the_rest():
    run = simulate(
        stale_without_sheet, only="update_depth", variants="plain", levels="30", threads=1
    )
    (failure,) = run.failures()
    (given,) = [line for line in failure.lines if line.given]
    (current,) = [line for line in failure.lines if line.kind == "current"]
    assert given.kind == "older" and failure.record.value in given.text
    assert failure.record.answer in current.text
    assert len(failure.lines) < 20
    counts = [int(n.text.split()[0]) if n.kind == "left_out" else 1 for n in failure.lines]
    assert sum(counts) == len(next(run.plan.probes()).content().statements)


def test_another_facts_value_is_traced_to_its_statement():
    run = simulate(reading(readers.last_seen), only="position", levels="0", arms="none", threads=1)
    (failure,) = run.failures()
    assert failure.lines[0].kind == "current"
    assert (failure.lines[-1].kind, failure.lines[-1].given) == ("other", True)


def test_the_sheet_shows_its_line_on_the_asked_fact():
    (failure,) = simulate(
        lambda *_: "No idea.", only="capacity", arms="sheet", threads=1
    ).failures()
    (sheet,) = [line.text for line in failure.lines if line.kind == "sheet"]
    assert f"{failure.record.subject}'s locker holds a {failure.record.answer}." in sheet
    assert not any(line.kind == "filler" for line in failure.lines)


def test_a_late_thread_at_a_level_outside_the_plan_is_rebuilt_alone():
    run = simulate(right, only="capacity", threads=1)
    design = replace(run.plan.designs[0], conditions=(("lookalike", 500),))
    (thread,) = MEASUREMENTS["capacity"].threads(design, 10**9)
    (probe,) = probes_of(design, 10**9, thread, ["none"])
    record = scored(run.plan.scenario, probe, probe.content(), "No idea.")
    (failure,) = failing_threads(run.plan, [record])
    assert failure.question == probe.question


def test_records_of_another_plan_are_skipped():
    ours, theirs = (simulate(lambda *_: "No idea.", only="capacity", seed=n) for n in (0, 1))
    assert failing_threads(ours.plan, theirs.records) == []


def test_a_stored_dataset_gives_the_same_examples(tmp_path):
    assert command("generate", "--out", str(tmp_path), "--only", "delay", "--threads", "2") == 0
    generated = simulate(erratic(), only="delay", threads=2, questions=4)
    stored = make_plan(Options.parse({"dataset": str(tmp_path)}))
    assert failing_threads(stored, generated.records) == generated.failures() != []


@pytest.mark.parametrize("layout", ["message", "chat"])
def test_own_filler_and_replies_that_repeat_it_are_left_out_unless_asked_for(tmp_path, layout):
    notes = tmp_path / "notes.txt"
    notes.write_text("".join(f"{SECRET}, as agreed on day {n}.\n" for n in range(200)))

    def gossips(probe, content):
        other = next(value for value in content.in_thread if value != probe.answer)
        return "No idea. Ask PERIWINKLE about that." if probe.thread_index else other

    options = {"only": "delay", "variants": "neutral", "arms": "none", "threads": 2}
    run = simulate(gossips, filler=str(notes), layout=layout, **options)
    assert "periwinkle" not in repr(run.failures()).lower()
    assert {failure.record.reply is None for failure in run.failures()} == {True, False}
    run.results.cells[0].not_measured = f"too long: '{SECRET}'"
    run.results.commonest_errors = {f"400: bad input '{SECRET}'": 1}

    write_reports(run.results, tmp_path / "hidden", run.failures())
    for file in (tmp_path / "hidden").iterdir():
        assert "periwinkle" not in file.read_text(encoding="utf-8").lower()
    write_reports(run.results, tmp_path / "shown", run.failures(show_filler=True), show_filler=True)
    page = (tmp_path / "shown/report.html").read_text(encoding="utf-8")
    assert f"{SECRET}, as agreed" in page and "Ask PERIWINKLE" in page


@pytest.mark.parametrize("level", [0, 45])
def test_a_searched_update_depth_thread_is_found_again(level):
    plan = make_plan(Options.parse({"only": "update_depth"}))
    probe = Ladder(plan, plan.designs[0], "plain", "none").thread(level, 0)[0]
    record = scored(plan.scenario, probe, probe.content(), "No idea.")
    (failure,) = failing_threads(plan, [record])
    assert failure.question == probe.question
