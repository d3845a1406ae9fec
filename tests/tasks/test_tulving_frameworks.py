import math
import re

import inspect_ai
import pytest
from harnesses import SMALL_MODEL
from lm_eval.api.model import LM
from stand_in import chat_response, serve
from tasks.tulving_runs import in_inspect, in_lm_eval

from handover_audit.datasets_gen.streams import stream
from handover_audit.datasets_gen.tulving.options import TulvingOptions
from handover_audit.datasets_gen.tulving.trials import plan_trials
from handover_audit.errors import InputError
from handover_audit.results.tulving.traces import build_traces
from handover_audit.tasks.inspect_ai.tulving import build_tulving_task


def reply_to(messages):
    """Depends on the whole chat, so any difference between frameworks changes the replies."""
    targets = re.findall(r"^(\w+) (?:rhymes|is associated) with", messages[0][1], re.MULTILINE)
    cue = re.findall(r'"(\w+)"', messages[-1][1])[-1]
    word = stream(messages).choice([*targets, cue, "zebra", "none"])
    return f"<think>Hm.</think> It is {word}."


def respond(request):
    messages = [(message["role"], message["content"]) for message in request["messages"]]
    if request["model"] == "no-second-turn" and len(messages) > 1:
        return 400, {"error": {"message": "No."}}
    return 200, chat_response(reply_to(messages))


@pytest.fixture
def url(monkeypatch):
    monkeypatch.setenv("MOCK_API_KEY", "unused")
    with serve(respond) as server:
        yield server.url


@pytest.mark.parametrize("probes", ["successive", "independent"])
def test_both_frameworks_agree_on_the_same_replies(tmp_path, url, probes):
    options = {"threads": 2, "control": probes == "successive"}
    options["independent"] = probes == "independent"
    records, metrics = in_inspect(
        tmp_path, "openai-api/mock/m", options, model_base_url=url, max_connections=4
    )
    their_records, their_metrics = in_lm_eval(
        "local-chat-completions",
        options,
        model_args={"model": "m", "base_url": f"{url}/chat/completions"},
        apply_chat_template=True,
    )

    def judged(record):  # Inspect moves thinking out of the reply.
        return record.model_dump(exclude={"replies", "raw_replies"})

    assert list(map(judged, records)) == list(map(judged, their_records))
    assert len({outcome for record in records for outcome in record.outcomes}) == 5
    assert {name: their_metrics[name] for name in metrics} == {
        name: None if math.isnan(value) else value for name, value in metrics.items()
    }
    assert f"{probes} probes" in their_metrics["alias"]
    assert build_traces(records)[0].encodings["pooled"].neither.value == metrics["pooled_neither_4"]


def test_a_failed_request_is_counted_and_not_scored(tmp_path, url):
    records, metrics = in_inspect(
        tmp_path,
        "openai-api/mock/no-second-turn",
        {},
        model_base_url=url,
        limit=4,
        fail_on_error=False,
    )
    assert [(len(record.replies), record.cell) for record in records] == [(1, None)] * 4
    assert metrics["errors"] == 4
    assert math.isnan(metrics["pooled_neither_4"])


def test_a_resumed_run_asks_only_what_is_missing(tmp_path, url):
    options = TulvingOptions(threads=1)
    trials, journal = plan_trials(options), []
    task = build_tulving_task(trials, trials[:3], lambda r: journal.append(r) or r)
    records, _ = in_inspect(tmp_path, "openai-api/mock/m", {}, task, model_base_url=url)
    assert {record.id for record in records} == {trial.id for trial in trials[:3]}
    assert sorted(journal, key=lambda record: record.id) == records


def test_ranking_needs_a_backend_that_ranks(tmp_path):
    (log,) = inspect_ai.eval(
        "tulving_watkins",
        model="mockllm/model",
        task_args={"answer": "rank", "threads": 1},
        log_dir=str(tmp_path),
        display="none",
        limit=1,
    )
    assert "Ranking needs the engine" in log.error.message
    with pytest.raises(InputError, match="tulving_watkins_ranked ranks"):
        in_lm_eval(Repeater(), {"answer": "rank"})


class Repeater(LM):
    """Prefers what it said before, and otherwise the first word of the study list."""

    max_length = 4096

    def loglikelihood(self, requests):
        scores = []
        for context, ending in (request.args for request in requests):
            said = re.findall(r"The word is (\w+)", context)
            liked = said[0] if said else re.search(r"\n\n(\w+)", context)[1]
            scores.append((float(ending.strip(" .") == liked) - 1, False))
        return scores

    def generate_until(self, requests):
        return [""] * len(requests)

    def loglikelihood_rolling(self, requests):
        raise NotImplementedError


def test_the_ranked_second_probe_follows_the_models_own_first_reply():
    options = {"threads": 1, "control": False}
    records, _ = in_lm_eval(Repeater(), options, "tulving_watkins_ranked")
    trials = {trial.id: trial for trial in plan_trials(TulvingOptions(answer="rank", **options))}
    assert len(records) == 16
    for record in records:
        assert record.replies == [trials[record.id].study[0].target] * 2


@pytest.mark.parametrize("task", ["tulving_watkins", "tulving_watkins_ranked"])
def test_a_prompt_that_lm_eval_would_cut_is_an_error(task):
    model = Repeater()
    model.max_length = 50
    records, metrics = in_lm_eval(model, {"threads": 1}, task)
    assert all("would cut the prompt" in record.error for record in records)
    assert (metrics["errors"], metrics["pooled_neither_4"]) == (32, None)


@pytest.mark.parametrize("answer", ["generate", "rank"])
def test_a_real_model_answers_alike_on_every_local_backend(tmp_path, answer):
    options = {"threads": 1, "answer": answer}
    task = "tulving_watkins" + "_ranked" * (answer == "rank")
    records, _ = in_inspect(
        tmp_path,
        f"handover/{SMALL_MODEL}",
        options,
        model_args={"dtype": "float32"},
        max_tokens=6,
        limit=2,
    )
    assert [len(record.replies) for record in records] == [2, 2]
    for backend in ("hf", "handover"):
        theirs, _ = in_lm_eval(
            backend,
            options,
            task,
            model_args={"pretrained": SMALL_MODEL, "dtype": "float32"},
            gen_kwargs={"max_gen_toks": 6},
            device="cpu",
            apply_chat_template=True,
            limit=2,
        )
        assert [one.replies for one in theirs] == [one.replies for one in records]
