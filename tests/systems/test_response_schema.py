"""Asking for a structured answer."""

import json

import inspect_ai
import pytest
import real_servers
from stand_in import chat_response, serve
from systems.own_system import refusal

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.probes import ANSWER_SCHEMA, asking_for_json
from handover_audit.resolving import load_plan
from handover_audit.scorers.records import prompt_hash
from handover_audit.systems.system import System
from handover_audit.tasks.inspect_ai.task import build_task

OK = 200, chat_response('{"answer": "kettle"}')


def structured_records(system, threads=3):
    options = {"only": "capacity", "levels": 2, "arms": "none", "questions": 1, "threads": threads}
    plan, kept = load_plan(Options.parse(options | {"layout": "message"})), []
    probes = [asking_for_json(probe, plan.scenario) for probe in plan.probes()]
    task = build_task(plan, probes, probes, lambda record: kept.append(record) or record)
    quiet = {"display": "none", "log_realtime": False, "ctl_server": False}
    inspect_ai.eval(task, model=system.open(), score=False, max_samples=1, **quiet)
    assert [record.status for record in kept] == ["scored"] * threads
    return kept


def test_the_schema_is_sent_and_hashed():
    with serve(lambda request: OK) as server:
        [record] = structured_records(System("x", server.url), threads=1)
    [request] = server.requests
    assert request["response_format"]["json_schema"]["schema"] == ANSWER_SCHEMA
    prompt = [(message["role"], message["content"]) for message in request["messages"]]
    assert record.prompt_hash == prompt_hash(prompt, {"schema": ANSWER_SCHEMA})


def test_a_rejected_schema_is_dropped_once():
    with serve(lambda r: refusal(400, "Nein.") if "response_format" in r else OK) as server:
        structured_records(System("x", server.url))
    assert ["response_format" in each for each in server.requests] == [True, False, False, False]


@pytest.mark.parametrize("program", ["ollama", "llama-server"])
def test_a_real_server_keeps_to_the_schema(program):
    real_servers.require("ollama", program)
    start = real_servers.ollama if program == "ollama" else real_servers.llama_server
    with start(512) as url:
        system = System(real_servers.served_name(), url, generation={"max_tokens": 40})
        for record in structured_records(system, threads=2):
            reply = json.loads(record.raw_reply)
            assert list(reply) == ["answer"] and isinstance(reply["answer"], str | None)
