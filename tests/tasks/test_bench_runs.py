"""handover_bench in both frameworks, and `run --preset bench`."""

import json

import bench_readers
import inspect_ai
import pytest
from harnesses import (
    chat_api,
    command,
    in_inspect,
    in_lm_eval,
    inspect_log,
    lm_eval_results,
    probes,
)
from stand_in import chat_response, reading, serve

from handover_audit import api, run_audit
from handover_audit.datasets_gen.measurements.bench import Bench
from handover_audit.errors import InputError
from handover_audit.tasks.inspect_ai.scoring import handover

TASK = "handover_bench"


def muddled(messages):
    """Right but for the jobs, where it says nothing that can be read."""
    return bench_readers.reader(bench_readers.perfect, lambda _: "Hmm, well.")(messages)


def test_both_frameworks_give_one_score_with_its_error(tmp_path):
    ours, records = in_inspect(TASK, muddled, tmp_path, {"limit": 20})
    with serve(reading(muddled)) as server:
        theirs, _ = in_lm_eval(TASK, chat_api(server), {"limit": 20})
    assert list(ours) == ["handover_score", "stderr", *Bench.variants, "complete"]
    assert ours["handover_score"] == pytest.approx(0.8)
    assert (ours["rules"], ours["complete"]) == (0, 0)
    assert ours.pop("stderr") == theirs["handover_score_stderr"] > 0
    assert ours.items() <= theirs.items()
    assert len({record["thread"] for record in records}) == 20
    assert {len(request["messages"]) for request in server.requests} == {1}

    assert command("report", tmp_path, "--out", tmp_path / "report") == 3
    score = json.loads((tmp_path / "report/results.json").read_text())["score"]
    assert score["value"] == ours["handover_score"]


def test_inspect_scores_a_log_again(tmp_path):
    log = inspect_log(TASK, muddled, tmp_path, limit=20)
    again = inspect_ai.score(log, handover(), action="overwrite", metrics=None, display="none")
    assert again.results.scores[0].metrics["handover_score"].value == pytest.approx(0.8)


def test_beside_an_audit_it_keeps_its_score_and_stays_out_of_the_verdict(tmp_path, no_pages):
    inspect_log(TASK, muddled, tmp_path, limit=20)
    inspect_log("handover_capacity", muddled, tmp_path, task_args={"threads": 1, "arms": "none"})
    results = api.report(tmp_path, out=tmp_path / "report")
    assert results.score.value == pytest.approx(0.8)
    assert {cell.measurement for cell in results.cells} == {"capacity"}


def failing_one_row():
    unlucky = probes(preset="bench", threads=1)[22].question

    def respond(request):
        if request["messages"][0]["content"].endswith(unlucky):
            return 400, {"error": {"message": "Something broke."}}
        return reading(bench_readers.perfect)(request)

    return respond


def test_a_failed_request_leaves_no_score_in_either(tmp_path, caplog):
    with serve(failing_one_row()) as server:
        theirs, _ = in_lm_eval(TASK, chat_api(server), {"limit": 25})
    assert theirs["handover_score"] is None
    assert "handover_score is null, since 1 of 25 requests failed" in caplog.text
    with serve(failing_one_row()) as server:
        settings = {"limit": 25, "model_base_url": server.url, "model_args": {"api_key": "none"}}
        ours, _ = in_inspect(TASK, "openai-api/local/x", tmp_path, settings)
    assert ours["handover_score"] is None


def test_a_frameworks_own_system_prompt_or_grader_is_refused(tmp_path):
    with serve(reading(muddled)) as server, pytest.raises(InputError, match="system_instruction"):
        lm_eval_results([TASK], chat_api(server), {"system_instruction": "Think.", "limit": 1})
    for name, settings in {
        "system_message": {"system_message": "Think."},
        "grader": {"model_roles": {"grader": "mockllm/model"}},
    }.items():
        log = inspect_log(TASK, muddled, tmp_path, limit=1, **settings)
        assert log.status == "error"
        assert f"{name}: the bench is frozen" in f"{log.error}{log.samples}"


def test_run_shows_the_score_and_no_verdict(here, capsys):
    def mostly_unreadable(messages):
        return bench_readers.reader(lambda _: "", bench_readers.perfect)(messages)

    with serve(reading(mostly_unreadable)) as server:
        arguments = ("--base-url", server.url, "--model", "x", "--threads", 1, "--out", "run")
        assert command("run", "--preset", "bench", *arguments) == 0
    assert len(server.requests) == 100, "no grader, and no early stop"
    screen, results = capsys.readouterr().out, json.loads((here / "run/results.json").read_text())
    assert len(screen.splitlines()) < 20
    for text in (screen, *((here / "run" / f).read_text() for f in ("report.html", "summary.md"))):
        assert "score 20.0 (" in text and "4k tier, a sample" in text and "and so wrong: 80" in text
        assert "Safe" not in text
    assert results["score"]["parts"]["rules"]["value"] == 1
    assert not any(cell["verdict"] for cell in results["cells"])
    assert command("rescore", "run", "--out", "again") == 0
    assert json.loads((here / "again/results.json").read_text())["score"] == results["score"]
    assert command("report", "run", "--out", "gated", "--gate") == 1


def test_run_gives_no_score_for_a_server_that_cuts_prompts(here, capsys):
    def respond(request):
        kept = request["messages"][0]["content"][-4_000:]
        return 200, chat_response("kettle", len(kept) // 4)

    with serve(respond) as server:
        arguments = ("--base-url", server.url, "--model", "x", "--threads", 1)
        assert command("run", "--preset", "bench", *arguments) == 3
    assert "No handover_score" in (screen := capsys.readouterr().out)
    assert "cut long prompts" in screen


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ({"grader": "mockllm/model"}, "--grader"),
        ({"gate": True}, "--gate"),
        ({"find_limit": True}, "--find-limit"),
        ({"until_decided": True}, "--until-decided"),
        ({"system": "Think."}, "system: the bench is frozen"),
        ({"split": "train"}, "Only the test split has a score"),
        ({"app": None, "model": "openai/gpt-4", "tier": "32k"}, "needs a window of 32,000"),
        ({"app": None, "agent": lambda: None}, "agent"),
    ],
)
def test_run_refuses_what_is_not_the_bench(option, complaint):
    with pytest.raises(InputError, match=complaint):
        run_audit(**{"preset": "bench", "app": muddled, "dry_run": True} | option)
