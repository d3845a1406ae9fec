"""Measure where a language model starts reading the wrong fact from a long context."""

__version__ = "0.1.0"
