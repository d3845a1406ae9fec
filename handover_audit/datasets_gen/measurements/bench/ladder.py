"""The bench's sizes. A change to any number here is a new version of the bench."""

from typing import NamedTuple

from handover_audit.datasets_gen.presets import TierName

QUESTIONS = 5
"""On every thread, so that the score of a whole tier is the plain mean of its rows."""


class Load(NamedTuple):
    facts: int
    changes: int
    """To each fact."""
    filler: int = 0
    """Tokens of small talk."""


class Rung(NamedTuple):
    look_alikes: Load
    updates: Load
    distance: Load
    messy_changes: Load
    rules: Load


LADDER = {
    1: Rung(Load(6, 1), Load(6, 2), Load(6, 1, 100), Load(5, 2), Load(5, 1)),
    2: Rung(Load(16, 1), Load(6, 6), Load(6, 1, 400), Load(5, 4), Load(5, 1, 300)),
    3: Rung(Load(48, 1), Load(10, 9), Load(6, 2, 1_000), Load(5, 9), Load(10, 1, 900)),
    4: Rung(Load(120, 1), Load(46, 4), Load(6, 3, 3_000), Load(5, 20), Load(12, 1, 2_800)),
    5: Rung(Load(240, 1), Load(46, 9), Load(6, 3, 6_500), Load(5, 42), Load(12, 1, 6_300)),
    6: Rung(Load(480, 1), Load(46, 19), Load(6, 4, 13_500), Load(5, 85), Load(12, 1, 13_300)),
    7: Rung(Load(950, 1), Load(46, 40), Load(6, 4, 27_500), Load(5, 170), Load(12, 1, 27_300)),
    8: Rung(Load(1_900, 1), Load(46, 80), Load(6, 4, 55_500), Load(5, 340), Load(12, 1, 55_300)),
    9: Rung(Load(2_400, 2), Load(46, 160), Load(6, 4, 111_000), Load(5, 680), Load(12, 1, 111_000)),
}


class Tier(NamedTuple):
    window: int
    """Its prompts keep under nine tenths of this, to leave room for a template and the reply."""
    rungs: tuple[int, ...]
    threads: int
    """Of each part on each rung."""


TIERS: dict[TierName, Tier] = {
    "4k": Tier(4_000, (1, 2, 3, 4), 10),
    "32k": Tier(32_000, (4, 5, 6, 7), 6),
    "128k": Tier(128_000, (6, 7, 8, 9), 4),
}
