"""Read a run back, from its own folder or from either framework's logs."""
