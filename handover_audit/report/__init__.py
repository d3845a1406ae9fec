"""Results -> words."""
