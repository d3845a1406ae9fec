"""Tell from a history, and from how it last was, what is new, what was undone and what compacted.

No framework says which of these happened, so it is judged by where messages went and came.
"""

import hashlib
from bisect import bisect
from collections.abc import Iterator, Sequence
from datetime import date
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from handover_audit.handover.hooks.notes import Entry, Notes
from handover_audit.text.messages import call_id, role_of, turns_of

_INPUTS = ("user", "tool")
_TELLING_CHARACTERS = 24


class Message(NamedTuple):
    """A framework's message. `role` is "" for anything but user, assistant and tool."""

    mark: str
    role: str
    text: str
    tool: str = ""
    at: str | None = None
    summary: bool = False
    """The framework itself says that it is no news."""


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def message_fingerprint(message: Any) -> str:
    """Tells messages apart that have no id. A tool's result is known by its call, even if cut."""
    return digest(role_of(message), call_id(message) or turns_of([message]))


def inputs_of(messages: Sequence[Message]) -> list[int]:
    return [index for index, message in enumerate(messages) if message.role in _INPUTS]


def matches(before: Sequence[str], now: Sequence[str]) -> list[tuple[int, int]]:
    """The places of the marks that both have. Of equal ones, the latest is taken."""
    if before == now:
        return [(index, index) for index in range(len(now))]
    blocks = SequenceMatcher(None, before[::-1], now[::-1], autojunk=False).get_matching_blocks()
    return sorted(
        (len(before) - 1 - old - step, len(now) - 1 - new - step)
        for old, new, size in blocks
        for step in range(size)
    )


def gaps(
    pairs: Sequence[tuple[int, int]], before: int, now: int
) -> Iterator[tuple[range, range, tuple[int, int] | None]]:
    """What only each side has before each matched pair, and then after the last."""
    old = new = 0
    for pair in pairs:
        yield range(old, pair[0]), range(new, pair[1]), pair
        old, new = pair[0] + 1, pair[1] + 1
    yield range(old, before), range(new, now), None


def known_inputs(
    notes: Notes, history: Sequence[Message], has_ids: bool = False
) -> list[tuple[int, int]]:
    """Pairs of places: among the entries that compaction has left, and among the inputs."""
    known = [entry.mark for entry in notes.entries if not entry.compacted]
    marks = [history[index].mark for index in inputs_of(history)]
    # The same words may well be said twice, so the latest are new unless nothing else is.
    if not has_ids and marks != known and history and history[-1].role == "user":
        marks.pop()
    shared = min(len(known), len(marks))
    if known[:shared] == marks[:shared]:
        known, marks = known[:shared], marks[:shared]
    return matches(known, marks)


def continues(notes: Notes, history: Sequence[Message]) -> bool:
    """Whether it is the same conversation. A "Thanks" in common must not hand over its facts."""
    pairs, places = dict(known_inputs(notes, history)), inputs_of(history)
    known = sum(not entry.compacted for entry in notes.entries)
    whole = not notes.history and known == len(notes.entries)
    if whole and pairs.get(0) == 0:
        return True
    shared = sum(len(history[places[index]].text) for index in pairs.values())
    return shared >= _TELLING_CHARACTERS and (known - 1 in pairs or len(pairs) > 1)


def follow(
    notes: Notes, history: Sequence[Message], *, has_ids: bool = False, in_run: bool = False
) -> list[tuple[Entry, int]]:
    """Bring the entries in line with `history`. Gives those that it holds, with their places.

    `in_run` says that only the agent's own middleware has had the history since it was last seen.
    """
    others = {message.mark for message in history if message.role not in _INPUTS}
    # Version 1 did not note whose each message was.
    notes.entries = [entry for entry in notes.entries if entry.role or entry.mark not in others]
    places, pairs = inputs_of(history), known_inputs(notes, history, has_ids)
    if not places:
        return []
    only_new = len(history) <= notes.opening + 1 and history[-1].role == "user"
    if only_new and not (pairs or in_run or history[-1].summary):
        notes.entries, notes.history = [], []
    if first_sight := not (notes.entries or notes.history):
        notes.opening = places[0]
    known = [entry for entry in notes.entries if not entry.compacted]
    replies = [index for index, message in enumerate(history) if message.role == "assistant"]
    lost_replies = bool(pairs) and bisect(replies, places[pairs[-1][1]]) < notes.replies
    before, notes.entries = iter(notes.entries), []
    held: list[tuple[Entry, int]] = []
    changed_at = []
    for went, came, pair in gaps(pairs, len(known), len(places)):
        start = places[came.start - 1] + 1 if came.start else 0
        end = places[pair[1]] if pair else len(history)
        gap = _Gap(history, start, end, [known[index].role for index in went])
        compacted = gap.is_compaction(in_run, lost_replies)
        if (went or (came and pair)) and not compacted:
            changed_at.append(len(notes.entries))
        for entry in before:
            if pair and entry is known[pair[0]]:
                break
            if compacted or entry.compacted:
                entry.compacted = True
                notes.entries.append(entry)
        for place in places[came.start : came.stop]:
            entry = _entry(history[place], answered=bool(replies) and place < replies[-1])
            entry.past &= first_sight or (bool(went) and not compacted)
            # A summary stands where its messages stood. Without ids, what turns up between known
            # messages is a turn that ran beside them.
            stands_in = compacted and place == places[came.start]
            put_ahead = pair is not None and not went and (has_ids or not start)
            if entry.role == "user" and (in_run or place < len(history) - 1):
                entry.summary |= stands_in or put_ahead
            if entry.role == "user" and in_run and has_ids and not went:
                # Right after the user's own it is middleware's. Elsewhere it may be either's.
                entry.summary |= bool(place) and history[place - 1].role == "user"
                entry.hearsay = True
            notes.entries.append(entry)
            held.append((entry, place))
        if pair:
            notes.entries.append(known[pair[0]])
            held.append((known[pair[0]], end))
    notes.replies = bisect(replies, places[-1])
    if changed_at:
        notes.read_again_from(changed_at[0])
    return held


def _entry(message: Message, answered: bool) -> Entry:
    """A message that was answered before we met it may be of any age."""
    return Entry(
        mark=message.mark,
        role=message.role,
        tool=message.tool,
        at=message.at or (None if answered else date.today().isoformat()),
        summary=message.summary,
        past=answered,
    )


class _Gap(NamedTuple):
    """`history[start:end]` stands where inputs with the roles in `went` stood."""

    history: Sequence[Message]
    start: int
    end: int
    went: list[str]

    def is_compaction(self, in_run: bool, lost_replies: bool) -> bool:
        """If not, what went was undone or edited."""
        between = self.history[self.start : self.end]
        at_start, at_end = not self.start, self.end == len(self.history)
        roles = [message.role for message in self.history[self.start : self.end + 1]]
        # Nobody answers a summary, whereas an edited turn has its reply.
        unanswered = "user" in roles and roles[roles.index("user") + 1 :][:1] == ["user"]
        if not self.went:  # Some keep the user's messages, drop the rest and put a summary last.
            return at_end and lost_replies and len(roles) > 1 and roles[0] == "user"
        if any(message.summary for message in between):
            return True
        if in_run and self.went == [each.role for each in between if each.role in _INPUTS]:
            return False  # Middleware made the messages anew, as some redaction does.
        if set(self.went) == {"tool"}:  # Their turn is still there.
            return not at_end or "assistant" in roles or unanswered
        came, went = roles[:-1].count("user"), len(self.went) - self.went.count("tool")
        other_item = "" in roles[:-1]  # A system's summary, say.
        if at_start and at_end:
            return in_run or other_item or unanswered or (went > 1 and came != went)
        if at_end:
            return went > 1 and (other_item or unanswered)
        if came == went:
            return unanswered and lost_replies
        # Trimming often spares the first message, and not the reply to it.
        spares_first = len(inputs_of(self.history[: self.start])) == 1 and roles[0] != "assistant"
        return in_run or at_start or came > 0 or other_item or spares_first
