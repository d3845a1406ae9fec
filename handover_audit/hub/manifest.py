"""handover.json: what a dataset was made from, and all that scoring needs beside its rows."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from handover_audit.datasets_gen.design import StoredDesign
from handover_audit.datasets_gen.filler import FillerUse
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.measurements.bench.ladder import TIERS
from handover_audit.datasets_gen.plan import Skipped
from handover_audit.datasets_gen.presets import BENCH, PresetName
from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.datasets_gen.tulving.prompts import RELATIONS
from handover_audit.errors import InputError
from handover_audit.stored import Stored, load_file

MANIFEST_FILE = "handover.json"
CARD_FILE = "README.md"
EVAL_FILE = "eval.yaml"
BENCH_SUBSETS = {tier: f"{BENCH}_{tier}" for tier in TIERS}
Split = Literal["test", "train"]
# A subset's name becomes a path, and a manifest may come from anyone.
_SubsetName = Annotated[str, Field(pattern=r"^[a-z0-9_]+$")]


class StoredProbes(BaseModel):
    scenario: Scenario
    filler: FillerUse
    arms: tuple[str, ...]
    designs: dict[str, StoredDesign]
    """By subset."""
    skipped: tuple[Skipped, ...]

    @property
    def uses_revision_wording(self) -> bool:
        return any(
            (name := measurement_of(subset)) in MEASUREMENTS
            and variant in MEASUREMENTS[name].wording
            for subset, design in self.designs.items()
            for variant, _ in design.conditions
        )


class StoredTrials(BaseModel):
    version: int
    threads: int
    levels: tuple[int, ...]
    own_words: bool
    relations: dict[str, str] = RELATIONS
    digest: str


class Subset(BaseModel):
    rows: int
    sha256: str


class Manifest(Stored):
    format_version: int = 3
    """Since 3, a probe's row has `known_values`."""
    written_by: str
    """The version of handover-audit."""
    options: dict[str, Any]
    """As given to `generate`, less those that name a file."""
    preset: PresetName
    seed: int
    probes: StoredProbes | None
    trials: StoredTrials | None
    subsets: dict[_SubsetName, Subset] = {}
    split: Split = "test"

    @property
    def subset_files(self) -> dict[str, str]:
        return {name: subset_file(name, self.split) for name in self.subsets}

    @property
    def editable_files(self) -> list[str]:
        """Those that no hash pins, and that their owner may add to."""
        return [CARD_FILE, EVAL_FILE] if self.tasks else [CARD_FILE]

    @property
    def tasks(self) -> dict[str, str]:
        """The subsets of eval.yaml, by task id. Part of a tier must not pass for all of it."""
        designs = self.probes.designs if self.probes and self.split == "test" else {}
        return {
            name if designs[name].threads == TIERS[tier].threads else f"{name}_sample": name
            for tier, name in BENCH_SUBSETS.items()
            if name in designs
        }

    @property
    def own_sources(self) -> list[str]:
        """Which of the user's own files went into the data."""
        sources = {
            "scenario": self.probes and self.probes.scenario.own,
            "filler": self.probes and self.probes.filler.own,
            "word list": self.trials and self.trials.own_words,
        }
        return [name for name, own in sources.items() if own]

    def same_data(self, other: "Manifest") -> bool:
        return self._data() == other._data()

    def _data(self) -> object:
        """By the scenario's digest, which a later release's further values leave as it was."""
        probes = self.probes and dict(self.probes) | {"scenario": self.probes.scenario.digest}
        layouts = [each.layout for each in self.probes.designs.values()] if self.probes else []
        tools = self.probes.scenario.tools if self.probes and "tools" in layouts else None
        revised = self.probes and self.probes.uses_revision_wording
        wording = self.probes.scenario.revision_digest if self.probes and revised else None
        return self.seed, probes, self.trials, tools, wording

    def check(self, name: str, path: Path) -> None:
        """A probe's id vouches for its text, so rows that were edited are not run."""
        try:
            same = file_hash(path) == self.subsets[name].sha256
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        if not same:
            raise InputError(
                f"{path} has changed since it was generated. Remove it and generate it again."
            )


def measurement_of(subset: str) -> str:
    return BENCH if subset in BENCH_SUBSETS.values() else subset


def subset_file(name: str, split: Split) -> str:
    return f"{name}/{split}.parquet"


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST_FILE).is_file():
        raise InputError(
            f"{folder} is not a dataset from `handover-audit generate`: it has no {MANIFEST_FILE}."
        )
    return load_file(Manifest, folder / MANIFEST_FILE)
