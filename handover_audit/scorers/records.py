"""What happened to one probe. Every figure is computed from these, whichever framework ran."""

from collections.abc import Callable, Hashable, Iterable
from typing import Literal, TypeVar

from pydantic import BaseModel

from handover_audit.datasets_gen.options import MOST_THREADS
from handover_audit.scorers.replies import Outcome

K = TypeVar("K", bound=Hashable)
Status = Literal["scored", "error", "too_long", "unsupported"]
"""`too_long`: refused, or the harness would have cut it. `unsupported`: needs another backend."""
Condition = tuple[str, str, int]
RECORD_KEY = "record"
"""Under which a framework's log holds each record."""


class Record(BaseModel):
    """docs/results.md describes the fields."""

    format_version: Literal[1] = 1
    id: str
    thread: str
    thread_index: int
    measurement: str
    variant: str
    level: int
    arm: str
    number: int
    subject: str = ""
    attribute: str = ""
    group: str | None = None
    answer: str
    chance: float | None = None
    status: Status
    detail: str | None = None
    outcome: Outcome | None = None
    reply: str | None = None
    value: str | None = None
    versions_back: int | None = None
    estimated_tokens: int
    prompt_tokens: int | None = None
    sheet_tokens: int | None = None
    sheet_right: bool | None = None
    survived: float | None = None

    @property
    def condition(self) -> Condition:
        return self.measurement, self.variant, self.level

    @property
    def searched(self) -> bool:
        """Only a limit search draws thread indexes, and it draws them from billions."""
        return self.thread_index >= MOST_THREADS

    @property
    def correct(self) -> bool | None:
        """None where there is no telling: the request failed, or ran out of tokens."""
        return None if self.outcome in (None, "cut_off") else self.outcome == "correct"


def grouped(records: Iterable[Record], key: Callable[[Record], K]) -> dict[K, list[Record]]:
    groups: dict[K, list[Record]] = {}
    for record in records:
        groups.setdefault(key(record), []).append(record)
    return groups


def not_measured(records: Iterable[Record]) -> dict[Condition, str]:
    """Conditions that get no figure, with the reason.

    One prompt too long rules out its level in every arm. Scoring the rest would keep only the
    shorter threads, and would compare arms on different ones.
    """
    return {
        record.condition: record.detail or record.status
        for record in records
        if record.status in ("too_long", "unsupported")
    }


def measured(records: list[Record]) -> list[Record]:
    ruled_out = not_measured(records)
    return [record for record in records if record.condition not in ruled_out]
