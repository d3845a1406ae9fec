"""One task's log, whichever framework wrote it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.datasets_gen.tulving.prompts import RELATIONS
from handover_audit.datasets_gen.tulving.trials import LIST_TARGETS
from handover_audit.errors import InputError
from handover_audit.results.logs.logged_plan import OPTIONS_KEY, PLAN_KEY, LoggedPlan
from handover_audit.scorers.grader import GraderReport
from handover_audit.scorers.records import JournalEntry, Record
from handover_audit.scorers.tulving.records import TrialRecord
from handover_audit.stored import load

TRANSPORT = {
    *("max_retries", "timeout", "attempt_timeout", "stream_idle_timeout", "client_timeout"),
    *("max_connections", "adaptive_connections", "api_key", "cache_mb", "pass_tokens"),
    *("num_concurrent", "batch_size", "max_batch_size", "auth_token"),
}
"""Settings that change how requests are sent, and not what comes back."""


@dataclass
class TaskLog:
    path: Path
    written: float
    """Seconds since 1970. A later log's reply replaces an earlier one's."""
    model: str
    settings: dict[str, Any]
    libraries: dict[str, str]
    version: int
    options: dict[str, Any]
    plan: LoggedPlan | None
    """None for the Tulving-Watkins test."""
    epochs: int = 1
    records: list[JournalEntry] = field(default_factory=list)
    grader: GraderReport | None = None

    def __post_init__(self) -> None:
        self.settings = reply_settings(self.settings | {"system": self.options.get("system")})

    def add(self, stored: str | Mapping[str, Any], epoch: int = 1) -> None:
        record = load(Record if self.plan else TrialRecord, stored, self.path)
        self.records.append(record.model_copy(update={"epoch": epoch}))

    @property
    def planned(self) -> dict[str, int]:
        """By condition."""
        if self.plan:
            counts = self.plan.planned
        else:
            lists = self.options["threads"] * (1 + self.options["control"])
            lists *= math.comb(len(self.options.get("relations", RELATIONS)), 2)
            counts = {
                f"{TULVING}.{level}": lists * math.ceil(LIST_TARGETS / level) * level
                for level in self.options["levels"]
            }
        return {condition: count * self.epochs for condition, count in counts.items()}


def is_ours(metadata: Mapping[str, Any], task: str) -> bool:
    """Not by the options alone: lm-eval copies --metadata into every task of a run."""
    return PLAN_KEY in metadata or (TULVING in task and OPTIONS_KEY in metadata)


def logged_plan(metadata: Mapping[str, Any], where: object) -> LoggedPlan | None:
    return load(LoggedPlan, metadata[PLAN_KEY], where) if PLAN_KEY in metadata else None


def reply_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in given.items() if v is not None and k not in TRANSPORT}


@contextmanager
def reading(where: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # A damaged log can fail anywhere in Inspect's reader, zip and zstd included.
    except Exception as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(f"Cannot read {where}: {cause or 'it is damaged'}.") from None
