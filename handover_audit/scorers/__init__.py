"""Reply -> outcome, and outcomes -> cells, intervals, effects and verdicts."""
