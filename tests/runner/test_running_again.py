"""A verdict is about the system as it is today."""

import sys
from pathlib import Path

import pytest
import readers
from harnesses import command
from stand_in import chat_response, reading, serve

from handover_audit import run_audit
from handover_audit.results import load_results

pytestmark = pytest.mark.usefixtures("here", "no_pages")
SMALL = ["--scenario=lockers", "--only=update_depth", "--variants=plain", "--levels=1"]
SMALL += ["--arms=none", "--threads=6", "--bar=0.5", "--gate"]


@pytest.fixture
def served():
    """An endpoint whose reader can be changed under its name."""
    with serve(lambda request: server.respond(request)) as server:
        server.respond = reading(readers.perfect)
        server.run = lambda *more: command(
            "run", "--base-url", server.url, "--model=m", "--max-retries=0", *SMALL, *more
        )
        yield server


@pytest.mark.parametrize("out", [[], ["--out=audit"]])
def test_a_model_that_changed_under_its_name_is_asked_again(served, out):
    assert served.run(*out) == 0
    served.respond = reading(readers.first_value)
    assert served.run(*out) == 1
    (folder,) = (each.parents[2] for each in Path().glob("**/earlier/001/results.json"))
    assert load_results(folder).taken_over is None
    assert load_results(folder / "earlier/001").verdicts == {"none": "pass"}


def test_a_broken_import_leaves_no_passing_report(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("its_reader.py").write_text("from readers import perfect\n")
    Path("app.py").write_text("from its_reader import perfect as reply\n")
    assert command("run", "--app=app.py:reply", *SMALL, "--out=audit") == 0
    Path("its_reader.py").write_text("raise RuntimeError('broken')\n")
    del sys.modules["its_reader"]
    assert command("run", "--app=app.py:reply", *SMALL, "--out=audit") == 2
    assert not Path("audit/summary.md").exists() and not load_results("audit").complete
    assert Path("audit/earlier/001/summary.md").exists()


def fails_from(served, count):
    def respond(request):
        if len(served.requests) > count:
            return 500, {"error": {"message": "down"}}
        return 200, chat_response(readers.perfect(request["messages"]))

    served.respond = respond


def test_an_unfinished_run_says_what_it_took_over(served, capsys):
    fails_from(served, 4)
    assert served.run("--out=audit", "--max-connections=1") == 3
    served.respond, before = reading(readers.perfect), len(served.requests)
    assert served.run("--out=audit") == 0
    taken = load_results("audit").taken_over
    assert (len(served.requests) - before, taken.replies) == (2, 4) and taken.since < taken.until
    pages = [Path("audit", name).read_text() for name in ("report.html", "summary.md")]
    assert all("4 replies, up to" in text for text in [*pages, capsys.readouterr().out])


def test_an_interrupted_second_run_never_takes_the_first_ones_replies(served):
    assert served.run("--out=audit") == 0
    fails_from(served, len(served.requests) + 1)
    assert served.run("--out=audit", "--max-connections=1") == 3
    served.respond = reading(readers.first_value)
    assert served.run("--out=audit") == 1
    assert load_results("audit").taken_over.replies == 1


@pytest.mark.parametrize("out", ["audit", "other"])
def test_reuse_takes_a_finished_runs_replies(served, out):
    assert served.run("--out=audit") == 0
    assert served.run(f"--out={out}", "--reuse=audit", "--threads=8") == 0
    assert (len(served.requests), load_results(out).taken_over.replies) == (8, 6)


def test_a_gate_that_ended_at_a_failure_is_asked_again(served):
    deciding = ["--out=audit", "--until-decided", "--threads=40", "--bar=0.7"]
    served.respond = reading(readers.first_value)
    assert (served.run(*deciding), len(served.requests)) == (1, 6)
    served.respond = reading(readers.perfect)
    assert served.run(*deciding) == 0


@pytest.mark.parametrize("deciding", [False, True])
def test_a_run_stops_once_most_replies_cannot_be_read(deciding, capsys):
    calls = []

    def mumbles(messages):
        calls.append(messages)
        return "Her favourite things."

    options = {"preset": "standard", "only": "update_depth", "until_decided": deciding}
    results = run_audit(app=mumbles, out="audit", threads=40, arms="none", **options)
    assert results.ended_early == "unreadable" and 50 <= len(calls) < 100
    assert "Run again with --grader" in Path("audit/summary.md").read_text()
    run_audit(app=mumbles, out="audit", threads=40, arms="none", **options)
    assert load_results("audit").taken_over is None
