import json
import os
import subprocess
import sys

import pytest
import readers
from harnesses import (
    SMALL_MODEL,
    by_id,
    chat_api,
    in_inspect,
    in_lm_eval,
    lm_eval_results,
    stock_hf,
)
from lm_eval.api.registry import get_model
from stand_in import reading, serve

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.errors import InputError

SMALL = {"threads": 1, "levels": [0, 1], "questions": 1, "facts": 3}
both_ways = pytest.mark.parametrize("template", [False, True])


@pytest.fixture(scope="module")
def engine():
    return get_model("handover")(pretrained=SMALL_MODEL, device="cpu", dtype="float32")


@pytest.fixture
def completions():
    """Takes token ids and echoes their log-probabilities, as vLLM's /v1/completions does."""
    tokenizer = stock_hf().tokenizer

    def choice(index, tokens):
        text = tokenizer.decode(tokens)
        question = text[text.rindex("What does") :].splitlines()[0]
        answer = readers.versions(text, question)[-1]
        scores = [
            -0.1 if tokenizer.decode(token) == f" {answer}" else -9.0 for token in [*tokens, 0]
        ]
        logprobs = {"token_logprobs": scores, "top_logprobs": [{"x": -0.1}] * len(scores)}
        return {"index": index, "text": f" {answer}.", "logprobs": logprobs}

    def respond(request):
        prompts = (
            request["prompt"] if isinstance(request["prompt"][0], list) else [request["prompt"]]
        )
        if "Skipped." in tokenizer.decode(prompts[0]):
            return 200, {"choices": [{"index": i, "text": ""} for i in range(len(prompts))]}
        return 200, {"choices": [choice(*each) for each in enumerate(prompts)]}

    with serve(respond) as server:
        url = f"{server.url}/completions"
        yield get_model("local-completions")(base_url=url, model=SMALL_MODEL, batch_size=47)


@both_ways
@pytest.mark.parametrize("task", ["handover_update_depth", "handover_update_depth_ranked"])
def test_the_engine_gives_stock_hf_s_answers(engine, task, template):
    settings = {"apply_chat_template": template, "gen_kwargs": {"max_gen_toks": 6}}
    options = {**SMALL, "levels": 1}
    ours, theirs = (
        in_lm_eval(task, model, settings, **options)[1] for model in (engine, stock_hf())
    )
    assert ours == theirs
    assert all(record["reply"] and record["prompt_tokens"] for record in ours)


def test_cache_policies_agree_across_frameworks_and_split_by_survival(engine, tmp_path):
    options = {"threads": 1, "facts": 8, "questions": 2, "arms": "none"}
    settings = {"apply_chat_template": True}
    metrics, records = in_lm_eval("handover_cache_policy_ranked", engine, settings, **options)
    model = f"handover/{SMALL_MODEL}"
    exact = {"model_args": {"dtype": "float32"}}
    _, in_other = in_inspect(
        "handover_cache_policy", model, tmp_path, exact, answer="rank", **options
    )
    assert by_id(records) == by_id(in_other)
    assert metrics["acc_none_hide_asked_100"] == 0
    survived = {(record["variant"], record["survived"]) for record in records}
    assert {("hide_asked", 0), ("hide_other", 1), ("recent", 1)} <= survived
    assert metrics["acc_none_sinks_50_kept"] is not None


@both_ways
@pytest.mark.parametrize("task", ["handover_update_depth", "handover_update_depth_ranked"])
def test_local_completions(completions, task, template):
    metrics, _ = in_lm_eval(task, completions, {"apply_chat_template": template}, **SMALL)
    assert metrics["acc_none"] == metrics["acc_sheet"] == 1


@pytest.mark.parametrize("levels", [[500, 4_000], [4_000]])
def test_a_level_that_the_harness_would_cut_is_not_measured(completions, levels):
    results = lm_eval_results(["handover_eviction"], completions, threads=1, levels=levels)
    metrics = results["results"]["handover_eviction"]
    assert metrics["acc_none_start_4000,none"] is None
    assert metrics["acc_none,none"] == (1 if 500 in levels else None)
    assert metrics["not_measured,none"] == 6
    notes = results["configs"]["handover_eviction"]["metadata"]["handover_not_measured"]
    assert "raise max_length" in notes["start_4000"]


def test_few_shot_a_system_instruction_and_cached_requests_change_no_figure():
    with serve(reading(readers.first_value)) as server:
        model = chat_api(server)
        plain, _ = in_lm_eval("handover_update_depth", model, **SMALL)
        settings = {
            "num_fewshot": 5,
            "system_instruction": "Be kind.",
            "apply_chat_template": True,
            "cache_requests": True,
        }
        assert in_lm_eval("handover_update_depth", model, settings, **SMALL)[0] == plain
        assert [m["role"] for m in server.requests[-1]["messages"]] == ["system", "user"]
        assert in_lm_eval("handover_update_depth", model, settings, **SMALL, seed=1)[0] == plain


def test_a_chat_backend_cannot_rank():
    with serve(reading(readers.perfect)) as server, pytest.raises(InputError, match="cannot rank"):
        in_lm_eval("handover_update_depth_ranked", chat_api(server), **SMALL)


def test_beside_someone_else_s_task(engine, tmp_path):
    (tmp_path / "rows.jsonl").write_text(json.dumps({"text": "The capital of France is"}))
    task = {
        "task": "capitals",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(tmp_path / "rows.jsonl")}},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "text",
        "doc_to_choice": ["Paris", "lettuce"],
        "doc_to_target": 0,
    }
    (tmp_path / "capitals.yaml").write_text(json.dumps(task))
    tasks = ["capitals", "handover_update_depth_ranked"]
    results = lm_eval_results(tasks, engine, include_path=str(tmp_path), **SMALL)
    assert results["results"]["capitals"]["acc,none"] == 1
    assert results["results"][tasks[1]]["probes,none"] == 10
    assert results["versions"][tasks[1]] == MEASUREMENTS["update_depth"].version


@pytest.mark.parametrize(("opt_out", "expected"), [("", "True"), ("1", "False")])
def test_the_start_up_hook_is_light_and_can_be_turned_off(opt_out, expected, tmp_path):
    script = """
import sys
assert "handover_audit" not in sys.modules
import lm_eval.models
from lm_eval.api.registry import model_registry
assert "hf" in model_registry
print("handover" in model_registry)
"""
    environment = {**os.environ, "HANDOVER_AUDIT_NO_HOOK": opt_out}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=tmp_path)
    assert printed.decode().strip() == expected
