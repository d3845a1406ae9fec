"""One task's log, whichever framework wrote it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.datasets_gen.tulving.trials import LIST_TARGETS
from handover_audit.errors import InputError, first_problem
from handover_audit.results.logs.logged_plan import OPTIONS_KEY, PLAN_KEY, LoggedPlan
from handover_audit.results.serving.evidence import DIAGNOSIS
from handover_audit.scorers.records import Record
from handover_audit.scorers.tulving.records import TrialRecord

EPOCH_MARK = "#"
"""A record of a later epoch has this and the epoch after its probe's id."""
TRANSPORT = {
    *("max_retries", "timeout", "attempt_timeout", "stream_idle_timeout", "client_timeout"),
    *("max_connections", "adaptive_connections", "api_key", "cache_mb"),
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
    stamp: LoggedPlan | None
    """None for the Tulving-Watkins test."""
    epochs: int = 1
    records: list[Record | TrialRecord] = field(default_factory=list)

    def add(self, stored: Mapping[str, Any], epoch: int = 1) -> None:
        record = (Record if self.stamp else TrialRecord).model_validate(stored)
        if epoch > 1:
            record.id += f"{EPOCH_MARK}{epoch}"
        self.records.append(record)

    @property
    def planned(self) -> dict[str, int]:
        """By condition. The serving diagnosis chooses its probes as it goes, so it plans none."""
        if self.stamp:
            counts = {k: n for k, n in self.stamp.planned.items() if not k.startswith(DIAGNOSIS)}
        else:
            lists = self.options["threads"] * (1 + self.options["control"])
            counts = {
                f"{TULVING}.{level}": lists * math.ceil(LIST_TARGETS / level) * level
                for level in self.options["levels"]
            }
        return {condition: count * self.epochs for condition, count in counts.items()}


def is_ours(metadata: Mapping[str, Any], task: str) -> bool:
    """Not by the options alone: lm-eval copies --metadata into every task of a run."""
    return PLAN_KEY in metadata or (TULVING in task and OPTIONS_KEY in metadata)


def logged_plan(metadata: Mapping[str, Any]) -> LoggedPlan | None:
    return LoggedPlan.model_validate(metadata[PLAN_KEY]) if PLAN_KEY in metadata else None


def reply_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in given.items() if v is not None and k not in TRANSPORT}


@contextmanager
def reading(where: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("format_version",):
            raise InputError(f"{where} is from a newer handover-audit. Upgrade.") from None
        raise InputError(f"Cannot read {where}: {first_problem(error)}.") from None
    # A damaged log can fail anywhere in Inspect's reader, zip and zstd included.
    except Exception as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(f"Cannot read {where}: {cause or 'it is damaged'}.") from None
