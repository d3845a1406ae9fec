"""Inspect tasks and model providers. Loaded on every `inspect eval`: keep imports light."""
