"""What is particular to lm-eval's chat backends. See also test_both_frameworks.py."""

import asyncio
import json
import threading
from pathlib import Path

import pytest
import readers
from harnesses import chat_api, in_lm_eval, lm_eval_results
from lm_eval.api.model import LM
from lm_eval.api.registry import get_model
from stand_in import chat_response, reading, serve

from handover_audit.datasets_gen.probes import ANSWER_SCHEMA
from handover_audit.errors import InputError
from handover_audit.results.serving.diagnosis import diagnose
from handover_audit.scorers.records import Record

CASES = {
    case["id"]: (case["status"], case["body"])
    for case in json.loads((Path(__file__).parents[1] / "cases/server-responses.json").read_text())
}
DEPTH, EVICTION = "handover_update_depth", "handover_eviction"
SMALL = {"threads": 2, "levels": 1, "variants": "plain", "questions": 1, "facts": 3, "arms": "none"}
LENGTHS = {"threads": 2, "levels": [200, 2_000], "variants": "start", "arms": "none,sheet"}
perfect = reading(readers.perfect)


def message(finish_reason="stop", **fields):
    body = chat_response(None, finish_reason=finish_reason)
    body["choices"][0]["message"] |= fields
    return 200, body


def run(respond, task=DEPTH, options=SMALL, settings=None, **arguments):
    with serve(respond) as server:
        model = chat_api(server, **{"max_retries": 1} | arguments)
        return *in_lm_eval(task, model, settings, **options), server.requests


def past(characters, response):
    return lambda r: response if len(readers.text_of(r["messages"])) > characters else perfect(r)


def test_the_user_s_limit_and_settings_stand():
    settings = {"gen_kwargs": {"max_gen_toks": 50, "temperature": 0.5, "top_k": 3}}
    metrics, _, requests = run(lambda request: CASES["empty-length"], settings=settings)
    assert (metrics["acc_none"], metrics["cut_off"]) == (None, 2)
    assert [(r["max_tokens"], r["temperature"], r["top_k"]) for r in requests] == [(50, 0.5, 3)] * 2


def test_requests_go_as_many_at_once_as_were_asked_for():
    together = threading.Barrier(50, timeout=30)

    def respond(request):
        together.wait()
        return perfect(request)

    metrics, _, _ = run(respond, options=SMALL | {"threads": 50}, num_concurrent=50)
    assert metrics["acc_none"] == 1


def test_it_runs_inside_an_event_loop():
    async def in_a_notebook():
        return run(perfect)[0]

    assert asyncio.run(in_a_notebook())["acc_none"] == 1


@pytest.mark.parametrize("case", [name for name in CASES if name.startswith("gemma4")])
def test_thinking_in_the_text_reaches_the_scorer_whole(case):
    _, records, _ = run(lambda request: CASES[case])
    assert records[0]["raw_reply"] == CASES[case][1]["choices"][0]["message"]["content"]


def test_the_backend_s_own_thinking_marker_is_honoured():
    def respond(request):
        if request["max_tokens"] < 2_000:
            return message("length", content="Hmm. " * 200)
        return message(content=f"Hmm.END {readers.perfect(request['messages'])}")

    metrics, records, _ = run(respond, think_end_token="END")
    assert (metrics["acc_none"], records[0]["reasoning"]) == (1, "Hmm.")


@pytest.mark.parametrize("concurrent", [1, 4])
@pytest.mark.parametrize(
    "refusal", [CASES["overflow-lm-eval"], CASES["groq"], (400, {"error": "Nein."})]
)
def test_a_refusal_for_length_marks_its_level(refusal, concurrent, caplog):
    metrics, records, _ = run(past(4_000, refusal), EVICTION, LENGTHS, num_concurrent=concurrent)
    assert (metrics["acc_none_start_200"], metrics["acc_none_start_2000"]) == (1, None)
    assert {r["status"] for r in records if r["level"] == 2_000} == {"too_long"}
    assert "start at 2,000 is not measured" in caplog.text


def test_an_account_s_cap_marks_its_level_and_is_not_taken_for_a_window():
    metrics, records, _ = run(past(4_000, CASES["groq-413-tpm"]), EVICTION, LENGTHS)
    assert (metrics["acc_none_start_200"], metrics["acc_none_start_2000"]) == (1, None)
    assert diagnose([Record(**each) for each in records]).drops != "rejects"


def failing_after(count, response):
    calls = iter(range(10_000))
    return lambda request: perfect(request) if next(calls) < count else response


def test_running_out_of_credit_is_not_taken_for_length():
    respond = failing_after(4, (400, {"error": "Top up your account."}))
    metrics, _, _ = run(respond, EVICTION, LENGTHS)
    assert (metrics["errors"], metrics["not_measured"]) == (4, 0)


@pytest.mark.parametrize(("answered", "status"), [(0, 401), (0, 400), (3, 500)])
def test_an_api_that_fails_every_prompt_ends_the_run_soon(answered, status):
    with serve(failing_after(answered, (status, {"error": "No, k3y-of-ours."}))) as server:
        model = chat_api(server, max_retries=1, header={"Authorization": "Bearer k3y-of-ours"})
        with pytest.raises(InputError, match=r"not answering.*No, \[hidden\]"):
            in_lm_eval(DEPTH, model, **SMALL | {"threads": 40})
    assert len(server.requests) <= answered + 12  # Six failures, each perhaps with a check.


def test_nothing_is_sent_for_levels_past_the_window(tmp_path):
    settings = {"use_cache": str(tmp_path / "cache")}
    options = LENGTHS | {"levels": 2_000, "window": 1_000}
    metrics, records, requests = run(perfect, EVICTION, options, settings)
    assert (metrics["not_measured"], requests) == (len(records), [])


def test_a_sheet_whose_writing_failed_is_not_scored():
    def respond(request):
        return CASES["deepseek-resource"] if len(request["messages"]) > 1 else perfect(request)

    metrics, _, _ = run(respond, options=SMALL | {"arms": "none,written"})
    assert (metrics["acc_none"], metrics["acc_written"], metrics["errors"]) == (1, None, 2)


@pytest.mark.parametrize(
    ("response", "counted_as"),
    [(CASES["filter-no-content"], "filtered"), (CASES["overflow-lm-eval"], "errors")],
)
def test_tulving_trials_go_unscored_too(response, counted_as):
    options = {"threads": 1, "control": False}
    metrics, _, _ = run(lambda request: response, "tulving_watkins", options)
    assert (metrics[counted_as], metrics["pooled_neither_4"]) == (16, None)


@pytest.mark.parametrize("template", [False, True])
@pytest.mark.parametrize("answer", ["generate", "structured"])
def test_anthropic_chat(monkeypatch, template, answer):
    def respond(request):
        if not all(stop and stop.strip() for stop in request["stop_sequences"]):
            return CASES["null-stop"]
        said = readers.perfect([{"content": m["content"][0]["text"]} for m in request["messages"]])
        text = json.dumps({"answer": said}) if answer == "structured" else said
        content = [{"type": "thinking", "thinking": "Hmm."}, {"type": "text", "text": text}]
        usage = {"input_tokens": 5, "cache_read_input_tokens": 95}
        return 200, {"model": "c-1", "content": content, "stop_reason": "end_turn", "usage": usage}

    monkeypatch.setenv("ANTHROPIC_API_KEY", "stand-in-key")
    with serve(respond) as server:
        model = get_model("anthropic-chat")(base_url=f"{server.url}/messages", model="c")
        settings = {"apply_chat_template": template}
        metrics, records = in_lm_eval(DEPTH, model, settings, **SMALL, answer=answer)
    assert metrics["acc_none"] == 1
    assert (records[0]["served_model"], records[0]["prompt_tokens"]) == ("c-1", 100)
    assert "response_format" not in server.requests[0]


def test_use_cache_warns_once_and_keeps_no_failure(tmp_path, caplog):
    settings = {"use_cache": str(tmp_path / "cache")}
    responses = [CASES["deepseek-resource"], CASES["filter-no-content"]]
    first, _, _ = run(lambda request: responses.pop(), settings=settings)
    assert (first["errors"], first["filtered"]) == (1, 1)
    assert caplog.text.count("--use_cache finds a reply by its prompt") == 1
    second, _, requests = run(perfect, settings=settings)
    assert (second["errors"], second["filtered"], len(requests)) == (0, 1, 1)


def test_a_model_swapped_mid_run_is_named(caplog):
    names = iter(["a", "b"])
    with serve(lambda request: (200, perfect(request)[1] | {"model": next(names)})) as server:
        results = lm_eval_results([DEPTH], chat_api(server), **SMALL)
    assert results["configs"][DEPTH]["metadata"]["handover_served_models"] == ["a", "b"]
    assert "answered as 2 models" in caplog.text


def test_another_task_s_requests_stay_lm_eval_s(tmp_path):
    (tmp_path / "rows.jsonl").write_text(json.dumps({"text": "Capital?"}))
    task = {
        "task": "capitals",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(tmp_path / "rows.jsonl")}},
        "test_split": "test",
        "doc_to_text": "text",
        "doc_to_target": "I don't know.",
        "metric_list": [{"metric": "exact_match"}],
    }
    (tmp_path / "capitals.yaml").write_text(json.dumps(task))
    with serve(perfect) as server:
        settings = {"apply_chat_template": True}
        tasks = ["capitals", DEPTH]
        results = lm_eval_results(tasks, chat_api(server), settings, str(tmp_path), **SMALL)
    assert results["results"][DEPTH]["acc_none,none"] == 1
    (text,) = results["samples"]["capitals"][0]["resps"][0]
    assert (type(text), text) == (str, "I don't know.")


STRUCTURED = SMALL | {"answer": "structured"}
in_json = reading(lambda messages: json.dumps({"answer": readers.perfect(messages)}))


def test_a_structured_answer_is_asked_for_by_schema():
    metrics, records, requests = run(in_json, options=STRUCTURED)
    assert metrics["acc_none"] == 1 and records[0]["structured"]
    assert requests[0]["response_format"]["json_schema"]["schema"] == ANSWER_SCHEMA
    assert "Reply with JSON alone" in requests[0]["messages"][-1]["content"]


class Continuer(LM):
    """Has no chat template: lays JSON out over several lines, and writes on until it is stopped."""

    def generate_until(self, requests):
        texts = []
        for context, arguments in (request.args for request in requests):
            prompt, _, prefix = context.rpartition("\n")
            assert prefix == "Answer:"
            answer = json.dumps({"answer": readers.versions(prompt)[-1]}, indent=2)
            texts.append(f"\n{answer}\n{prompt}".split(*arguments["until"])[0])
        return texts

    loglikelihood = loglikelihood_rolling = None


def test_neither_the_prefix_nor_the_stop_string_spoils_json():
    metrics, records = in_lm_eval(DEPTH, Continuer(), **STRUCTURED)
    assert metrics["acc_none"] == 1
    assert all(json.loads(r["raw_reply"]) == {"answer": r["answer"]} for r in records)


@pytest.mark.parametrize("task", [f"{DEPTH}_ranked", "tulving_watkins", "tulving_watkins_ranked"])
def test_tasks_that_cannot_answer_in_json_say_so(task):
    with pytest.raises(InputError, match=f'{task} cannot take "answer": "structured"'):
        in_lm_eval(task, Continuer(), answer="structured")
