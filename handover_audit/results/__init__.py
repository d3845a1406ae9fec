"""Results: their schema, how they are built from probe records, and how they are read back."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from handover_audit.results.frame import probe_frame, trial_frame
    from handover_audit.results.migrations import load_results

__all__ = ["load_results", "probe_frame", "trial_frame"]
_MODULES = {"load_results": "migrations", "probe_frame": "frame", "trial_frame": "frame"}


def __getattr__(name: str) -> Any:
    """Imported when used, since Inspect imports this package on every `inspect eval`."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
