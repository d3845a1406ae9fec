"""Paired differences: of an arm over `none`, of a variant over its baseline, and between levels."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.scorers.estimates import Difference, paired
from handover_audit.scorers.intervals import ALPHA
from handover_audit.scorers.records import Record, grouped, measured


class _Contrast(BaseModel):
    kind: Literal["arm", "variant", "level"]
    measurement: str
    variant: str | None
    level: int | None
    """With no variant or level, the effect is over the whole measurement."""
    arm: str
    baseline: str
    """The arm, variant or level that is subtracted."""


class Effect(Difference, _Contrast):
    pass


def without_controls(records: Sequence[Record]) -> list[Record]:
    return [r for r in records if r.variant not in MEASUREMENTS[r.measurement].controls]


def make_effects(records: list[Record]) -> list[Effect]:
    by_measurement = grouped(measured(records), lambda record: record.measurement)
    return [
        effect
        for name in MEASUREMENTS.in_order(by_measurement)
        for effect in _effects(name, by_measurement[name])
        if effect.difference is not None
    ]


def _effects(name: str, records: list[Record]) -> Iterator[Effect]:
    def effect(difference: Difference, **contrast: object) -> Effect:
        return Effect.model_validate({"measurement": name, **contrast, **dict(difference)})

    arms = grouped(without_controls(records), lambda record: record.arm)
    for arm in sorted(arms.keys() - {BASELINE}):
        gain = paired(arms[arm], arms.get(BASELINE, []))
        yield effect(gain, kind="arm", variant=None, level=None, arm=arm, baseline=BASELINE)
    cells = grouped(records, lambda record: (record.variant, record.level, record.arm))
    for (variant, level, arm), cell in sorted(cells.items()):
        where = {"variant": variant, "level": level, "arm": arm}
        if arm != BASELINE:
            gain = paired(cell, cells.get((variant, level, BASELINE), []))
            yield effect(gain, kind="arm", baseline=BASELINE, **where)
        for contrasted, other in MEASUREMENTS[name].contrasts:
            if contrasted == variant:
                theirs = cells.get((other, MEASUREMENTS[name].level_of(other, level), arm), [])
                change = paired(cell, theirs, lambda r: (r.thread_index, r.number))
                yield effect(change, kind="variant", baseline=other, **where)
        lowest = min(each for same, each, _ in cells if same == variant)
        if level != lowest:
            change = paired(cell, cells.get((variant, lowest, arm), []), lambda r: r.thread_index)
            yield effect(change, kind="level", baseline=str(lowest), **where)


def make_gains(records: list[Record]) -> dict[str, Difference]:
    """Of each fix over the baseline, across the run. The intervals hold together, since the
    report picks the best. A cut cache is left out: any text placed last survives it."""
    usable = without_controls(measured(records))
    uncut = (r for r in usable if r.variant not in MEASUREMENTS[r.measurement].cuts_cache)
    arms = grouped(uncut, lambda record: record.arm)
    fixes = [arm for arm in ARMS.in_order(arms) if ARMS[arm].is_fix]
    gains = {
        arm: paired(arms[arm], arms.get(BASELINE, []), alpha=ALPHA / len(fixes)) for arm in fixes
    }
    return {arm: gain for arm, gain in gains.items() if gain.difference is not None}
