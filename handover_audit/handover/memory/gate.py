"""Choose the lines of a sheet that matter to a message, from the message's text alone."""

from collections import Counter, defaultdict
from typing import Literal

import numpy as np

from handover_audit.errors import InputError
from handover_audit.handover.changes import Key, ReadableSheet
from handover_audit.handover.memory.encoder import Array, Encoder, encodings_of
from handover_audit.handover.memory.episodic import episodes_of
from handover_audit.handover.memory.page import (
    ROWS,
    Episode,
    contents_of,
    cues_of,
    paged,
    read_recursively,
)
from handover_audit.handover.naming import in_first_person, named, sentences, subjects_meant

# For MiniLM. benchmarks/memory.py derives both from its calibration set.
THRESHOLD = 0.35
MARGIN = 0.2


class RelevanceGate:
    """Match subjects by name, and the rest by meaning. One gate serves any number of sheets.

    An encoder tells topics apart well and look-alike names badly, so it is not asked who is meant.
    A subject that is named always gets a line. Other lines need a cosine of `threshold` with the
    message or one of its sentences. `search="nearest"` keeps every line within `margin` of the
    best, and `search="matrix"` the one that a memory matrix reads out.
    `speaker` is the subject that "I" and "my" name.
    """

    def __init__(
        self,
        encoder: Encoder | None = None,
        *,
        search: Literal["nearest", "matrix"] = "nearest",
        threshold: float = THRESHOLD,
        margin: float = MARGIN,
        speaker: str | None = "user",
    ) -> None:
        if search not in ("nearest", "matrix"):
            raise InputError("search must be nearest or matrix.")
        if not (-1 <= threshold <= 1 and margin >= 0):
            raise InputError("threshold must be from -1 to 1, and margin at least 0.")
        self._encodings = encodings_of(encoder)
        self._search, self._threshold, self._margin = search, threshold, margin
        self._speaker = speaker and speaker.casefold()

    def select(self, message: str, sheet: ReadableSheet) -> set[Key]:
        if not message.strip():
            return set()
        by_subject = defaultdict(list)
        for key in sheet.facts:
            by_subject[key[0]].append(key)
        subjects, somebody = subjects_meant(by_subject, message)
        if in_first_person(message):
            subjects.update(name for name in by_subject if name.casefold() == self._speaker)
        attributes = named((attribute for _, attribute in sheet.facts), message)
        chosen: set[Key] = set()
        for subject in subjects:
            own = by_subject[subject]
            chosen.update(own if len(own) == 1 else self._closest(message, sheet, own, -1))
            chosen.update(key for key in own if key[1] in attributes)
        others = [key for key in sheet.facts if key[0] not in subjects]
        if somebody:
            others = _without_lookalikes(message, sheet, others, attributes)
        return chosen | self._closest(message, sheet, others, self._threshold)

    def _closest(
        self, message: str, sheet: ReadableSheet, keys: list[Key], floor: float
    ) -> set[Key]:
        if not keys:
            return set()
        episodes = episodes_of(sheet, keys, self._encodings)
        queries = self._encodings(passages(message))
        scores = similarities(queries, episodes)
        if self._search == "matrix":
            rows = max(2, min(ROWS, len(keys)))
            pages = paged(episodes, rows, "gaussian")
            in_scope = queries[scores.max(axis=1) >= floor]
            return {read_recursively(pages, query, rows, "gaussian").key for query in in_scope}
        bar = np.maximum(scores.max(axis=1, keepdims=True) - self._margin, floor)
        return {keys[index] for index in np.flatnonzero((scores >= bar).any(axis=0))}


def _without_lookalikes(
    message: str, sheet: ReadableSheet, keys: list[Key], attributes_named: set[str]
) -> list[Key]:
    """A question about Ravi's locker is not about Mei's, even if Ravi is not on the sheet.

    A fact stays in the running if its value is named, or if it has no look-alike and the message
    is not about some other attribute.
    """
    holders = Counter(attribute for _, attribute in sheet.facts)
    values = named(sheet.facts.values(), message)
    possible = {name for name in attributes_named or holders if holders[name] == 1}
    return [key for key in keys if key[1] in possible or sheet.facts[key] in values]


def passages(message: str) -> list[str]:
    """The message and each sentence, as a long message blurs its topics and is cut short."""
    return list(dict.fromkeys([message.strip(), *sentences(message)]))


def similarities(queries: Array, episodes: list[Episode]) -> Array:
    """A message may be like the question that a fact answers, or like the fact itself."""
    return np.maximum(queries @ cues_of(episodes).T, queries @ contents_of(episodes).T)
