"""What a run is to do, settled and checked before any model is loaded or called."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from handover_audit.audit.folder import RUNS_FOLDER
from handover_audit.audit.search import check_searchable
from handover_audit.audit.target import Target
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.plan import Plan, make_plan
from handover_audit.datasets_gen.streams import digest
from handover_audit.datasets_gen.tulving.beside import split_options
from handover_audit.datasets_gen.tulving.options import TulvingOptions
from handover_audit.datasets_gen.tulving.trials import NAME as TULVING
from handover_audit.datasets_gen.tulving.trials import Trial, plan_trials
from handover_audit.errors import InputError, require_extra
from handover_audit.results.gate import check_bar
from handover_audit.tasks.prompts import NEEDS_ENGINE
from handover_audit.tasks.task_options import TaskOptions

_TULVING_ONLY = ("words", "independent", "control")
OPTION_NAMES = (*TaskOptions.model_fields, *_TULVING_ONLY)


@dataclass(frozen=True)
class Audit:
    target: Target
    options: TaskOptions
    plan: Plan | None
    """None when only the Tulving-Watkins test runs."""
    bar: float
    tulving: TulvingOptions | None = None
    find_limit: bool = False
    budget: int | None = None

    @classmethod
    def prepare(
        cls,
        target: Target,
        given: dict[str, Any],
        bar: float,
        find_limit: bool = False,
        budget: int | None = None,
    ) -> "Audit":
        check_bar(bar)
        if budget is not None and (budget < 1 or not find_limit):
            raise InputError("--budget is a positive number of tokens, for --find-limit.")
        given = {name: value for name, value in given.items() if value is not None}
        defaults = {"answer": "rank" if target.on_engine else "generate"}
        defaults |= {} if "dataset" in given else {"preset": "quick"}
        own = {name: given.pop(name) for name in _TULVING_ONLY if name in given}
        options = TaskOptions.parse(defaults | given)
        if options.answer == "rank" and not target.on_engine:
            raise InputError("--answer rank needs the engine: --model handover/<hub id or folder>.")
        # Free recall unless asked, even on the engine: only that compares with people.
        measurements, tulving = split_options(options, own, given.get("answer"))
        if find_limit and (clash := sorted({"threads", "dataset"} & given.keys())):
            raise InputError(f"--find-limit chooses its own threads, so it takes no --{clash[0]}.")
        if measurements is None:
            assert tulving
            if find_limit:
                raise InputError(f"{TULVING} has no pass or fail, and so no limit to find.")
            target.local_window()
            options = options.model_copy(update={"answer": tulving.answer})
            return cls(target, options, None, bar, tulving)
        plan = _plan(target, measurements, find_limit)
        if find_limit:
            check_searchable(plan, budget)
        options = measurements.model_copy(update={"window": plan.options.window})
        return cls(target, options, plan, bar, tulving, find_limit, budget)

    @cached_property
    def trials(self) -> list[Trial]:
        return plan_trials(self.tulving) if self.tulving else []

    def identity(self) -> dict[str, Any]:
        """Runs that agree on this, and differ in threads or budget, are the same run."""
        identity: dict[str, Any] = {
            "model": self.target.name,
            "model settings": self.target.settings(),
            "seed": self.options.seed,
            "answer mode": self.options.answer,
            "measurements": list(self.threads()),
        }
        if plan := self.plan:
            identity |= {
                "scenario": plan.scenario.digest,
                "filler": plan.filler.digest,
                "window": self.options.window,
                "arms": plan.arms,
                "bar searched for": self.bar if self.find_limit else None,
            }
            for design in plan.designs:
                name = design.measurement
                identity[f"{name} levels"] = [f"{v} {n}" for v, n in design.conditions]
                identity[f"{name} data"] = design.fingerprint
        if self.tulving:
            first_list = [t.id for t in self.trials if t.thread == self.trials[0].thread]
            identity[f"{TULVING} data"] = digest(first_list)[:8]
        return identity

    def threads(self) -> dict[str, int]:
        designs = self.plan.designs if self.plan else ()
        threads = {design.measurement: design.threads for design in designs}
        return threads | ({TULVING: self.tulving.threads} if self.tulving else {})

    def default_folder(self) -> Path:
        """Named after the run, so the same command resumes it and another does not collide."""
        model = re.sub(r"[^\w.-]+", "-", self.target.name.rstrip("/").rpartition("/")[2])
        return RUNS_FOLDER / f"{model}-{digest(self.identity())[:8]}"


def _plan(target: Target, options: TaskOptions, find_limit: bool) -> Plan:
    policies_for_eviction = target.on_engine and not find_limit
    plan = make_plan(options, policies_for_eviction)
    measurements = [MEASUREMENTS[design.measurement] for design in plan.designs]
    if not target.on_engine and any(each.needs_engine for each in measurements):
        raise InputError(f"The {NEEDS_ENGINE}: --model handover/<hub id or folder>.")
    if "focused" in plan.arms:
        require_extra("local", "torch", "transformers")
    local_window = target.local_window()
    window = options.window or local_window
    if options.preset == "long" and not (window := window or target.listed_window()):
        raise InputError("--preset long runs up to the model's window. State it with --window.")
    if window == options.window:
        return plan
    return make_plan(options.model_copy(update={"window": window}), policies_for_eviction)
