"""A framework task's parameters: the data options, and how the model is asked."""

from collections.abc import Mapping
from typing import Any

from handover_audit.datasets_gen.options import Answer, Options


class TaskOptions(Options):
    answer: Answer = "generate"
    send_filler: bool = False
    """Allow a user's own filler to go to an endpoint off this machine."""


def task_name(measurement: str | None) -> str:
    return f"handover_{measurement or 'audit'}"


def describe(options: Options) -> Mapping[str, Any]:
    """The options that were set, as JSON from which the same probes can be made again."""
    return options.model_dump(mode="json", exclude_defaults=True)
