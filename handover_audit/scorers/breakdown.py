"""Recall by attribute and by look-alike group: which facts go wrong."""

from pydantic import BaseModel

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.scorers.effects import without_controls
from handover_audit.scorers.estimates import Estimate, estimate
from handover_audit.scorers.records import Record, grouped, measured


class _SliceKey(BaseModel):
    measurement: str
    attribute: str
    group: str | None
    """None for the whole attribute."""
    arm: str


class Slice(Estimate, _SliceKey):
    """Pooled over levels, so a fail means that some level fails, but a pass clears none of them."""


def make_breakdown(records: list[Record], bar: float | None) -> list[Slice]:
    usable = [record for record in without_controls(measured(records)) if record.attribute]
    usable = [record for record in usable if record.scoring != "choice" and not record.leak]
    whole = grouped(usable, lambda r: (r.measurement, r.attribute, "", r.arm))
    parts = grouped(usable, lambda r: (r.measurement, r.attribute, r.group or "", r.arm))
    return [
        Slice(
            measurement=measurement,
            attribute=attribute,
            group=group or None,
            arm=arm,
            **dict(estimate(members, None if ARMS[arm].gives_answer else bar)),
        )
        for (measurement, attribute, group, arm), members in sorted((parts | whole).items())
    ]
