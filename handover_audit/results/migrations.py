"""Open a run's files, and supply whatever an earlier release did not store in them.

A format whose version was raised has its step in its own `migrate` method: see stored.py.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from handover_audit.datasets_gen.probes import Probe
from handover_audit.results.schema import RESULTS_FILE, RUN_FILE, Results, RunIdentity, RunInfo
from handover_audit.scorers.outcomes import CAUSES, OUTCOMES
from handover_audit.scorers.records import Record
from handover_audit.stored import load_file

# What earlier releases meant by the options that they left out. Today's defaults may move on.
_SCENARIO = "lockers"
_AUDIT = {"capacity", "position", "delay", "update_depth", "eviction"}
_FIRST_MEASUREMENTS = (*_AUDIT, "cache_policy", "editing")
_FIRST_QUESTIONS = 4


def load_results(path: str | Path) -> Results:
    """Read a run's folder, or its results.json."""
    file = Path(path) / RESULTS_FILE if Path(path).is_dir() else Path(path)
    results = load_file(Results, file)
    results.folder = file.parent
    for found in (*results.cells, *results.breakdown):
        found.outcomes = dict.fromkeys(OUTCOMES, 0) | found.outcomes
    for cell in results.cells:
        cell.causes = cell.causes and dict.fromkeys(CAUSES, 0) | cell.causes
        if "generated" not in cell.model_fields_set:
            cell.generated = cell.estimated_tokens is not None
    for trace in results.traces or ():
        trace.comparable &= trace.running  # The first release said it of fresh trials too.
    if "untested" not in results.model_fields_set:
        results.examine()
    return results


def results_in(folder: Path) -> Results | None:
    return load_results(folder) if (folder / RESULTS_FILE).is_file() else None


def load_identity(folder: Path) -> RunIdentity:
    held = load_file(RunIdentity, folder / RUN_FILE)
    held.first_defaults |= held.design is None
    return held


def oldest_reply(folder: Path) -> datetime:
    """An older folder kept no time, but was claimed just before its run began."""
    claimed_at = datetime.fromtimestamp((folder / RUN_FILE).stat().st_mtime, UTC)
    return load_identity(folder).since or claimed_at


def earlier_defaults(folder: Path, preset: str | None) -> dict[str, Any] | None:
    """Those that an earlier release began the folder's run with. None if they were today's."""
    held, results = load_identity(folder), results_in(folder)
    if held.conversation_defaults:
        return None
    options = results.options if results else {}
    found: dict[str, Any] = {"layout": "chat"} if options.get("layout") == "chat" else {}
    if _AUDIT <= held.threads.keys() <= {*_AUDIT, "revision"} and preset in ("standard", "long"):
        found["only"] = tuple(held.threads)
    ran = {
        name: tuple(dict.fromkeys(each.split()[0] for each in held.identity[f"{name} levels"]))
        for name in ("delay", "update_depth")
        if name in held.threads
    }
    if held.first_defaults:
        found |= {"arms": tuple(held.identity.get("arms", ())) or None, "variants": ran}
        if preset != "essay":
            found |= {"questions": _FIRST_QUESTIONS, "threads": max(held.threads.values())}
    elif preset == "long" and "update_depth" in ran:
        found["variants"] = {"update_depth": ran["update_depth"]}
    return found


def scenario_of(options: Mapping[str, Any]) -> str:
    return str(options.get("scenario", _SCENARIO))


def add_first_questions(info: RunInfo, by_task: Iterable[dict[str, Any]]) -> None:
    """Under version 1 of the tasks these presets asked more questions, which shape a thread."""
    if any(info.task_versions.get(name) == 1 for name in _FIRST_MEASUREMENTS):
        for options in (info.options, *by_task):
            if options.get("preset") in ("quick", "standard"):
                options.setdefault("questions", _FIRST_QUESTIONS)


def with_raw_reply(record: Record, probe: Probe) -> Record:
    """A version 1 record holds only the start of its reply, and nothing of its thread."""
    if record.raw_reply is not None:
        return record
    content = probe.content()
    return record.model_copy(
        update={name: getattr(probe, name) for name in ("question", "scoring", "stale")}
        | {"in_thread": content.in_thread, "subjects": content.subjects}
        | {"raw_reply": record.reply or ""}
        | {"ending": "max_tokens" if record.outcome == "cut_off" else "stop"}
    )
