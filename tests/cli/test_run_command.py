import json
import subprocess
import sys

import pytest
import readers
from harnesses import command
from stand_in import reading, serve

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.results import load_results
from handover_audit.runner.driver import in_lanes

SMALL = ("--only", "update_depth", "--variants", "plain", "--levels", "0,1", "--arms", "none,sheet")


@pytest.fixture
def server():
    with serve(reading(readers.first_value)) as running:
        yield running


@pytest.fixture
def run(server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = command(
            "run",
            "--model",
            "reader",
            "--base-url",
            server.url,
            "--scenario=lockers",
            "--layout=message",
            *arguments,
        )
        printed = capsys.readouterr()
        return status, " ".join((printed.out + printed.err).split())

    return call


def asked(server):
    texts = (readers.text_of(request["messages"]) for request in server.requests)
    return [text for text in texts if "locker" in text]


def test_a_run_gives_verdicts_in_words_and_results_json(run, tmp_path):
    status, printed = run(*SMALL)
    assert status == 0
    assert "Update depth, 1 update (plain) 0% (0-37) fail" in printed
    (file,) = tmp_path.glob("handover-runs/*/results.json")
    assert f"Full report: {file.with_name('report.html').relative_to(tmp_path)}" in printed
    assert "cannot pass: a bar of 90% takes at least 36" in file.with_name("summary.md").read_text()
    results = json.loads(file.read_text())
    assert (results["schema_version"], results["complete"], results["serving"]) == (1, True, None)
    expected = {"level": 1, "arm": "none", "n": 8, "threads": 8, "errors": 0, "accuracy": 0}
    expected |= {"verdict": "fail", "unit": "updates", "chance": pytest.approx(1 / 47)}
    assert {key: results["cells"][2][key] for key in expected} == expected
    assert results["limits"][0]["first_fail"] == 1


def test_no_finished_probe_is_redone(run, server, tmp_path):
    run(*SMALL, "--threads", "2", "--out", "a")
    journal = tmp_path / "a/probes.jsonl"
    journal.write_bytes(journal.read_bytes()[:-40])  # As if killed while writing the last line.
    assert run(*SMALL, "--threads", "2", "--out", "a", "--reuse", "a")[0] == 0
    assert len(asked(server)) == 8 + 1
    run(*SMALL, "--threads", "3", "--bar", "0.5", "--out", "a", "--reuse", "a")
    run(*SMALL, "--threads", "3", "--bar", "0.5", "--out", "a", "--reuse", "a")
    assert len(asked(server)) == 12 + 1
    run(*SMALL, "--threads", "3", "--bar", "0.5", "--out", "b")
    assert load_results(tmp_path / "a").cells == load_results(tmp_path / "b").cells


def test_a_folder_is_never_taken_over(run, tmp_path):
    run(*SMALL, "--threads", "2", "--out", "a")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/results.json").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.json*")}
    for arguments, message in [
        (("--threads", "2", "--seed", "1", "--out", "a"), "its seed is 0, not 1"),
        (("--threads", "2", "--temperature", "1", "--out", "a"), "model settings"),
        (("--threads", "1", "--out", "a", "--reuse", "a"), "--threads 2 or more"),
        (("--out", "notes"), "not a run"),
        (("--out", "notes/results.json"), "not a run"),
    ]:
        status, printed = run(*SMALL, *arguments)
        assert status == 2 and message in printed
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.json*")}


def test_the_tulving_watkins_test_runs_beside_a_measurement_and_resumes(run, server, tmp_path):
    arguments = ("--only", "tulving_watkins,capacity", "--levels", "capacity=2", "--no-control")
    with serve(reading(readers.perfect)) as server:
        arguments += ("--threads", "1", "--out", "a", "--base-url", server.url)
        status, printed = run(*arguments)
        sent = len(server.requests)
        assert run(*arguments, "--reuse", "a")[0] == status == 0
        assert len(server.requests) == sent
    results = load_results(tmp_path / "a")
    assert (results.planned, results.traces[0].n, len(results.cells)) == (19, 16, 3)
    assert "add --running" in printed and "People" not in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--only", "capasity"), "Did you mean 'capacity'"),
        (("--levels", "capacity=9999"), "2,544"),
        (("--bar", "90"), "between 0 and 1"),
        (("--answer", "rank"), "needs the engine"),
        (("--only", "cache_policy"), "engine"),
        (("--preset", "long"), "--window"),
        (("--scenario", "missing.yaml"), "missing.yaml"),
        (("--words", "x.csv"), "tulving_watkins"),
        (("--budget", "5"), "--find-limit"),
        (("--find-limit", "--budget", "1000", "--arms", "written"), "written arm's own requests"),
        (("--grader-base-url", "http://localhost:1/v1"), "needs --grader"),
    ],
)
def test_a_bad_option_is_refused_before_any_request(run, server, tmp_path, arguments, message):
    status, printed = run(*arguments)
    assert status == 2 and message in printed
    assert not server.requests and not list(tmp_path.iterdir())


def test_results_from_a_later_release(run, tmp_path):
    run(*SMALL, "--threads", "1", "--out", "a")
    file = tmp_path / "a/results.json"
    stored = json.loads(file.read_text())
    file.write_text(json.dumps({**stored, "new_field": 1}))
    assert load_results(file).complete
    file.write_text(json.dumps({**stored, "schema_version": 2}))
    with pytest.raises(ValueError, match="Upgrade"):
        load_results(file)


def test_help_imports_nothing_heavy():
    script = "import sys, handover_audit.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"torch", "inspect_ai", "datasets", "numpy", "pydantic", "lm_eval"}


def test_requests_in_flight_together_are_about_different_threads():
    planned = list(
        make_plan(
            Options.parse({"only": "update_depth", "variants": "plain", "threads": 2})
        ).probes(False)
    )
    sent = list(in_lanes(planned, 3))
    assert sorted(probe.id for probe in sent) == sorted(probe.id for probe in planned)
    assert all(len({p.thread for p in sent[at : at + 3]}) == 3 for at in range(len(sent) - 2))
    assert list(in_lanes(planned, 1)) == planned
