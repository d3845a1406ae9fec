"""A run's folder. It belongs to one run, and is never taken over by another."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from handover_audit.datasets_gen.measurements import AUDIT
from handover_audit.datasets_gen.presets import FIRST_QUESTIONS
from handover_audit.disk import ELSEWHERE, is_taken, make_folder, write_whole, writing
from handover_audit.errors import InputError
from handover_audit.report.files import REPORT_FILES
from handover_audit.results.journal import KINDS, Journal
from handover_audit.results.schema import RESULTS_FILE, RUN_FILE, Results, load_results
from handover_audit.scorers.records import Reply
from handover_audit.stored import Stored, load_file

RUNS_FOLDER = Path("handover-runs")
LOGS_FOLDER = "logs"
EARLIER_FOLDER = "earlier"
_LOCK_FILE = ".lock"


class RunIdentity(Stored):
    format_version: int = 1
    identity: dict[str, Any]
    """Everything that decides a probe's record."""
    threads: dict[str, int]
    design: str | None = None
    """A digest of the same, less what may be corrected in place: aliases, plugins, the grader."""

    since: datetime | None = None
    """No reply that the run holds, or may take over, is older. Null in older folders."""
    first_defaults: bool = False
    """The first release began the run, and what was left unsaid keeps the meaning it had then."""
    conversation_defaults: bool = False
    """It began under the defaults that give an endpoint, application or agent real turns."""

    def same_system(self, other: "RunIdentity") -> bool:
        return all(
            self.identity.get(k) == other.identity.get(k) for k in ("model", "model settings")
        )


def goes_on(folder: Path, reuse: Sequence[str]) -> bool:
    """Whether the run that it holds is continued. A finished one is about the system as it was."""
    if not (folder / RUN_FILE).is_file():
        return False
    if any(Path(named).resolve() in (folder.resolve(), folder.resolve().parent) for named in reuse):
        return True
    results = _results(folder)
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
                claim.first_defaults = held.first_defaults or held.design is None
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
    if not ((folder / RUN_FILE).is_file() and claim.same_system(_held(folder))):
        return None
    return Journal(folder).replies()


def oldest_reply(folder: Path) -> datetime:
    """An older folder kept no time, but was claimed just before its run began."""
    claimed_at = datetime.fromtimestamp((folder / RUN_FILE).stat().st_mtime, UTC)
    return _held(folder).since or claimed_at


def began_with(folder: Path, preset: str | None) -> dict[str, Any] | None:
    """The defaults that an earlier release gave the folder's run. None if they were today's."""
    held, results = _held(folder), _results(folder)
    if held.conversation_defaults:
        return None
    options = results.options if results else {}
    found: dict[str, Any] = {"layout": "chat"} if options.get("layout") == "chat" else {}
    if {*AUDIT} <= held.threads.keys() <= {*AUDIT, "revision"} and preset in ("standard", "long"):
        found["only"] = tuple(held.threads)
    ran = {
        name: tuple(dict.fromkeys(each.split()[0] for each in held.identity[f"{name} levels"]))
        for name in ("delay", "update_depth")
        if name in held.threads
    }
    if held.first_defaults or held.design is None:
        found |= {"arms": tuple(held.identity.get("arms", ())) or None, "variants": ran}
        if preset != "essay":
            found |= {"questions": FIRST_QUESTIONS, "threads": max(held.threads.values())}
    elif preset == "long" and "update_depth" in ran:
        found["variants"] = {"update_depth": ran["update_depth"]}
    return found


def _results(folder: Path) -> Results | None:
    return load_results(folder) if (folder / RESULTS_FILE).is_file() else None


def _held(folder: Path) -> RunIdentity:
    return load_file(RunIdentity, folder / RUN_FILE)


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
    held = _held(folder)
    # The command that made a folder may always run there again, whatever its files now hold.
    if (problem := _difference(held, claim, resume)) and not (
        (results := _results(folder)) and results.command == command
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
