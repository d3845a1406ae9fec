"""What was asked for -> probes or trials, newly generated or read from a dataset."""

from collections.abc import Mapping, Sequence
from typing import Any

from handover_audit.datasets_gen.frozen import refusal
from handover_audit.datasets_gen.measurements import AGENT_AUDIT, MEASUREMENTS, PROGRAM_AUDIT
from handover_audit.datasets_gen.measurements.commonplace import Commonplace
from handover_audit.datasets_gen.measurements.users import Users
from handover_audit.datasets_gen.options import Options, short_name
from handover_audit.datasets_gen.plan import Plan, chosen_measurements, make_plan
from handover_audit.datasets_gen.plugins import load_plugins
from handover_audit.datasets_gen.presets import (
    BENCH,
    CONVERSATION_SCENARIO,
    PRESETS,
    PROGRAM_SCENARIO,
)
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.datasets_gen.tulving.options import TulvingOptions
from handover_audit.datasets_gen.tulving.trials import Trial, plan_trials
from handover_audit.errors import InputError
from handover_audit.hub.source import open_dataset
from handover_audit.hub.stored_plan import stored_plan, stored_trials


def load_plan(asked: Options, on_engine: bool = False, beside: Sequence[str] = ()) -> Plan:
    if asked.dataset is None or asked.is_bench or asked.tier or asked.split:
        return make_plan(asked, on_engine, beside)
    if asked.transcripts:
        raise InputError("Give either a dataset or transcripts, not both.")
    source = open_dataset(asked.dataset, asked.revision)
    if source.manifest.preset == BENCH:
        raise refusal("dataset")
    return stored_plan(source, asked, on_engine)


def load_trials(given: Mapping[str, Any]) -> list[Trial]:
    """Each trial holds the options as they were resolved."""
    options = TulvingOptions.parse(given)
    if options.dataset is None:
        return plan_trials(options)
    return stored_trials(open_dataset(options.dataset, options.revision), given)


def conversation_defaults(
    asked: Options, is_agent: bool, is_program: bool = False
) -> dict[str, Any]:
    """What an endpoint, application or agent gets for the options that were left open.

    It may keep only part of a history, and in one message it would have nothing to remember.
    """
    defaults: dict[str, Any] = {}
    variants: dict[str, tuple[str, ...]] = {}
    if asked.transcripts:
        return defaults
    if asked.dataset:
        stored = open_dataset(asked.dataset, asked.revision).manifest.probes
        layouts = [design.layout for design in stored.designs.values()] if stored else []
    else:
        defaults["scenario"] = scenario = asked.scenario or CONVERSATION_SCENARIO
        loaded = load_scenario(scenario, asked.encoding)
        layouts = [loaded.layout]
        if asked.only is None:
            preset, added = PRESETS[asked.preset or "quick"], load_plugins(asked.plugin)
            usual = chosen_measurements(asked, preset, False, added.measurements)
            fitting = (name for name in AGENT_AUDIT if not MEASUREMENTS[name].unfit(loaded))
            more = (Commonplace.name, *(fitting if is_agent else ()))
            unwanted = {Users.name} if is_program else set()  # A coding agent has no users.
            defaults["only"] = MEASUREMENTS.in_order({*usual, *more} - unwanted)
        for name in (asked.only or defaults["only"]) if is_agent else ():
            each = MEASUREMENTS.get(short_name(name))
            if each and (more := each.more_for_an_agent(loaded)):
                variants[each.name] = (*each.usual_variants(loaded), *more)
    if "message" in layouts:
        defaults["layout"] = "chat"
    still_open = {name: value for name, value in defaults.items() if getattr(asked, name) is None}
    return still_open | ({"variants": variants} if variants else {})


def program_defaults(asked: Options) -> dict[str, Any]:
    """For --acp. Each statement costs such an agent's long prompt, so a quick run keeps to what
    it loses when it compacts."""
    scenario = asked.scenario or PROGRAM_SCENARIO
    if asked.preset not in (None, "quick") or asked.levels or asked.variants or asked.facts:
        return {"scenario": scenario}
    loaded = load_scenario(scenario, asked.encoding)
    fitting = [name for name in PROGRAM_AUDIT if not MEASUREMENTS[name].unfit(loaded)]
    return {"scenario": scenario, "only": (*fitting, *load_plugins(asked.plugin).measurements)}
