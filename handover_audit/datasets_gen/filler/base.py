"""What every kind of filler offers."""

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from pydantic import BaseModel

from handover_audit.inputs.chats.message import Role

T = TypeVar("T")


class Turn(NamedTuple):
    role: Role
    text: str


class FillerUse(BaseModel):
    """What results and datasets record of their filler."""

    digest: str
    own: bool
    kept: int
    left_out: dict[str, int]


class Filler(ABC):
    """Text to put between facts. None of it states or changes a fact of the scenario."""

    digest: str
    """A hash of the content, not of the file."""
    own: bool
    """Read from a user's file, so private."""
    kept: int
    left_out: dict[str, int]
    """Messages that are never used, by reason."""
    _acknowledgements: Sequence[str]

    @property
    def use(self) -> FillerUse:
        return FillerUse.model_validate(self, from_attributes=True)

    @abstractmethod
    def take(self, rng: random.Random, tokens: int, chat: bool) -> list[Turn]:
        """Turns of about `tokens` estimated tokens in all.

        With `chat` they are whole exchanges, user then assistant, and each turn's overhead
        counts. Without it they are lines, and the newlines that join them count.
        """

    def acknowledge(self, rng: random.Random) -> str:
        """A short reply to a stated fact. They vary, or a small model learns to repeat one."""
        return pick(rng, self._acknowledgements)


def below(rng: random.Random, limit: int) -> int:
    # random() is the only method whose stream Python promises to keep between versions.
    return int(rng.random() * limit)


def pick(rng: random.Random, items: Sequence[T]) -> T:
    return items[below(rng, len(items))]
