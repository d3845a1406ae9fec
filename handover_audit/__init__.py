"""Measure where a language model starts reading the wrong fact from a long context."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from handover_audit.handover.sheet import Sheet

__all__ = ["Sheet", "__version__"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """Imported when used, since every command and both frameworks import this package."""
    if name != "Sheet":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from handover_audit.handover.sheet import Sheet

    return Sheet
