"""The entry point that Inspect loads, on every `inspect eval`: keep its imports light."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import wraps
from inspect import Parameter, Signature
from typing import Any

from inspect_ai import Task, task
from inspect_ai.model import ModelAPI, modelapi

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import Options, task_name
from handover_audit.datasets_gen.plugins import load_plugins
from handover_audit.datasets_gen.tulving.options import TulvingOptions
from handover_audit.errors import InputError
from handover_audit.systems import providers  # noqa: F401
from handover_audit.tasks.inspect_ai import scoring, sheet_solver  # noqa: F401


@modelapi(name="handover")
def handover() -> type[ModelAPI]:
    from handover_audit.tasks.inspect_ai.backend import HandoverAPI

    return HandoverAPI


def register(name: str, parameters: Iterable[str], build: Callable[[dict[str, Any]], Task]) -> None:
    """Register `handover_audit/<name>` and, where Inspect still allows it, the bare name."""

    def make(**given: Any) -> Task:
        return build(given)

    # **unknown lets a misspelt parameter reach us. Inspect would warn and run without it.
    named = [Parameter(each, Parameter.KEYWORD_ONLY, default=None) for each in parameters]
    signature = Signature([*named, Parameter("unknown", Parameter.VAR_KEYWORD)])
    make.__signature__ = signature  # type: ignore[attr-defined]
    make.__name__ = name
    _add_bare_name(task(name=name)(make), name)


def _add_bare_name(registered: Callable[..., Any], name: str) -> None:
    """Users type a task's bare name, and a log holds its scorer's."""

    @wraps(registered)
    def alias(**given: Any) -> Any:
        return registered(**given)

    with suppress(Exception):  # A private API: without it, the long name still works.
        from inspect_ai._util.registry import registry_add, registry_info

        registry_add(alias, registry_info(registered).model_copy(update={"name": name}))


def _register_measurement(measurement: str | None) -> None:
    def build(given: dict[str, Any]) -> Task:
        from handover_audit.tasks.inspect_ai.task import framework_task

        only = {"only": measurement} if measurement else {}
        return framework_task(Options.parse(given | only))

    parameters = [name for name in Options.model_fields if name != "only" or not measurement]
    register(task_name(measurement), parameters, build)


_add_bare_name(scoring.handover, "handover")
_add_bare_name(scoring.cued_recall, "cued_recall")
_register_measurement(None)
MEASUREMENTS.for_each(_register_measurement)
try:
    load_plugins()
except InputError as _error:  # Other tasks must still run. Ours raise it again.
    logging.getLogger(__name__).warning(_error)


def _tulving_watkins(given: dict[str, Any]) -> Task:
    from handover_audit.tasks.inspect_ai.tulving import tulving_task

    return tulving_task(given)


register("tulving_watkins", TulvingOptions.model_fields, _tulving_watkins)
