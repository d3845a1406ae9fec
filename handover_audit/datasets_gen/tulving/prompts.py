"""Every word that the test says to a model. Changing one changes the task version."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from handover_audit.datasets_gen.tulving.kinds import WORD
from handover_audit.text.words import fold

RELATIONS = {"associate": "is associated with", "rhyme": "rhymes with"}
_INSTRUCTION = (
    "Memorize this list for a recall test. "
    "On each line, the first word is the one to remember, and the last is its context."
)
_PROBE = 'Which word from the list {relation} "{cue}"? Answer with that one word.'
PREFILL = "The word is"
"""Ranked answers read on from here."""


def usual_relation(kind: str) -> str:
    return RELATIONS.get(kind, f"has the {kind}")


def prompt_words(relations: Iterable[str] = ()) -> set[str]:
    said = [_INSTRUCTION, _PROBE, PREFILL, *RELATIONS.values(), *relations]
    return set(re.findall(WORD, fold(" ".join(said))))


class Pair(NamedTuple):
    """A line of the study list."""

    target: str
    encoding: str
    context: str


def study_text(pairs: Iterable[Pair], relations: Mapping[str, str]) -> str:
    lines = (f"{pair.target} {relations[pair.encoding]} {pair.context}" for pair in pairs)
    return "\n".join([_INSTRUCTION, "", *lines])


def probe_text(relation: str, cue: str) -> str:
    return _PROBE.format(relation=relation, cue=cue)
