"""A plan whose probes are a dataset's rows. Options select among the rows, and change none."""

import heapq
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from pathlib import Path

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.filler import Filler, FillerUse, Turn, load_filler
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import Options, given_for
from handover_audit.datasets_gen.plan import (
    Plan,
    Skipped,
    chosen_measurements,
    conversation_defaults,
    make_plan,
    ordered,
)
from handover_audit.datasets_gen.plugins import load_plugins
from handover_audit.datasets_gen.presets import PRESETS
from handover_audit.datasets_gen.probes import Probe, as_chat
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.errors import InputError
from handover_audit.hub.manifest import StoredProbes
from handover_audit.hub.rows import read_probes
from handover_audit.hub.source import Source, pinned


class _StoredFiller(Filler):
    def __init__(self, source: FillerUse) -> None:
        self.digest, self.own = source.digest, source.own
        self.kept, self.left_out = source.kept, source.left_out

    def take(self, rng: random.Random, tokens: int, chat: bool) -> list[Turn]:
        raise InputError("A dataset holds finished prompts, and no filler to make new ones from.")


@dataclass(frozen=True)
class _StoredPlan(Plan):
    files: Mapping[str, Path]

    def probes(self, balanced: bool = True, start: int = 0) -> Iterator[Probe]:
        rows = heapq.merge(*map(self._rows, self.designs), key=lambda probe: probe.thread_index)
        for index, of_one_index in groupby(rows, lambda probe: probe.thread_index):
            if index >= start:
                yield from ordered(list(of_one_index), balanced)

    def _rows(self, design: Design) -> Iterator[Probe]:
        stored = read_probes(self.files[design.measurement])
        split = design.layout == "message" and self.options.layout == "chat"
        for probe in takewhile(lambda probe: probe.thread_index < design.threads, stored):
            if probe.arm in self.arms and (probe.variant, probe.level) in design.conditions:
                yield self.as_asked(as_chat(probe, self.scenario) if split else probe)


def as_conversations(options: Options) -> Options:
    """With the defaults for an endpoint, application or agent. A dataset's rows are given."""
    if options.dataset is None:
        return conversation_defaults(options)
    options, source = pinned(options)
    designs = source.manifest.probes.designs.values() if source.manifest.probes else ()
    if options.layout is None and any(design.layout == "message" for design in designs):
        return options.model_copy(update={"layout": "chat"})
    return options


def load_plan(options: Options, on_engine: bool = False, beside: Sequence[str] = ()) -> Plan:
    """The rows of `options.dataset` if there is one, and otherwise new ones."""
    if options.dataset is None:
        return make_plan(options, on_engine, beside)
    if options.transcripts:
        raise InputError("Give either a dataset or transcripts, not both.")
    options, source = pinned(options)
    stored = source.manifest.probes
    if stored is None:
        raise InputError(f"The dataset {source.name} holds only tulving_watkins.")
    load_plugins(options.plugin)
    ARMS.check(options.arms or stored.arms)
    _check_sources(options, source, stored)
    for arm in options.arms or ():
        source.must_hold("arm", arm, list(stored.arms))
    filler = _StoredFiller(stored.filler)
    names = _measurements(options, source, stored, on_engine)
    skipped = [each for each in stored.skipped if _is_selected(each, names, options)]
    # A measurement that the scenario could not fill at all has no rows, and is not measured.
    runnable = [n for n in names if n in stored.designs or all(s[0] != n for s in skipped)] or names
    files = {name: source.subset(name) for name in runnable}
    return _StoredPlan(
        options=options,
        scenario=stored.scenario,
        filler=filler,
        arms=tuple(arm for arm in stored.arms if arm in (options.arms or stored.arms)),
        designs=tuple(_design(name, options, source, stored, filler) for name in runnable),
        skipped=tuple(skipped),
        files=files,
    )


def _check_sources(options: Options, source: Source, stored: StoredProbes) -> None:
    scenario = stored.scenario
    source.must_agree("preset", options.preset, source.manifest.preset)
    named = "scenario" in options.model_fields_set
    given = load_scenario(options.scenario, options.encoding) if named else scenario
    reworded = stored.uses_revision_wording and given.revision_digest != scenario.revision_digest
    if reworded or given.digest != scenario.digest:
        source.must_agree("scenario", options.scenario, f"another scenario ('{scenario.name}')")
    if (
        options.filler
        and load_filler(scenario, options.filler, options.encoding).digest != stored.filler.digest
    ):
        source.must_agree("filler", options.filler, "other filler")


def _measurements(
    options: Options, source: Source, stored: StoredProbes, on_engine: bool
) -> list[str]:
    """By default, those that the options given to `generate` would have run."""
    held = {*stored.designs, *(each.measurement for each in stored.skipped)}
    if not options.only and "only" in source.manifest.options:
        options = options.model_copy(update={"only": tuple(sorted(held))})
    preset = PRESETS[source.manifest.preset]
    # A dataset may be older than what its preset now adds.
    preset = replace(preset, also=tuple(name for name in preset.also if name in held))
    return chosen_measurements(options, preset, on_engine)


def _is_selected(skipped: Skipped, names: list[str], options: Options) -> bool:
    name, variant, level, _ = skipped
    return (
        name in names
        and variant in (given_for(options.variants, name) or [variant])
        and level in (given_for(options.levels, name) or [level])
    )


def _design(
    name: str, options: Options, source: Source, stored: StoredProbes, filler: Filler
) -> Design:
    design = Design(
        measurement=name,
        scenario=stored.scenario,
        filler=filler,
        seed=source.manifest.seed,
        revision_worded=tuple(MEASUREMENTS[name].wording),
        **dict(stored.designs[name]),
    )
    if (design.layout, options.layout) != ("message", "chat"):
        source.must_agree("layout", options.layout, design.layout)
    source.must_agree("questions", options.questions, design.questions)
    source.must_agree("facts", (given_for(options.facts, name) or [None])[0], design.facts)
    if design.update_slots is not None:
        source.must_agree("update_slots", options.update_slots, design.update_slots)
    held_variants = [variant for variant, _ in design.conditions]
    variants = given_for(options.variants, name) or held_variants
    for variant in variants:
        source.must_hold(f"{name} variant", variant, held_variants)
    conditions = [each for each in design.conditions if each[0] in variants]
    if levels := given_for(options.levels, name):
        asked = MEASUREMENTS[name].conditions(variants, levels)
        for variant, level in asked:
            held = [each for same, each in conditions if same == variant]
            source.must_hold(f"{name} ({variant}) level", level, held)
        conditions = [each for each in conditions if each in asked]
    threads = source.threads(options.threads, design.threads)
    # Stored rows are read by today's rules.
    version = MEASUREMENTS[name].version
    return replace(design, conditions=tuple(conditions), threads=threads, version=version)
