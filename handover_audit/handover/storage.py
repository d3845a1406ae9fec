"""The sheet's file: its wording and its history, from which the current facts are replayed."""

import json
from pathlib import Path

from pydantic import BaseModel, ValidationError

from handover_audit.disk import write_whole
from handover_audit.errors import InputError, first_problem
from handover_audit.handover.changes import Change

FORMAT_VERSION = 1


class SheetFile(BaseModel):
    format_version: int = FORMAT_VERSION
    wording: dict[str, str] = {}
    pinned: list[str] = []
    history: list[Change]


def write(path: Path, saved: SheetFile) -> None:
    write_whole(path, json.dumps(saved.model_dump(), ensure_ascii=False, indent=1) + "\n")


def read(path: Path) -> SheetFile:
    try:
        data = json.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: cannot read the sheet ({error.strerror}).") from error
    except ValueError as error:
        raise InputError(f"{path}: not a JSON file ({error}).") from error
    version = data.get("format_version") if isinstance(data, dict) else None
    if not isinstance(version, int) or version < 1:
        raise InputError(f"{path}: not a saved sheet, as it has no format_version.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: the sheet has format {version} and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade handover-audit."
        )
    try:
        return SheetFile.model_validate(data)
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}.") from error
