"""lm-eval tasks and the `handover` backend."""
