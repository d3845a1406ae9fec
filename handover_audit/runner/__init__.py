"""A whole run: planning, resuming and driving Inspect."""
