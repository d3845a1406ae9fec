"""A run stores its options whole, so they mean the same whatever the defaults become."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import readers
from harnesses import inspect_log

from handover_audit import run_audit
from handover_audit.api import report
from handover_audit.datasets_gen import plan, presets
from handover_audit.results import load_results
from handover_audit.runner.config import load_config
from handover_audit.runner.prepare import prepare

pytestmark = pytest.mark.usefixtures("here", "no_pages")
SMALL = {"only": "update_depth", "variants": "plain", "levels": 3, "threads": 2}


def resolved(**options):
    (audit,) = prepare(load_config(None, {"dry_run": True} | options))
    return audit.plan.stored_options()


@pytest.mark.parametrize(
    ("system", "scenario", "layout"),
    [
        ({"app": "readers:perfect"}, "support", "chat"),
        ({"model": "mockllm/m"}, "lockers", "message"),
    ],
)
def test_naming_a_default_is_the_same_as_leaving_it_out(system, scenario, layout):
    stored = resolved(**system)
    named = {"scenario": scenario, "layout": layout, "seed": 0, "answer": "generate"}
    named |= {"preset": "quick", "arms": ["none", "sheet", "focused"], "only": [*stored["designs"]]}
    assert named.items() <= stored.items() and resolved(**system, **named) == stored
    assert {design["threads"] for design in stored["designs"].values()} == {8}


@pytest.mark.parametrize("source", ["run", "logs"])
def test_threads_are_made_again_after_the_defaults_have_changed(source, monkeypatch):
    if source == "run":
        run_audit(app=readers.first_value, out="run", scenario="lockers", **SMALL)
    else:
        options = SMALL | {"preset": "quick"}
        inspect_log("handover_audit", readers.first_value, "logs", task_args=options)
    report(source, out="before")
    monkeypatch.setitem(presets.PRESETS, "quick", replace(presets.PRESETS["quick"], questions=3))
    monkeypatch.setattr(plan, "DEFAULT_SCENARIO", "medicines")
    report(source, out="after")
    before, after = (Path(each, "report.html").read_text() for each in ("before", "after"))
    assert "given as the answer" in after and after == before
    stored = json.loads(Path("after/results.json").read_text())["options"]
    assert stored == load_results("before").options
    assert stored["designs"]["update_depth"]["questions"] == 1
