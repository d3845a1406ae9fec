"""Named sizes of audit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

PresetName = Literal["quick", "standard", "essay", "long"]
FRAMEWORK_THREADS = 40
"""A task run from a framework with no preset takes `quick`'s levels and this many threads."""


@dataclass(frozen=True)
class Preset:
    threads: int
    levels: Mapping[str, tuple[int, ...]]
    variants: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Where a measurement is not listed, all its variants."""
    own_threads: Mapping[str, int] = field(default_factory=dict)
    questions: int = 4
    arms: tuple[str, ...] = ("none", "sheet")
    policies_on_engine: bool = False
    """Our engine drops nothing unless told to, so run the cache policies in place of eviction."""
    to_window: tuple[str, ...] = ()
    """Measurements whose levels stop at the model's stated window."""


_FIVE_PLACES = (0, 25, 50, 75, 100)
_LONG_LENGTHS = (1_000, 4_000, 16_000, 64_000, 256_000, 1_000_000)

PRESETS: dict[str, Preset] = {
    "quick": Preset(
        threads=8,
        levels={
            "capacity": (2, 8, 32),
            "position": _FIVE_PLACES,
            "delay": (300,),
            "update_depth": (0, 1, 3),
            "eviction": (500, 2_000, 8_000),
            "cache_policy": (50,),
            "editing": (1, 8),
        },
        variants={"update_depth": ("plain",)},
        policies_on_engine=True,
    ),
    "standard": Preset(
        threads=100,
        levels={
            "capacity": (2, 8, 32, 128),
            "position": _FIVE_PLACES,
            "delay": (300, 1_000, 4_000),
            "update_depth": (0, 1, 3, 8, 16),
            "eviction": (500, 2_000, 8_000, 32_000),
            "cache_policy": (25, 50, 75),
            "editing": (1, 10, 100),
        },
    ),
    "essay": Preset(
        threads=20,
        own_threads={"capacity": 24, "position": 6, "cache_policy": 40},
        questions=1,
        arms=("none", "sheet", "restate"),
        levels={
            "capacity": (2, 4, 8, 16, 32, 48),
            "position": tuple(round(100 * place / 23) for place in range(24)),
            "delay": (0, 100, 400, 1_000),
            "update_depth": (0, 1, 3),
            "eviction": (500, 2_000),
            "cache_policy": (50,),
            "editing": (1, 8),
        },
        variants={"update_depth": ("plain", "explicit")},
        policies_on_engine=True,
    ),
    "long": Preset(
        threads=100,
        levels={
            "capacity": (8, 32, 128, 512, 2_000),
            "position": _FIVE_PLACES,
            "delay": _LONG_LENGTHS,
            "update_depth": (0, 4, 16, 100, 400),
            "eviction": _LONG_LENGTHS,
            "cache_policy": (10, 25, 50, 75),
            "editing": (1, 10, 100, 1_000),
        },
        to_window=("delay", "eviction"),
    ),
}
