"""Tulving and Watkins's (1975) reduction method, for anyone's counts."""

from handover_audit.reduction.trace import Trace, reduce_trace

__all__ = ["Trace", "reduce_trace"]
