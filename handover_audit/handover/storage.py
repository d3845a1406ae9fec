"""The sheet's file: its wording and its history, from which the current facts are replayed."""

import json
from pathlib import Path

from handover_audit.disk import write_whole
from handover_audit.handover.changes import Change
from handover_audit.handover.framing import FOOTER, HEADER
from handover_audit.stored import Stored, load_file


class SheetFile(Stored):
    format_version: int = 2
    header: str = HEADER
    footer: str = FOOTER
    wording: dict[str, str] = {}
    pinned: list[str] = []
    history: list[Change]


def write(path: Path, saved: SheetFile) -> None:
    write_whole(path, json.dumps(saved.model_dump(), ensure_ascii=False, indent=1) + "\n")


def read(path: Path) -> SheetFile:
    return load_file(SheetFile, path)
