"""A dataset's rows as probes and trials. Options select among the rows, and change none."""

import heapq
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.filler import Filler, FillerUse, Turn, load_filler
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import Options, Resolved, given_for
from handover_audit.datasets_gen.plan import (
    Plan,
    Skipped,
    chosen_measurements,
    ordered,
)
from handover_audit.datasets_gen.plugins import load_plugins
from handover_audit.datasets_gen.presets import PRESETS
from handover_audit.datasets_gen.probes import Probe, as_chat
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.datasets_gen.tulving.options import TulvingOptions
from handover_audit.datasets_gen.tulving.prompts import Pair
from handover_audit.datasets_gen.tulving.trials import VERSION, Trial, in_running_order
from handover_audit.errors import InputError
from handover_audit.hub.manifest import StoredProbes
from handover_audit.hub.rows import read_probes
from handover_audit.hub.source import Source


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


def stored_plan(source: Source, options: Options, on_engine: bool) -> Plan:
    source.must_agree("seed", options.seed, source.manifest.seed)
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
    designs = tuple(_design(name, options, source, stored, filler) for name in runnable)
    resolved = Resolved.of(
        options,
        seed=source.manifest.seed,
        revision=source.commit,
        only=names,
        arms=[arm for arm in stored.arms if arm in (options.arms or stored.arms)],
        layout=options.layout or designs[0].layout,
    )
    return _StoredPlan(
        resolved, stored.scenario, filler, resolved.arms, designs, tuple(skipped), files
    )


def _check_sources(options: Options, source: Source, stored: StoredProbes) -> None:
    scenario = stored.scenario
    source.must_agree("preset", options.preset, source.manifest.preset)
    given = load_scenario(options.scenario, options.encoding) if options.scenario else scenario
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
    if "only" in source.manifest.options:
        options = options.with_defaults(only=sorted(held))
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


def stored_trials(source: Source, given: Mapping[str, Any]) -> list[Trial]:
    source.must_hold("subset", TULVING, list(source.manifest.subsets))
    stored, seed = source.manifest.trials, source.manifest.seed
    assert stored
    if stored.version != VERSION:
        raise InputError(
            f"The dataset {source.name} holds version {stored.version} of {TULVING}, and this is "
            f"version {VERSION}. Run it with handover-audit {source.manifest.written_by}."
        )
    held = {"seed": seed, "levels": stored.levels, "threads": stored.threads}
    held["relations"] = stored.relations
    asked = {name: value for name, value in given.items() if value is not None}
    options = TulvingOptions.parse(held | asked | {"revision": source.commit})
    source.must_agree("seed", options.seed, seed)
    source.must_agree("relations", options.relations, stored.relations)
    source.must_agree("words", options.words, "the words in its rows")
    for level in options.levels:
        source.must_hold(f"{TULVING} level", level, list(stored.levels))
    count = source.threads(options.threads, stored.threads)
    rows = pq.read_table(source.subset(TULVING)).to_pylist()
    threads = set(list(dict.fromkeys(row["thread"] for row in rows))[:count])
    trials = [
        Trial(
            options,
            target=row["answer"],
            cues=tuple(row["cues"]),
            study=tuple(Pair(**pair) for pair in row["study"]),
            choices=tuple(row["choices"]),
            **{name: row[name] for name in ("thread", "encoding", "order", "studied")},
        )
        for row in rows
        if row["thread"] in threads
        and row["level"] in options.levels
        and (row["studied"] or options.control)
    ]
    return in_running_order(trials) if options.running else trials
