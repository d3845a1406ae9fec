"""What lm-eval prints once all tasks have their figures: their order, the audit's headline, and
warnings about the whole run."""

import logging
import re
from functools import wraps
from typing import Any

from lm_eval import evaluator_utils
from lm_eval.config.group import AggMetricConfig

from handover_audit.datasets_gen.options import task_name
from handover_audit.results.logs.task_log import is_ours
from handover_audit.scorers.headline import headline_metrics
from handover_audit.scorers.metrics import task_label, why_null

logger = logging.getLogger("lm_eval.handover_audit")
SERVED_KEY = "handover_served_models"
_AUDITS = (task_name(None), f"{task_name(None)}_ranked")


class _MetricKey(str):
    """lm-eval's table sorts its rows by key, which would put level 16 before level 3."""

    def __lt__(self, other: str) -> bool:
        return _in_parts(self) < _in_parts(other)

    def __gt__(self, other: str) -> bool:
        return _in_parts(self) > _in_parts(other)


def _in_parts(key: str) -> list[Any]:
    parts = re.split(r"(\d+)", key)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def summarise_after_aggregation() -> None:
    """A group's YAML can only ask for means, with errors that take every row as independent."""
    stock = evaluator_utils.aggregate_groups
    if getattr(stock, "summarises", False):
        return

    @wraps(stock)
    def aggregate_groups(*arguments: Any, **named: Any) -> Any:
        results = stock(*arguments, **named)
        _summarise(results)
        return results

    aggregate_groups.summarises = True  # type: ignore[attr-defined]
    evaluator_utils.aggregate_groups = aggregate_groups


def _summarise(results: Any) -> None:
    metadata = {name: config.get("metadata") or {} for name, config in results.configs.items()}
    ours = [name for name in metadata if is_ours(metadata[name], name)]
    for name in ours:
        results.metrics[name] = {_MetricKey(k): v for k, v in results.metrics[name].items()}
    for name in _AUDITS:
        group = results.groups.get(name)
        # A user's own group of this name may hold other tasks.
        if group and set(group.child_names) <= set(ours) and not group.has_aggregation:
            _add_headline(group, results.metrics[name])
    if unclear := sum(results.metrics[name].get("unclear,none") or 0 for name in ours):
        logger.warning(
            f"Unclear replies: {unclear:,}. They count as neither right nor wrong, and widen the "
            "errors. Run with --log_samples --output_path OUTPUT, and "
            "`handover-audit rescore OUTPUT --grader MODEL` settles them."
        )
    served = {model for name in ours for model in metadata[name].get(SERVED_KEY, [])}
    if len(served) > 1:
        logger.warning(
            f"The server answered as {len(served)} models, {sorted(served)}. "
            "The figures pool them, and describe no one of them."
        )


def _add_headline(group: Any, row: dict[str, Any]) -> None:
    tasks = [task for task in group if hasattr(task, "plan")]
    figures, worst_cells = headline_metrics([task.records for task in tasks])
    row["alias"] = task_label(*(task.plan for task in tasks), name=row["alias"])
    if reason := why_null(figures):
        logger.warning(f"{row['alias']}: {reason}")
    row["sample_len"] = figures["probes"].value
    for name, (value, stderr, _) in figures.items():
        row[f"{name},none"] = value
        row[f"{name}_stderr,none"] = "N/A" if stderr is None else stderr
    row |= {f"worst_{arm}_cell,none": cell for arm, cell in worst_cells.items()}
    # lm-eval prints a table of the groups that have such a list.
    group.aggregate_metric_list = [AggMetricConfig(metric=name) for name in figures]
