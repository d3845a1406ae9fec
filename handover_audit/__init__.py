"""Measure where a language model starts reading the wrong fact from a long context."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from handover_audit.api import compare as compare
    from handover_audit.api import rescore as rescore
    from handover_audit.api import run_audit as run_audit
    from handover_audit.api import train_memory as train_memory
    from handover_audit.datasets_gen.design import Design as Design
    from handover_audit.datasets_gen.draft import Draft as Draft
    from handover_audit.datasets_gen.measurements.base import Levels as Levels
    from handover_audit.datasets_gen.measurements.base import Measurement as Measurement
    from handover_audit.datasets_gen.plugins import register_arm as register_arm
    from handover_audit.datasets_gen.plugins import register_measurement as register_measurement
    from handover_audit.datasets_gen.threads import Question as Question
    from handover_audit.datasets_gen.threads import Thread as Thread
    from handover_audit.handover.sheet import Sheet as Sheet
    from handover_audit.hub.rows import training_rows as training_rows
    from handover_audit.scorers.replies import read_reply as read_reply
    from handover_audit.scorers.rows import score_reply as score_reply

__version__ = "0.2.0"
_MODULES = {
    "api": ("compare", "rescore", "run_audit", "train_memory"),
    "datasets_gen.design": ("Design",),
    "datasets_gen.draft": ("Draft",),
    "datasets_gen.measurements.base": ("Levels", "Measurement"),
    "datasets_gen.plugins": ("register_arm", "register_measurement"),
    "datasets_gen.threads": ("Question", "Thread"),
    "handover.sheet": ("Sheet",),
    "hub.rows": ("training_rows",),
    "scorers.replies": ("read_reply",),
    "scorers.rows": ("score_reply",),
}
__all__ = ["__version__", *(name for names in _MODULES.values() for name in names)]


def __getattr__(name: str) -> Any:
    """Imported when used, since every command and both frameworks import this package."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
