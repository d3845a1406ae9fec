"""Options -> designs. An impossible request is refused here, before anything is generated."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import dropwhile
from typing import Any, NamedTuple

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.larimar import Larimar
from handover_audit.datasets_gen.design import MOST_TOKENS, Design, StoredDesign
from handover_audit.datasets_gen.filler import Filler, load_filler
from handover_audit.datasets_gen.frozen import bench_design
from handover_audit.datasets_gen.generator import probes_of
from handover_audit.datasets_gen.measurements import AUDIT, MEASUREMENTS
from handover_audit.datasets_gen.measurements.transcripts import OwnTranscripts
from handover_audit.datasets_gen.options import EVERY, Options, Resolved, given_for, short_name
from handover_audit.datasets_gen.plugins import load_plugins
from handover_audit.datasets_gen.presets import (
    DEFAULT_SCENARIO,
    FRAMEWORK_QUESTIONS,
    FRAMEWORK_THREADS,
    PRESETS,
    Preset,
)
from handover_audit.datasets_gen.probes import Probe, asking_for_json, with_system
from handover_audit.datasets_gen.scenario import Layout, Scenario
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.datasets_gen.threads import Thread
from handover_audit.datasets_gen.transcripts import Transcripts, load_transcripts
from handover_audit.errors import InputError, unknown

logger = logging.getLogger(__name__)
# Leaves room for the error of the token estimate, the sheet and the reply.
_SHARE_OF_WINDOW = 0.8
_BESIDE_A_GAP = 500


class Skipped(NamedTuple):
    """A preset's condition that the scenario cannot fill."""

    measurement: str
    variant: str
    level: int
    reason: str


@dataclass(frozen=True)
class Plan:
    """All that decides the probes."""

    options: Resolved
    scenario: Scenario
    filler: Filler
    arms: tuple[str, ...]
    designs: tuple[Design, ...]
    skipped: tuple[Skipped, ...]
    most_threads: int | None = field(default=None, kw_only=True)
    """Where cells are sampled until decided. The designs then hold the first round."""

    def __post_init__(self) -> None:
        if self.has_tools and self.options.answer == "structured":
            raise InputError(
                "In the tools layout a tool call is the answer, so none is structured."
            )

    @property
    def has_tools(self) -> bool:
        return any(design.tools for design in self.designs)

    @property
    def private(self) -> bool:
        """Its prompts hold the user's own conversations."""
        return self.filler.own or bool(self.options.transcripts)

    @property
    def stored_designs(self) -> dict[str, StoredDesign]:
        return {each.measurement: StoredDesign.model_validate(each) for each in self.designs}

    def needs_an_agent(self) -> str | None:
        """The first condition that only an agent can be put to."""
        for design in self.designs:
            for variant, _ in design.conditions:
                if variant in MEASUREMENTS[design.measurement].needs_agent:
                    return f"{design.measurement} ({variant})"
        return None

    def stored_options(self) -> dict[str, Any]:
        """As JSON. Defaults are written out, so a later change to one cannot alter its meaning."""
        designs = {name: each.model_dump(mode="json") for name, each in self.stored_designs.items()}
        return self.options.model_dump(mode="json", exclude_none=True) | {"designs": designs}

    def probes(self, balanced: bool = True, start: int = 0) -> Iterator[Probe]:
        """Thread index by thread index, so that more threads only add to the end."""
        for index in range(start, max(design.threads for design in self.designs)):
            probes = [
                probe
                for design in self.designs
                if index < design.threads
                for thread in MEASUREMENTS[design.measurement].threads(design, index)
                for probe in self.probes_of(design, index, thread, self.arms)
            ]
            yield from ordered(probes, balanced)

    def probes_of(
        self, design: Design, index: int, thread: Thread, arms: Sequence[str]
    ) -> Iterator[Probe]:
        return map(self.as_asked, probes_of(design, index, thread, arms))

    def as_asked(self, probe: Probe) -> Probe:
        """With the options that belong to the system and the run, and not to the data."""
        probe = with_system(probe, self.scenario, self.options.system)
        if self.options.memory and ARMS[probe.arm].reads_memory:
            probe = replace(probe, memory=self.options.memory)
        structured = self.options.answer == "structured"
        return asking_for_json(probe, self.scenario) if structured else probe


def ordered(probes: Sequence[Probe], balanced: bool) -> list[Probe]:
    """Balanced, each condition gets a question before any gets a second, so `--limit` cuts evenly.

    Otherwise prompts that share a thread and a sheet are adjacent, which suits a prompt cache.
    """
    if balanced:
        return sorted(probes, key=lambda probe: probe.number)
    places = {name: place for place, name in enumerate(dict.fromkeys(p.thread for p in probes))}
    return sorted(probes, key=lambda probe: (places[probe.thread], ARMS.place(probe.arm)))


def make_plan(asked: Options, on_engine: bool = False, beside: Sequence[str] = ()) -> Plan:
    """`beside` names measurements that the same audit runs as other tasks."""
    if asked.is_bench:
        options, design = bench_design(asked)
        return Plan(options, design.scenario, design.filler, options.arms, (design,), ())
    if asked.tier or asked.split:
        raise InputError(f"{'tier' if asked.tier else 'split'}: it is for --preset bench.")
    preset = PRESETS[asked.preset or "quick"]
    added = load_plugins(asked.plugin)
    ARMS.check(asked.arms or ())
    names = chosen_measurements(asked, preset, on_engine, added.measurements)
    decided: dict[str, str | None]
    if transcripts := _transcripts(asked, names):
        scenario, decided = transcripts.scenario, {"scenario": None, "layout": None}
    else:
        source = asked.scenario or DEFAULT_SCENARIO
        scenario = load_scenario(source, asked.encoding)
        decided = {"scenario": source, "layout": asked.layout or scenario.layout}
    options = Resolved.of(asked, only=names, arms=_arms(asked, transcripts), **decided)
    filler = load_filler(scenario, options.filler, options.encoding)
    longest = _longest([*names, *beside], options, preset, options.layout or scenario.layout)
    asked_about = _with_actions(scenario) if options.layout == "tools" else scenario
    designs, skipped = [], []
    for name in names:
        measurement = MEASUREMENTS[name]
        design = _design(name, options, preset, asked_about, filler, longest)
        if transcripts:
            design = _of_transcripts(design, transcripts, options)
        possible = []
        for variant, level in design.conditions:
            obstacle = measurement.obstacle(design, variant, level)
            if obstacle is None:
                possible.append((variant, level))
            elif _was_asked_for(design, variant, level, options):
                raise InputError(f"Cannot generate {name} ({variant}) at {level:,}: {obstacle}.")
            else:
                skipped.append(Skipped(name, variant, level, obstacle))
        if preset.to_window and options.window and not given_for(options.levels, name):
            possible = _within_window(design, possible, options.window)
        if possible:
            designs.append(measurement.settle(replace(design, conditions=tuple(possible))))
    if not designs:
        raise InputError(f"Cannot generate {skipped[0].measurement}: {skipped[0].reason}.")
    return Plan(options, scenario, filler, options.arms, tuple(designs), tuple(skipped))


@lru_cache(maxsize=1)  # A run plans several times, and should warn once.
def _with_actions(scenario: Scenario) -> Scenario:
    """A scenario that names actions describes a real system, which has no default one."""
    actions = scenario.tools.actions
    lacking = [each.name for each in scenario.attributes if each.name not in actions]
    if not (actions and lacking):
        return scenario
    logger.warning(f"Not measured, for want of an action under `tools`: {', '.join(lacking)}.")
    fields = {name: getattr(scenario, name) for name in Scenario.model_fields}
    kept = tuple(each for each in scenario.attributes if each.name in actions)
    return Scenario.model_validate(fields | {"attributes": kept})


def _arms(asked: Options, transcripts: Transcripts | None) -> list[str]:
    arms = ARMS.in_order(asked.arms or usual_arms(asked))
    if not (transcripts and (bare := [row for row in transcripts.rows if row.facts is None])):
        return arms
    if asked.arms and (needy := [arm for arm in arms if ARMS[arm].needs_facts]):
        where = f"{transcripts.path}, {bare[0].place}"
        raise InputError(f"{where}: the row has no `facts`, which the {needy[0]} arm needs.")
    return [arm for arm in arms if not ARMS[arm].needs_facts]


def usual_arms(options: Options) -> list[str]:
    """Those that run when none is named."""
    remembering = [Larimar.name] if options.memory else []
    plugins = load_plugins(options.plugin)
    return [*PRESETS[options.preset or "quick"].arms, *plugins.arms, *remembering]


def _within_window(
    design: Design, conditions: Sequence[tuple[str, int]], window: int
) -> list[tuple[str, int]]:
    """Judged by one thread. The lowest level stays, so that a run can say that it is too long."""
    measurement, too_long = MEASUREMENTS[design.measurement], set[tuple[str, int]]()

    def fits(condition: tuple[str, int]) -> bool:
        alone = measurement.alone(design, *condition)
        probes = probes_of(alone, 0, next(measurement.threads(alone, 0)), ["sheet"])
        return next(probes).tokens <= window * _SHARE_OF_WINDOW

    for variant in measurement.within_window:
        too_long.update(dropwhile(fits, [each for each in conditions if each[0] == variant][1:]))
    return [each for each in conditions if each not in too_long]


def _transcripts(options: Options, names: Sequence[str]) -> Transcripts | None:
    if not options.transcripts:
        if OwnTranscripts.name in names:
            raise InputError("transcripts: name the file of labelled conversations to audit.")
        return None
    if list(names) != [OwnTranscripts.name]:
        raise InputError("Transcripts are audited on their own, as the task handover_transcripts.")
    # Naming the default scenario changes nothing, as in a config that several runs share.
    for name in ("facts", "layout", "questions", "scenario", "update_slots"):
        if getattr(options, name) not in (None, {}, DEFAULT_SCENARIO):
            raise InputError(f"{name}: transcripts are run as they are, so leave it out.")
    return load_transcripts(options.transcripts, options.encoding)


def _of_transcripts(design: Design, transcripts: Transcripts, options: Options) -> Design:
    held = len(transcripts.conversations)
    if options.threads and options.threads > held:
        raise InputError(f"threads: {transcripts.path} holds {held:,}, not {options.threads:,}.")
    lone = (row for row in transcripts.rows if len(row.label.values) < 2)
    if options.answer == "rank" and (row := next(lone, None)):
        raise InputError(
            f"{transcripts.path}, {row.place}: the answer is the only candidate, so ranking "
            "could not be wrong. Give `values` or `stale`, or let the model write its answers."
        )
    return replace(design, transcripts=transcripts, threads=options.threads or held, questions=1)


def chosen_measurements(
    options: Options, preset: Preset, on_engine: bool, added: Sequence[str] = ()
) -> list[str]:
    usual = (OwnTranscripts.name,) if options.transcripts else (*AUDIT, *preset.also, *added)
    names = [short_name(name) for name in options.only or usual]
    tuned: dict[str, Mapping[str, Sequence[object]]] = {
        "levels": options.levels,
        "variants": options.variants,
        "facts": options.facts,
    }
    named = [name for given in tuned.values() for name in given if name != EVERY]
    MEASUREMENTS.check([*names, *named])
    swaps = on_engine and preset.policies_on_engine and not options.only
    if swaps and "eviction" in names and "eviction" not in named:
        names[names.index("eviction")] = "cache_policy"
    for option, given in tuned.items():
        if EVERY in given and len(names) > 1:
            example = f"{names[0]}={','.join(map(str, given[EVERY]))}"
            raise InputError(f"{option}: say which measurement they are for, as in {example}.")
    return MEASUREMENTS.in_order(names)


def _design(
    name: str, options: Resolved, preset: Preset, scenario: Scenario, filler: Filler, longest: int
) -> Design:
    measurement = MEASUREMENTS[name]
    chosen = given_for(options.variants, name) or preset.variants.get(name)
    variants = chosen or measurement.usual_variants(scenario)
    for variant in variants:
        if variant not in measurement.variants:
            raise unknown(f"{name} variant", variant, measurement.variants)
    facts = given_for(options.facts, name)
    if facts and measurement.facts is None:
        raise InputError(f"facts: in {name} the level sets the number of facts.")
    layout = options.layout or scenario.layout
    levels = _levels(name, options, preset, layout)
    threads = preset.own_threads.get(name, preset.threads) if options.preset else FRAMEWORK_THREADS
    in_order = [variant for variant in measurement.variants if variant in variants]
    conditions = measurement.conditions(in_order, levels)
    if longest > levels[-1]:
        conditions += [(each, longest) for each in in_order if each in measurement.to_longest]
    questions = preset.own_questions.get(name, preset.questions)
    return Design(
        measurement=name,
        version=measurement.version,
        rows_version=measurement.rows_version,
        scenario=scenario,
        filler=filler,
        layout=layout,
        seed=options.seed,
        threads=options.threads or threads,
        conditions=tuple(conditions),
        questions=options.questions or (questions if options.preset else FRAMEWORK_QUESTIONS),
        facts=facts[0] if facts else measurement.usual_facts(scenario),
        update_slots=options.update_slots if name == "update_depth" else None,
        revision_worded=tuple(measurement.wording),
    )


def _longest(names: Sequence[str], options: Options, preset: Preset, layout: Layout) -> int:
    """The longest length that is tested, shortened if a gap of it would overrun the window."""
    window = options.window or MOST_TOKENS + _BESIDE_A_GAP
    lengths = [
        level
        for name in names
        if MEASUREMENTS[name].in_tokens
        for level in _levels(name, options, preset, layout)
        if level <= window
    ]
    return min(max(lengths, default=0), window - _BESIDE_A_GAP)


def _levels(name: str, options: Options, preset: Preset, layout: Layout) -> Sequence[int]:
    if given := given_for(options.levels, name):
        return sorted(set(given))
    measurement, window = MEASUREMENTS[name], options.window
    levels = sorted(set(measurement.preset_levels(preset.name, layout)))
    if window is None or not (preset.to_window and measurement.in_tokens):
        return levels
    longest = int(window * _SHARE_OF_WINDOW)
    return [*(level for level in levels if level < longest), longest]


def _was_asked_for(design: Design, variant: str, level: int, options: Options) -> bool:
    """Whether the obstacle comes from what the user typed, and not from the preset."""
    name, measurement = design.measurement, MEASUREMENTS[design.measurement]
    if given_for(options.facts, name) or design.update_slots is not None:
        return True
    variant_is_possible = any(
        measurement.obstacle(design, variant, other) is None
        for other in {level, *measurement.levels.quick}
    )
    return bool(given_for(options.levels if variant_is_possible else options.variants, name))
