"""Files as a release stored them. They must open in every later one, so never write them again."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from harnesses import command, probes

from handover_audit import rescore
from handover_audit.api import report
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.handover.sheet import Sheet
from handover_audit.results import load_results, probe_frame
from handover_audit.results.logs.task_log import logged_plan
from handover_audit.scorers.records import Record
from handover_audit.stored import load

STORED = Path(__file__).parent / "cases/stored"


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "v1", tmp_path / "v1"))


def stored_then(traces):
    """Version 1 stored no lead, which a rebuilt trace gains."""
    return [trace.model_copy(update={"lead": None}) for trace in traces]


def test_scenario():
    scenario = load_scenario("scenario.yaml")
    assert (len(scenario.subjects), list(scenario.aliases)) == (
        4,
        ["saw", "drill", "plane", "chisel"],
    )


def test_sheet():
    sheet = Sheet.load("sheet.json")
    assert sheet.render().splitlines()[1:-1] == ["Ann has a drill."]
    assert len(sheet.history) == 4


def test_sheet_with_several_values_and_a_doubt():
    sheet = Sheet.load(STORED / "v2/sheet-with-doubt.json")
    assert sheet.render().splitlines()[1:-1] == ["Unsicher: Ann's tool is drill, plane."]
    assert [(str(change.at), change.source) for change in sheet.history[:2]] == [
        ("2026-03-04", "m1"),
        ("2026-03-05 09:30:00+00:00", 2),
    ]


def test_dataset_and_records():
    rows = probes(dataset="dataset", only="capacity")
    assert len(rows) == 4
    assert {probe.id for probe in rows} == set(probe_frame("run").id)
    assert all(probe.answer in probe.content().messages[-1]["content"] for probe in rows)


def test_the_plan_in_a_frameworks_log():
    stamp = logged_plan(json.loads(Path("plan-in-a-log.json").read_text()), "a log")
    assert (stamp.planned, stamp.arms) == ({"capacity.lookalike.2": 4}, ["none", "sheet"])


def test_results_open_and_can_be_reported_again():
    stored = load_results("run")
    assert ([cell.n for cell in stored.cells], stored.traces[0].n) == ([2, 2], 16)
    status = command("report", "run", "--out", "again")
    again = load_results("again")
    assert (status, again.cells, stored_then(again.traces)) == (0, stored.cells, stored.traces)
    assert again.traces[0].lead.value == 0


def test_a_released_run_resumes(monkeypatch):
    Path("app.py").write_text(
        "asked = []\ndef reply(messages):\n    asked.append(1)\n    return 'saw'\n"
    )
    # The release's application is not kept, only its digest.
    monkeypatch.setattr("handover_audit.systems.system.code_digest", lambda code: "5d81a0e7e60d")
    monkeypatch.delitem(sys.modules, "app", raising=False)
    before = load_results("run")
    _, *arguments = *shlex.split(before.command), "--reuse", "run"
    assert command(*arguments) == 0
    assert load_results("run").cells == before.cells and "app" not in sys.modules
    assert command(*arguments, "--threads", 2) == 0
    assert len(sys.modules.pop("app").asked) == 4 + 2 * 16
    assert load_results("run").finished == 40


def test_a_released_run_keeps_the_defaults_that_it_began_with(monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "v1-defaults", "defaults"))
    monkeypatch.delitem(sys.modules, "app", raising=False)
    before = load_results("run")
    assert command(*shlex.split(before.command)[1:], "--reuse", "run") == 0
    after = load_results("run")
    assert [(c.key, c.n) for c in after.cells] == [(c.key, c.n) for c in before.cells]
    assert "app" not in sys.modules


def test_a_released_run_that_finished_is_kept_and_asked_again_under_todays_defaults(monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "v1-defaults", "defaults"))
    monkeypatch.delitem(sys.modules, "app", raising=False)
    before = load_results("run")
    assert command(*shlex.split(before.command)[1:]) == 0
    assert sys.modules.pop("app") and load_results("run").scenario == "support"
    assert load_results("run/earlier/001").cells == before.cells and "turns" in before.untested


def test_version_2(monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "v2", "v2"))
    assert Sheet.load("sheet.json").render() == "[Stand]\nAnn hat drill.\n[Ende]"
    assert {probe.id for probe in probes(dataset="dataset")} == set(probe_frame("run").id)
    stamp = logged_plan(json.loads(Path("plan-in-a-log.json").read_text()), "a log")
    assert stamp.planned == {"update_depth.buried.1": 2}
    stored = load_results("run")
    assert (stored.grader.settled, [cell.accuracy for cell in stored.cells]) == (2, [1, 1])
    assert report("run", out="again").cells == stored.cells
    assert [cell.outcomes["unclear"] for cell in rescore("run", out="rules").cells] == [1, 0]


def test_a_released_run_is_rescored():
    corrected = (
        Path("scenario.yaml").read_text().replace("plane,", "{name: plane, aliases: [jack]},")
    )
    Path("corrected.yaml").write_text(corrected)
    journal = Path("run/probes.jsonl")
    journal.write_text(journal.read_text().replace('"reply":"saw"', '"reply":"a jack"', 1))
    results = rescore("run", out="again", scenario="corrected.yaml")
    assert [cell.accuracy for cell in results.cells] == [1, 0.5]
    assert stored_then(results.traces) == load_results("run").traces


@pytest.mark.parametrize(
    ("stored", "meaning"),
    [
        ({"id": "capacity.x#3"}, {"id": "capacity.x", "epoch": 3, "purpose": "grid"}),
        ({"id": "diagnosis.side.start.40.of900.t0.ab"}, {"purpose": "side"}),
        ({"thread_index": 3_000_000_000}, {"purpose": "search"}),
        ({"status": "too_long", "detail": "lm-eval would cut the prompt"}, {"sent": False}),
        ({"status": "too_long", "detail": "context length exceeded"}, {"sent": True}),
    ],
)
def test_what_version_1_records_implied_becomes_a_field(stored, meaning):
    first = json.loads(Path("run/probes.jsonl").read_text().splitlines()[0])
    record = load(Record, first | stored, "a record")
    assert record.model_dump(include={*meaning, "format_version"}) == meaning | {
        "format_version": 2
    }


def test_a_run_with_findings_and_resolved_options(monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "v2-findings", "findings"))
    stored = json.loads(Path("run/results.json").read_text("utf-8"))
    for results in (load_results("run"), report("run", out="again")):
        opened = results.model_dump(mode="json")
        assert opened["findings"] == stored["findings"] != []
        assert opened["untested"] == stored["untested"] != []
        assert opened["options"].items() >= stored["options"].items()


def test_a_run_through_the_proxy(monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "v2-proxy", "proxy"))
    stored = json.loads(Path("run/results.json").read_text("utf-8"))
    for results in (load_results("run"), report("run", out="again")):
        opened = results.model_dump(mode="json")
        for name in ("spending", "compaction_threshold", "left_out"):
            assert opened[name] == stored[name] and stored[name]
        assert [cell.accuracy for cell in results.cells] == [c["accuracy"] for c in stored["cells"]]
