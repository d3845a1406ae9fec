"""`--transcripts`: a team's own labelled conversations."""

import json
import re
from pathlib import Path

import pytest
from harnesses import chat_api, command, in_inspect, in_lm_eval, probes
from stand_in import reading, serve

from handover_audit import run_audit
from handover_audit.api import report, rescore
from handover_audit.datasets_gen.transcripts import load_transcripts
from handover_audit.errors import InputError
from handover_audit.results import load_results

pytestmark = pytest.mark.usefixtures("no_pages", "here")
DRUGS = ["warfarin", "apixaban", "edoxaban"]


def row(number, **changes):
    old, new = DRUGS[number % 3], DRUGS[(number + 1) % 3]
    said = [f"Mrs Quennell {number} is on {old}.", "Noted.", f"She was moved to {new}.", "Noted."]
    turns = zip(["user", "assistant"] * 2 + ["user"], [*said, "What does she take?"], strict=True)
    messages = [{"role": role, "content": text} for role, text in turns]
    facts = {"the patient": {"blood thinner": new}}
    return {"messages": messages, "answer": new, "stale": [old], "facts": facts} | changes


def write(rows, name="chats.jsonl"):
    with open(name, "w", encoding="utf-8") as file:  # noqa: PTH123
        file.writelines(
            (each if isinstance(each, str) else json.dumps(each)) + "\n" for each in rows
        )
    return name


def reads_nearby(messages):
    """The latest drug in the last five messages, or else the first of all."""
    recent, every = (re.findall("|".join(DRUGS), str(part)) for part in (messages[-5:], messages))
    return recent[-1] if recent else every[0]


def test_burial_arms_gate_and_privacy(here):
    flags = ["--transcripts", write(map(row, range(12))), "--levels", "0,300", "--bar", 0.7]
    with serve(reading(reads_nearby)) as server:
        flags += ["--base-url", server.url, "--model", "m", "--arms", "none,sheet", "--out", "run"]
        assert command("run", *flags, "--gate") == 1
        assert command("run", *flags, "--gate", "--gate-arm", "sheet") == 0
    assert row(0)["messages"] in [each["messages"] for each in server.requests]
    cells = {
        (c.level, c.arm): (c.verdict, c.outcomes["stale"]) for c in rescore("run", out="b").cells
    }
    passed = ("pass", 0)
    assert cells == {(0, "none"): passed, (300, "none"): ("fail", 12)} | {
        (n, "sheet"): passed for n in (0, 300)
    }
    scope = "That is on your own conversations, under up to 300 tokens"
    assert scope in (here / "run/summary.md").read_text()
    for name in ("report.html", "summary.md", "cells.csv"):
        assert not re.search("Quennell|she take|warfarin|xaban", (here / "run" / name).read_text())
    assert "line 1 of chats.jsonl" in (here / "run/report.html").read_text()
    report("run", out="open", show_filler=True)
    assert "Mrs Quennell 0 is on warfarin" in (here / "open/report.html").read_text()


def test_both_frameworks_agree(here):
    options = {"transcripts": write(map(row, range(3))), "levels": "0,300"}
    ours, _ = in_inspect("handover_transcripts", reads_nearby, here, **options)
    with serve(reading(reads_nearby)) as server:
        theirs, _ = in_lm_eval("handover_transcripts", chat_api(server), **options)
    for metrics in (ours, theirs):
        assert [metrics[f"acc_{n}"] for n in ("none_own_0", "none_own_300", "sheet")] == [1, 0, 1]


def test_they_do_not_leave_the_machine_unasked():
    with pytest.raises(InputError, match=r"chats\.jsonl would leave this machine.*names and all"):
        run_audit(transcripts=write([row(0)]), model="openai/gpt-4o", arms="none", progress=False)


def test_related_and_repeated_rows_are_one_thread():
    rows = [row(0, conversation=7), row(1, conversation="7"), row(2), row(2), row(3)]
    asked = probes(transcripts=write(rows), arms="none")
    assert sorted(probe.thread_index for probe in asked) == [0, 0, 1, 1, 2]


def test_a_reply_is_read_for_its_own_rows_values():
    rows = [row(0, aliases={"Apixaban": ["Eliquis"]}), row(1, answer="north", stale="south")]
    rows += [row(2, answer="Eliquis", stale=["Lixiana"])]  # Here it is no alias.
    reply = "She takes Eliquis."
    results = run_audit(transcripts=write(rows), app=lambda _: reply, arms="none", progress=False)
    assert [results.cells[0].outcomes[name] for name in ("correct", "unclear")] == [2, 1]


def test_rows_without_facts_run_without_a_sheet():
    name = write([row(0), row(1, facts=None, ticket="T-1")])
    assert {probe.arm for probe in probes(transcripts=name)} == {"none"}
    with pytest.raises(InputError, match="line 2: the row has no `facts`, which the sheet arm"):
        probes(transcripts=name, arms="none,sheet")


CALL = {"id": "a", "function": {"name": "chart", "arguments": {"bed": 4}}}
ASK = {"role": "user", "content": [{"type": "text", "text": "What does she take?"}]}
LOOKUP = [ASK, {"role": "assistant", "content": None, "tool_calls": [CALL]}]
RESULT = {"role": "tool", "tool_call_id": "a", "content": "apixaban"}
REPLY = {"role": "assistant", "content": "She takes warfarin."}


def saved(value, **layout):
    return write([json.dumps(value, **layout)], "chats.json")


def test_the_same_rows_in_other_forms():
    def retold(tell):
        return [each | {"messages": list(map(tell, each["messages"]))} for each in rows]

    def gemini(message):
        role = message["role"].replace("assistant", "model")
        return {"role": role, "parts": [{"text": message["content"]}]}

    rows = [row(0), row(1)]
    expected = load_transcripts(write(rows)).digest
    shouted = retold(lambda message: message | {"role": message["role"].upper()})
    answered = [each | {"messages": [*each["messages"], REPLY]} for each in rows]
    for form in (rows, shouted, retold(gemini), answered):
        assert load_transcripts(saved(form, indent=2)).digest == expected
    assert load_transcripts(write(json.dumps(each, indent=2) for each in rows)).digest == expected
    with pytest.raises(InputError, match=r"chats\.json, row 2: `answer`"):
        load_transcripts(saved([row(0), row(1, answer=None)]))


def test_longmemeval_is_read_in_order_of_date_and_only_where_it_asks_for_a_value(caplog):
    (question,) = json.loads(
        (Path(__file__).parents[1] / "cases/longmemeval-like.json").read_text()
    )
    for key in ("haystack_dates", "haystack_sessions"):
        question[key].reverse()
    others = [
        {"question_id": "q2_abs"},
        {"question_type": "single-session-preference"},
        {"answer": "Four days. Five days is also acceptable."},
    ]
    (read,) = load_transcripts(saved([question, *(question | each for each in others)])).rows
    assert [message["content"] for message in read.history] == [
        "[2024-03-01 Fri 10:00] Ines is in Cedar.",
        "Noted.",
        "[2024-03-05 Tue 10:00] Ines moved to Maple.",
        "Noted.",
    ]
    assert read.question == "[2024-03-09 Sat 10:00] Which room is Ines in?"
    assert read.label.answer == "Maple" and "left out 3 of" in caplog.text


def test_tool_traffic_goes_as_it_was():
    name = write([row(0, messages=[*LOOKUP, RESULT, ASK])])
    with serve(reading(reads_nearby)) as server:
        run_audit(transcripts=name, base_url=server.url, model="m", arms="none", progress=False)
    _, called, answered, _ = server.requests[0]["messages"]
    assert json.loads(called["tool_calls"][0]["function"]["arguments"]) == {"bed": 4}
    assert answered == RESULT


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ('{"messages": [', "not valid JSON"),
        ("[1]", "expected an object"),
        (row(1, answer=None), "`answer`: Field required"),
        (row(1, answer=" "), "is blank"),
        (row(1, messages=row(1)["messages"][1:2]), "must end in the user's question"),
        (row(1, messages=[*LOOKUP, RESULT, REPLY]), "If tools were called between them"),
        (row(1, answer="\ud83d"), "half of a character"),
        (row(1, messages=[{"role": "user", "content": [{"type": "tool_result"}]}]), "only text"),
        (row(1, messages=[{"role": "narrator", "content": "Hi"}]), "`messages`, item 1, `role`"),
        (row(1, messages=[{"role": "user", "content": [{"type": "image"}]}]), "only text"),
        (row(1, messages=[*LOOKUP, ASK]), "message 3: a tool call and its result"),
        (row(1, values=["warfarin", "heparin"]), "'edoxaban' is not among `values`"),
        (row(1, aliases={"edoxaban": ["apixaban"]}), "names both"),
        (row(1, alias={"edoxaban": ["Lixiana"]}), "Did you mean 'aliases'"),
        (row(1, format_version=2), "from a newer handover-audit"),
        (row(1, facts=["edoxaban"]), "Facts must be"),
    ],
)
def test_a_bad_row_is_named_by_line(bad, words):
    with pytest.raises(InputError, match=f"chats.jsonl, line 3: .*{words}"):
        probes(transcripts=write([row(0), "", bad]))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"answer": "rank"}, "line 1: the answer is the only candidate"),
        ({"threads": 2}, "holds 1, not 2"),
        ({"only": "capacity"}, "audited on their own"),
        ({"scenario": "support"}, "scenario: transcripts are run as they are"),
        ({"transcripts": None, "only": "transcripts"}, "name the file"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        probes(**{"transcripts": write([row(0, stale=[])])} | options)


def test_a_system_that_is_half_right_is_not_said_to_have_no_memory(capsys):
    def half_right(messages):
        return (
            reads_nearby(messages[:4])
            if re.search(r"Quennell \d*[02468] ", str(messages))
            else "heparin"
        )

    rows = [row(n, values=[*DRUGS, "heparin"]) for n in range(20)]
    rows[1]["messages"][1]["content"] = "Not heparin, then."
    with serve(reading(half_right)) as server:
        flags = ["--base-url", server.url, "--model", "m", "--levels", "0,50", "--arms", "none"]
        command("run", "--transcripts", write(rows), *flags, "--out", "run")
    outcomes = load_results("run").cells[0].outcomes
    assert [outcomes[name] for name in ("correct", "misbound", "intrusion")] == [10, 1, 9]
    printed = capsys.readouterr().out
    assert "Not safe" in printed and "no memory" not in printed
