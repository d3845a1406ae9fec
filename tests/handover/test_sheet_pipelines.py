"""The examples, run through the real frameworks and the real OpenAI client."""

import json
import runpy
from pathlib import Path

import inspect_ai
import pytest
from datasets import Dataset
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentText, ModelOutput, ModelUsage, get_model
from inspect_ai.solver import generate
from lm_eval import simple_evaluate
from lm_eval.models.dummy import DummyLM
from lm_eval.tasks import TaskManager
from stand_in import reading, serve

from handover_audit.errors import InputError
from handover_audit.handover.framing import DEFAULT_FRAME, HEADER
from handover_audit.tasks.inspect_ai.sheet_solver import handover_sheet as sheet_solver
from handover_audit.tasks.lm_eval.sheet_docs import handover_sheet

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_inspect(task, log_dir):
    requests = []

    def answer(messages, *_):
        requests.append(messages)
        output = ModelOutput.from_content("mockllm", "York")
        output.usage = ModelUsage()
        return output

    model = get_model("mockllm/model", custom_outputs=answer)
    return inspect_ai.eval(task, model=model, log_dir=str(log_dir), display="none")[0], requests


def test_the_inspect_example_sends_its_sheet(tmp_path):
    task = runpy.run_path(str(EXAMPLES / "inspect_sheet.py"))["deliveries"]()
    log, [[message]] = run_inspect(task, tmp_path)
    sheet = DEFAULT_FRAME.around(["Mei's city is Bath.", "Ravi's city is York."])
    assert message.text == f"{sheet}\n\n{task.dataset[0].input}"
    assert log.results.scores[0].metrics["accuracy"].value == 1


def test_the_solver_keeps_parts_and_replaces_its_sheet(tmp_path):
    asked = ChatMessageUser(content=[ContentText(text="Where?")], metadata={"kept": True})
    facts = {"old": {"Ravi": {"city": "Leeds"}}, "new": {"Ravi": {"city": "York"}}}
    solvers = [sheet_solver("old"), sheet_solver("new"), generate()]
    task = inspect_ai.Task(dataset=[Sample(input=[asked], metadata=facts)], solver=solvers)
    _, [[message]] = run_inspect(task, tmp_path)
    sheet = DEFAULT_FRAME.around(["Ravi's city is York."])
    assert [part.text for part in message.content] == [f"{sheet}\n\n", "Where?"]
    assert message.metadata == {"kept": True}


def test_a_sample_without_the_field_stops_the_task(tmp_path):
    task = inspect_ai.Task(dataset=[Sample(input="Hi")], solver=[sheet_solver(), generate()])
    log, requests = run_inspect(task, tmp_path)
    assert "has no field" in log.error.message
    assert not requests


def test_the_lm_eval_example_sends_its_sheet(monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
    tasks = TaskManager(include_defaults=False, include_path=str(EXAMPLES / "lm_eval_sheet"))
    results = simple_evaluate(DummyLM(), tasks=["deliveries"], task_manager=tasks)
    prompt, _ = results["samples"]["deliveries"][1]["arguments"][0]
    sheet = DEFAULT_FRAME.around(["Omar lives in Leeds."])
    assert prompt.endswith(f"Leeds.\n\n{sheet}\n\nQuestion: Where does Omar live?\nAnswer:")


@pytest.mark.parametrize(
    "column",
    [
        [{"Ravi": {"age": 41}}, {"Mei": {"city": "Bath"}}, None],
        ['{"Ravi": {"age": 41}}', '{"Mei": {"city": "Bath"}}', ""],
        [
            [{"subject": "Ravi", "attribute": "age", "value": age} for age in ("40", "41")],
            [{"subject": "Mei", "attribute": "city", "value": "Bath"}],
            [],
        ],
    ],
)
def test_facts_come_nested_or_as_json_or_as_records(column):
    sheets = handover_sheet()(Dataset.from_dict({"facts": column}))["handover_sheet"]
    expected = [
        f"{DEFAULT_FRAME.around([line])}\n\n"
        for line in ("Ravi's age is 41.", "Mei's city is Bath.")
    ]
    assert list(sheets) == [*expected, ""]


def test_a_task_can_be_focused_by_its_question():
    row = {"facts": {"Ravi": {"city": "York"}, "Mei": {"city": "Bath"}}, "q": "Where is Mei?"}
    [doc] = handover_sheet(focus=True, question="q")(Dataset.from_list([row]))
    assert DEFAULT_FRAME.pointed_in(doc["handover_sheet"]) == ["Mei's city is Bath."]
    assert "York" in doc["handover_sheet"]
    [doc] = handover_sheet(focus=True, question="q", token_limit=5)(Dataset.from_list([row]))
    assert "York" not in doc["handover_sheet"]


@pytest.mark.parametrize("facts", ["Ravi is in York", ["York"], {"Ravi": "York"}, 3])
def test_facts_of_another_shape_are_refused_with_their_row(facts):
    with pytest.raises(InputError, match="Row 1, field 'facts': Facts must be"):
        handover_sheet()(Dataset.from_dict({"facts": [facts]}))


def test_the_openai_example_sends_one_current_sheet(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serve(reading(lambda messages: "OK")) as server:
        monkeypatch.setattr("sys.argv", ["example", "--model", "any", "--base-url", server.url])
        runpy.run_path(str(EXAMPLES / "openai_client.py"), run_name="__main__")
    requests = [request["messages"] for request in server.requests]
    assert [json.dumps(messages).count(HEADER) for messages in requests] == [1, 1, 1]
    sheet = DEFAULT_FRAME.around(["Ravi's delivery address is 27 Marlwick Street."])
    assert requests[-1][-1]["content"].startswith(sheet)
