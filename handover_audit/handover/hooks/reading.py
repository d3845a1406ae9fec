"""Read what the model is given of each message, and nothing that was kept from it."""

import inspect
import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from handover_audit.handover.changes import Change, source_of
from handover_audit.handover.facts import moment
from handover_audit.handover.hooks.following import Message, digest, gaps, inputs_of, matches
from handover_audit.handover.hooks.notes import Entry, Notes, as_stored, opened
from handover_audit.handover.records import ToolFields, parsed
from handover_audit.handover.sheet import Sheet
from handover_audit.handover.writer import RECENT_TURNS, Request, SheetWriter

PAST_CHARACTERS = 6000
"""How much of the turns from before a restart goes into one call of the writer."""
Turns = list[dict[str, str]]
"""A message, last, and what came before it."""

log = logging.getLogger("handover_audit.hooks")


@contextmanager
def tolerated(what: str) -> Iterator[None]:
    """The agent would have answered without a sheet, so our failure must not stop it."""
    try:
        yield
    except Exception:
        log.warning("%s failed, and the turn goes on.", what, exc_info=True)


async def awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


@dataclass
class WriterCall:
    """The hook sets `reply`, unless the call fails."""

    request: Request
    reply: str | None = None


@dataclass(frozen=True)
class Reader:
    writer: Callable[[Sheet], SheetWriter] | None
    tools: Collection[str]
    fields: Mapping[str, ToolFields]

    def reads(self, entry: Entry) -> bool:
        if entry.role == "tool":
            return entry.tool in self.fields or entry.tool in self.tools
        return self.writer is not None and not entry.summary

    def calls(
        self, notes: Notes, sheet: Sheet, given: Mapping[int, Turns], filtered: bool
    ) -> Iterator[WriterCall]:
        """Fill the empty `sheet`, reading what is unread. `given` is by the place of each entry.

        With `filtered`, a message that was compacted before any model call may hold what a filter
        would have removed, so it can only bring doubt.
        """
        for index, turns in given.items():
            if _was_rewritten(entry := notes.entries[index], turns[-1]["content"]):
                entry.is_data = False
                notes.read_again_from(index)
        unread = {
            index: turns
            for index, entry in enumerate(notes.entries)
            if entry.read_as is None and self.reads(entry)
            if (turns := entry.copy_of if entry.compacted else given.get(index, []))
        }
        sheet.record(*opened(notes.history))
        following = dict(zip(unread, list(unread)[1:], strict=False))
        waiting: list[tuple[Entry, Turns]] = []
        for index, entry in enumerate(notes.entries):
            if index in unread:
                waiting.append((entry, unread[index]))
                text = unread[index][-1]["content"]
                entry.read_as, entry.length = digest(text), len(text)
                after = following.get(index)
                entry.with_next = after is not None and self._go_together(
                    notes.entries[index : after + 1], [*(t for _, t in waiting), unread[after]]
                )
                if not entry.with_next:
                    passed = not entry.compacted or (entry.screened and not filtered)
                    trusted = passed and not entry.hearsay
                    yield from self._read(waiting, sheet.snapshot(), trusted)
                    waiting = []
            if entry.changes:
                sheet.record(*opened(entry.changes))
            entry.copy_of = []
        notes.fold()

    def _go_together(self, entries: Sequence[Entry], turns: Sequence[Turns]) -> bool:
        ends = entries[0], entries[-1]
        return (
            all(e.past and not (e.compacted or e.hearsay or e.tool in self.fields) for e in ends)
            and not any(entry.changes for entry in entries)
            and sum(len(each[-1]["content"]) for each in turns) <= PAST_CHARACTERS
        )

    def _read(
        self, batch: Sequence[tuple[Entry, Turns]], sheet: Sheet, trusted: bool
    ) -> Iterator[WriterCall]:
        entry, (*earlier, message) = batch[-1][0], batch[0][1]
        before, source = len(sheet.history), source_of(message["content"])
        if entry.tool in self.fields:
            changes = self.fields[entry.tool].changes(message["content"], sheet)
            if not trusted:
                changes = _as_doubts(changes, sheet)
            at, entry.is_data = moment(entry.at), True
            entry.changes = as_stored(replace(each, at=at, source=source) for each in changes)
            return
        if len(batch) > 1:
            message = {"role": "user", "content": " ".join(t[-1]["content"] for _, t in batch)}
        elif trusted and earlier and earlier[-1]["role"] == "assistant":
            yield from self._check_reply(earlier[-1], earlier[:-1], sheet)
        when = entry.at if all(each.at == entry.at for each, _ in batch) else None
        yield from self._write(sheet, message, earlier, when, ask=trusted)
        made = sheet.history[before:]
        entry.changes = as_stored(each for each in made if trusted or each.kind == "doubt")

    def _check_reply(
        self, reply: dict[str, str], earlier: Turns, sheet: Sheet
    ) -> Iterator[WriterCall]:
        """The agent may have changed a fact itself, or may be wrong, so its word is only a doubt.

        An old value from it is the very mistake that the sheet is there to mend.
        """
        text = reply["content"].casefold()
        named = {key for key in sheet.facts if all(name.casefold() in text for name in key)}
        named -= {c.key for c in sheet.history if c.value and c.value.casefold() in text}
        if named:
            trial = sheet.snapshot()
            yield from self._write(trial, reply, earlier, None)
            changed = {c.key for c in trial.history[len(sheet.history) :] if c.kind != "doubt"}
            for key in sorted(named & changed):
                sheet.doubt(*key, source=source_of(reply["content"]))

    def _write(
        self,
        sheet: Sheet,
        message: dict[str, str],
        earlier: Turns,
        at: str | None,
        ask: bool = True,
    ) -> Iterator[WriterCall]:
        assert self.writer is not None
        writer, call = self.writer(sheet), WriterCall([])
        if ask:
            with tolerated("The writer"):
                call.request = writer.request(message, earlier=earlier)
        if call.request:
            yield call
        writer.accept(message, call.reply, earlier=earlier, at=at)


def _as_doubts(changes: Sequence[Change], sheet: Sheet) -> list[Change]:
    differ = (each.key for each in changes if each.value not in sheet.values(*each.key))
    return [Change(*key, None, "doubt") for key in dict.fromkeys(differ) if key in sheet.facts]


def _was_rewritten(entry: Entry, text: str) -> bool:
    """Edited or redacted since it was read. An old tool result that was cleared is compacted."""
    if not entry.read_as or entry.read_as == digest(text):
        return False
    return entry.role != "tool" or len(text) > entry.length / 2 or parsed(text) is not None


def as_given(
    notes: Notes,
    held: Sequence[tuple[Entry, int]],
    history: Sequence[Message],
    sent: Sequence[Message],
) -> dict[int, Turns]:
    """By the place of each entry, what the model gets of it. Filters cut, rewrite and add."""
    stored, places = [history[place] for _, place in held], inputs_of(sent)
    shown = [sent[place] for place in places]
    same = matches([each.mark for each in stored], [each.mark for each in shown])
    pairs = dict(same)
    for went, came, _ in gaps(same, len(stored), len(shown)):
        if [stored[index].role for index in went] == [shown[index].role for index in came]:
            pairs.update(zip(went, came, strict=True))
            continue
        free = list(came)
        for index in reversed([index for index in went if held[index][0].read_as is None]):
            alike = {other: _likeness(stored[index], shown[other]) for other in free[::-1]}
            if alike and alike[best := max(alike, key=alike.__getitem__)] >= 0.5:
                pairs[index], free = best, free[: free.index(best)]
    number = {id(entry): index for index, entry in enumerate(notes.entries)}
    given = {}
    for index, other in sorted(pairs.items()):
        # What a filter adds around a message, such as a recalled note, is no news.
        own, text = stored[index].text, shown[other].text
        if own and text:
            earlier = turns(sent[max(0, places[other] - RECENT_TURNS) : places[other]])
            message = {"role": shown[other].role, "content": own if own in text else text}
            given[number[id(held[index][0])]] = [*earlier, message]
    return given


def _likeness(stored: Message, shown: Message) -> float:
    """The share of the shorter one's words that the other has."""
    ours, theirs = set(stored.text.split()), set(shown.text.split())
    if stored.role != shown.role or not (ours and theirs):
        return 0
    return len(ours & theirs) / min(len(ours), len(theirs))


def turns(messages: Sequence[Message]) -> Turns:
    said = (message for message in messages if message.role and message.text)
    return [{"role": message.role, "content": message.text} for message in said]
