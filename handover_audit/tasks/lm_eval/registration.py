"""What the start-up hook does once lm-eval is imported."""

from functools import wraps
from pathlib import Path
from typing import Any

TASK_FOLDER = Path(__file__).parent / "configs"


def register_backend() -> None:
    from lm_eval.api.registry import model_registry

    if "handover" not in model_registry:
        model_registry.register("handover", target=f"{__package__}.backend:HandoverLM")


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
        original(self, verbosity, theirs, *args, **kwargs)

    TaskManager.__init__ = with_our_tasks
