"""Leave superseded statements out of a conversation. Whatever is in doubt stays in."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

from handover_audit.handover.changes import Key, ReadableSheet, source_of
from handover_audit.handover.naming import (
    in_first_person,
    subjects_meant,
    words_of,
)
from handover_audit.text.cues import cue, pattern, phrases
from handover_audit.text.messages import (
    MessageText,
    Route,
    at,
    body_of,
    can_rewrite,
    passages_of,
    rewritten,
    role_of,
    turns_of,
)
from handover_audit.text.sentences import sentence_spans
from handover_audit.text.values import names_found, values_found
from handover_audit.text.words import fold

# A question, a reason or a further clause says more than the value.
_SAYS_MORE = re.compile(
    rf"\?|{pattern('pruning_gives_reason')}"
    rf"|(?:{pattern('writer_and')}|[,;]) {pattern('pruning_opens_clause')}"
)
_ACKNOWLEDGING = frozenset(phrases("pruning_acknowledges"))
_STATING = frozenset(phrases("pruning_states"))
_MOST_EXTRA_WORDS = 3
"""In the very message that a value came from."""


class PrunableSheet(ReadableSheet, Protocol):
    def values(self, subject: str, attribute: str) -> tuple[str, ...]: ...

    def is_doubted(self, subject: str, attribute: str) -> bool: ...


@dataclass(eq=False)
class _Excerpt:
    """A sentence, or a value in JSON data."""

    message: int
    passage: MessageText
    where: tuple[int, int] | Route
    text: str
    label: str | None = None
    """In JSON, the name of the value's field."""
    subjects: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    values: set[str] = field(default_factory=set)
    sourced: set[tuple[Key, str | None]] = field(default_factory=set)
    """The changes that name this statement's message as their source."""


def pruned(messages: list[Any], sheet: PrunableSheet) -> list[Any]:
    history = _SheetHistory(sheet)
    if not any(history.old.values()):
        return messages
    statements = list(history.statements(messages))
    stale = history.superseded(statements, _open_messages(messages))
    by_message: dict[int, list[_Excerpt]] = defaultdict(list)
    for statement in stale:
        by_message[statement.message].append(statement)
    needed = _referred_to(statements, stale)
    stubs = {s: "({}'s earlier {} is left out.)".format(*key) for s, key in stale.items()}
    kept: list[Any] = []
    skip = None
    for index, message in enumerate(messages):
        if index == skip:
            continue
        if gone := by_message.get(index):
            shorter = _without(message, {s: stubs[s] if s in needed else "" for s in gone}, stubs)
            whole = len(gone) == sum(s.message == index for s in statements)
            if whole and needed.isdisjoint(gone) and _is_acknowledged(messages, index):
                skip = index + 1
                continue
            message = shorter
        kept.append(message)
    return kept


class _SheetHistory:
    """What the sheet's history says is current, and what was once."""

    def __init__(self, sheet: PrunableSheet) -> None:
        self._sheet = sheet
        self.now = {change.key: set(sheet.values(*change.key)) for change in sheet.history}
        self.old: dict[Key, set[str]] = defaultdict(set)
        self._ended: set[tuple[Key, str]] = set()
        self._sources: dict[object, set[tuple[Key, str | None]]] = defaultdict(set)
        self._last_source = {change.key: change.source for change in sheet.history}
        for change in sheet.history:
            if change.kind == "doubt":
                continue
            self._sources[change.source].add((change.key, change.value))
            if change.value is not None and not sheet.is_doubted(*change.key):
                self.old[change.key] |= {change.value} - self.now[change.key]
            if change.kind == "discard" or change.value is None:
                ended = self.old[change.key] if change.value is None else {change.value}
                self._ended.update((change.key, value) for value in ended)
        self._subjects = {subject for subject, _ in self.now}
        self._attributes = {attribute for _, attribute in self.now}
        self._holders: dict[str, set[Key]] = defaultdict(set)
        for key in self.now:
            for value in self.now[key] | self.old[key]:
                self._holders[fold(value)].add(key)
        self._values = frozenset(self._holders)

    def statements(self, messages: Sequence[Any]) -> Iterator[_Excerpt]:
        for index, message in enumerate(messages):
            whole = [source_of(turn["content"]) for turn in turns_of([message])]
            own_id = at(message, ("id",))
            for passage in passages_of(message):
                data = _data(passage)
                pieces = _sentences(passage.text) if data is None else _leaves(data, (), "")
                for where, text, label, around in pieces:
                    sources = [*whole, own_id or "", source_of(text)]
                    statement = _Excerpt(index, passage, where, text, label)
                    statement.values = values_found(self._values, text)
                    statement.subjects = subjects_meant(self._subjects, f"{text}\n{around}")[0]
                    if passage.role == "user" and in_first_person(text):
                        statement.subjects |= self._subjects & {"user", "User"}
                    if statement.values:
                        statement.attributes = names_found(self._attributes, label or text)
                        statement.sourced.update(*(self._sources.get(s, ()) for s in sources))
                    yield statement

    def superseded(self, statements: list[_Excerpt], open_: set[int]) -> dict[_Excerpt, Key]:
        stating: dict[Key, list[tuple[int, _Excerpt]]] = defaultdict(list)
        for place, statement in enumerate(statements):
            for key in {key for value in statement.values for key in self._holders[value]}:
                if key[0] in statement.subjects or not statement.subjects:
                    stating[key].append((place, statement))
        last_in = {statement.message: statement for statement in statements}
        found: dict[_Excerpt, list[Key]] = defaultdict(list)
        for key, mentions in stating.items():
            now, old = ({fold(v): v for v in each[key]} for each in (self.now, self.old))
            told = [p for p, s in mentions if s.values & set(now) and s.passage.role != "assistant"]
            # What is said after the current value may be a change that the sheet missed.
            end = max(told, default=-1 if now and self._last_source[key] else len(statements))
            seen: set[str] = set()
            for place, statement in mentions:
                values = {old[value] for value in statement.values if value in old}
                sourced = any((key, value) in statement.sourced for value in values)
                if not (sourced or key[0] in statement.subjects):
                    continue
                first = not values <= seen
                seen |= values
                protected = statement.message in open_ and (
                    statement is last_in[statement.message] or (bool(now) and not told)
                )
                ends_it = not first and any((key, value) in self._ended for value in values)
                if statement.label is None:
                    extra = self._extra_words(statement, key)
                    plain = extra <= _MOST_EXTRA_WORDS if sourced else first and not extra
                    is_about_it = key[1] in statement.attributes or plain
                else:
                    is_about_it = key[1] in statement.attributes or (sourced and first)
                    is_about_it &= statement.values == {fold(statement.text)}
                if (
                    values
                    and is_about_it
                    and place < end
                    and not protected
                    and not (ends_it and cue("pruning_ends").search(fold(statement.text)))
                ):
                    found[statement].append(key)
        return {s: min(found[s]) for s in statements if s in found and self._is_all(s, found[s])}

    def _extra_words(self, statement: _Excerpt, key: Key) -> int:
        """Beyond stating the value: "Ravi was born in Leeds" has one, and is not about his city."""
        known = words_of(" ".join([self._sheet.line(*key, ""), *key, *statement.values]))
        return len(set(words_of(statement.text)) - _STATING - set(known))

    def _is_all(self, statement: _Excerpt, keys: list[Key]) -> bool:
        """Whether the old values of those facts are all that the statement has to say."""
        old = {fold(value) for key in keys for value in self.old[key]}
        now = {fold(value) for key in keys for value in self.now[key]}
        others = (
            key
            for value in statement.values
            for key in self._holders[value]
            if key[0] in statement.subjects and key not in keys and not statement.attributes
        )
        return (
            statement.values <= old - now
            and statement.subjects <= {subject for subject, _ in keys}
            and statement.attributes <= {attribute for _, attribute in keys}
            and not any(others)
            and not _SAYS_MORE.search(fold(statement.text))
        )


_Piece = tuple[tuple[int, int] | Route, str, str | None, str]
"""Where it is, its text, its field's name, and the text around it that may name its subject."""


def _sentences(text: str) -> Iterator[_Piece]:
    """A sentence such as "It is now red." cannot be parted from the one before it."""
    spans: list[tuple[int, int]] = []
    for start, end in sentence_spans(text):
        goes_on = cue("pruning_goes_on").match(fold(text[start:end]))
        if goes_on and spans and "\n" not in text[spans[-1][1] : start]:
            start = spans.pop()[0]
        spans.append((start, end))
    return ((span, text[span[0] : span[1]], None, "") for span in spans)


def _data(passage: MessageText) -> Any:
    if passage.role == "tool" and passage.text.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return json.loads(passage.text)
    return None


def _leaves(data: Any, route: Route, around: str, label: str = "") -> Iterator[_Piece]:
    if isinstance(data, dict):
        record = "\n".join(str(v) for v in data.values() if not isinstance(v, dict | list))
        for name, value in data.items():
            # In {"attribute": "city", "value": "York"}, the record says what the value is.
            inner = record if name == "value" else re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name)
            yield from _leaves(value, (*route, name), f"{around}\n{record}\n{name}", inner)
    elif isinstance(data, list):
        for index, value in enumerate(data):
            yield from _leaves(value, (*route, index), around, label)
    elif data is not None:
        is_prose = isinstance(data, str) and len(data.split()) > 3 and data.endswith(".")
        whole_sentence = is_prose and len(list(_sentences(data))) == 1
        yield route, str(data), None if whole_sentence else label, around


def _open_messages(messages: Sequence[Any]) -> set[int]:
    """The latest message, and the latest thing that the user asked."""
    asked = [
        index
        for index, message in enumerate(messages)
        if any(passage.role == "user" for passage in passages_of(message))
    ]
    return {len(messages) - 1, *asked[-1:]}


def _referred_to(statements: list[_Excerpt], stale: dict[_Excerpt, Key]) -> set[_Excerpt]:
    """Those that a later "he" or "she" leans on. Without them it would mean somebody else."""
    needed, last_naming = set(), None
    for statement in statements:
        if statement.subjects:
            last_naming = statement
        elif last_naming in stale and statement not in stale:
            leans = statement.values or cue("pruning_person").search(fold(statement.text))
            needed |= {last_naming} if leans else set()
    return needed


def _is_acknowledged(messages: Sequence[Any], index: int) -> bool:
    """Whether a user message and the next are only text, and the reply adds nothing."""
    pair = messages[index : index + 2]
    if index + 2 >= len(messages) or [role_of(each) for each in pair] != ["user", "assistant"]:
        return False
    if role_of(messages[index + 2]) != "user" or not all(map(_is_only_text, pair)):
        return False
    said, reply = (" ".join(passage.text for passage in passages_of(each)) for each in pair)
    return "?" not in reply and set(words_of(reply)) <= _ACKNOWLEDGING | set(words_of(said))


def _is_only_text(message: Any) -> bool:
    body, passages = at(message, (body_of(message),)), passages_of(message)
    calls = any(at(message, (name,)) for name in ("tool_calls", "function_call"))
    as_many = isinstance(body, str) or len(body or ()) == len(passages)
    return as_many and not calls and all(passage.role != "tool" for passage in passages)


def _without(message: Any, gone: dict[_Excerpt, str], stubs: dict[_Excerpt, str]) -> Any:
    """`gone` gives what stands in for each statement. No text is left empty."""
    if not can_rewrite(message):
        return message
    for passage in dict.fromkeys(statement.passage for statement in gone):
        own = [statement for statement in gone if statement.passage == passage]
        if (data := _data(passage)) is not None:
            for statement in reversed(own):
                del at(data, statement.where[:-1])[statement.where[-1]]
            new = data if passage.is_data else json.dumps(data, ensure_ascii=False)
        else:
            new = passage.text
            for statement in reversed(own):
                start, end = map(int, statement.where)
                new = _spliced(new[:start], gone[statement], new[end:])
            new = new if new.strip() else stubs[own[0]]
        message = rewritten(message, passage.route, new)
    return message


def _spliced(before: str, stub: str, after: str) -> str:
    if stub:
        return before + stub + after
    # Of the gaps on either side the wider stays, so that lines and paragraphs do.
    gaps = before[len(before.rstrip()) :], after[: len(after) - len(after.lstrip())]
    gap = max(gaps, key=lambda gap: gap.count("\n")) if before.strip() and after.strip() else ""
    return before.rstrip() + gap + after.lstrip()
