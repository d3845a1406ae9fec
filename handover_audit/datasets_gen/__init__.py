"""Scenario -> threads -> probes. Knows no framework, tokenizer or model."""
