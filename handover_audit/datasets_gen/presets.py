"""Named sizes of audit. Each measurement states its own levels for them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final, Literal

PresetName = Literal["quick", "standard", "essay", "long", "bench"]
TierName = Literal["4k", "32k", "128k"]
BENCH: Final = "bench"
"""A preset, and its one measurement. It is frozen, so it has no entry in PRESETS."""
DEFAULT_TIER: Final = "4k"

FRAMEWORK_THREADS, FRAMEWORK_QUESTIONS = 40, 4
"""A task run from a framework with no preset takes `quick`'s levels at this size."""
DEFAULT_SCENARIO = "lockers"
CONVERSATION_SCENARIO = "support"
"""The default for an endpoint, application or agent. Its subjects have several attributes."""
PROGRAM_SCENARIO = "coding"
"""The default for --acp."""
RUN_ARMS = ("focused",)
"""What `run` adds to a preset's arms, where it can."""


@dataclass(frozen=True)
class Preset:
    name: PresetName
    threads: int
    variants: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Where a measurement is not listed, all its variants but those that run on request."""
    also: tuple[str, ...] = ()
    """Measurements beside the five of every audit."""
    own_threads: Mapping[str, int] = field(default_factory=dict)
    questions: int = 1
    """For the same prompts, more threads narrow an interval further than more questions do."""
    own_questions: Mapping[str, int] = field(default_factory=lambda: {"editing": 4})
    arms: tuple[str, ...] = ("none", "sheet")
    policies_on_engine: bool = False
    """Our engine drops nothing unless told to, so run the cache policies in place of eviction."""
    to_window: bool = False
    """Levels that are lengths stop at the model's stated window."""


PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            "quick",
            threads=8,
            variants={"update_depth": ("plain", "explicit", "buried")},
            policies_on_engine=True,
        ),
        # Enough for a model that is right 97% of the time to pass every cell.
        Preset("standard", threads=300, also=("revision", "commonplace")),
        Preset(
            "essay",
            threads=20,
            own_threads={"capacity": 24, "position": 6, "cache_policy": 40},
            own_questions={},
            arms=("none", "sheet", "restate"),
            variants={"update_depth": ("plain", "explicit"), "delay": ("neutral", "similar")},
            policies_on_engine=True,
        ),
        Preset(
            "long",
            threads=100,
            questions=4,
            to_window=True,
            variants={"update_depth": ("plain", "explicit", "indirect", "buried", "crossed")},
            also=("revision", "commonplace"),
        ),
    )
}
