"""Arms and measurements from a file outside the package."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import inspect_ai
import pytest
import readers
from harnesses import chat_api, command, in_inspect, in_lm_eval, inspect_log
from stand_in import reading, serve

from handover_audit import Measurement, compare, register_arm, register_measurement, run_audit
from handover_audit.api import report
from handover_audit.datasets_gen import plugins
from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.errors import InputError
from handover_audit.results import load_results
from handover_audit.tasks.inspect_ai.scoring import handover

pytestmark = pytest.mark.usefixtures("here", "no_pages")
EXAMPLE = Path(__file__).parents[1] / "examples/plugin.py"


@pytest.fixture(autouse=True)
def _forget_plugins(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for registry in (ARMS, MEASUREMENTS):
        monkeypatch.setattr(registry, "_runnable", dict(registry._runnable))
    plugins._load_file.cache_clear()


def needs_reminding(messages):
    reminded = re.findall(r"locker is (\w+)", messages[-1]["content"])
    return reminded[0] if reminded else readers.first_value(messages)


def test_they_are_measured_beside_ours_and_open_without_the_plugin():
    shutil.copy(EXAMPLE, "ours.py")
    with serve(reading(needs_reminding)) as server:
        flags = ["--base-url", server.url, "--model", "m", "--plugin", "ours.py", "--threads", 6]
        assert (
            command("run", *flags, "--scenario=lockers", "--only", "repetition", "--out", "a") == 0
        )
    results = load_results("a")
    assert (results.verdicts["none"], results.verdicts["reminder"]) == ("fail", "inconclusive")
    assert {cell.accuracy for cell in results.cells if cell.arm == "reminder"} == {1}
    Path("ours.py").write_text("raise SystemExit('opening results ran the plugin')")
    script = (
        "import handover_audit as h, handover_audit.api as api;"
        "api.report('a', out='b', gate=True, gate_arm='reminder'); h.rescore('a', out='c');"
        "h.compare('a', 'b', out='d')"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert load_results("b").cells == load_results("c").cells == results.cells
    for page in ("b/report.html", "d/comparison.html"):
        assert all(
            words in Path(page).read_text().lower() for words in ("with reminder", "4 repeats")
        )


def test_opening_results_registers_nothing_and_each_keeps_its_own_words(tmp_path, capsys):
    options = {"plugin": str(EXAMPLE), "only": "repetition", "levels": 4, "threads": 6}
    options |= {"scenario": "lockers", "layout": "message", "questions": 1}
    for out in "ab":
        run_audit(app=needs_reminding, out=out, **options)
    log = inspect_log("handover_audit", needs_reminding, tmp_path / "logs", task_args=options)
    stored = Path("b/results.json")
    stored.write_text(stored.read_text().replace('"gives_answer": false', '"gives_answer": true'))
    del ARMS._runnable["reminder"], MEASUREMENTS._runnable["repetition"]

    first, second = load_results("a"), load_results("b")
    assert "reminder" in first.verdicts and "reminder" not in second.verdicts
    gate = report("logs", out="c", gate=True, gate_arm="reminder").gate
    assert "perfect record" in gate.caveat
    (dropped,) = compare("a", "c", out="d").regressions
    assert dropped == "B has no figure for Repetition at 4 repeats, with a focused sheet"
    assert command("report", "a", "--out=e") == command("compare", "a", "c", "--out=f") == 0
    assert "Repetition" in capsys.readouterr().out
    scorer = handover(**log.eval.scorers[0].options)
    again = inspect_ai.score(log, scorer, action="overwrite", display="none")
    assert again.results.scores[0].metrics["gain_reminder"].value == 1
    assert (ARMS.get("reminder"), MEASUREMENTS.get("repetition")) == (None, None)


def test_both_frameworks_run_them(tmp_path):
    options = {"plugin": str(EXAMPLE), "threads": 2}
    with serve(reading(needs_reminding)) as server:
        theirs, _ = in_lm_eval("handover_repetition", chat_api(server), **options)
    ours, _ = in_inspect("handover_audit", needs_reminding, tmp_path, only="repetition", **options)
    by_name, _ = in_inspect("handover_repetition", needs_reminding, tmp_path, **options)
    for metrics in (theirs, ours, by_name):
        assert (metrics["acc_none_plain_4"], metrics["gain_reminder"]) == (0, 1)


def test_an_entry_point_adds_a_task(tmp_path, monkeypatch):
    shutil.copy(EXAMPLE, "team_fixes.py")
    (info := tmp_path / "team_fixes-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: team-fixes\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[handover_audit.plugins]\nfixes = team_fixes\n")
    monkeypatch.syspath_prepend(tmp_path)
    plugins._load_entry_points.cache_clear()
    options = {"app": needs_reminding, "scenario": "lockers", "only": "repetition", "threads": 1}
    assert list(run_audit(**options).verdicts) == ["none", "sheet", "focused"]
    assert run_audit(arms="reminder", **options).cells[0].accuracy == 1


def test_an_arm_without_a_perfect_record_is_given_no_facts():
    given = []
    register_arm(
        "bare", lambda messages, facts: given.append(facts) or messages, perfect_record=False
    )
    results = run_audit(app=readers.perfect, only="capacity", levels=2, threads=1, arms="bare")
    assert given and not any(given) and not results.arms["bare"].perfect_record


def test_a_variant_may_share_a_name_with_a_cache_policy():
    ours = '{"full": "All", "recent": "Some"}\n    contrasts = (("recent", "full"),)'
    Path("ours.py").write_text(EXAMPLE.read_text().replace('{"plain": ""}', ours))
    options = {"plugin": "ours.py", "only": "repetition", "levels": 4, "arms": "none,reminder"}
    results = run_audit(app=needs_reminding, threads=2, scenario="lockers", **options)
    assert results.gains["reminder"].n == 4
    assert {effect.baseline for effect in results.effects if effect.kind == "variant"} == {"full"}


def test_an_edited_arm_is_asked_again_and_the_others_are_not():
    plugin = Path("fix.py")
    with serve(reading(needs_reminding)) as server:
        options = {"base_url": server.url, "model": "m", "plugin": plugin, "out": "a", "threads": 1}
        options |= {
            "only": "repetition",
            "levels": 1,
            "arms": "none,reminder",
            "scenario": "lockers",
        }
        plugin.write_text(EXAMPLE.read_text().replace("{what} is", "{what}:"))
        assert [cell.accuracy for cell in run_audit(**options).cells] == [0, 0]
        plugin.write_text(EXAMPLE.read_text())
        assert [cell.accuracy for cell in run_audit(**options, reuse="a").cells] == [0, 1]
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("rewrite", "message"),
    [
        (lambda messages, facts: "text", "must return a list"),
        (lambda messages: messages, "raised TypeError"),
    ],
)
def test_a_broken_arm_is_refused_before_any_request(rewrite, message):
    register_arm("broken", rewrite)
    with pytest.raises(InputError, match=message):
        run_audit(app=pytest.fail, arms="broken")
    assert not list(Path().iterdir())


def test_what_cannot_be_registered_is_named():
    with pytest.raises(InputError, match="built-in"):
        register_arm("sheet", lambda messages, facts: messages)
    with pytest.raises(InputError, match=r"lacks: name, levels, title.*threads"):
        register_measurement(type("Empty", (Measurement,), {}))
    Path("idle.py").write_text("")
    for file, message in (("idle.py", "calls neither"), ("absent.py", "no Python file")):
        with pytest.raises(InputError, match=message):
            run_audit(plugin=file)
