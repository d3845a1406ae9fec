"""Hosted providers' rules, each through its Inspect provider and real client."""

import json
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from anthropic_stand_in import response
from harnesses import command
from hosted_stand_ins import chat_of, is_ours, openai_response, provider_flags, serve_batches
from readers import perfect
from stand_in import chat_response, serve
from systems.own_system import asked, audit, correct, records, refusal

from handover_audit import compare
from handover_audit.datasets_gen.probes import ANSWER_SCHEMA
from handover_audit.results import load_results
from handover_audit.runner.grading import Grader

CLAUDE = "anthropic/claude-sonnet-4-5"
HEDGE = "It is not a kettle, or perhaps it is a lamp or a scarf."
TOOLS = ["--scenario=support", "--layout=tools", "--grader=none"]
pytestmark = pytest.mark.usefixtures("no_pages")


def saying(text):
    def respond(request):
        if request["model"].startswith("claude"):
            return response(request, text)
        return 200, openai_response(request, text)

    return respond


@pytest.mark.parametrize(
    ("model", "given", "sent"),
    [
        ("openai/gpt-4o", [], 0),
        ("openai/gpt-5.1", [], None),
        ("openrouter/google/gemini-3-pro-preview", [], None),
        ("openrouter/mistralai/next-years-model", [], None),
        ("openrouter/meta-llama/llama-3.3-70b-instruct", [], 0),
        ("ollama/deepseek-r1", [], 0),
        ("deepseek/deepseek-v4-pro", ["--temperature=0.5"], 0.5),
        ("moonshot/kimi-k3", ["--temperature=0.5"], None),
        (CLAUDE, ["--temperature=0.5"], None),
    ],
)
def test_the_recorded_temperature_is_the_one_sent(model, given, sent, capsys):
    with serve(saying("kettle")) as server:
        assert audit(*provider_flags(model, server), *given, threads=1) == 0
    assert [request.get("temperature") for request in filter(is_ours, server.requests)] == [sent]
    assert [record["temperature"] for record in records()] == [sent]
    assert load_results("out").model_settings.get("temperature") == (sent or None)
    assert ("provider's own temperature" in capsys.readouterr().out) == (sent is None)


def test_a_refusal_of_greedy_sampling_drops_the_temperature():
    def mistral(request):
        if request.get("temperature") == 0:
            return refusal(400, "top_p must be 1 when using greedy sampling.")
        return 200, chat_response("Hello")

    with serve(mistral) as server:
        [reply] = asked(server)
    assert (reply.text, reply.fallbacks) == ("Hello", ["default_temperature"])


def test_claude_gets_the_schema_as_it_is_written():
    with serve(saying('{"answer": "kettle"}')) as server:
        assert audit(*provider_flags(CLAUDE, server), "--answer=structured", threads=1) == 0
    [request] = server.requests
    assert request["output_format"]["schema"] == ANSWER_SCHEMA
    assert "no_schema" not in load_results("out").fallbacks


def test_a_schema_that_the_client_leaves_out_is_reported(capsys):
    with serve(saying('{"answer": "kettle"}')) as server:
        target = provider_flags("deepseek/deepseek-v4-pro", server)
        assert audit(*target, "--answer=structured", threads=1) == 0
    assert "For 1 reply, the server took no response schema" in capsys.readouterr().out


def test_claude_says_nothing_before_its_earlier_calls():
    with serve(saying("Done.")) as server:
        assert audit(*provider_flags(CLAUDE, server), *TOOLS, threads=1) == 0
    [request] = server.requests
    turns = [m["content"] for m in request["messages"] if m["role"] == "assistant"]
    assert [[block["type"] for block in turn] for turn in turns] == [["tool_use"], ["text"]] * 2


@pytest.mark.parametrize("model", ["deepseek/deepseek-v4-pro", "moonshot/kimi-k3"])
def test_a_tool_history_gets_the_reasoning_that_is_demanded(model, capsys):
    def thinker(request):
        if all(m.get("reasoning_content") for m in request["messages"] if m["role"] == "assistant"):
            return 200, chat_response("Done.")
        return refusal(400, "The `reasoning_content` in the thinking mode must be passed back.")

    with serve(thinker) as server:
        assert audit(*provider_flags(model, server), *TOOLS, "--max-connections=1") == 0
    refused, again, _ = (request["messages"] for request in server.requests)
    assert [m["content"] for m in again] == [m["content"] for m in refused]
    assert {m["content"] for m in again if "tool_calls" in m} == {""}
    assert "For 2 replies, the history's assistant turns were given" in capsys.readouterr().out


def test_a_system_prompt_sent_as_the_user_shows_in_a_later_report():
    def no_system(request):
        if request["messages"][0]["role"] == "system":
            return refusal(400, "System role not supported")
        return 200, chat_response(perfect(request["messages"]))

    with serve(no_system) as server:
        assert audit("--base-url", server.url, "--model=x", "--system=Be brief.") == 0
    assert command("report", "out", "--out=again") == 0
    assert load_results("again").fallbacks == {"system_as_user": 2}
    assert "the system prompt was sent as the user" in Path("again/report.html").read_text()


def test_a_grader_is_sent_the_users_extra_body_and_none_of_our_hints():
    with serve(saying(HEDGE)) as server:
        audit("--base-url", server.url, "--model=x", "-G", "extra_body={top_k: 1}")
    assert len(server.requests) > 2
    assert {(each.get("top_k"), "handover" in each) for each in server.requests} == {(1, False)}


@pytest.mark.parametrize("model", [CLAUDE, "openai/gpt-5.6"])
def test_a_stage_is_one_batch(model):
    with serve_batches(perfect) as server:
        batch = ["-G", "batch={tick: 0.05}", "--arms=none,sheet"]
        assert audit(*provider_flags(model, server), *batch, threads=60) == 0
    assert [len(each) for each in server.batches] == [120]
    assert correct() == 120


def test_a_batch_is_no_larger_than_memory_allows(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1_300_000))
    with serve_batches(perfect) as server:
        assert audit(*provider_flags(CLAUDE, server), "-G", "batch={tick: 0.05}", threads=6) == 0
    assert [len(each) for each in server.batches] == [3, 3]


def test_the_graders_calls_are_one_batch():
    with serve_batches(lambda messages: HEDGE) as server:
        assert audit(*provider_flags(CLAUDE, server), "-G", "batch={tick: 0.05}") == 0
    assert [len(each) for each in server.batches] == [2, Grader.known_calls]


def router(choose):
    numbers = count()

    def respond(request):
        name, said = choose(next(numbers), perfect(chat_of(request)))
        return 200, chat_response(said) | {"model": name}

    return respond


@pytest.mark.parametrize(
    "choose",
    [lambda n, said: ("ab"[n % 2], said), lambda n, said: ("ab"[n > 10], said)],
    ids=["in turn", "swapped"],
)
def test_a_second_served_model_stops_the_run(choose, capsys):
    with serve(router(choose)) as server:
        assert audit("--base-url", server.url, "--model=auto", threads=200) == 3
    assert len(server.requests) < 25
    assert load_results("out").verdicts == {"none": "inconclusive"}
    said = capsys.readouterr()
    assert "--mixture" in said.out and "same command" not in said.err


def test_a_mixture_gets_the_verdict_of_all_its_models(capsys):
    def weak_b(n, said):
        return ("b", "I do not know.") if n % 2 else ("a", said)

    mixes = {"sound": lambda n, said: ("ab"[n % 2], said), "weak": weak_b}
    for folder, choose in mixes.items():
        with serve(router(choose)) as server:
            target = ["--base-url", server.url, "--model=auto", "--mixture", "--gate"]
            assert audit(*target, f"--out={folder}", threads=40) == (folder == "weak")
    assert "only for this mixture of models" in capsys.readouterr().out
    assert load_results("weak").verdicts == {"none": "fail"}
    assert json.loads(Path("sound/results.json").read_text())["served_models"] == {"a": 20, "b": 20}
    assert command("report", "sound", "--out=again", "--gate") == 0
    assert compare("sound", "weak", out="both").comparisons[0].lost == 20
