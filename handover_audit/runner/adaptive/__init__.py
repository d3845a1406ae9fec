"""Runs that choose their next probes by the replies so far."""
