"""The sheet's file: its wording and its history, from which the current facts are replayed."""

import json
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import field_serializer, field_validator

from handover_audit.disk import write_whole
from handover_audit.handover.changes import Change, Key
from handover_audit.handover.facts import moment, plain_name
from handover_audit.handover.framing import FOOTER, HEADER
from handover_audit.stored import Stored, load_file

_LEFT_OUT = (("kind", "set"), ("at", None), ("source", None))


class SheetFile(Stored):
    format_version: int = 2
    header: str = HEADER
    footer: str = FOOTER
    doubt_wording: str | None = None
    wording: dict[str, str] = {}
    pinned: list[str] = []
    token_limit: int | None = None
    history: list[Change]

    @classmethod
    def migrate(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Version 1 kept "Ravi" and "Ravi " apart, so removing one must not lose the other."""
        held: dict[Key, dict[Key, Change]] = {}
        history = []
        for change in cls.model_validate(data).history:
            spellings = held.setdefault(
                (plain_name(change.subject), plain_name(change.attribute)), {}
            )
            spellings.pop(change.key, None)
            history.append(change)
            if change.value is not None:
                spellings[change.key] = change
            elif spellings:
                history.append(next(reversed(spellings.values())))
        return data | {"history": history}

    @field_validator("history", mode="wrap")
    @classmethod
    def _read_times(cls, entries: Any, validate: Any) -> list[Change]:
        # Pydantic would make a date a datetime, or the other way round.
        if not isinstance(entries, list):
            return list(validate(entries))
        entries = [asdict(each) if isinstance(each, Change) else each for each in entries]
        untimed = [{**each, "at": None} if isinstance(each, dict) else each for each in entries]
        return [
            replace(change, at=moment(entry.get("at")))
            for change, entry in zip(validate(untimed), entries, strict=True)
        ]

    @field_serializer("history")
    def _write_changes(self, history: list[Change]) -> list[dict[str, Any]]:
        return [
            {
                name: value.isoformat() if isinstance(value, date) else value
                for name, value in asdict(change).items()
                if (name, value) not in _LEFT_OUT
            }
            for change in history
        ]


def write(path: Path, saved: SheetFile) -> None:
    write_whole(path, json.dumps(saved.model_dump(), ensure_ascii=False, indent=1) + "\n")


def read(path: Path) -> SheetFile:
    return load_file(SheetFile, path)
