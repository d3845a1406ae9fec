"""The dataset card."""

import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files

import yaml

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import Arm
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.presets import BENCH
from handover_audit.datasets_gen.scenarios.language import english_parts
from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.hub.manifest import Manifest, measurement_of
from handover_audit.hub.rows import CANARY, TRIAL_COLUMNS, Column, probe_columns


def card(manifest: Manifest) -> str:
    own = " and ".join(manifest.own_sources)
    licence = "Apache-2.0."
    if own:
        licence = (
            f"Made from its author's own {own}, whose terms are the author's to state. "
            "The rest is Apache-2.0."
        )
    name = "bench_card_template.md" if manifest.preset == BENCH else "card_template.md"
    template = (files(__package__) / name).read_text(encoding="utf-8")
    return template.format(
        header=yaml.safe_dump(_header(manifest), sort_keys=False),
        canary=CANARY,
        split=manifest.split,
        **_bench_parts(manifest),
        subsets=_table(
            ("Subset", "Version", "Rows", "Threads for each condition", "Conditions"),
            _subsets(manifest),
        ),
        first_subset=next(iter(manifest.subsets)),
        engine=_needing_the_engine(manifest),
        fields="\n\n".join(_fields(manifest)),
        written_by=manifest.written_by,
        options=_table(("Option", "Value"), _options(manifest)),
        licence=licence,
    )


def _bench_parts(manifest: Manifest) -> dict[str, str]:
    if not manifest.tasks:
        return {
            "purpose": "These rows are for training. Their people, values and wordings are not "
            "the test's, and they hold no canary.",
            "running": "`score_reply` can serve as a reward, and `difficulty` for a curriculum.",
        }
    task, subset = next(iter(manifest.tasks.items()))
    tier = subset.removeprefix(f"{BENCH}_")
    whole = (
        "The mean of a subset's scores is its `handover_score`."
        if task == subset
        else "These rows are only a sample, so their mean is not the tier's `handover_score`."
    )
    return {
        "purpose": "These rows are for evaluation. The canary below is in every row and in no "
        f"prompt, so a training set can be searched for it.\n\n    {CANARY}",
        "running": f"""{whole} The first command gives that score with its
interval. The second needs only Inspect and `eval.yaml`, whose scorer is a regular expression. That
agrees on short plain replies, and gives no credit to many longer right ones.

```sh
handover-audit run --preset bench --tier {tier} --model MODEL
inspect eval hf/DATASET/{task} --model MODEL
```""",
    }


def _header(manifest: Manifest) -> dict[str, object]:
    configs: list[dict[str, object]] = [
        {"config_name": name, "data_files": [{"split": manifest.split, "path": file}]}
        for name, file in manifest.subset_files.items()
    ]
    use = "evaluation" if manifest.split == "test" else "training"
    if is_bench := manifest.preset == BENCH:
        configs[0]["default"] = True
    return {
        "pretty_name": "Handover Bench" if is_bench else "Handover Audit probes",
        "license": "other" if manifest.own_sources else "apache-2.0",
        **({"language": languages} if (languages := _languages(manifest)) else {}),
        "task_categories": ["question-answering"],
        "tags": ["handover-audit", "long-context", use, "synthetic"],
        "configs": configs,
    }


def _languages(manifest: Manifest) -> list[str]:
    """None at all where a user's files do not say theirs."""
    scenario = manifest.probes and manifest.probes.scenario
    if not (scenario and scenario.language):
        return [] if manifest.own_sources else ["en"]
    unused = () if manifest.probes and manifest.probes.filler.own else ("phrases.stand_ins",)
    revised = bool(manifest.probes and manifest.probes.uses_revision_wording)
    english = manifest.trials or set(english_parts(scenario, revised)).difference(unused)
    return list(dict.fromkeys([scenario.language, *(["en"] if english else [])]))


def _subsets(manifest: Manifest) -> Iterator[Sequence[object]]:
    for name, design in manifest.probes.designs.items() if manifest.probes else ():
        variants, levels = (dict.fromkeys(each) for each in zip(*design.conditions, strict=True))
        unit = MEASUREMENTS[measurement_of(name)].unit
        conditions = f"{_listed(sorted(levels))} {unit}; {_listed(variants)}"
        yield f"`{name}`", design.version, manifest.subsets[name].rows, design.threads, conditions
    if trials := manifest.trials:
        rows, conditions = manifest.subsets[TULVING].rows, f"{_listed(trials.levels)} words a chat"
        yield f"`{TULVING}`", trials.version, rows, trials.threads, conditions


def _needing_the_engine(manifest: Manifest) -> str:
    stored = manifest.probes
    designs, arms = (stored.designs, stored.arms) if stored else ({}, ())
    needing = [
        f"the subset `{name}`"
        for name in designs
        if MEASUREMENTS[measurement_of(name)].needs_engine
    ]
    needing += [f"the arm `{arm}`" for arm in arms if ARMS[arm].reads_memory]
    if not needing:
        return "No subset needs Handover Audit's engine: any model can answer the rows."
    return (
        f"Only Handover Audit's engine (`--model handover/NAME`) can run {' and '.join(needing)}, "
        "since it acts inside the model. Sent elsewhere, those rows do not measure what they name."
    )


def _fields(manifest: Manifest) -> Iterator[str]:
    if manifest.probes:
        yield "A row is a probe: one question about one thread, under one arm."
        layout = next(iter(manifest.probes.designs.values())).layout
        revised, is_bench = manifest.probes.uses_revision_wording, manifest.preset == BENCH
        yield _columns(probe_columns(layout, revised, is_bench, manifest.split))
        arms = ((f"`{arm}`", _adds(ARMS[arm])) for arm in manifest.probes.arms)
        if not is_bench:
            yield _table(("Arm", "What comes before the question"), arms)
    if manifest.trials:
        yield f"In `{TULVING}` a row is a trial: one studied word, probed with two cues in turn."
        yield _columns(TRIAL_COLUMNS)


def _adds(arm: Arm) -> str:
    return arm.adds + " Added at run time, so not in the row." * arm.at_run_time


def _options(manifest: Manifest) -> Iterator[Sequence[object]]:
    settled: dict[str, object] = {"seed": manifest.seed, "preset": manifest.preset}
    if probes := manifest.probes:
        settled["scenario"] = probes.scenario.name
        small_talk = "the scenario's" if probes.scenario.phrases.small_talk else "shipped"
        settled["filler"] = "the author's own" if probes.filler.own else small_talk
    if manifest.trials:
        settled["words"] = "the author's own" if manifest.trials.own_words else "shipped"
    for name, value in (manifest.options | settled).items():
        yield f"`{name}`", _as_text(value if isinstance(value, str) else json.dumps(value))


def _as_text(text: str) -> str:
    """A scenario's name is the user's, and must not turn into markup."""
    escaped = re.sub(r"[\\`*_\[\]|~$:@]", r"\\\g<0>", " ".join(text.split()))
    return html.escape(escaped, quote=False)


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _columns(columns: Mapping[str, Column]) -> str:
    return _table(("Field", "Meaning"), ((f"`{k}`", each.meaning) for k, each in columns.items()))


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
