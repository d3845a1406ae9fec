"""Tell an agent that writes its memory late from one that loses facts."""

from collections.abc import Sequence
from dataclasses import replace

from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.results.findings import weakest_recent
from handover_audit.runner.driver import Driver
from handover_audit.scorers.cells import Cell
from handover_audit.scorers.records import Record
from handover_audit.tasks.inspect_ai.task import ProbeWork

PAUSED_THREADS = 8


def ask_after_a_pause(
    driver: Driver, plan: Plan, probes: Sequence[Probe], failed: Sequence[Cell], reusing: bool
) -> list[Record]:
    """A failing cell's first threads are told again, and the agent then gets time to catch up."""
    if (cell := weakest_recent(failed)) is None:
        return []
    again = [
        replace(probe, id=f"paused.{probe.id}", thread=f"paused.{probe.thread}", purpose="paused")
        for probe in probes
        if (probe.condition, probe.arm, probe.number) == (cell.condition, cell.arm, 0)
    ][:PAUSED_THREADS]
    # Beside replies that were reused, new ones could differ for any change to the agent.
    return (
        driver.recorded(again) if reusing else driver.run(ProbeWork(plan), again, "After a pause")
    )
