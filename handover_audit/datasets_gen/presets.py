"""Named sizes of audit. Each measurement states its own levels for them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

PresetName = Literal["quick", "standard", "essay", "long"]

FRAMEWORK_THREADS = 40
"""A task run from a framework with no preset takes `quick`'s levels and this many threads."""


@dataclass(frozen=True)
class Preset:
    name: PresetName
    threads: int
    variants: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Where a measurement is not listed, all its variants."""
    own_threads: Mapping[str, int] = field(default_factory=dict)
    questions: int = 4
    arms: tuple[str, ...] = ("none", "sheet")
    policies_on_engine: bool = False
    """Our engine drops nothing unless told to, so run the cache policies in place of eviction."""
    to_window: bool = False
    """Levels that are lengths stop at the model's stated window."""


PRESETS = {
    preset.name: preset
    for preset in (
        Preset("quick", threads=8, variants={"update_depth": ("plain",)}, policies_on_engine=True),
        Preset("standard", threads=100),
        Preset(
            "essay",
            threads=20,
            own_threads={"capacity": 24, "position": 6, "cache_policy": 40},
            questions=1,
            arms=("none", "sheet", "restate"),
            variants={"update_depth": ("plain", "explicit")},
            policies_on_engine=True,
        ),
        Preset("long", threads=100, to_window=True),
    )
}
