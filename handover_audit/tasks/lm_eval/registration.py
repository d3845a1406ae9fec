"""What the start-up hook does once lm-eval is imported."""

import logging
from collections.abc import Mapping
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import as_list
from handover_audit.datasets_gen.plugins import load_plugins
from handover_audit.errors import InputError
from handover_audit.tasks.lm_eval.write_configs import TASK_FOLDER, measurement_configs, write

__all__ = ["TASK_FOLDER", "register_backend", "register_tasks"]


def register_backend() -> None:
    from lm_eval.api.registry import model_registry

    if "handover" not in model_registry:
        model_registry.register("handover", target=f"{__package__}.backend:HandoverLM")


def _plugin_configs(metadata: Mapping[str, Any]) -> dict[str, str]:
    options = metadata.get("handover")
    files = options.get("plugin") if isinstance(options, Mapping) else None
    try:
        load_plugins(as_list(files or []))
    except InputError as error:
        if files:
            raise
        logging.getLogger("lm_eval.handover_audit").warning(error)  # Other tasks must still run.
    return measurement_configs(MEASUREMENTS.keys() - MEASUREMENTS.built_in)


def register_tasks() -> None:
    """Put our folder first on every TaskManager's include path, so a user's own tasks win."""
    from lm_eval.tasks import TaskManager

    original = TaskManager.__init__

    @wraps(original)
    def with_our_tasks(
        self: Any, verbosity: Any = None, include_path: Any = None, *args: Any, **kwargs: Any
    ) -> None:
        theirs = include_path if isinstance(include_path, list | tuple) else [include_path]
        theirs = [path for path in theirs if path]
        if not any(Path(path).resolve() == TASK_FOLDER.resolve() for path in theirs):
            theirs.insert(0, str(TASK_FOLDER))
        metadata = kwargs.get("metadata", args[1] if len(args) > 1 else None)
        if configs := _plugin_configs(metadata or {}):
            self._handover_plugins = TemporaryDirectory(prefix="handover-tasks-")
            write(configs, Path(self._handover_plugins.name))
            theirs.insert(0, self._handover_plugins.name)
        original(self, verbosity, theirs, *args, **kwargs)

    TaskManager.__init__ = with_our_tasks
