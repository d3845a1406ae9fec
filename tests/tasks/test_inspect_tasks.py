import subprocess
import sys

import inspect_ai
import pytest
import readers
from harnesses import in_inspect, mock_model

from handover_audit.errors import InputError

SMALL = {"threads": 2, "levels": ["0", "1"], "questions": 1}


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

    metrics, _ = in_inspect("handover_update_depth", fails_on_sheets, tmp_path, **SMALL)
    assert (metrics["acc_none"], metrics["acc_sheet"], metrics["errors"]) == (1, None, 4)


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
    (log,) = inspect_ai.eval(
        "handover_update_depth",
        model=mock_model(readers.perfect),
        task_args=SMALL,
        log_dir=str(tmp_path),
        display="none",
    )
    assert log.eval.task_registry_name.endswith("handover_update_depth")
    assert (log.eval.task_version, log.eval.task_args_passed) == (1, SMALL)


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
