"""A run's folder. It belongs to one run, and is never taken over by another."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from handover_audit.disk import ELSEWHERE, is_taken, make_folder, write_whole, writing
from handover_audit.errors import InputError
from handover_audit.report.files import REPORT_FILES
from handover_audit.results.journal import KINDS, Journal
from handover_audit.results.migrations import load_identity, results_in
from handover_audit.results.schema import RESULTS_FILE, RUN_FILE, RunIdentity
from handover_audit.scorers.records import Reply

RUNS_FOLDER = Path("handover-runs")
LOGS_FOLDER = "logs"
EARLIER_FOLDER = "earlier"
_LOCK_FILE = ".lock"


def goes_on(folder: Path, reuse: Sequence[str]) -> bool:
    """Whether the run that it holds is continued. A finished one is about the system as it was."""
    if not (folder / RUN_FILE).is_file():
        return False
    if any(Path(named).resolve() in (folder.resolve(), folder.resolve().parent) for named in reuse):
        return True
    results = results_in(folder)
    return results is None or not (results.complete or results.ended_early)


@contextmanager
def claimed(folder: Path, claim: RunIdentity, command: str, resume: bool) -> Iterator[None]:
    """Hold the folder. What it held is set aside, unless that is this very run and is resumed."""
    _check_free(folder, claim, command, resume)
    lock = FileLock(folder / _LOCK_FILE, timeout=0)
    make_folder(folder)
    with writing(folder):
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"Another run is writing to {folder} right now.") from None
    try:
        if held := _check_free(folder, claim, command, resume):
            if resume:
                claim.first_defaults = held.first_defaults
                claim.conversation_defaults = held.conversation_defaults
            if not resume or _difference(held, claim, resume) or held.identity != claim.identity:
                _set_aside(folder)
        write_whole(folder / RUN_FILE, claim.model_dump_json(indent=2))
        yield
    finally:
        lock.release()


def discard(folder: Path) -> None:
    """Take back a claim under which nothing was answered, so a corrected command can follow."""
    shutil.rmtree(folder / LOGS_FOLDER, ignore_errors=True)
    for name in (RUN_FILE, RESULTS_FILE, *(kind.FILE for kind in KINDS), _LOCK_FILE):
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()
        if folder.parent == RUNS_FOLDER:
            RUNS_FOLDER.rmdir()


def stored_replies(folder: Path, claim: RunIdentity) -> dict[str, Reply] | None:
    """None unless the folder holds a run of the same model and settings."""
    if not ((folder / RUN_FILE).is_file() and claim.same_system(load_identity(folder))):
        return None
    return Journal(folder).replies()


def _set_aside(folder: Path) -> None:
    earlier = folder / EARLIER_FOLDER / f"{len(list(folder.glob(f'{EARLIER_FOLDER}/*'))) + 1:03}"
    make_folder(earlier)
    shutil.copy2(folder / RUN_FILE, earlier)
    # The results last: until they go, a finished run cannot pass for one to be resumed.
    for name in (*(kind.FILE for kind in KINDS), LOGS_FOLDER, *REPORT_FILES, RESULTS_FILE):
        if (folder / name).exists():
            shutil.move(folder / name, earlier / name)


def _check_free(folder: Path, claim: RunIdentity, command: str, resume: bool) -> RunIdentity | None:
    if not (folder / RUN_FILE).exists():
        if is_taken(folder):
            raise InputError(f"{folder} already holds something that is not a run. {ELSEWHERE}")
        return None
    held = load_identity(folder)
    # The command that made a folder may always run there again, whatever its files now hold.
    if (problem := _difference(held, claim, resume)) and not (
        (results := results_in(folder)) and results.command == command
    ):
        raise InputError(f"{folder} holds {problem}")
    return held


def _difference(held: RunIdentity, claim: RunIdentity, resume: bool) -> str | None:
    for key in {**claim.identity, **held.identity} if held.design != claim.design else ():
        theirs, ours = held.identity.get(key), claim.identity.get(key)
        if theirs != ours:
            return (
                f"a different run: its {key} is {_brief(theirs)}, not {_brief(ours)}. {ELSEWHERE}"
            )
    for name, count in held.threads.items() if resume else ():
        if claim.threads.get(name, 0) < count:
            return (
                f"this run with {count} threads. Use --threads {count} or more, or another folder."
            )
    return None


def _brief(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:77]}..."
