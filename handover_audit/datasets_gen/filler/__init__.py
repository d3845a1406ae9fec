"""Text to put between facts: small talk, or a user's own conversations."""

from functools import lru_cache

from handover_audit.datasets_gen.filler.base import Filler, FillerUse, Turn
from handover_audit.datasets_gen.filler.own import OwnFiller
from handover_audit.datasets_gen.filler.screen import Screen
from handover_audit.datasets_gen.filler.small_talk import SmallTalk
from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.inputs.chats import parse_export, read_export

__all__ = ["Filler", "FillerUse", "Turn", "load_filler"]


def load_filler(scenario: Scenario, path: str | None = None, encoding: str | None = None) -> Filler:
    """Filler that is safe for `scenario`: from the conversations in `path`, or small talk."""
    if path is None:
        return _small_talk(scenario)
    return _own(scenario, read_export(path, encoding), str(path))


@lru_cache(maxsize=8)
def _small_talk(scenario: Scenario) -> Filler:
    return SmallTalk(Screen(scenario), scenario.phrases)


# Keyed by content, so each task of a run shares one reading and an edited file is read again.
@lru_cache(maxsize=2)
def _own(scenario: Scenario, text: str, path: str) -> Filler:
    return OwnFiller(parse_export(text, path), Screen(scenario), scenario.phrases, path)
