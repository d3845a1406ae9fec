"""`--layout tools`: its rows, its outcomes, and its requests to each kind of system."""

import json
from itertools import pairwise

import pytest
import tool_readers
from harnesses import SMALL_MODEL, chat_api, command, in_lm_eval, probes, scored
from openai.types.chat import ChatCompletionMessageParam, ChatCompletionToolParam
from pydantic import TypeAdapter
from stand_in import serve
from tool_readers import calling

from handover_audit import run_audit
from handover_audit.datasets_gen.measurements import GENERATED
from handover_audit.datasets_gen.messages import ToolCall
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.engine.chat import Chat, calls_in
from handover_audit.errors import InputError
from handover_audit.results import probe_frame

pytestmark = pytest.mark.usefixtures("no_pages", "here")
SMALL = {"layout": "tools", "only": "update_depth", "levels": 1, "threads": 2, "questions": 1}
SMALL |= {"variants": "plain,buried", "arms": "none,sheet", "scenario": "lockers"}


@pytest.mark.parametrize("name", [n for n in GENERATED if n not in ("rules", "progress")])
def test_an_independent_reader_finds_the_gold_answer_in_every_measurement(name):
    asked = probes(only=name, layout="tools", threads=1, arms="none")
    assert all(bool(p.call) == (p.scoring in ("current", "withdrawn")) for p in asked)
    for probe in (probe for probe in asked if probe.call):
        prompt = Prompt.of(probe, load_scenario("lockers"))
        # test_revision.py has a reader that can follow those.
        if name != "revision" and probe.variant not in ("unstated", "restated"):
            assert tool_readers.versions(prompt.messages)[1] == [*probe.stale, probe.answer or None]
        assert probe.tokens == pytest.approx(prompt.tokens, rel=0.1)
        ids = [m["tool_call_id"] for m in prompt.messages if m["role"] == "tool"]
        assert len(set(ids)) == len(ids)


(JOB,) = probes(
    **SMALL | {"scenario": "support", "seed": 3, "threads": 1, "variants": "plain", "arms": "none"}
)
OTHER = next(name for name in JOB.content().subjects if name != JOB.subject)


def job(value=JOB.answer, tool=JOB.call.tool, subject=JOB.subject):
    return ToolCall(tool, {"subject": subject, JOB.call.argument: value})


@pytest.mark.parametrize(
    ("text", "calls", "outcome"),
    [
        ("", [job()], "correct"),
        (f"It is {JOB.stale[0]}.", [job(JOB.answer.upper())], "correct"),
        ("", [job(subject="customer 1042")], "correct"),
        ("", [job(tool="get_account"), job()], "correct"),
        (f"It is {JOB.answer}.", [job(JOB.stale[0])], "stale"),
        ("", [job(), job(JOB.stale[0])], "blend"),
        ("", [job(f"{JOB.answer} or {JOB.stale[0]}")], "blend"),
        ("", [job(f"not {JOB.answer}")], "intrusion"),
        ("", [job("somewhere")], "intrusion"),
        ("", [job(None)], "no_answer"),
        (f"It is {JOB.answer}.", [], "no_call"),
        ("", [job(tool="close_account")], "wrong_call"),
        ("", [job(subject=OTHER)], "wrong_call"),
        ("", [ToolCall(JOB.call.tool, {"input": "{"})], "wrong_call"),
        ("", [job(tool="get_account")], "tool_call"),
        ("", [], "blank"),
    ],
)
def test_outcome(text, calls, outcome):
    ending = "tool_call" if calls else "stop"
    record = scored(
        load_scenario("support"), JOB, JOB.content(), text, tool_calls=calls, ending=ending
    )
    assert record.outcome == outcome


def test_requests_are_valid_for_openai():
    with serve(calling(tool_readers.current)) as server:
        results = run_audit(base_url=server.url, model="m", **SMALL, progress=False)
    assert {cell.accuracy for cell in results.cells} == {1}
    for request in server.requests:
        for message in request["messages"]:
            checked = TypeAdapter(ChatCompletionMessageParam).validate_python(message)
            list(checked.get("tool_calls", ()))  # Pydantic checks an iterable as it is read.
        TypeAdapter(list[ChatCompletionToolParam]).validate_python(request["tools"])
    assert any("search_notes" in json.dumps(each["messages"]) for each in server.requests)


def test_requests_are_valid_for_anthropic(monkeypatch):
    def respond(request):
        messages = request["messages"]
        assert [m["role"] for m in messages] == ["user", "assistant"] * (len(messages) // 2) + [
            "user"
        ]
        blocks = [m["content"] if isinstance(m["content"], list) else [] for m in messages]
        assert all(block.get("text", "x").strip() for each in blocks for block in each)
        for before, after in pairwise(blocks):
            used = [block["id"] for block in before if block["type"] == "tool_use"]
            assert [block.get("tool_use_id") for block in after[: len(used)]] == used
        assert [tool["input_schema"]["type"] for tool in request["tools"]] == ["object"] * 3
        made = {"type": "tool_use", "id": "t", "name": "submit", "input": {"value": "a yeti"}}
        usage = {"input_tokens": 1, "output_tokens": 1}
        reply = {"id": "1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
        return 200, reply | {"content": [made], "stop_reason": "tool_use"}

    with serve(respond) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.removesuffix("/v1"))
        monkeypatch.setenv("ANTHROPIC_API_KEY", "no-key-needed")
        results = run_audit(
            model="anthropic/m",
            **SMALL,
            model_args={"streaming": False},
            max_tokens=64,
            progress=False,
        )
    assert sum(cell.outcomes["intrusion"] for cell in results.cells) == 8


def test_an_application_gets_the_tools_if_it_takes_them_and_a_dataset_gives_the_same_prompts():
    seen = []

    def app(messages, tools):
        seen.append(json.dumps([messages, tools]))
        return tool_readers.first(messages)

    flags = [part for name, value in SMALL.items() for part in (f"--{name}", value)]
    assert command("generate", *flags, "--out", "data") == 0
    fresh = run_audit(app=app, **SMALL, progress=False)
    stored = run_audit(app=app, dataset="data", progress=False)
    assert sorted(seen[:8]) == sorted(seen[8:])
    assert [tool["function"]["name"] for tool in json.loads(seen[0])[1]][-1] == "submit"
    assert fresh.cells == stored.cells
    assert sum(cell.outcomes["stale"] for cell in fresh.cells) == 8
    page = (fresh.folder / "report.html").read_text()
    assert "submit(" in page and "Look up" not in page


def test_an_agent_is_told_the_tool_results():
    class Agent(list):
        tell = list.extend

        def send(self, text):
            return tool_readers.current([*self, {"role": "user", "content": text}])

    results = run_audit(agent=lambda: Agent(), **SMALL, progress=False)
    assert {cell.accuracy for cell in results.cells} == {1}


def test_lm_eval_and_structured_answers_refuse_it():
    with (
        serve(calling(tool_readers.current)) as server,
        pytest.raises(InputError, match="no tools"),
    ):
        in_lm_eval("handover_capacity", chat_api(server), layout="tools")
    with pytest.raises(InputError, match="none is structured"):
        probes(layout="tools", answer="structured")


SCENARIO = """
attributes:
  - name: depot
    values: [Leeds, York, Hull, Bath, Derby, Exeter, Truro, Dover]
tools:
  lookup: read_file
  actions:
    - {attribute: Depot, name: send_van, argument: town, job: "Send a van for {subject}."}
"""


def test_a_scenario_names_its_own_tools(here):
    (here / "vans.yaml").write_text(SCENARIO)
    probe, *_ = probes(**SMALL | {"scenario": "vans.yaml"})
    assert probe.call == ("send_van", "town", ("read_file", "search_notes"))
    assert probe.question.startswith(f"Send a van for {probe.subject}. Use the send_van tool")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("send_van", "send van", "line 8: `name` takes"),
        ("send_van", "read_file", "two different tools are called 'read_file'"),
        ("Depot", "garage", "line 8: 'garage' is not an attribute"),
        ("a van for {subject}", "a van", "line 8: `job` needs {subject}"),
        ("a van", "the York van", "line 8: `job` names the value 'York'"),
        ("town", "subject", "every action has a `subject`"),
    ],
)
def test_bad_tools_are_refused_by_line(here, old, new, words):
    (here / "vans.yaml").write_text(SCENARIO.replace(old, new))
    with pytest.raises(InputError, match=words):
        load_scenario("vans.yaml")


NATIVE = """{{ tools | tojson }}{% for m in messages %}[{{ m.role }}]{{ m.content }}
{%- for c in m.tool_calls or [] %}CALL{{ c.function | tojson }}{% endfor %}{% endfor %}"""


@pytest.mark.parametrize(
    ("template", "mark"),
    [
        (NATIVE, "CALL"),
        (NATIVE.replace("| tojson }}{% endfor", ".name }}{% endfor"), "<tool_call>"),
        (None, "<tool_call>"),
    ],
    ids=["writes JSON calls", "writes calls another way", "knows no tools"],
)
def test_the_engine_writes_calls_that_it_can_read_back(template, mark):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    tokenizer.chat_template = template or tokenizer.chat_template
    content = JOB.content()
    begun = {"tool": "ship_part", "given": {"subject": "Mei"}, "argument": "address"}
    prompt, closing = Chat(tokenizer).begin_call(content.messages, content.tools, begun)
    assert "Ship a replacement part" in prompt and content.statements[-1].text in prompt
    assert prompt.count(mark) > len(content.statements)
    made = {"name": "ship_part", "arguments": {"subject": "Mei", "address": "York"}}
    assert calls_in(f"{prompt}York{closing}}}}}")[-1] == made


@pytest.mark.parametrize("answer", ["rank", "generate"])
def test_it_runs_on_the_engine(answer):
    options = SMALL | {"variants": "plain", "facts": 2, "threads": 1, "arms": "none"}
    results = run_audit(
        model=f"handover/{SMALL_MODEL}", answer=answer, max_tokens=4, **options, progress=False
    )
    (record,) = probe_frame(results.folder).to_dict("records")
    if answer == "rank":
        ((tool, arguments),) = record["tool_calls"]
        assert (tool, arguments["value"]) == ("submit", record["value"])
    else:
        assert record["outcome"] in ("cut_off", "no_call")
