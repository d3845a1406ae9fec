"""Measure where a language model starts reading the wrong fact from a long context."""

from handover_audit.handover.sheet import Sheet

__all__ = ["Sheet", "__version__"]
__version__ = "0.1.0"
