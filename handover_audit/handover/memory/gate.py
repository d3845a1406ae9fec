"""Choose the lines of a sheet that matter to a message and the turns around it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Literal

import numpy as np

from handover_audit.errors import InputError
from handover_audit.handover.changes import Key, ReadableSheet
from handover_audit.handover.framing import NOTE, Selection, rough_tokens
from handover_audit.handover.memory.encoder import MULTILINGUAL, Array, Encoder, encodings_of
from handover_audit.handover.memory.episodic import ROWS, episodes_of, paged, read_recursively
from handover_audit.handover.memory.phrasing import BEARS_ON, Phrasing, Turns, passages

# For the multilingual MiniLM, from benchmarks/focus_tuning.yaml.
THRESHOLD = 0.3
MARGIN = 0.2
BUDGET = 90
_SURE = 0.55
"""The cosine from which a line is taken to be what a one-clause message is about."""
_RELATED = 0.45
"""From this, a message is about a value, or is a request of a kind in BEARS_ON."""
_SAME_KIND = 0.6
_ALLOWANCE = 0.05
"""Off the threshold where nobody need be named: one's own affairs, or "Has anyone ...?"."""

Scores = dict[Key, float]


class RelevanceGate:
    """Match subjects by name, and the rest by meaning. One gate serves any number of sheets.

    An encoder tells topics apart well and look-alike names badly, so it is not asked who is meant.
    A plain lookup gets its line alone. A message that is clearly about one line gets those within
    `margin` of it. Otherwise the gate is unsure and shows the closest lines that fit in `budget`
    tokens, followed by `note` if that left any out. A message about nobody needs a cosine of
    `threshold` with some line. `speaker` is the subject that "I" and "my" name.
    `search="matrix"` keeps only the lines that a memory matrix reads out.
    """

    def __init__(
        self,
        encoder: Encoder | None = None,
        *,
        search: Literal["nearest", "matrix"] = "nearest",
        threshold: float = THRESHOLD,
        margin: float = MARGIN,
        speaker: str | None = "user",
        budget: int = BUDGET,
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
    ) -> Selection:
        """`earlier` holds the turns before `message`, and `later` the tool loop since."""
        if not (sheet.facts and message.strip()):
            return Selection()
        said = Phrasing(message, sheet, earlier, later, self._speaker)
        if said.is_lookup:
            return Selection(said.asked)
        if said.is_greeting and not said.meant:
            return Selection()
        meant, others = said.meant, self._others(said)
        keys = [*said.facts_of(meant), *others]
        # A subject that is named always gets a line, whatever the budget.
        alone = [own[0] for name in said.named if len(own := said.facts_of([name])) == 1]
        certain = [*said.asked, *alone]
        if set(keys) <= set(certain):
            return self._within_budget(sheet, certain, said.by_value)
        if self._search == "matrix":
            found = [self._read_out(said, sheet, said.facts_of([name]), -1) for name in meant]
            found.append(self._read_out(said, sheet, others, self._threshold))
            return self._within_budget(sheet, certain, chain(said.by_value, *found))
        scores = self._scores(message, keys, said.facts)
        certain += [max(said.facts_of([name]), key=scores.__getitem__) for name in said.named]
        return self._within_budget(sheet, certain, self._ranked(said, scores, others))

    def _others(self, said: Phrasing) -> list[Key]:
        """Facts of subjects who are not meant. Ravi's locker is no reason to show Mei's.

        So if the message is about somebody, on the sheet or not, a fact with look-alikes stays in
        the running only if the message is close to its value, as "Canada" is to "Toronto".
        """
        others = [key for key in said.facts if key[0] not in said.meant]
        if not others or not (said.meant or said.strangers or said.is_about_a_stranger):
            return others
        holders = Counter(attribute for _, attribute in said.facts)
        unique = {name for name in said.attributes or holders if holders[name] == 1}
        by_value: Scores = {}
        if not (said.named or said.is_about_a_stranger):
            by_value = self._value_scores(said, others)
        return [key for key in others if key[1] in unique or by_value.get(key, -1) >= _RELATED]

    def _ranked(self, said: Phrasing, scores: Scores, others: list[Key]) -> list[Key]:
        """Every line that may be needed, with those most likely to be needed first."""
        best = max(scores.values())
        bearing = self._borne_on([said.message, *said.context], scores)
        meant = list(said.meant)
        found: list[Key] = []
        close = [
            key
            for key in others
            if scores[key] >= best - self._margin
            and scores[key]
            >= self._threshold - _ALLOWANCE * (said.asks_who or key[0] in said.speakers)
        ]
        if close:
            # Look-alikes differ only in their values.
            by_value = self._value_scores(said, close)
            found = sorted(close, key=lambda key: -scores[key] - by_value[key])
            if by_value[found[0]] >= _RELATED:
                least = by_value[found[0]] - self._margin
                found = [key for key in found if by_value[key] >= least or key[0] == found[0][0]]
            if not said.named and found[0][0] not in meant:
                meant.append(found[0][0])
        if not meant and not bearing.isdisjoint(said.facts_of(said.speakers)):
            meant = said.speakers
        theirs = said.facts_of(meant)
        scores = self._scores(said.message, theirs, said.facts)
        rankings = [sorted(theirs, key=lambda key: -scores[key])]
        for turn in said.context:
            before = self._scores(turn, theirs, said.facts)
            rankings.append(sorted(theirs, key=lambda key: -before[key]))
        top = max(scores.values(), default=best)
        near = [key for key in rankings[0] if scores[key] >= top - self._margin]
        sure = top >= (_RELATED if len(near) == 1 else _SURE) and said.is_one_clause
        # A value that picks out the subject is not what is asked: "Has the York parcel come?"
        if sure and (meant == said.speakers or not (found or said.by_value)):
            rankings = [near, *(ranking[:2] for ranking in rankings[1:])]
        borne_on = [key for key in theirs if key in bearing]
        return [*said.by_value, *borne_on, *filter(None, chain(*zip_longest(*rankings, found)))]

    def _scores(self, text: str, keys: list[Key], facts: Mapping[Key, str]) -> Scores:
        """A text may be like a fact's attribute, or like the fact."""
        attributes = self._closest(passages(text), [attribute for _, attribute in keys])
        stated = self._closest(passages(text), [f"{key[1]}: {facts[key]}" for key in keys])
        return dict(zip(keys, np.maximum(attributes, stated), strict=True))

    def _value_scores(self, said: Phrasing, keys: list[Key]) -> Scores:
        queries = [*passages(said.message), *sorted(map(str.title, said.strangers))[:8]]
        values = [said.facts[key] for key in keys]
        return dict(zip(keys, self._closest(queries, values), strict=True))

    def _borne_on(self, texts: list[str], keys: Iterable[Key]) -> set[Key]:
        queries = [passage for text in texts for passage in passages(text)]
        attributes, found = sorted({attribute for _, attribute in keys}), set()
        for requests, kinds in BEARS_ON:
            if self._closest(queries, requests).max() >= _RELATED:
                scores = zip(attributes, self._closest(kinds, attributes), strict=True)
                found |= {attribute for attribute, score in scores if score >= _SAME_KIND}
        return {key for key in keys if key[1] in found}

    def _closest(self, queries: Sequence[str], texts: Sequence[str]) -> Array:
        """For each text, its cosine with the nearest query."""
        if not texts:
            return np.empty(0)
        return np.asarray((self._encodings(texts) @ self._encodings(queries).T).max(axis=1))

    def _read_out(
        self, said: Phrasing, sheet: ReadableSheet, keys: list[Key], floor: float
    ) -> list[Key]:
        if not keys:
            return []
        rows = max(2, min(ROWS, len(keys)))
        pages = paged(episodes_of(sheet, keys, self._encodings), rows, "gaussian")
        return [
            read_recursively(pages, self._encodings([passage])[0], rows, "gaussian").key
            for passage in passages(said.message)
            if max(self._scores(passage, keys, said.facts).values()) >= floor
        ]

    def _within_budget(
        self, sheet: ReadableSheet, certain: Iterable[Key], ranked: Iterable[Key]
    ) -> Selection:
        def cost(key: Key) -> int:
            return rough_tokens(sheet.line(*key, sheet.facts[key]))

        chosen = Selection(certain)
        left = self._budget - sum(map(cost, chosen))
        for key in ranked:
            if key in chosen:
                continue
            if chosen and cost(key) > left:
                chosen.note = self.note
            else:
                chosen.add(key)
                left -= cost(key)
        return chosen
