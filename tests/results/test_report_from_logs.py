import json
import shutil
from pathlib import Path

import harnesses
import inspect_ai
import pytest
import readers
from harnesses import lm_eval_results
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from stand_in import reading, serve

from handover_audit.errors import InputError
from handover_audit.results import load_results, probe_frame
from handover_audit.results.logs.find import read_run

EXAMPLES = Path(__file__).parents[2] / "examples"
DEPTH = {"threads": 2, "questions": 1, "levels": "0,1", "variants": "plain", "arms": "none,sheet"}
FIGURES = {"cells", "effects", "limits", "breakdown", "serving", "traces", "planned", "finished"}
FIGURES |= {"complete", "scenario_digest", "filler", "seed", "answer", "task_versions"}

pytestmark = pytest.mark.usefixtures("no_page")


def reader(messages):
    """Reads the first value, from a window that loses the start of a long thread."""
    text = readers.text_of(messages)[-3_000:]
    return (readers.versions(text) or ["I don't know.\u2028" + "Sorry. " * 200])[0]


def inspect_log(folder, task="handover_update_depth", options=DEPTH, model=reader, **settings):
    log = harnesses.inspect_log(task, model, folder, task_args=options, **settings)
    return Path(log.location)


def edited(source, target, change):
    log = read_eval_log(source)
    change(log)
    write_eval_log(log, target)
    return target


def figures(results):
    return results.model_dump(include=FIGURES)


@pytest.fixture(scope="module")
def depth_log(tmp_path_factory):
    return inspect_log(tmp_path_factory.mktemp("inspect"))


def run_command(folder, *options):
    with pytest.MonkeyPatch.context() as patch, serve(reading(reader)) as server:
        patch.setattr("handover_audit.report.files.page", lambda *arguments: "")
        patch.setattr("handover_audit.runner.adaptive.narrowing.MOST_REQUESTS", 2)
        target = (
            "--base-url",
            server.url,
            "--model",
            "m",
            "--scenario=lockers",
            "--layout=message",
        )
        assert harnesses.command("run", *target, "--out", folder, *options) == 0
    return folder


@pytest.fixture(scope="module")
def depth_run(tmp_path_factory):
    options = [f"--{name}={value}" for name, value in DEPTH.items()]
    return run_command(tmp_path_factory.mktemp("run"), "--only=update_depth", *options)


def test_inspect_logs_give_the_results_of_run(depth_log, depth_run, command, tmp_path, no_page):
    as_json = edited(depth_log, tmp_path / "log.json", lambda log: None)
    for number, log in enumerate([depth_log, depth_log.parent, as_json]):
        out = tmp_path / str(number)
        status, printed = command("report", log, "--out", out)
        assert status == 0 and "Update depth" in printed
        results = load_results(out)
        assert [cell.accuracy for cell in results.cells] == [1, 1, 0, 0]
        assert figures(results) == figures(load_results(depth_run))
        assert {"report.html", "cells.csv", "summary.md"} < {file.name for file in out.iterdir()}
    assert {failure.record.outcome for failure in no_page} == {"stale"}


def test_a_runs_folder_or_logs_give_its_results_with_diagnosis_and_traces(command, tmp_path):
    options = ["--only=eviction,tulving_watkins", "--levels=eviction=500,2000", "--threads=1"]
    run = run_command(tmp_path / "run", *options, "--arms=none", "--no-control")
    stored = load_results(run)
    assert stored.serving and stored.traces and "diagnosis." in (run / "probes.jsonl").read_text()
    assert read_run([run]).results().model_dump() == stored.model_dump()
    assert figures(read_run([run / "logs"]).results()) == figures(stored)
    assert len(probe_frame(run)) == 6
    assert command("report", run, "--out", run, "--bar", "0.5")[0] == 0
    assert load_results(run).bar == 0.5


@pytest.fixture(scope="module")
def lm_eval_output(tmp_path_factory):
    from lm_eval.loggers import EvaluationTracker

    folder = tmp_path_factory.mktemp("lm_eval")
    tracker = EvaluationTracker(output_path=str(folder))
    with serve(reading(reader)) as server:
        arguments = f"model=m,base_url={server.url}/chat/completions?key=hunter2hunter2"
        settings = {"model_args": arguments, "evaluation_tracker": tracker}
        results = lm_eval_results(
            ["handover_update_depth"], "local-chat-completions", settings, **DEPTH
        )
    samples = results.pop("samples")
    # As lm-eval lists any other task of the same run.
    results["configs"]["arc_easy"] = {"metadata": {"version": 1, "handover": DEPTH}}
    tracker.save_results_aggregated(results, samples)
    for task, rows in samples.items():
        tracker.save_results_samples(task, rows)
    return folder


def test_lm_eval_output_gives_the_results_of_run(lm_eval_output, depth_run, command, tmp_path):
    for path in (lm_eval_output, *lm_eval_output.rglob("*.json*")):
        assert command("report", path, "--out", tmp_path)[0] == 0
        results = load_results(tmp_path)
        assert figures(results) == figures(load_results(depth_run)) and results.model == "m"
    assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.iterdir())


def test_lm_eval_output_that_is_cut_short_damaged_or_lacks_samples(lm_eval_output, tmp_path):
    copy = shutil.copytree(lm_eval_output, tmp_path / "copy")
    (samples,) = copy.rglob("*.jsonl")
    samples.write_bytes(samples.read_bytes()[:-20])
    results = read_run([copy]).results()
    assert (results.complete, results.finished, results.planned) == (False, 7, 8)
    samples.write_bytes(b"{\n" + samples.read_bytes())
    with pytest.raises(InputError, match="jsonl, line 1"):
        read_run([copy])
    samples.unlink()
    with pytest.raises(InputError, match="--log_samples"):
        read_run([copy])


def test_a_retry_replaces_errors_and_is_not_counted_twice(depth_log, tmp_path):
    def cancel(log):
        log.status, log.eval.created = "cancelled", "2020-01-01T00:00:00+00:00"
        log.eval.packages["inspect_ai"] = "0.3.1"
        log.samples = log.samples[:5]
        log.samples[0].scores = None
        log.samples[1].scores["handover"].metadata["record"] |= {"status": "error", "outcome": None}

    first = edited(depth_log, tmp_path / "first.eval", cancel)
    partial = read_run([first]).results()
    assert (partial.complete, partial.finished, partial.planned) == (False, 3, 8)
    assert partial.library_versions["inspect-ai"] == "0.3.1"
    assert read_run([depth_log, first, depth_log]).results() == read_run([depth_log]).results()


def test_a_limited_run_is_partial_and_epochs_stay_within_their_thread(command, tmp_path):
    log = inspect_log(tmp_path / "logs", limit=4, epochs=2)
    status, printed = command("report", log, "--out", tmp_path / "out", "--gate", "--bar", "0.01")
    assert status == 3 and "8 of 16 probes" in printed and "Gate not passed" in printed
    assert {(cell.n, cell.threads) for cell in load_results(tmp_path / "out").cells} == {(2, 1)}
    frame = probe_frame(tmp_path / "out")
    assert frame.groupby("epoch").id.nunique().to_dict() == {1: 4, 2: 4}
    assert frame.groupby("level").correct.mean().to_dict() == {0: 1, 1: 0}


def test_tasks_that_ran_apart_join_and_other_tasks_are_ignored(depth_log, tmp_path):
    inspect_log(
        tmp_path, "handover_capacity", DEPTH | {"levels": 2, "variants": None}, log_format="json"
    )
    inspect_log(tmp_path, inspect_ai.Task([Sample("Hello")]), {}, lambda messages: "Hi")
    results = read_run([tmp_path, depth_log]).results()
    assert results.complete and list(results.task_versions) == ["update_depth", "capacity"]
    assert results.options["levels"] == {"capacity": [2], "update_depth": [0, 1]}


def _planned(key, value):
    return lambda log: log.eval.metadata["handover_plan"].update({key: value})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: setattr(log.eval, "model", "other/m"), "differ in model: "),
        (lambda log: setattr(log.plan.config, "temperature", 1), "settings: temperature"),
        (lambda log: log.eval.metadata["handover"].update(seed=1), "differ in seed"),
        (lambda log: log.eval.metadata["handover"].update(answer="rank"), "answer mode"),
        (_planned("scenario_digest", "0"), "differ in scenario"),
        (_planned("conditions", {"update_depth": ["plain 3"]}), "update_depth levels"),
        (_planned("fingerprints", {"update_depth": "0"}), "update_depth data"),
        (_planned("format_version", 3), "newer handover-audit"),
    ],
)
def test_logs_of_different_runs_are_refused(depth_log, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read_run([depth_log, edited(depth_log, tmp_path / "other.eval", change)])


def test_what_is_no_log_is_refused(depth_log, tmp_path):
    for path, message in ((tmp_path, "Found no Handover"), (tmp_path / "x", "There is no")):
        with pytest.raises(InputError, match=message):
            read_run([path])
    (tmp_path / "cut.eval").write_bytes(depth_log.read_bytes()[:500])
    with pytest.raises(InputError, match=r"Cannot read .*cut\.eval"):
        read_run([depth_log, tmp_path])


def test_a_report_survives_the_loss_of_its_scenario(command, tmp_path, no_page):
    scenario = Path(shutil.copy(EXAMPLES / "medicines.csv", tmp_path))
    options = DEPTH | {"scenario": str(scenario), "threads": 1}
    log = inspect_log(tmp_path / "logs", options=options, model=lambda messages: "No idea.")
    scenario.unlink()
    status, printed = command("report", log, "--out", tmp_path / "out")
    assert status == 0 and "no failing threads" in printed and not no_page
    assert load_results(tmp_path / "out").scenario == "medicines"


def test_out_never_takes_another_runs_place(depth_log, depth_run, command, tmp_path):
    def answer_otherwise(log):
        log.samples[0].scores["handover"].metadata["record"]["reply"] = "other"

    def remodel(log):
        log.eval.model = "other/m"

    out = tmp_path / "out"
    assert command("report", depth_log, "--out", out)[0] == 0
    before = json.loads((out / "results.json").read_text())
    for log, folder, message in (
        (edited(depth_log, tmp_path / "a.eval", remodel), out, "its model differs"),
        (edited(depth_log, tmp_path / "b.eval", answer_otherwise), out, "holds replies"),
        (depth_log, depth_run, "a run's own folder"),
        (depth_log, tmp_path, "not a report"),
    ):
        status, printed = command("report", log, "--out", folder)
        assert status == 2 and message in printed
    assert json.loads((out / "results.json").read_text()) == before


def test_the_gate_sets_the_exit_status(depth_log, command, tmp_path):
    def all_right(log):
        for sample in log.samples:
            sample.scores["handover"].metadata["record"]["outcome"] = "correct"

    flawless = edited(depth_log, tmp_path / "flawless.eval", all_right)
    for flags, expected, message in (
        (["--gate", "--bar=0.1"], 0, "Gate passed"),
        (["--gate"], 1, "is inconclusive"),
        (["--gate", "--gate-arm=placebo"], 1, "No cell"),
        (["--gate", "--gate-arm=restate"], 2, "never pass"),
        (["--gate-arm=sheet"], 2, "Add --gate"),
        (["--bar=90"], 2, "between 0 and 1"),
    ):
        status, printed = command("report", flawless, "--out", tmp_path / "out", *flags)
        assert status == expected and message in printed


def test_compare_reads_folders_and_logs(depth_log, depth_run, command, tmp_path):
    def rename(log):
        log.eval.model = "[red]x\x1b[2J"

    status, printed = command("compare", depth_run, edited(depth_log, tmp_path / "a.eval", rename))
    assert status == 0 and "Of 8 paired probes, 0 went" in printed
    assert "No change can be shown" in printed and "too few threads" in printed
    assert r"[red]x\x1b[2J" in printed
