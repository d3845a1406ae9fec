"""No figure flatters: not unclear replies, an outage, a lost write or a refused kind of turn."""

import json
from itertools import count
from pathlib import Path

import inspect_ai
import pytest
import readers
from harnesses import chat_api, command, in_inspect, in_lm_eval, inspect_log, mock_model
from stand_in import chat_response, reading, serve

from handover_audit import rescore, run_audit
from handover_audit.errors import InputError
from handover_audit.results import load_results

pytestmark = pytest.mark.usefixtures("here", "no_pages")
FORTY = {"levels": 8, "threads": 40, "questions": 1, "arms": "none"}


def unclear_at_first(replies):
    asked = count()
    return lambda messages: "Her things." if next(asked) < replies else readers.perfect(messages)


@pytest.mark.parametrize(("unclear", "recall"), [(24, None), (3, None), (2, 1)])
def test_a_metric_is_null_past_five_per_cent_unsettled(unclear, recall, here):
    ours, _ = in_inspect("handover_capacity", unclear_at_first(unclear), here, **FORTY)
    with serve(reading(unclear_at_first(unclear))) as server:
        theirs, _ = in_lm_eval("handover_capacity", chat_api(server), **FORTY)
    for metrics in (ours, theirs):
        assert (metrics["acc_none"], metrics["acc_none_lookalike_8"]) == (recall, recall)


def test_both_frameworks_say_why(here, caplog):
    log = inspect_log("handover_capacity", unclear_at_first(24), here, task_args=FORTY)
    assert "24 of 40" in log.results.early_stopping.metadata["handover_null_figures"]
    with serve(reading(unclear_at_first(24))) as server:
        in_lm_eval("handover_capacity", chat_api(server), **FORTY)
    assert "handover_capacity: acc_none is null, since 24 of 40" in caplog.text


def test_eval_set_asks_again_after_an_outage():
    asked = []

    def down_for_a_while(messages):
        asked.append(messages)
        if 10 < len(asked) <= 40:
            raise RuntimeError("down")
        return readers.perfect(messages)

    settings = {"task_args": FORTY, "display": "none", "log_realtime": False, "ctl_server": False}
    done, (log,) = inspect_ai.eval_set(
        "handover_capacity", "logs", model=mock_model(down_for_a_while), retry_wait=0.01, **settings
    )
    metrics = inspect_ai.log.read_eval_log(log.location).results.scores[0].metrics
    assert (done, len(asked), metrics["errors"].value, metrics["acc_none"].value) == (
        True,
        70,
        0,
        1,
    )


def test_a_server_that_refuses_tool_history_has_no_window():
    def respond(request):
        if any(message["role"] == "tool" for message in request["messages"]):
            return 400, {"error": {"message": "Invalid message."}}
        return 200, chat_response("kettle")

    with serve(respond) as server:
        flags = ["--layout=tools", "--only=eviction", "--threads=1", "--arms=none", "--out=audit"]
        assert command("run", "--base-url", server.url, "--model=m", *flags) == 2


@pytest.mark.parametrize("broken", ["llm", "embedder"])
def test_a_write_that_mem0_only_logs_is_an_error(broken, monkeypatch):
    import real_agents

    def embed(text, action):
        if action == "add" and "note" in text:
            raise ConnectionError("the embedder is down")
        return real_agents.embed(text)

    def conversation():
        made = real_agents.mem0("sound")
        if broken == "llm":
            made._memory.llm = real_agents.SimpleNamespace(generate_response=lambda **_: "{oops")
        else:
            made._memory.embedding_model = real_agents.SimpleNamespace(embed=embed)
        return made

    options = {"only": "capacity", "levels": 2, "threads": 2, "arms": "none", "scenario": "lockers"}
    with pytest.raises(InputError, match="mem0 could not store a turn"):
        run_audit(agent=conversation, **options)


def write_rows(*rows):
    lines = [
        {"messages": [{"role": "user", "content": text} for text in (said, "Where do I live?")]}
        | labels
        for said, labels in rows
    ]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, lines)))


def test_rescore_applies_corrected_transcripts():
    leeds = "I moved from Leeds to Oslo."
    turin = "I moved from Oslo to Turin.", {"answer": "Turin", "stale": ["Oslo"]}
    write_rows((leeds, {"answer": "Leeds", "stale": ["Oslo"]}), turin)
    before = run_audit(app=lambda m: m[0]["content"].split()[-1], transcripts="rows.jsonl", out="a")
    write_rows(turin, (leeds, {"answer": "Oslo", "stale": ["Leeds"]}))
    assert (before.cells[0].accuracy, rescore("a", out="b").cells[0].accuracy) == (0.5, 1)
    Path("rows.jsonl").rename("moved.jsonl")
    assert command("rescore", "a", "--transcripts=moved.jsonl", "--out=c") == 0
    assert load_results("c").cells[0].accuracy == 1
    write_rows(turin, ("I never moved.", {"answer": "Oslo"}))
    with pytest.raises(InputError, match="no longer has the messages"):
        rescore("a", out="d")
