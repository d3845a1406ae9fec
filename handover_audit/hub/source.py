"""Open a dataset, in a folder or on the Hub."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handover_audit.errors import InputError
from handover_audit.hub.manifest import (
    MANIFEST_FILE,
    Manifest,
    read_manifest,
)

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class Source:
    name: str
    commit: str | None
    """None for a folder."""
    manifest: Manifest

    def subset(self, name: str) -> Path:
        """Only the subsets that a run needs are downloaded."""
        self.must_hold("subset", name, list(self.manifest.subsets))
        file = self.manifest.subset_files[name]
        path = _download(self.name, file, self.commit) if self.commit else Path(self.name, file)
        self.manifest.check(name, path)
        return path

    def must_hold(self, kind: str, asked: object, held: list[Any]) -> None:
        if asked not in held:
            listed = ", ".join(map(str, dict.fromkeys(held))) or "none"
            raise InputError(f"The dataset {self.name} has no {kind} {asked}. It has: {listed}.")

    def must_agree(self, option: str, asked: object, stored: object) -> None:
        if asked is not None and asked != stored:
            raise InputError(
                f"{option}: the dataset {self.name} was generated with {stored}, not {asked}. "
                "Leave the option out, or generate another dataset."
            )

    def threads(self, asked: int | None, stored: int) -> int:
        if asked and asked > stored:
            raise InputError(f"threads: the dataset {self.name} holds {stored}, not {asked}.")
        return asked or stored


def open_dataset(name: str, revision: str | None) -> Source:
    if Path(name).exists():
        if revision:
            raise InputError(f"revision: {name} is a folder, and only a Hub dataset has revisions.")
        return Source(name, None, read_manifest(Path(name)))
    if not _HUB_ID.fullmatch(name):
        raise InputError(f"dataset: {name} is neither a folder nor a Hub id such as team/probes.")
    snapshot = _download(name, MANIFEST_FILE, revision).parent
    # The Hub's cache names a snapshot after its commit.
    return Source(name, snapshot.name, read_manifest(snapshot))


def _download(repo: str, file: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    at = f" at {revision}" if revision else ""
    with hub_errors(f"There is no folder {repo}, and cannot get {file}{at} from the Hub"):
        return Path(hf_hub_download(repo, file, repo_type="dataset", revision=revision))


@contextmanager
def hub_errors(failure: str) -> Iterator[None]:
    from huggingface_hub import errors, utils

    transport_error = utils.httpx.HTTPError  # type: ignore[attr-defined]
    causes: dict[type[Exception], str] = {
        errors.RevisionNotFoundError: "there is no such revision",
        errors.RemoteEntryNotFoundError: "it is not a dataset from `handover-audit generate`",
        errors.RepositoryNotFoundError: "no such dataset, or it is private (run `hf auth login`)",
        errors.LocalEntryNotFoundError: "the Hub cannot be reached",
    }
    try:
        yield
    except (OSError, transport_error, errors.HFValidationError) as error:
        cause = next((text for kind, text in causes.items() if isinstance(error, kind)), None)
        if getattr(getattr(error, "response", None), "status_code", None) in (401, 403):
            cause = cause or "access was refused (run `hf auth login`)"
        cause = cause or " ".join(str(error).split()).rstrip(".")
        raise InputError(f"{failure}: {cause}.") from None
