"""Upload a dataset to the Hub."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.errors import InputError
from handover_audit.hub.manifest import (
    CARD_FILE,
    MANIFEST_FILE,
    read_manifest,
    subset_file,
)
from handover_audit.hub.source import hub_errors

_IN_A_NEW_REPO = {".gitattributes"}


class Published(NamedTuple):
    repo: str
    commit: str
    private: bool
    left_out: list[str]
    """What else the folder holds."""


def upload(folder: Path, repo: str, public: bool, allow_own_data: bool) -> Published:
    """One commit, of the dataset's own files and nothing else that the folder holds."""
    files = _checked_files(folder, allow_own_data)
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
        stale = held & set(map(subset_file, (*MEASUREMENTS, TULVING))) - set(files)
        commit = api.create_commit(
            repo,
            [
                *(CommitOperationAdd(file, folder / file) for file in files),
                *map(CommitOperationDelete, sorted(stale)),
            ],
            commit_message="Upload Handover Audit probes",
            repo_type="dataset",
        )
    return Published(repo, commit.oid, bool(info.private), sorted(_other_files(folder, files)))


def _other_files(folder: Path, files: list[str], inside: str = "") -> Iterator[str]:
    """A folder that has nothing of the dataset, such as .git, is named once."""
    for path in (folder / inside).iterdir():
        name = inside + path.name + ("/" if path.is_dir() else "")
        if path.is_dir() and any(file.startswith(name) for file in files):
            yield from _other_files(folder, files, name)
        elif name not in files:
            yield name


def _checked_files(folder: Path, allow_own_data: bool) -> list[str]:
    manifest = read_manifest(folder)
    if manifest.own_sources and not allow_own_data:
        raise InputError(
            f"{folder} was made from your own {' and '.join(manifest.own_sources)}, whose text is "
            "in its rows. To upload it all the same, add --allow-own-data."
        )
    for name in manifest.subsets:
        manifest.check(name, folder / subset_file(name))
    if not (folder / CARD_FILE).is_file():
        raise InputError(f"{folder} has lost its {CARD_FILE}. Generate it again.")
    return [CARD_FILE, MANIFEST_FILE, *map(subset_file, manifest.subsets)]
