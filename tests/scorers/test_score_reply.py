"""`score_reply` gives what the tasks give, from a row alone."""

import json
import subprocess
import sys
import zlib
from pathlib import Path

import datasets
import pandas as pd
import pyarrow.parquet as pq
import pytest
from harnesses import chat_api, in_inspect, in_lm_eval, probes, scored
from inspect_ai.model import ModelUsage, get_model
from openai.types.chat import ChatCompletionMessage
from stand_in import chat_response, serve
from tool_readers import call

from handover_audit import score_reply
from handover_audit.datasets_gen.measurements import GENERATED
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.errors import InputError
from handover_audit.hub.export import write_dataset
from handover_audit.systems.outputs import message_output

ROOT = Path(__file__).parents[2]
OWN = str(ROOT / "examples/medicines.csv")
SMALL = {"threads": 1, "questions": 1, "arms": "none"}
MADE_WITH = {
    "every": {"scenario": "support", "layout": "message"},
    "tools": {"scenario": "support", "layout": "tools", "only": "editing,revision,rules"},
    "own": {"scenario": OWN, "layout": "chat", "only": "update_depth,editing"},
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp(name) for name in MADE_WITH}
    for name, options in MADE_WITH.items():
        write_dataset(Options.parse(SMALL | options), folders[name])
    return folders


def rows_in(folder, subset="*"):
    files = sorted(folder.glob(f"{subset}/test.parquet"))
    return [row for file in files for row in pq.read_table(file).to_pylist()]


def values_of(row):
    if "study" in row or row["scoring"] == "choice":
        return row["choices"]
    return list(json.loads(row["known_values"]))


def right(row):
    if row.get("scoring") == "history":
        return ", ".join([*row["stale"], row["answer"]])
    return row["answer"] or "unknown"


def acting(row, text):
    if not (expected := row.get("call")):
        return text
    return call(expected["tool"], subject=row["subject"], **{expected["argument"]: text})


def replies(row):
    answer = right(row)
    other = next(each for each in [*row.get("stale", ()), *values_of(row)] if each != answer)
    aliases = json.loads(row.get("known_values", "{}")).get(answer, [])
    return [
        *(answer, other, "", "I don't know.", *aliases[:1]),
        f"It was {other}, but is now **{answer.upper()}**.",
        f"Not {answer}.",
        f"{answer} or {other}",
        f"<think>{answer}?</think>{other}",
    ]


@pytest.mark.parametrize("name", MADE_WITH)
def test_the_right_answer_gets_one_and_a_list_of_every_value_gets_nothing(made, name):
    rows = rows_in(made[name])
    for row in rows:
        assert score_reply(row, acting(row, right(row))) == 1, row["id"]
        first = list(dict.fromkeys([row["answer"], *values_of(row)[:80]]))
        for listed in (", ".join(filter(None, first)), "\n".join(reversed(first))):
            assert score_reply(row, acting(row, listed)) == 0, row["id"]
    if name == "every":
        assert {row.get("measurement") for row in rows} == {*GENERATED, None}
        kinds = {"current", "withdrawn", "secret", "history", "unrelated", "choice", None}
        assert {row.get("scoring") for row in rows} == kinds


@pytest.mark.parametrize("name", ["every", "own"])
def test_every_subset_is_read_as_its_task_reads_it(made, name):
    scenario = load_scenario(MADE_WITH[name]["scenario"])
    rows = {row["id"]: row for row in rows_in(made[name])}
    only = MADE_WITH[name].get("only", list(GENERATED))
    generated = probes(**SMALL | MADE_WITH[name] | {"only": only})
    for probe in {(each.measurement, each.variant): each for each in generated}.values():
        row, content = rows[probe.id], probe.content()
        for reply in replies(row):
            for cut, ending in ((False, "stop"), (True, "max_tokens")):
                outcome = scored(scenario, probe, content, reply, ending=ending).outcome
                assert score_reply(row, reply, truncated=cut) == (outcome == "correct"), reply


@pytest.mark.parametrize(
    ("name", "subset"), [("tools", "revision"), ("tools", "rules"), ("own", "editing")]
)
def test_it_agrees_with_a_task_on_calls_and_words(made, name, subset, tmp_path):
    rows = rows_in(made[name], subset)
    by_prompt = {tuple(each["content"] for each in row["messages"]): row for row in rows}

    def reply_to(row):
        texts = replies(row)
        forms = [*texts, *(acting(row, text) for text in [texts[0]] * 8 + texts)]
        reply = forms[zlib.crc32(row["id"].encode()) % len(forms)]
        return {"role": "assistant", "content": reply} if isinstance(reply, str) else reply

    def respond(messages, *rest):
        output = message_output("m", reply_to(by_prompt[tuple(each.text for each in messages)]))
        return output.model_copy(update={"usage": ModelUsage()})

    model = get_model("mockllm/model", custom_outputs=respond, memoize=False)
    _, records = in_inspect(f"handover_{subset}", model, tmp_path, dataset=str(made[name]))
    theirs = {record["id"]: float(record["outcome"] == "correct") for record in records}
    assert theirs == {row["id"]: score_reply(row, reply_to(row)) for row in rows}
    assert set(theirs.values()) == {0, 1}


def test_it_agrees_with_the_tulving_watkins_task(made):
    rows = rows_in(made["every"], "tulving_watkins")

    def respond(request):
        text = json.dumps(request["messages"])
        row = next(row for row in rows if row["messages"][0] == request["messages"][0])
        forms = [row["answer"]] * 4 + replies(row)
        return 200, chat_response(forms[zlib.crc32(text.encode()) % len(forms)])

    with serve(respond) as server:
        _, records = in_lm_eval("tulving_watkins", chat_api(server), dataset=str(made["every"]))
    by_id, scores = {row["id"]: row for row in rows}, set()
    for record in records:
        for reply, outcome in zip(record["replies"], record["outcomes"], strict=True):
            scores.add(score := score_reply(by_id[record["id"]], reply))
            assert score == (outcome == "recalled")
    assert scores == {0, 1}


def test_an_alias_of_the_users_own_scenario_counts(made):
    rows = rows_in(made["own"], "update_depth")
    aliases = load_scenario(OWN).aliases
    row = next(row for row in rows if aliases[row["answer"]])
    other = next(each[0] for value, each in aliases.items() if each and value != row["answer"])
    assert score_reply(row, aliases[row["answer"]][0]) == 1
    assert score_reply(row, f"{row['answer']} or {other}") == 0


def test_rows_come_as_datasets_and_pandas_give_them(made, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    loaded = datasets.load_dataset(str(made["tools"]), "rules", split="test", cache_dir=tmp_path)
    parts = [("tools", "revision"), ("every", "tulving_watkins"), ("every", "editing")]
    frame = pd.concat(pd.read_parquet(made[name] / subset).head(12) for name, subset in parts)
    plain = [row for name, subset in parts for row in rows_in(made[name], subset)[:12]]
    for expected, given in [
        (rows_in(made["tools"], "rules"), loaded),
        (rows_in(made["tools"], "rules"), loaded.with_format("numpy")),
        (plain, frame.to_dict("records")),
        (plain, frame.itertuples()),
        (plain, (row for _, row in frame.iterrows())),
    ]:
        for row, as_given in zip(expected, given, strict=True):
            for reply in (acting(row, text) for text in replies(row)[:2]):
                assert score_reply(as_given, reply) == score_reply(row, reply)


def test_a_reply_may_be_a_message_or_a_conversation(made):
    row = rows_in(made["every"], "capacity")[0]
    said = {"role": "assistant", "content": row["answer"]}
    parts = said | {"content": [{"type": "text", "text": row["answer"]}]}
    for reply in (said, parts, [said], [*row["messages"], said], ChatCompletionMessage(**said)):
        assert score_reply(row, reply) == 1
    assert score_reply(row, said | {"refusal": "No."}) == 0
    assert score_reply(row, said | {"content": None}) == 0


@pytest.mark.filterwarnings("ignore:These rows have no")
@pytest.mark.parametrize("folder", ["v1/dataset", "v2/dataset", "v2/tools-dataset"])
def test_rows_that_earlier_releases_stored(folder):
    rows = rows_in(ROOT / "tests/cases/stored" / folder)
    assert rows
    for row in rows:
        assert score_reply(row, acting(row, right(row))) == 1
        assert score_reply(row, acting(row, ", ".join(row["choices"] or row["in_thread"]))) == 0


def test_an_older_row_gets_a_shipped_scenarios_aliases_and_else_a_warning(made, recwarn):
    for row in rows_in(made["every"], "editing"):
        older = {name: value for name, value in row.items() if name != "known_values"}
        assert all(score_reply(older, each) == score_reply(row, each) for each in replies(row))
    assert not recwarn
    (own,) = rows_in(ROOT / "tests/cases/stored/v2/tools-dataset")
    with pytest.warns(match="no alias is recognised"):
        score_reply(own, "Oslo")


@pytest.mark.parametrize(
    ("change", "reply", "message"),
    [
        ({"stale": None}, "x", "has no stale"),
        ({"stale": "['a']"}, "x", "`stale` is damaged"),
        ({"known_values": "[1]"}, "x", "`known_values` is damaged"),
        ({}, None, "must be text, an assistant message"),
        ({}, ["one", "two"], "must be text, an assistant message"),
        ({}, chat_response("x"), "must be text, an assistant message"),
        ({}, [{"role": "user", "content": "x"}], "must be text, an assistant message"),
    ],
)
def test_bad_input_is_named_and_never_scored(made, change, reply, message):
    with pytest.raises(InputError, match=message):
        score_reply(rows_in(made["every"], "capacity")[0] | change, reply)


def test_it_imports_no_framework(made):
    script = (
        "import json, sys; from handover_audit import score_reply; row = json.load(sys.stdin); "
        "print(score_reply(row, row['answer']), *sys.modules)"
    )
    row = json.dumps(rows_in(made["every"], "capacity")[0])
    score, *modules = subprocess.check_output(
        [sys.executable, "-c", script], input=row.encode()
    ).split()
    heavy = {b"inspect_ai", b"lm_eval", b"torch", b"datasets", b"pyarrow", b"openai"}
    assert score == b"1.0" and not heavy.intersection(modules)
