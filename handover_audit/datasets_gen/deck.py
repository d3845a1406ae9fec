"""Deal an attribute's values: unique while they last, then reused evenly."""

import random
from collections.abc import Sequence

from handover_audit.datasets_gen.scenario import Value


class Deck:
    def __init__(self, values: Sequence[Value], rng: random.Random) -> None:
        self._rng = rng
        self._size = len(values)
        self._groups: dict[str | None, list[str]] = {}
        for value in values:
            self._groups.setdefault(value.group, []).append(value.name)
        self._cards: list[str] = []

    def deal(self, earlier: Sequence[str] = ()) -> str:
        """The next value for a fact that has had `earlier` ones; never its first or previous."""
        barred = set(earlier) if len(earlier) < self._size else {earlier[0], earlier[-1]}
        while True:
            for place, card in enumerate(self._cards):
                if card not in barred:
                    return self._cards.pop(place)
            self._refill()

    def _refill(self) -> None:
        # Whole groups in a row, so that even a short thread holds look-alikes.
        for group in self._rng.sample(list(self._groups.values()), len(self._groups)):
            self._cards += self._rng.sample(group, len(group))
