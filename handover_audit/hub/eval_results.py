"""A bench score as an entry for a model's .eval_results/ folder on the Hub."""

from pathlib import Path
from typing import cast

import yaml
from huggingface_hub import EvalResultEntry, eval_result_entries_to_yaml

from handover_audit.datasets_gen.presets import TierName
from handover_audit.disk import make_folder, write_whole
from handover_audit.errors import InputError
from handover_audit.hub.manifest import BENCH_SUBSETS
from handover_audit.hub.source import open_dataset
from handover_audit.scorers.bench import BenchScore

FOLDER = ".eval_results"


def write_entry(score: BenchScore | None, dataset: str, revision: str | None, out: Path) -> Path:
    """Only a whole tier's score, and only for a dataset that holds the same rows."""
    if score is None:
        raise InputError("The run has no bench score. Run it with --preset bench.")
    if score.value is None:
        raise InputError(f"The run has no score: {score.withheld}.")
    if not score.complete:
        raise InputError(f"The run answered only a sample of the {score.tier} tier. Run all of it.")
    source = open_dataset(dataset, revision)
    if source.commit is None:
        raise InputError(f"dataset: {dataset} is a folder. Give the id that it was published as.")
    manifest, subset = source.manifest, BENCH_SUBSETS[cast(TierName, score.tier)]
    source.must_hold("task", subset, list(manifest.tasks))
    assert manifest.probes
    if (held := manifest.probes.designs[subset].version) != score.version:
        raise InputError(
            f"{dataset} holds version {held} of the bench, and the run is of version "
            f"{score.version}. Give a --revision that holds it."
        )
    entry = EvalResultEntry(
        dataset_id=dataset,
        task_id=subset,
        value=round(score.value, 4),
        dataset_revision=source.commit,
        notes=f"handover_score, version {score.version}. "
        f"95% interval: {score.low:.3f} to {score.high:.3f}.",
    )
    path = out / FOLDER / f"handover_{subset}.yaml"
    make_folder(path.parent)
    write_whole(path, yaml.safe_dump(eval_result_entries_to_yaml([entry]), sort_keys=False))
    return path
