"""Tell lm-eval about Handover Audit's tasks and backend, if and when lm-eval is imported.

lm-eval has no entry point for plugins, so a .pth file imports this module at every interpreter
start. It therefore imports nothing that is not loaded already, and never raises.
Set HANDOVER_AUDIT_NO_HOOK=1 to turn it off.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# Module of lm-eval -> function in our registration module to call once it has loaded.
_STEPS = {"lm_eval.tasks": "register_tasks", "lm_eval.models": "register_backend"}


def _register(step: str) -> None:
    try:
        from handover_audit.tasks.lm_eval import registration

        getattr(registration, step)()
    except Exception as error:
        print(f"handover-audit could not register with lm-eval: {error!r}", file=sys.stderr)


class _AfterImport:
    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in _STEPS:
            return None
        for finder in sys.meta_path:
            if finder is self or not hasattr(finder, "find_spec"):
                continue
            spec = finder.find_spec(name, path, target)
            if spec is not None and spec.loader is not None:
                break
        else:
            return None
        load = spec.loader.exec_module

        def load_then_register(module: "ModuleType") -> None:
            load(module)
            if module.__name__ == name:  # A zip importer serves many modules.
                _register(_STEPS[name])

        spec.loader.exec_module = load_then_register  # type: ignore[method-assign]
        return spec


if os.environ.get("HANDOVER_AUDIT_NO_HOOK", "") in ("", "0"):
    sys.meta_path.insert(0, _AfterImport())
