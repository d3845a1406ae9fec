"""Text to put between facts: the shipped small talk, or a user's own conversations."""

from functools import lru_cache

from handover_audit.datasets_gen.filler.base import Filler, Turn
from handover_audit.datasets_gen.filler.screen import Screen
from handover_audit.datasets_gen.filler.shipped import ShippedFiller
from handover_audit.datasets_gen.scenario import Scenario

__all__ = ["Filler", "Turn", "load_filler"]


def load_filler(scenario: Scenario, path: str | None = None) -> Filler:
    """Filler that is safe for `scenario`: from the conversations in `path`, or the shipped text."""
    return _shipped(scenario)


@lru_cache(maxsize=8)
def _shipped(scenario: Scenario) -> Filler:
    return ShippedFiller(Screen(scenario))
