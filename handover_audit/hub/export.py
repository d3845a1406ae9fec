"""Write a dataset: one Parquet subset for each task, a manifest and a card."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from handover_audit.datasets_gen.design import StoredDesign
from handover_audit.datasets_gen.measurements import GENERATED, MEASUREMENTS
from handover_audit.datasets_gen.measurements.transcripts import OwnTranscripts
from handover_audit.datasets_gen.options import Options, short_name
from handover_audit.datasets_gen.plan import Plan, make_plan
from handover_audit.datasets_gen.plugins import load_plugins
from handover_audit.datasets_gen.presets import BENCH
from handover_audit.datasets_gen.streams import digest
from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.datasets_gen.tulving.options import TulvingOptions, split_options
from handover_audit.datasets_gen.tulving.trials import VERSION, Trial, plan_trials
from handover_audit.disk import ELSEWHERE, is_taken
from handover_audit.errors import InputError
from handover_audit.hub.card import card
from handover_audit.hub.eval_yaml import eval_yaml
from handover_audit.hub.manifest import (
    BENCH_SUBSETS,
    CARD_FILE,
    EVAL_FILE,
    MANIFEST_FILE,
    Manifest,
    StoredProbes,
    StoredTrials,
    Subset,
    file_hash,
    read_manifest,
    subset_file,
)
from handover_audit.hub.rows import (
    TRIAL_COLUMNS,
    Column,
    probe_columns,
    probe_row,
    schema_of,
    trial_row,
)

_TOKENS_PER_ROW_GROUP = 500_000


def write_dataset(
    options: Options, folder: Path, words: str | None = None, tiers: Sequence[str] = ()
) -> Manifest:
    """Every task that any system can run, unless `only` narrows them; or the bench's `tiers`."""
    if options.is_bench or options.tier or options.split or tiers:
        plans, trials = _bench_plans(options, words, tiers), list[Trial]()
        plan: Plan | None = next(iter(plans.values()))
    else:
        plan, trials = _audit_plan(options, words)
        plans = {d.measurement: replace(plan, designs=(d,)) for d in plan.designs} if plan else {}
    files = {"filler", "plugin"} | ({"scenario"} if not plan or plan.scenario.own else set())
    manifest = Manifest(
        written_by=version("handover-audit"),
        options=options.model_dump(mode="json", exclude_defaults=True, exclude=files),
        preset=BENCH if options.is_bench else options.preset or "quick",
        seed=(plan or trials[0]).options.seed,
        probes=_stored_probes(plan, plans) if plan else None,
        trials=_stored_trials(trials) if trials else None,
        split=options.split or "test",
    )
    _check_free(folder, manifest)
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Hidden and inside the folder: a kill leaves nothing that counts as content.
        with TemporaryDirectory(prefix=".partial-", dir=folder) as staging:
            _write_files(Path(staging), manifest, plans, trials)
            _move_in(Path(staging), folder, manifest)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from None
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()
    return manifest


def _audit_plan(options: Options, words: str | None) -> tuple[Plan | None, list[Trial]]:
    load_plugins(options.plugin)
    every = [
        name for name in MEASUREMENTS if name in GENERATED or name not in MEASUREMENTS.built_in
    ]
    if options.transcripts or OwnTranscripts.name in map(short_name, options.only or ()):
        raise InputError("Transcripts are private, so no dataset is made of them.")
    tasks = options.with_defaults(only=[*every, TULVING])
    probe_options, trial_options = split_options(tasks, {"words": words} if words else {})
    plan = make_plan(probe_options) if probe_options else None
    if plan and (directed := plan.needs_an_agent()):
        raise InputError(f"{directed} is made as an agent runs, so no dataset can hold it.")
    return plan, plan_trials(TulvingOptions.parse(trial_options)) if trial_options else []


def _bench_plans(options: Options, words: str | None, tiers: Sequence[str]) -> dict[str, Plan]:
    if words:
        raise InputError(f"words: it is for {TULVING}, which is no part of the bench.")
    given = options.model_dump(exclude_defaults=True)
    asked = [Options.parse(given | {"tier": tier}) for tier in tiers] or [options]
    plans = {plan.options.tier: plan for plan in map(make_plan, asked)}
    return {name: plans[tier] for tier, name in BENCH_SUBSETS.items() if tier in plans}


def _stored_probes(plan: Plan, subsets: Mapping[str, Plan]) -> StoredProbes:
    return StoredProbes(
        scenario=plan.scenario,
        filler=plan.filler.use,
        arms=plan.arms,
        designs={name: StoredDesign.model_validate(p.designs[0]) for name, p in subsets.items()},
        skipped=plan.skipped,
    )


def _stored_trials(trials: list[Trial]) -> StoredTrials:
    options = trials[0].options
    return StoredTrials(
        version=VERSION,
        threads=options.threads,
        levels=options.levels,
        own_words=options.words is not None,
        relations=options.relations,
        digest=digest([trial.id for trial in trials])[:16],
    )


def _check_free(folder: Path, manifest: Manifest) -> None:
    if not (folder / MANIFEST_FILE).exists():
        if is_taken(folder):
            raise InputError(f"{folder} already holds something else. {ELSEWHERE}")
        return
    held = read_manifest(folder)
    if not held.same_data(manifest):
        raise InputError(f"{folder} holds a different dataset. {ELSEWHERE}")
    for name, file in held.subset_files.items():
        if (path := folder / file).exists():
            held.check(name, path)


def _write_files(
    folder: Path, manifest: Manifest, plans: Mapping[str, Plan], trials: list[Trial]
) -> None:
    def write(name: str, columns: Mapping[str, Column], groups: Iterable[list[Any]]) -> None:
        path = folder / subset_file(name, manifest.split)
        manifest.subsets[name] = _write_subset(path, columns, groups)

    for name, plan in plans.items():
        (design,) = plan.designs
        columns = probe_columns(
            design.layout, design.uses_revision_wording, plan.options.is_bench, manifest.split
        )
        write(name, columns, _row_groups(plan))
    if trials:
        write(TULVING, TRIAL_COLUMNS, [list(map(trial_row, trials))])
    if manifest.tasks:
        (folder / EVAL_FILE).write_text(eval_yaml(manifest), encoding="utf-8")
    (folder / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
    (folder / CARD_FILE).write_text(card(manifest), encoding="utf-8")


def _row_groups(plan: Plan) -> Iterator[list[dict[str, Any]]]:
    rows: list[dict[str, Any]] = []
    tokens = 0
    for probe in plan.probes():
        rows.append(probe_row(probe, plan.scenario))
        tokens += probe.tokens + len(rows[-1]["known_values"]) // 4
        if tokens >= _TOKENS_PER_ROW_GROUP:
            yield rows
            rows, tokens = [], 0
    if rows:
        yield rows


def _write_subset(
    path: Path, columns: Mapping[str, Column], groups: Iterable[list[dict[str, Any]]]
) -> Subset:
    path.parent.mkdir()
    schema = schema_of(columns)
    count = 0
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for rows in groups:
            writer.write_table(pa.Table.from_pylist(rows, schema))
            count += len(rows)
    return Subset(rows=count, sha256=file_hash(path))


def _move_in(staging: Path, folder: Path, manifest: Manifest) -> None:
    """Renames only. The manifest goes first, so generating again mends a kill between two."""
    # One that is there already may hold its owner's additions.
    editable = [file for file in manifest.editable_files if not (folder / file).exists()]
    for file in (MANIFEST_FILE, *manifest.subset_files.values(), *editable):
        (folder / file).parent.mkdir(exist_ok=True)
        (staging / file).replace(folder / file)
