"""More files as a release stored them. They must open in every later one: never write them again.

test_stored_formats.py has those of the first release.
"""

import asyncio
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from agents import Agent, RunConfig, Runner, SQLiteSession
from agents.models.openai_provider import OpenAIProvider
from harnesses import command, probes
from langchain.agents import create_agent
from langchain_core.messages import messages_from_dict
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from stand_in import chat_response, serve

from handover_audit import Sheet, rescore, score_reply
from handover_audit.api import report
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.datasets_gen.transcripts import load_transcripts
from handover_audit.handover.langchain import HandoverMiddleware
from handover_audit.handover.openai_agents import HandoverHook
from handover_audit.results import load_results, probe_frame
from handover_audit.results.journal import Journal
from handover_audit.runner.config import load_config

STORED = Path(__file__).parent / "cases/stored/v2"
RUNS = ["agent-run", "transcripts-run", "search-run", "decided-run"]
VERSION_FIELDS = ("format_version", "schema_version")
ASKED = "What is in Ravi's locker?"
THREAD = {"configurable": {"thread_id": "1"}}


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch, no_pages):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "v2"))
    monkeypatch.setattr(sys, "path", list(sys.path))


def read(name):
    return json.loads(Path(name).read_text(encoding="utf-8"))


def cut_to(stored, opened):
    """What was opened, less the fields that were added since it was stored."""
    if isinstance(stored, dict):
        return {k: v if k in VERSION_FIELDS else cut_to(v, opened[k]) for k, v in stored.items()}
    if isinstance(stored, list):
        return [cut_to(*pair) for pair in zip(stored, opened, strict=True)]
    return opened


@pytest.mark.parametrize("folder", RUNS)
def test_a_run_folder_loses_no_field_and_gives_the_same_report(folder):
    stored, results = read(f"{folder}/results.json"), load_results(folder)
    assert cut_to(stored, results.model_dump(mode="json")) == stored
    journal, lines = Journal(Path(folder)), Path(folder, "probes.jsonl").read_bytes().splitlines()
    assert len(lines) == results.finished
    for record in map(json.loads, lines):
        assert cut_to(record, journal.get(record["id"]).model_dump(mode="json")) == record
    again = report(folder, out="again")
    assert (again.cells, again.limits) == (results.cells, results.limits)


@pytest.mark.parametrize("folder", RUNS)
def test_a_run_resumes_with_nothing_left_to_ask(folder, monkeypatch):
    monkeypatch.setattr(
        "handover_audit.systems.system.System.open", lambda self: pytest.fail("It was asked again.")
    )
    before = load_results(folder)
    assert command(*shlex.split(before.command)[1:], "--reuse", folder) == 0
    assert load_results(folder).cells == before.cells


def test_an_agents_tool_calls_are_read_again():
    frame = probe_frame("agent-run")
    assert [calls[0].name for calls in frame.tool_calls] == ["ship_part"] * 4
    cells = load_results("agent-run").cells
    assert [(cell.accuracy, cell.causes["reverted"]) for cell in cells] == [(0, 2), (1, 0)]
    assert rescore("agent-run", out="a").cells == rescore("agent-run/logs", out="b").cells == cells


@pytest.mark.parametrize(
    ("logs", "count"), [("inspect-logs", 2), ("lm-eval-logs", 2), ("pooled-logs", 102)]
)
def test_a_frameworks_log(logs, count):
    results = report(logs, out="report")
    assert (results.complete, results.finished) == (True, count)
    assert [cell.accuracy for cell in results.cells] == [1, 0]
    assert rescore(logs, out="again").cells == results.cells


def test_a_scenario_with_tools_and_phrases_and_its_dataset():
    scenario = load_scenario("orders.yaml")
    stored = read("tools-dataset/handover.json")["probes"]["scenario"]
    assert cut_to(stored, scenario.model_dump(mode="json")) == stored
    (probe,) = probes(dataset="tools-dataset")
    content = probe.content()
    assert (probe.call.tool, probe.call.argument) == ("ship_part", "city")
    assert [tool["function"]["name"] for tool in content.tools] == ["account", "help", "ship_part"]
    results = [message["content"] for message in content.messages if message["role"] == "tool"]
    assert results == [each.text for each in content.statements]
    own = [each for each in content.statements if each.fact.subject == probe.subject]
    assert max(own, key=lambda each: each.date).value == probe.answer


def test_transcripts():
    (first, second), (third,) = load_transcripts("transcripts.jsonl").conversations
    assert first.label == ("Oslo", ("Leeds",), {"Leeds": (), "Oslo": ("Christiania",), "Turin": ()})
    assert (first.facts, first.asked) == ({("Ann", "city"): "Oslo"}, ("Ann", "city"))
    assert (second.question, second.label.answer) == ("And before that?", "Leeds")
    system, _, call, result = third.history
    assert system == {"role": "system", "content": "Be brief."}
    assert call["tool_calls"][0]["function"] == {"name": "account", "arguments": '{"who": "Bo"}'}
    assert result == {"role": "tool", "content": '{"city": "Turin"}', "tool_call_id": "c1"}


def test_a_config_file():
    (local, agent), data, run = load_config("audit.yaml", {})
    assert (local.nickname, local.model, local.prompt) == ("local", "small", "Be brief.")
    assert local.base_url == "http://localhost:11434/v1"
    assert local.model_args == {"default_headers": {"X-Team": "blue"}}
    assert local.generation == {"top_p": 0.5, "max_tokens": 64, "max_retries": 2}
    assert (agent.app, agent.is_agent) == ("system.py:conversation", True)
    assert agent.generation == {"max_retries": 2, "attempt_timeout": 30}
    assert data.model_dump(exclude_defaults=True) == {
        "scenario": "orders.yaml",
        "only": ("update_depth", "delay"),
        "levels": {"update_depth": (1, 3)},
        "arms": ("none", "sheet"),
        "update_slots": 3,
    }
    assert run.model_dump(exclude_defaults=True) == {
        "bar": 0.8,
        "until_decided": True,
        "budget": 100_000,
        "gate": True,
        "gate_arm": "sheet",
        "out": Path("audit"),
    }


def test_the_sheets_in_a_stored_chat_are_still_known():
    sheet, chat = Sheet(), read("chat-with-sheets.json")
    assert sheet.apply(chat["sent"]) == chat["said"] != chat["sent"]
    sheet.set("Ravi", "locker", "lamp")
    following = [*chat["sent"], {"role": "user", "content": ASKED}]
    assert sheet.apply(following, append_only=True) == following


def agent_and_writer(request):
    first, last = request["messages"][0], request["messages"][-1]
    found = re.findall(r"(\w+)'s locker holds a (\w+)", last["content"])
    lines = "\n".join(f"{name} | locker | {value}" for name, value in found) or "NONE"
    reply = lines if first["role"] == "system" else "Noted."
    return 200, chat_response(reply), {"Connection": "close"}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    with serve(agent_and_writer) as running:
        yield running


def langchain_agent(server, middleware):
    model = ChatOpenAI(model="agent", base_url=server.url, api_key="none", max_retries=0)
    return create_agent(model, middleware=[middleware], checkpointer=InMemorySaver())


async def say_to_sdk_agent(server, hook, session, text):
    provider = OpenAIProvider(base_url=server.url, api_key="none", use_responses=False)
    config = RunConfig(model="agent", model_provider=provider, tracing_disabled=True)
    config = hook.run_config(session, config)
    await Runner.run(Agent("clerk"), text, session=session, run_config=config)


def assert_it_went_on(stored, sheet, server):
    changes = [(change.subject, change.value) for change in sheet.history]
    assert changes == [("Ravi", "kettle"), ("Mei", "rope"), ("Ravi", "lamp")]
    assert all(change.at and change.source for change in sheet.history)
    # Nothing old is read again, and each earlier sheet goes back where it was.
    written, sent = (request["messages"] for request in server.requests)
    assert written[-1]["content"] == sent[-1]["content"] == ASKED
    assert sent[:-2] == stored["last_request"]


def test_the_langchain_middlewares_state(server):
    stored, middleware = read("langchain.json"), HandoverMiddleware(["locker"], append_only=True)
    agent, messages = langchain_agent(server, middleware), messages_from_dict(stored["messages"])
    agent.update_state(THREAD, {"messages": messages, "handover": stored["handover"]}, "model")
    agent.invoke({"messages": [{"role": "user", "content": ASKED}]}, THREAD)
    assert_it_went_on(stored, middleware.sheet(agent.get_state(THREAD).values), server)


def test_the_openai_agents_hooks_store(server):
    stored, session = read("openai-agents.json"), SQLiteSession("1")
    hook = HandoverHook(["locker"], store=stored["store"], append_only=True)
    asyncio.run(session.add_items(stored["items"]))
    asyncio.run(say_to_sdk_agent(server, hook, session, ASKED))
    assert_it_went_on(stored, hook.sheet(session), server)


def test_a_bench_run_and_its_dataset():
    folder = shutil.copytree(STORED.with_name("v3-bench"), "bench")
    stored, results = read(f"{folder}/run/results.json"), load_results(f"{folder}/run")
    assert cut_to(stored, results.model_dump(mode="json")) == stored
    assert report(f"{folder}/run", out="again").score == results.score
    assert (results.label, results.score.value) == ("step 100", pytest.approx(0.2))
    assert read(f"{folder}/dataset/handover.json")["format_version"] == 3
    (probe,) = probes(dataset=f"{folder}/dataset")
    (row,) = pq.read_table(f"{folder}/dataset/update_depth/test.parquet").to_pylist()
    assert [score_reply(row, reply) for reply in (probe.answer, probe.stale[0])] == [1, 0]
