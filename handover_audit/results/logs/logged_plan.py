"""What a task leaves in its framework's log, so that a report needs none of the run's files."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel

from handover_audit.datasets_gen.filler import FillerUse
from handover_audit.datasets_gen.plan import Plan, Skipped
from handover_audit.datasets_gen.probes import Probe
from handover_audit.results.build import library_versions, plan_info

OPTIONS_KEY = "handover"
PLAN_KEY = "handover_plan"


class LoggedPlan(BaseModel):
    format_version: Literal[1] = 1
    scenario: str
    scenario_digest: str
    filler: FillerUse
    task_versions: dict[str, int]
    library_versions: dict[str, str]
    fingerprints: dict[str, str]
    conditions: dict[str, list[str]]
    arms: list[str]
    skipped: list[Skipped]
    planned: dict[str, int]
    """Probes by condition, so that the logs of a resumed run can be added up."""


def stamp(plan: Plan, probes: Iterable[Probe]) -> dict[str, Any]:
    """`probes` are all that were asked for, those that an earlier log finished included."""
    return LoggedPlan(
        **plan_info(plan),
        library_versions=library_versions(),
        fingerprints={design.measurement: design.fingerprint for design in plan.designs},
        conditions={
            design.measurement: [f"{variant} {level}" for variant, level in design.conditions]
            for design in plan.designs
        },
        arms=list(plan.arms),
        skipped=list(plan.skipped),
        planned=Counter(probe.id.partition(f".t{probe.thread_index}.")[0] for probe in probes),
    ).model_dump(mode="json")
