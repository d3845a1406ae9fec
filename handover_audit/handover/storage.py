"""The sheet's file: its wording and its history, from which the current facts are replayed."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from pydantic import BaseModel, ValidationError

from handover_audit.errors import InputError
from handover_audit.handover.changes import Change

FORMAT_VERSION = 1


class SheetFile(BaseModel):
    format_version: int = FORMAT_VERSION
    wording: dict[str, str] = {}
    pinned: list[str] = []
    history: list[Change]


def write(path: Path, saved: SheetFile) -> None:
    """Replace the file in one step, so that a crash leaves the old sheet or the new one."""
    text = json.dumps(saved.model_dump(), ensure_ascii=False, indent=1) + "\n"
    try:
        target = path.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".sheet-") as folder:
            draft = Path(folder, target.name)
            # A lone surrogate has no UTF-8 form; backslashreplace writes its JSON escape.
            with draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot save the sheet ({error.strerror}).") from error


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
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise InputError(f"{path}: {where}: {problem['msg']}.") from error
