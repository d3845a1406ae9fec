"""A whole audit: settle what to run, run what is left of it, and write the results."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handover_audit.audit.driver import Driver, Stopped, Watcher
from handover_audit.audit.folder import claimed, write_whole
from handover_audit.audit.target import Target
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.plan import Plan, make_plan
from handover_audit.datasets_gen.streams import digest
from handover_audit.errors import InputError
from handover_audit.results.build import build_results, library_versions, plan_info
from handover_audit.results.schema import RESULTS_FILE, Results, RunInfo
from handover_audit.tasks.prompts import NEEDS_ENGINE
from handover_audit.tasks.task_options import TaskOptions, describe

RUNS_FOLDER = Path("handover-runs")


@dataclass(frozen=True)
class Audit:
    target: Target
    options: TaskOptions
    plan: Plan
    bar: float

    @classmethod
    def prepare(cls, target: Target, given: dict[str, Any], bar: float) -> "Audit":
        """Refuses whatever can be refused without loading or calling the model."""
        if not 0 < bar < 1:
            raise InputError(f"--bar is a share between 0 and 1, such as 0.9 (got {bar}).")
        defaults = {"preset": "quick", "answer": "rank" if target.on_engine else "generate"}
        options = TaskOptions.parse(defaults | {k: v for k, v in given.items() if v is not None})
        if options.answer == "rank" and not target.on_engine:
            raise InputError("--answer rank needs the engine: --model handover/<hub id or folder>.")
        plan = make_plan(options, target.on_engine)
        if not target.on_engine and any(
            MEASUREMENTS[design.measurement].needs_engine for design in plan.designs
        ):
            raise InputError(f"The {NEEDS_ENGINE}: --model handover/<hub id or folder>.")
        local_window = target.local_window()
        window = options.window or local_window
        if options.preset == "long" and not (window := window or target.listed_window()):
            raise InputError("--preset long runs up to the model's window. State it with --window.")
        if window != options.window:
            options = options.model_copy(update={"window": window})
            plan = make_plan(options, target.on_engine)
        return cls(target, options, plan, bar)

    def identity(self) -> dict[str, Any]:
        """Two runs that agree on this, and differ in threads or the bar, are the same run."""
        plan = self.plan
        identity: dict[str, Any] = {
            "model": self.target.name,
            "model settings": self.target.settings(),
            "scenario": plan.scenario.digest,
            "filler": plan.filler.digest,
            "seed": self.options.seed,
            "answer mode": self.options.answer,
            "window": self.options.window,
            "arms": plan.arms,
            "measurements": [design.measurement for design in plan.designs],
        }
        for design in plan.designs:
            identity[f"{design.measurement} levels"] = [f"{v} {n}" for v, n in design.conditions]
            identity[f"{design.measurement} data"] = design.fingerprint
        return identity

    def default_folder(self) -> Path:
        """Named after the run, so the same command resumes it and another does not collide."""
        model = re.sub(r"[^\w.-]+", "-", self.target.name.rstrip("/").rpartition("/")[2])
        return RUNS_FOLDER / f"{model}-{digest(self.identity())[:8]}"


@dataclass(frozen=True)
class Finished:
    results: Results
    stopped: str | None
    """Why the run ended early."""


def run_audit(audit: Audit, folder: Path, watcher: Watcher, command: str) -> Finished:
    plan = audit.plan
    threads = {design.measurement: design.threads for design in plan.designs}
    with claimed(folder, audit.identity(), threads):
        driver = Driver(audit.target, audit.options, folder, watcher)
        probes = list(plan.probes(balanced=False))
        stopped = None
        try:
            driver.run(plan, probes, "Probes")
        except KeyboardInterrupt:
            stopped = "Interrupted."
        except Stopped as reason:
            stopped = str(reason)
        skipped = {each[:3]: each.reason for each in plan.skipped}
        records = driver.recorded(probes)
        results = build_results(_info(audit, command), records, len(probes), skipped, plan.arms)
        write_whole(folder / RESULTS_FILE, results.model_dump_json(indent=1))
    return Finished(results, stopped)


def _info(audit: Audit, command: str) -> RunInfo:
    return RunInfo(
        model=audit.target.name,
        model_settings=audit.target.settings(),
        seed=audit.options.seed,
        answer=audit.options.answer,
        bar=audit.bar,
        options=dict(describe(audit.options)),
        library_versions=library_versions(),
        command=command,
        **plan_info(audit.plan),
    )
