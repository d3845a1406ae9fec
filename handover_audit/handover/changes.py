"""One entry in a sheet's history."""

from dataclasses import dataclass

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
