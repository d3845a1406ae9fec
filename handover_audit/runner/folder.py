"""A run's folder. It belongs to one run, and is never taken over by another."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from handover_audit.disk import ELSEWHERE, is_taken, make_folder, write_whole
from handover_audit.errors import InputError
from handover_audit.results.journal import PROBES_FILE, TRIALS_FILE
from handover_audit.results.schema import RESULTS_FILE, RUN_FILE

RUNS_FOLDER = Path("handover-runs")
LOGS_FOLDER = "logs"
FORMAT_VERSION = 1
_LOCK_FILE = ".lock"


class RunIdentity(BaseModel):
    format_version: int = FORMAT_VERSION
    identity: dict[str, Any]
    """Everything that decides a probe's reply."""
    threads: dict[str, int]


@contextmanager
def claimed(
    folder: Path, identity: Mapping[str, Any], threads: Mapping[str, int]
) -> Iterator[None]:
    """Hold the folder for a new run, or for the run that it already holds."""
    claim = RunIdentity(identity=json.loads(json.dumps(identity)), threads=dict(threads))
    _check_free(folder, claim)
    lock = FileLock(folder / _LOCK_FILE, timeout=0)
    make_folder(folder)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {folder} right now.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    try:
        _check_free(folder, claim)
        write_whole(folder / RUN_FILE, claim.model_dump_json(indent=2))
        yield
    finally:
        lock.release()


def discard(folder: Path) -> None:
    """Take back a claim under which nothing was answered, so a corrected command can follow."""
    shutil.rmtree(folder / LOGS_FOLDER, ignore_errors=True)
    for name in (RUN_FILE, RESULTS_FILE, PROBES_FILE, TRIALS_FILE, _LOCK_FILE):
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()
        if folder.parent == RUNS_FOLDER:
            RUNS_FOLDER.rmdir()


def _check_free(folder: Path, claim: RunIdentity) -> None:
    if not (folder / RUN_FILE).exists():
        if is_taken(folder):
            raise InputError(f"{folder} already holds something that is not a run. {ELSEWHERE}")
        return
    try:
        held = RunIdentity.model_validate_json((folder / RUN_FILE).read_bytes())
    except ValidationError:
        raise InputError(f"{folder / RUN_FILE} is damaged or not ours. {ELSEWHERE}") from None
    if held.format_version > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a newer handover-audit. Upgrade to resume it.")
    for key in {**claim.identity, **held.identity}:
        theirs, ours = held.identity.get(key), claim.identity.get(key)
        if theirs != ours:
            raise InputError(
                f"{folder} holds a different run: its {key} is {_brief(theirs)}, "
                f"not {_brief(ours)}. {ELSEWHERE}"
            )
    for name, count in held.threads.items():
        if claim.threads.get(name, 0) < count:
            raise InputError(
                f"{folder} holds this run with {count} threads. Use --threads {count} or more, "
                "or another folder."
            )


def _brief(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:77]}..."
