"""Choose the few lines of a sheet that matter most to a message and the turns around it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from handover_audit.errors import InputError
from handover_audit.handover.changes import Key, ReadableSheet
from handover_audit.handover.framing import NOTE, rough_tokens
from handover_audit.handover.memory.encoder import MULTILINGUAL, Encoder, encodings_of
from handover_audit.handover.memory.episodic import (
    ROWS,
    episodes_of,
    paged,
    passages,
    read_recursively,
)
from handover_audit.handover.memory.naming import subjects_meant
from handover_audit.text.values import names_found, values_found

Turns = Sequence[Mapping[str, str]]
_RECENT_TURNS = 12


class RelevanceGate:
    """Match subjects by name, and the rest by meaning. One gate serves any number of sheets.

    An encoder tells topics apart well and look-alike names badly, so it is not asked who is meant.
    A message that names a subject and an attribute gets that line. Any other gets the closest line
    of whoever is meant, and those within `margin` of it that fit in `budget` tokens. If it names
    nobody, that line needs a cosine of `threshold`. `speaker` is the subject who is talking.
    `search="matrix"` keeps only the lines that a memory matrix reads out.
    `note` is the sheet's last line when its token limit leaves some out.
    """

    def __init__(
        self,
        encoder: Encoder | None = None,
        *,
        search: Literal["nearest", "matrix"] = "nearest",
        threshold: float = 0.3,
        margin: float = 0.1,
        speaker: str | None = "user",
        budget: int = 30,
        note: str = NOTE,
    ) -> None:
        if search not in ("nearest", "matrix"):
            raise InputError("search must be nearest or matrix.")
        if not (-1 <= threshold <= 1 and margin >= 0):
            raise InputError("threshold must be from -1 to 1, and margin at least 0.")
        if not isinstance(budget, int) or budget < 0:
            raise InputError(f"budget must be a whole number of tokens, not {budget!r}.")
        self._encodings = encodings_of(encoder, MULTILINGUAL)
        self._search, self._threshold, self._margin = search, threshold, margin
        self._speaker = speaker and speaker.casefold()
        self._budget, self.note = budget, note

    def select(
        self, message: str, sheet: ReadableSheet, *, earlier: Turns = (), later: Turns = ()
    ) -> set[Key]:
        """`earlier` holds the turns before `message`, and `later` the tool loop since."""
        facts = sheet.facts
        if not (facts and message.strip()):
            return set()
        named, somebody = subjects_meant({subject for subject, _ in facts}, message)
        keys = [key for key in facts if key[0] in named]
        keys = keys or self._implied(message, facts, somebody, [*earlier, *later])
        attributes = names_found({attribute for _, attribute in facts}, message)
        if attributes:
            keys = [key for key in keys if key[1] in attributes]
        if not keys or (named and (attributes or len(keys) == len(named))):
            return set(keys)
        queries = passages(message)
        scores = self._scores(queries, keys, facts)
        if max(scores.values()) < self._threshold and not attributes:
            if not named:
                return set()
            # "And Greta?" has its topic from the question before.
            asked = [turn["content"] for turn in earlier if turn["role"] == "user"]
            queries += passages(asked[-1]) if asked else []
            scores = self._scores(queries, keys, facts)
        if self._search == "matrix":
            scores = {key: scores[key] for key in self._read_out(queries, sheet, keys)}
        return self._best(scores, sheet)

    def _implied(
        self, message: str, facts: Mapping[Key, str], about_a_stranger: bool, turns: Turns
    ) -> list[Key]:
        """The facts that a message may be about, if it names no subject of the sheet."""
        values = values_found(facts.values(), message)
        if holders := {key[0] for key, value in facts.items() if value in values}:
            return [key for key in facts if key[0] in holders]
        subjects = {subject for subject, _ in facts}
        speakers = {subject for subject in subjects if subject.casefold() == self._speaker}
        # Ravi's locker is no answer to a question about Zed's.
        if about_a_stranger:
            return [key for key in facts if key[0] in speakers]
        recent = reversed(turns[-_RECENT_TURNS:])
        found = (subjects_meant(subjects - speakers, turn["content"])[0] for turn in recent)
        meant = speakers.union(next(filter(None, found), ()))
        # A fact with no look-alike needs no name: "What is the wifi password?"
        counts = Counter(attribute for _, attribute in facts)
        return [key for key in facts if key[0] in meant or counts[key[1]] == 1]

    def _scores(
        self, queries: list[str], keys: list[Key], facts: Mapping[Key, str]
    ) -> dict[Key, float]:
        """A message may be like a fact's attribute, or like the fact."""
        texts = [text for key in keys for text in (key[1], f"{key[1]}: {facts[key]}")]
        cosines = self._encodings(texts) @ self._encodings(queries).T
        return dict(zip(keys, np.reshape(cosines, (len(keys), -1)).max(axis=1), strict=True))

    def _read_out(self, queries: list[str], sheet: ReadableSheet, keys: list[Key]) -> list[Key]:
        rows = max(2, min(ROWS, len(keys)))
        pages = paged(episodes_of(sheet, keys, self._encodings), rows, "gaussian")
        return [read_recursively(pages, q, rows, "gaussian").key for q in self._encodings(queries)]

    def _best(self, scores: Mapping[Key, float], sheet: ReadableSheet) -> set[Key]:
        ranked = sorted(scores, key=lambda key: -scores[key])
        chosen, left = {ranked[0]}, self._budget
        for key in ranked:
            left -= rough_tokens(sheet.line(*key, sheet.facts[key]))
            if left < 0 or scores[key] < scores[ranked[0]] - self._margin:
                break
            chosen.add(key)
        return chosen
