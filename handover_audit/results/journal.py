"""A file with one line for each finished probe, which survives the process being killed."""

from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from handover_audit.errors import InputError

R = TypeVar("R", bound=BaseModel)
PROBES_FILE = "probes.jsonl"
TRIALS_FILE = "trials.jsonl"


class Journal(Generic[R]):
    """Records by their `id`. A later line replaces an earlier one, as a retry does its error."""

    def __init__(self, path: Path, kind: type[R]) -> None:
        self.records: dict[str, R] = {}
        self._path = path
        content = path.read_bytes() if path.exists() else b""
        # What follows the last line break is a write that was cut short.
        self._length = content.rfind(b"\n") + 1
        for number, line in enumerate(content[: self._length].splitlines(), start=1):
            try:
                if line.strip():
                    self._keep(kind.model_validate_json(line))
            except ValidationError as error:
                raise InputError(
                    f"{path}, line {number}: {error.errors()[0]['msg']}. If a newer handover-audit "
                    "wrote it, upgrade; otherwise delete the line, and its probe is run again."
                ) from None

    def add(self, record: R) -> None:
        line = record.model_dump_json().encode() + b"\n"
        with self._path.open("ab") as file:
            file.truncate(self._length)
            file.write(line)
        self._length += len(line)
        self._keep(record)

    def _keep(self, record: R) -> None:
        self.records[vars(record)["id"]] = record
