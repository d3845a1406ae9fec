"""Exit statuses."""

GATE_NOT_PASSED = 1
BAD_INPUT = 2
INCOMPLETE = 3
