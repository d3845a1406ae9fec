"""A run's folder. It belongs to one run, and is never taken over by another."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from handover_audit.datasets_gen.measurements import AUDIT
from handover_audit.datasets_gen.presets import FIRST_QUESTIONS
from handover_audit.disk import ELSEWHERE, is_taken, make_folder, write_whole, writing
from handover_audit.errors import InputError
from handover_audit.results.journal import KINDS, Journal
from handover_audit.results.schema import RESULTS_FILE, RUN_FILE, load_results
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

    first_defaults: bool = False
    """The first release began the run, and what was left unsaid keeps the meaning it had then."""

    def same_system(self, other: "RunIdentity") -> bool:
        return all(
            self.identity.get(k) == other.identity.get(k) for k in ("model", "model settings")
        )


@contextmanager
def claimed(folder: Path, claim: RunIdentity) -> Iterator[None]:
    """Hold the folder for a new run, or for the run that it already holds."""
    _check_free(folder, claim)
    lock = FileLock(folder / _LOCK_FILE, timeout=0)
    make_folder(folder)
    with writing(folder):
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"Another run is writing to {folder} right now.") from None
    try:
        if held := _check_free(folder, claim):
            claim.first_defaults = held.first_defaults or held.design is None
            if held.identity != claim.identity:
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
    journals = [*sorted((folder / EARLIER_FOLDER).glob("*")), folder]
    return {name: reply for each in journals for name, reply in Journal(each).replies().items()}


def first_defaults(folder: Path) -> dict[str, Any]:
    """The options under which a folder from the first release resumes; empty for any other."""
    held = _held(folder) if (folder / RUN_FILE).is_file() else None
    if held is None or not (held.first_defaults or held.design is None):
        return {}
    options = load_results(folder).options if (folder / RESULTS_FILE).is_file() else {}
    variants = {
        name: tuple(dict.fromkeys(each.split()[0] for each in held.identity[f"{name} levels"]))
        for name in ("delay", "update_depth")
        if name in held.threads
    }
    found = {"arms": tuple(held.identity.get("arms", ())) or None, "variants": variants}
    if options.get("preset") == "essay":
        return found
    return found | {"questions": FIRST_QUESTIONS, "threads": max(held.threads.values())}


def earlier_preset(folder: Path, preset: str | None) -> dict[str, Any]:
    """The options under which a run resumes that began before its preset held messy changes."""
    if preset not in ("standard", "long") or not (folder / RUN_FILE).is_file():
        return {}
    held, depth = _held(folder), ("plain", "explicit", "indirect", "buried")
    found: dict[str, Any] = {"only": AUDIT} if held.threads.keys() == {*AUDIT} else {}
    ran = {each.split()[0] for each in held.identity.get("update_depth levels", ())}
    if preset == "long" and ran in ({*depth}, {*depth} - {"indirect"}):
        found["variants"] = {"update_depth": tuple(each for each in depth if each in ran)}
    return found


def _held(folder: Path) -> RunIdentity:
    return load_file(RunIdentity, folder / RUN_FILE)


def _set_aside(folder: Path) -> None:
    """The records from before a correction. Their replies are used again."""
    earlier = folder / EARLIER_FOLDER / f"{len(list(folder.glob(f'{EARLIER_FOLDER}/*'))) + 1:03}"
    make_folder(earlier)
    for name in (*(kind.FILE for kind in KINDS), RESULTS_FILE, LOGS_FOLDER, RUN_FILE):
        if (folder / name).exists():
            (shutil.copy if name == RUN_FILE else shutil.move)(folder / name, earlier / name)


def _check_free(folder: Path, claim: RunIdentity) -> RunIdentity | None:
    if not (folder / RUN_FILE).exists():
        if is_taken(folder):
            raise InputError(f"{folder} already holds something that is not a run. {ELSEWHERE}")
        return None
    held = _held(folder)
    for key in {**claim.identity, **held.identity} if held.design != claim.design else ():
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
    return held


def _brief(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:77]}..."
