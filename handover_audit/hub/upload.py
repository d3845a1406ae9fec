"""Upload a dataset to the Hub."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, get_args

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.errors import InputError
from handover_audit.hub.manifest import (
    BENCH_SUBSETS,
    EVAL_FILE,
    MANIFEST_FILE,
    Manifest,
    Split,
    read_manifest,
    subset_file,
)
from handover_audit.hub.source import hub_errors

_IN_A_NEW_REPO = {".gitattributes"}


class Published(NamedTuple):
    repo: str
    commit: str
    private: bool
    manifest: Manifest
    left_out: list[str]
    """What else the folder holds."""


def upload(folder: Path, repo: str, public: bool, allow_own_data: bool) -> Published:
    """One commit, of the dataset's own files and nothing else that the folder holds."""
    manifest = read_manifest(folder)
    files = _checked_files(folder, manifest, allow_own_data)
    api = HfApi()
    with hub_errors(f"Cannot publish to {repo}"):
        repo = api.create_repo(repo, repo_type="dataset", private=not public, exist_ok=True).repo_id
        # Creating leaves a repository that exists as it was, public or not.
        info = api.dataset_info(repo)
        if not info.private and not public:
            raise InputError(
                f"{repo} exists and is public, so nothing was uploaded. Add --public, or choose "
                "another --repo."
            )
        held = {sibling.rfilename for sibling in info.siblings or ()}
        if held - _IN_A_NEW_REPO and MANIFEST_FILE not in held:
            raise InputError(f"{repo} already holds something else. Choose another --repo.")
        stale = _replaced(held) - set(files)
        commit = api.create_commit(
            repo,
            [
                *(CommitOperationAdd(file, folder / file) for file in files),
                *map(CommitOperationDelete, sorted(stale)),
            ],
            commit_message="Upload Handover Audit probes",
            repo_type="dataset",
        )
    left_out = sorted(_other_files(folder, files))
    return Published(repo, commit.oid, bool(info.private), manifest, left_out)


def _other_files(folder: Path, files: list[str], inside: str = "") -> Iterator[str]:
    """A folder that has nothing of the dataset, such as .git, is named once."""
    for path in (folder / inside).iterdir():
        name = inside + path.name + ("/" if path.is_dir() else "")
        if path.is_dir() and any(file.startswith(name) for file in files):
            yield from _other_files(folder, files, name)
        elif name not in files:
            yield name


def _checked_files(folder: Path, manifest: Manifest, allow_own_data: bool) -> list[str]:
    if manifest.own_sources and not allow_own_data:
        raise InputError(
            f"{folder} was made from your own {' and '.join(manifest.own_sources)}, whose text is "
            "in its rows. To upload it all the same, add --allow-own-data."
        )
    for name, file in manifest.subset_files.items():
        manifest.check(name, folder / file)
    for file in manifest.editable_files:
        if not (folder / file).is_file():
            raise InputError(f"{folder} has lost its {file}. Generate it again.")
    return [*manifest.editable_files, MANIFEST_FILE, *manifest.subset_files.values()]


def _replaced(held: set[str]) -> set[str]:
    """What an earlier dataset put in the repository."""
    bench = {
        subset_file(name, split) for name in BENCH_SUBSETS.values() for split in get_args(Split)
    }
    others = {subset_file(name, "test") for name in (*MEASUREMENTS, TULVING)}
    return held & (bench | others | ({EVAL_FILE} if held & bench else set()))
