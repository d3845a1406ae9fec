"""What a run did not put to the test, from what was sent and seen."""

import html
import json
from typing import get_args

import memories
import pytest
from harnesses import command, inspect_log, probes
from inspect_ai.model import get_model
from report.simulated_results import right, simulate
from stand_in import serve

from handover_audit import run_audit
from handover_audit.api import report
from handover_audit.datasets_gen.measurements.base import Risk
from handover_audit.report.fixes import what_fixes
from handover_audit.report.limits import limit_rows
from handover_audit.report.overview import is_safe
from handover_audit.tasks.inspect_ai.task import Options, framework_task

pytestmark = pytest.mark.usefixtures("here", "no_pages")
BURIED = {"only": "update_depth", "variants": "buried", "levels": 1, "threads": 6}
SMALL = BURIED | {"arms": "none", "bar": 0.5}


def test_one_message_tests_no_memory_and_its_lines_are_called_lines():
    def reads_its_message(messages):
        return memories.Keeps().read([messages[-1]["content"]], messages[-1]["content"])

    asked = run_audit(app=reads_its_message, layout="message", gate=True, **SMALL)
    assert asked.gate.passed and "turns" in asked.untested
    assert is_safe(asked).headline.startswith("Passed what was run")
    assert "A change was tested up to 40 lines back." in is_safe(asked).details
    assert run_audit(app=reads_its_message, scenario="lockers", **SMALL).verdicts["none"] == "fail"


def test_a_dataset_of_single_messages_is_told_in_turns():
    flags = ["--only=update_depth", "--variants=buried", "--levels=1", "--threads=6"]
    assert command("generate", *flags, "--arms=none,sheet", "--out=rows") == 0
    for kind, verdict in ((memories.LastMessageOnly, "fail"), (memories.Keeps, "pass")):
        results = run_audit(app=memories.as_application(kind), dataset="rows", bar=0.5)
        assert results.verdicts == {"none": verdict, "sheet": "pass"}
        assert "turns" not in results.untested


@pytest.mark.parametrize("name", ["openai-api/svc/m", "openai/m"])
def test_inspect_gives_an_endpoint_turns_and_the_commonplace_faults(name, here):
    with serve(memories.as_endpoint(memories.LastMessageOnly)) as server:
        settings = {"responses_api": False} if name == "openai/m" else {}
        model = get_model(name, base_url=server.url, api_key="none", **settings)
        options = {"scenario": "lockers", "threads": 1, "questions": 1, "arms": "none"}
        log = inspect_log("handover_audit", model, here / "logs", task_args=options)
    assert log.results.scores[0].metrics["update_depth/acc_none"].value == 0
    assert report("logs", out="report").untested == []


def test_a_task_made_before_its_model_is_not_run_as_one_message(here):
    task = framework_task(Options.parse(BURIED | {"layout": "message"}))
    assert inspect_log(task, "handover-app/readers:perfect", here).status == "success"
    inspect_log(task, lambda messages: "", here)
    log = inspect_log(framework_task(Options.parse(BURIED)), "handover-app/readers:perfect", here)
    assert "each thread as one message" in log.error.message


def test_a_bare_model_keeps_the_essays_rows():
    work = run_audit(model="openai/gpt-4o-mini", preset="essay", arms="none", dry_run=True)
    rows = probes(preset="essay", arms="none")
    assert (work.requests, work.prompt_tokens) == (len(rows), sum(row.tokens for row in rows))


@pytest.mark.parametrize("shown", [json.dumps, html.escape, str.upper, lambda text: None])
def test_a_history_that_is_only_laid_out_otherwise_was_not_compacted(shown):
    class Conversation(memories.as_agent(memories.Keeps)):
        def context(self):
            return shown(super().context())

    assert "compaction" in run_audit(agent=Conversation, **SMALL).untested


def test_a_summary_of_unchanged_facts_alone_does_not_test_compaction():
    agent, options = memories.as_agent(memories.Compacts), SMALL | {"only": "delay", "levels": 900}
    assert "compaction" in run_audit(agent=agent, **options | {"variants": "neutral"}).untested
    assert "compaction" not in run_audit(agent=agent, **options | {"variants": "updated"}).untested


def test_a_cell_whose_replies_cannot_be_read_tests_nothing():
    def mumbles_when_buried(probe, content):
        return "Hmm, things." if probe.variant == "buried" and probe.thread_index else probe.answer

    assert "distance" in simulate(mumbles_when_buried, only="update_depth").results.untested
    assert "distance" not in simulate(right, only="update_depth").results.untested


def test_a_perfect_record_is_never_the_systems_own_pass():
    app = memories.as_application(memories.LastMessageOnly)
    alone = run_audit(app=app, **SMALL | {"arms": "sheet"})
    assert alone.untested == [
        risk
        for risk in get_args(Risk)
        if risk not in ("compaction", "rules", "progress", "returning_users", "other_users")
    ]
    assert is_safe(alone).status == "inconclusive"
    fix = what_fixes(run_audit(app=app, **SMALL | {"arms": "none,sheet"}))
    assert (fix.status, fix.headline) == (
        "inconclusive",
        "With a perfect record, the sheet would pass",
    )


def test_a_run_that_passes_everywhere_is_nowhere_undecided():
    results = simulate(right, only="delay,eviction", arms="none", bar=0.5).results
    assert [row.answers["none"].status for row in limit_rows(results)] == ["pass", "pass"]
