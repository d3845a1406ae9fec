import subprocess
import sys
from pathlib import Path

import inspect_ai
import pytest
import readers
from harnesses import in_inspect, inspect_log
from inspect_ai.log import read_eval_log
from inspect_ai.solver import generate

from handover_audit import run_audit
from handover_audit.api import report
from handover_audit.datasets_gen.options import Options
from handover_audit.errors import InputError
from handover_audit.results.logs.find import read_inspect_log
from handover_audit.tasks.inspect_ai.task import framework_task

SMALL = {
    "threads": 2,
    "variants": "plain",
    "arms": "none,sheet",
    "levels": ["0", "1"],
    "questions": 1,
}


def test_epochs_and_a_system_message_change_no_figure(tmp_path):
    once, _ = in_inspect("handover_update_depth", readers.first_value, tmp_path, **SMALL)
    settings = {"epochs": 3, "system_message": "Be kind."}
    name = "handover_audit/handover_update_depth"
    thrice, records = in_inspect(name, readers.first_value, tmp_path, settings, **SMALL)
    assert len(records) == 24
    assert thrice == pytest.approx(once)


def test_a_failed_request_is_an_error_and_not_a_wrong_answer(tmp_path):
    def fails_on_sheets(messages):
        if "Handover" in messages[-1]["content"]:
            raise RuntimeError("no route")
        return readers.perfect(messages)

    metrics, _ = in_inspect(
        "handover_update_depth", fails_on_sheets, tmp_path, {"fail_on_error": False}, **SMALL
    )
    assert (metrics["acc_none"], metrics["acc_sheet"], metrics["errors"]) == (1, None, 4)


TASKS = {
    "handover_capacity": {"threads": 4, "levels": 2, "questions": 1, "arms": "none"},
    "tulving_watkins": {"threads": 1},
}


def evaluated(task, reader, folder, **settings):
    if isinstance(task, str):
        settings["task_args"] = TASKS[task]
    return inspect_log(task, reader, folder, limit=4, max_samples=1, **settings)


@pytest.mark.parametrize(
    ("task", "setting", "status"),
    [
        ("handover_capacity", True, "error"),
        ("handover_capacity", 0.5, "success"),
        ("handover_capacity", False, "success"),
        ("handover_capacity", None, "error"),
        ("tulving_watkins", True, "error"),
    ],
)
def test_fail_on_error(task, setting, status, tmp_path):
    asked = []

    def fails_first(messages):
        asked.append(messages)
        if len(asked) == 1:
            raise RuntimeError("no route")
        return readers.perfect(messages)

    log = evaluated(task, fails_first, tmp_path, fail_on_error=setting)
    assert log.status == status
    if setting is True:
        assert "no route" in log.error.message and len(asked) < 4
    else:
        assert log.results.scores[0].metrics["errors"].value == 1
        (stored,) = read_inspect_log(Path(log.location))
        assert [record.failed for record in stored.records].count(True) == 1


@pytest.mark.parametrize("task", [*TASKS, "task_with"])
def test_a_replaced_solver_is_refused_before_any_request(task, tmp_path):
    asked, settings = [], {"solver": generate()}
    if task == "task_with":
        own = framework_task(Options.parse(TASKS["handover_capacity"] | {"only": "capacity"}))
        task, settings = inspect_ai.task_with(own, **settings), {}
    log = evaluated(task, asked.append, tmp_path, **settings)
    assert "cannot be replaced" in log.error.message
    assert (log.status, asked) == ("error", [])


def test_levels_past_the_window_and_policies_off_the_engine_are_not_measured(tmp_path):
    metrics, _ = in_inspect("handover_eviction", readers.perfect, tmp_path, threads=1, window=1_000)
    assert (metrics["acc_none_start_500"], metrics["acc_none_start_2000"]) == (1, None)
    metrics, _ = in_inspect(
        "handover_cache_policy", readers.perfect, tmp_path, threads=1, questions=1
    )
    assert (metrics["acc_none"], metrics["not_measured"]) == (None, 12)


def test_a_misspelt_parameter_is_refused(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'levels'"):
        in_inspect("handover_capacity", readers.perfect, tmp_path, level=4)


def test_ranking_off_the_engine_is_refused(tmp_path):
    with pytest.raises(AssertionError, match="Ranking needs the engine"):
        in_inspect("handover_capacity", readers.perfect, tmp_path, answer="rank", threads=1)


def test_a_log_names_the_task_its_version_and_its_options(tmp_path):
    log = inspect_log("handover_update_depth", readers.perfect, tmp_path, task_args=SMALL)
    assert log.eval.task_registry_name.endswith("handover_update_depth")
    assert (log.eval.task_version, log.eval.task_args_passed) == (3, SMALL)


def test_the_entry_point_is_light_and_survives_losing_the_private_api():
    script = """
import sys
import inspect_ai
from inspect_ai._util import registry
del registry.registry_add
import handover_audit.tasks.inspect_ai.registration
assert registry.registry_lookup("task", "handover_audit/handover_capacity")
assert not registry.registry_lookup("task", "handover_capacity")
assert not {"torch", "datasets", "lm_eval", "scipy", "transformers"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_log_keeps_a_long_thread_only_if_asked(tmp_path):
    options = {"variants": "neutral", "levels": "100,12000", "threads": 1, "questions": 1}
    for name, wanted, long_kept in (("usual", None, False), ("asked", True, True)):
        given = options | {"arms": "none", "log_prompts": wanted}
        metrics, _ = in_inspect("handover_delay", readers.perfect, tmp_path / name, **given)
        short, long = read_eval_log(next((tmp_path / name).iterdir())).samples
        assert metrics["acc_none"] == 1
        assert "locker holds" in short.messages[0].text
        assert (len(long.model_dump_json()) > 40_000) == long_kept


def test_a_large_run_shares_samples_and_its_log_is_still_whole(tmp_path, no_pages):
    options = {
        "only": "capacity",
        "levels": 2,
        "threads": 125,
        "scenario": "lockers",
        "arms": "none,sheet",
    }
    results = run_audit(app=readers.perfect, out=tmp_path / "run", progress=False, **options)
    assert len(read_eval_log(next((tmp_path / "run/logs").iterdir())).samples) < 10
    assert (results.finished, results.verdicts["none"]) == (250, "pass")
    assert report(tmp_path / "run/logs", out=tmp_path / "again").cells == results.cells
