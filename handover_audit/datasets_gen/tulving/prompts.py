"""Every word that the test says to a model. Changing one changes the task version."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

CueType = Literal["associate", "rhyme"]

_RELATIONS: dict[CueType, str] = {"associate": "is associated with", "rhyme": "rhymes with"}
_INSTRUCTION = (
    "Memorize this list for a recall test. "
    "On each line, the first word is the one to remember, and the last is its context."
)
_PROBE = 'Which word from the list {relation} "{cue}"? Answer with that one word.'
PREFILL = "The word is"
"""Ranked answers read on from here."""

PROMPT_WORDS = frozenset(
    re.findall("[a-z]+", " ".join([_INSTRUCTION, _PROBE, PREFILL, *_RELATIONS.values()]).lower())
)


class Pair(NamedTuple):
    """A line of the study list."""

    target: str
    encoding: CueType
    context: str


def study_text(pairs: Iterable[Pair]) -> str:
    lines = (f"{pair.target} {_RELATIONS[pair.encoding]} {pair.context}" for pair in pairs)
    return "\n".join([_INSTRUCTION, "", *lines])


def probe_text(cue_type: CueType, cue: str) -> str:
    return _PROBE.format(relation=_RELATIONS[cue_type], cue=cue)
