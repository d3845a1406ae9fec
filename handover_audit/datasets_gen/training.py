"""The bench's train split, without end."""

import sys
from dataclasses import replace

from handover_audit.datasets_gen.measurements.bench import Bench
from handover_audit.datasets_gen.measurements.bench.ladder import LADDER, TIERS
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import Plan, make_plan
from handover_audit.datasets_gen.presets import BENCH, DEFAULT_TIER
from handover_audit.errors import InputError


def training_plan(seed: int = 0, max_difficulty: float | None = None) -> Plan:
    """Its `probes()` never end, and take the parts and rungs in turn.

    By default it has the rungs of the 4k tier. A `max_difficulty` of 0 keeps to the lowest, whose
    prompts have about 300 tokens, and 1 goes up to 128,000.
    """
    rungs = list(TIERS[DEFAULT_TIER].rungs)
    if max_difficulty is not None:
        if not 0 <= max_difficulty <= 1:
            raise InputError(f"max_difficulty runs from 0 to 1 (got {max_difficulty}).")
        rungs = [rung for rung in LADDER if Bench().difficulty(rung) <= max_difficulty]
    plan = make_plan(
        Options.parse({"preset": BENCH, "split": "train", "seed": seed, "levels": rungs})
    )
    return replace(plan, designs=(replace(plan.designs[0], threads=sys.maxsize),))
