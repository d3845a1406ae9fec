"""What a run is to do, settled and checked before any model is loaded or called."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.streams import digest
from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.datasets_gen.tulving.options import TulvingOptions, split_options
from handover_audit.datasets_gen.tulving.trials import Trial
from handover_audit.errors import InputError, require_extra
from handover_audit.hub.stored_plan import load_plan
from handover_audit.hub.stored_trials import load_trials
from handover_audit.results.gate import check_bar
from handover_audit.runner.folder import RUNS_FOLDER
from handover_audit.runner.search import check_searchable
from handover_audit.systems.system import System
from handover_audit.tasks.prompts import NEEDS_ENGINE

_TULVING_ONLY = ("words", "independent", "control")
_SHARED = {"answer", "seed", "revision"}
OPTION_NAMES = (*Options.model_fields, *_TULVING_ONLY)


@dataclass(frozen=True)
class Audit:
    system: System
    options: Options
    plan: Plan | None
    """None when only the Tulving-Watkins test runs."""
    bar: float
    trials: list[Trial]
    find_limit: bool = False
    budget: int | None = None

    @classmethod
    def prepare(
        cls,
        system: System,
        given: dict[str, Any],
        bar: float,
        find_limit: bool = False,
        budget: int | None = None,
    ) -> "Audit":
        check_bar(bar)
        if budget is not None and (budget < 1 or not find_limit):
            raise InputError("--budget is a positive number of tokens, for --find-limit.")
        given = {name: value for name, value in given.items() if value is not None}
        defaults = {"answer": "rank" if system.on_engine else "generate"}
        defaults |= {} if "dataset" in given else {"preset": "quick"}
        own = {name: given.pop(name) for name in _TULVING_ONLY if name in given}
        options = Options.parse(defaults | given)
        if options.answer == "rank" and not system.on_engine:
            raise InputError("--answer rank needs the engine: --model handover/<hub id or folder>.")
        # Free recall unless asked, even on the engine: only that compares with people.
        measurements, tulving = split_options(options, own, given.get("answer"))
        if find_limit and (clash := sorted({"threads", "dataset"} & given.keys())):
            raise InputError(f"--find-limit chooses its own threads, so it takes no --{clash[0]}.")
        trials = load_trials(tulving) if tulving else []
        tulving = trials[0].options if trials else None
        if measurements is None:
            assert tulving
            if find_limit:
                raise InputError(f"{TULVING} has no pass or fail, and so no limit to find.")
            system.local_window()
            options = options.model_copy(update=tulving.model_dump(include=_SHARED))
            return cls(system, options, None, bar, trials)
        plan = _plan(system, measurements, find_limit)
        if find_limit:
            check_searchable(plan, budget)
        return cls(system, plan.options, plan, bar, trials, find_limit, budget)

    @property
    def tulving(self) -> TulvingOptions | None:
        return self.trials[0].options if self.trials else None

    def identity(self) -> dict[str, Any]:
        """Runs that agree on this, and differ in threads or budget, are the same run."""
        identity: dict[str, Any] = {
            "model": self.system.name,
            "model settings": self.system.settings(),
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
        model = re.sub(r"[^\w.-]+", "-", self.system.name.rstrip("/").rpartition("/")[2])
        return RUNS_FOLDER / f"{model}-{digest(self.identity())[:8]}"


def _plan(system: System, options: Options, find_limit: bool) -> Plan:
    policies_for_eviction = system.on_engine and not find_limit
    plan = load_plan(options, policies_for_eviction)
    measurements = [MEASUREMENTS[design.measurement] for design in plan.designs]
    if not system.on_engine and any(each.needs_engine for each in measurements):
        raise InputError(f"The {NEEDS_ENGINE}: --model handover/<hub id or folder>.")
    if "focused" in plan.arms:
        require_extra("local", "torch", "transformers")
    local_window = system.local_window()
    window = options.window or local_window
    if options.preset == "long" and not (window := window or system.listed_window()):
        raise InputError("--preset long runs up to the model's window. State it with --window.")
    if window == options.window:
        return plan
    return load_plan(plan.options.model_copy(update={"window": window}), policies_for_eviction)
