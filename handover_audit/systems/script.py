"""What an agent is to be told and asked, and what came of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from inspect_ai.model import ModelOutput

from handover_audit.datasets_gen.threads import DIRECTIONS, Direction
from handover_audit.scorers.records import Reply
from handover_audit.systems.conversation import BrokeDown, UserTurn
from handover_audit.systems.failures import Failure
from handover_audit.systems.filling import (
    Material,
    in_large_turns,
)
from handover_audit.systems.outputs import read_output

_DIRECTION_IN = {text: direction for direction, text in DIRECTIONS.items()}
OF_USERS: tuple[Direction, ...] = ("same_user", "other_user")


def direction_of(turn: UserTurn) -> Direction | None:
    return _DIRECTION_IN.get(turn[0]["content"])


@dataclass(frozen=True)
class Script:
    """What an agent is told, and then asked."""

    told: Sequence[UserTurn]
    questions: Sequence[str]
    filler: Collection[str] = ()
    """The user's words in each turn that is only filler."""
    backend: dict[str, dict[str, str]] = field(default_factory=dict)
    material: Material | None = None
    window: int | None = None
    pause: bool = False
    """Writes get time to land: before the last of several conversations, or else the questions."""
    needs_results: bool = True
    """If not, an agent that can be given no tool result is told the rest."""

    @property
    def directions(self) -> set[Direction]:
        return set(filter(None, map(direction_of, self.told)))

    @property
    def fills(self) -> bool:
        return bool(self.directions.difference(OF_USERS))

    def turns(self, merged: bool) -> list[tuple[UserTurn, bool]]:
        """Each with whether it is only filler."""

        def is_filler(turn: UserTurn) -> bool:
            return turn[0]["content"] in self.filler and not direction_of(turn)

        return [
            (turn, filler)
            for filler, run in groupby(self.told, is_filler)
            for turn in (in_large_turns(list(run)) if filler and merged else run)
        ]


@dataclass
class Played:
    outputs: list[ModelOutput] = field(default_factory=list)
    broke_down: BrokeDown | None = None
    threshold: int | None = None
    compacted: bool | None = None
    skipped_results: bool = False
    seeded: bool = False
    has_users: bool = False


def replies_of(played: Played, questions: int) -> list[Reply]:
    read = [read_output(each, "handover-agent", None) for each in played.outputs]
    replies = [each.as_reply() if isinstance(each, Failure) else each for each in read]
    if broke := played.broke_down:
        replies += [Reply(ending=broke.how, detail=str(broke))] * (questions - len(replies))
    shared = ("threshold", "compacted", "skipped_results", "seeded", "has_users")
    seen = {name: getattr(played, name) for name in shared}
    return [each.model_copy(update=seen) for each in replies]


class Inapplicable(Exception):
    """The agent cannot be put to this test, and is not marked down for it."""
