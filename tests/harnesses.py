"""Run the command, or a task in either framework, in this process."""

import math
from functools import cache

import inspect_ai
from inspect_ai.model import ModelOutput, ModelUsage, get_model

from handover_audit.cli import main
from handover_audit.datasets_gen.options import Options
from handover_audit.resolving import load_plan
from handover_audit.scorers.probe_scoring import ProbeScorer
from handover_audit.scorers.records import unanswered

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def command(*arguments):
    """The exit status."""
    try:
        main([str(each) for each in arguments])
    except SystemExit as stop:
        return stop.code


def probes(**options):
    return list(load_plan(Options.parse(options)).probes())


def mock_model(reader):
    def respond(messages, tools, tool_choice, config):
        reply = reader([{"role": message.role, "content": message.text} for message in messages])
        output = ModelOutput.from_content("reader", reply)
        output.usage = ModelUsage()
        return output

    return get_model("mockllm/model", custom_outputs=respond, memoize=False)


def inspect_log(task, model, folder, **settings):
    """`model` may be a reader."""
    model = mock_model(model) if callable(model) else model
    quiet = {"display": "none", "log_realtime": False, "ctl_server": False}
    (log,) = inspect_ai.eval(task, model=model, log_dir=str(folder), **quiet | settings)
    return log


def in_inspect(task, model, folder, settings=None, **options):
    log = inspect_log(task, model, folder, task_args=options, **settings or {})
    assert log.status == "success", log.error
    (score,) = log.results.scores
    metrics = {k: None if math.isnan(m.value) else m.value for k, m in score.metrics.items()}
    return metrics, [sample.scores["handover"].metadata["record"] for sample in log.samples]


def lm_eval_results(tasks, model, settings=None, include_path=None, **options):
    from lm_eval import simple_evaluate
    from lm_eval.tasks import TaskManager

    manager = TaskManager(
        include_defaults=False, include_path=include_path, metadata={"handover": options}
    )
    return simple_evaluate(model, tasks=tasks, task_manager=manager, **(settings or {}))


def in_lm_eval(task, model, settings=None, **options):
    results = lm_eval_results([task], model, settings, **options)
    metrics = {
        key.removesuffix(",none"): value
        for key, value in results["results"][task].items()
        if key.endswith(",none") and value != "N/A"
    }
    return metrics, [sample["doc"]["record"] for sample in results["samples"][task]]


def chat_api(server, **arguments):
    from lm_eval.models.openai_completions import LocalChatCompletion

    return LocalChatCompletion(base_url=f"{server.url}/chat/completions", model="x", **arguments)


@cache
def stock_hf():
    from lm_eval.models.huggingface import HFLM

    return HFLM(SMALL_MODEL, device="cpu", dtype="float32")


_scorer = cache(lambda scenario: ProbeScorer(scenario.values))


def scored(scenario, probe, content, reply, **fields):
    """The record of a reply, with no framework in between."""
    known = {"in_thread": content.in_thread, "subjects": content.subjects, "ending": "stop"}
    record = unanswered(probe, "scored", None, raw_reply=reply, **known | fields)
    return _scorer(scenario).score(record)


def by_id(records):
    """Without what each framework knows in its own way."""
    own = ("prompt_hash", "served_model", "temperature", "fallbacks")  # A mock is sent none.
    return {record["id"]: {k: v for k, v in record.items() if k not in own} for record in records}
