"""Files as a release stored them. They must open in every later one, so never write them again."""

import json
import shutil
from pathlib import Path

import pytest
from harnesses import command, probes

from handover_audit import Sheet
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.results import load_results, probe_frame
from handover_audit.results.logs.task_log import logged_plan


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(
        shutil.copytree(Path(__file__).parents[0] / "cases/stored/v1", tmp_path / "v1")
    )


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


def test_dataset_and_records():
    rows = probes(dataset="dataset", only="capacity")
    assert len(rows) == 4
    assert {probe.id for probe in rows} == set(probe_frame("run").id)
    assert all(probe.answer in probe.content().messages[-1]["content"] for probe in rows)


def test_the_plan_in_a_frameworks_log():
    stamp = logged_plan(json.loads(Path("plan-in-a-log.json").read_text()))
    assert (stamp.planned, stamp.arms) == ({"capacity.lookalike.2": 4}, ["none", "sheet"])


def test_results_open_and_can_be_reported_again():
    stored = load_results("run")
    assert ([cell.n for cell in stored.cells], stored.traces[0].n) == ([2, 2], 16)
    status = command("report", "run", "--out", "again")
    again = load_results("again")
    assert (status, again.cells, again.traces) == (0, stored.cells, stored.traces)
