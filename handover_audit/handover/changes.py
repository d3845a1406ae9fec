"""A sheet's facts and their history, as the memory and the relevance gate read them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

Key = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Change:
    """A fact took a new value, or was removed if `value` is None."""

    subject: str
    attribute: str
    value: str | None

    @property
    def key(self) -> Key:
        return self.subject, self.attribute


class ReadableSheet(Protocol):
    @property
    def facts(self) -> Mapping[Key, str]: ...

    @property
    def history(self) -> tuple[Change, ...]: ...

    def line(self, subject: str, attribute: str, value: str) -> str: ...
