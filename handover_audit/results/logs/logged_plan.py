"""What a task leaves in its framework's log, so that a report needs none of the run's files."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from handover_audit.datasets_gen.filler import FillerUse
from handover_audit.datasets_gen.plan import Plan, Skipped
from handover_audit.datasets_gen.probes import Probe
from handover_audit.results.build import library_versions, plan_info
from handover_audit.results.schema import Described
from handover_audit.stored import Stored

OPTIONS_KEY = "handover"
PLAN_KEY = "handover_plan"


class LoggedPlan(Stored):
    format_version: int = 2
    described: Described = Described()
    scenario: str
    scenario_digest: str
    filler: FillerUse
    task_versions: dict[str, int]
    library_versions: dict[str, str]
    first_round: int | None = None
    fingerprints: dict[str, str]
    conditions: dict[str, list[str]]
    arms: list[str]
    skipped: list[Skipped]
    planned: dict[str, int]
    """Probes by condition, so that the logs of a resumed run can be added up."""

    @classmethod
    def migrate(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Version 1 counted the serving diagnosis's probes, which it chooses as it goes."""
        planned = {k: n for k, n in data["planned"].items() if not k.startswith("diagnosis.")}
        return data | {"planned": planned}


def plan_to_log(plan: Plan, probes: Iterable[Probe]) -> dict[str, Any]:
    """`probes` are all that were asked for, those that an earlier log finished included."""
    info = plan_info(plan)
    described = Described(**{name: info.pop(name) for name in Described.model_fields})
    in_cells = (probe for probe in probes if probe.purpose in ("grid", "search"))
    return LoggedPlan(
        **info,
        described=described,
        library_versions=library_versions(),
        fingerprints={design.measurement: design.fingerprint for design in plan.designs},
        conditions={
            design.measurement: [f"{variant} {level}" for variant, level in design.conditions]
            for design in plan.designs
        },
        arms=list(plan.arms),
        skipped=list(plan.skipped),
        planned=Counter(".".join(map(str, probe.condition)) for probe in in_cells),
    ).model_dump(mode="json")
