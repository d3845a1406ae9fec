"""The Tulving-Watkins test in either framework: its records by id, and its metrics."""

import inspect_ai
import lm_eval
from lm_eval.tasks import TaskManager

from handover_audit.scorers.tulving.records import TrialRecord
from handover_audit.tasks.lm_eval.registration import TASK_FOLDER


def in_inspect(folder, model, options, task="tulving_watkins", **arguments):
    (log,) = inspect_ai.eval(
        task,
        model=model,
        task_args=options,
        log_dir=str(folder),
        display="none",
        log_realtime=False,
        ctl_server=False,
        **arguments,
    )
    assert log.status == "success", log.error
    records = [TrialRecord(**s.scores["cued_recall"].metadata["record"]) for s in log.samples]
    metrics = {k: m.value for score in log.results.scores for k, m in score.metrics.items()}
    return sorted(records, key=lambda record: record.id), metrics


def in_lm_eval(model, options, task="tulving_watkins", **arguments):
    manager = TaskManager(
        include_defaults=False, include_path=str(TASK_FOLDER), metadata={"handover": options}
    )
    run = lm_eval.simple_evaluate(model, tasks=[task], task_manager=manager, **arguments)
    records = [TrialRecord(**sample["doc"]["record"]) for sample in run["samples"][task]]
    metrics = {name.removesuffix(",none"): value for name, value in run["results"][task].items()}
    return sorted(records, key=lambda record: record.id), metrics
