"""A recording proxy between an agent and its model. docs/agents.md says what it does and why."""
