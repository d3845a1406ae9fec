"""Probes as a Hugging Face dataset: writing it, publishing it, and running from it."""
