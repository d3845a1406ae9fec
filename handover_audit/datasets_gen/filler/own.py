"""Filler from a user's own conversations."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, cycle

from handover_audit.datasets_gen.filler.base import Filler, T, Turn, below
from handover_audit.datasets_gen.filler.privacy import UNSPACED, Redactor, holds_credential
from handover_audit.datasets_gen.filler.screen import CORRECTION, Screen
from handover_audit.datasets_gen.filler.small_talk import acknowledgements
from handover_audit.datasets_gen.scenario import Phrases
from handover_audit.datasets_gen.streams import digest
from handover_audit.datasets_gen.tokens import MESSAGE_TOKENS, estimate_tokens
from handover_audit.errors import InputError
from handover_audit.inputs.chats.message import ChatExport, ChatLine

FEWEST_TOKENS = 100
MOST_PEOPLE = 2_000
MOST_MESSAGES_IN_A_TURN = 4
FOLLOWS = "follows a mention"
CREDENTIAL = "holds a credential"

_OVERHEAD = 2 * MESSAGE_TOKENS
_WORD = re.compile(rf"\s*(?:[{UNSPACED}]|[^\s{UNSPACED}]+)")


class OwnFiller(Filler):
    def __init__(self, export: ChatExport, screen: Screen, phrases: Phrases, path: str) -> None:
        if len(export.people | set(export.ids.values())) > MOST_PEOPLE:
            raise InputError(f"{path}: more senders than the limit of {MOST_PEOPLE:,}.")
        left_out = export.left_out.copy()
        redactor = Redactor(export.people, screen, phrases.stand_ins, export.ids)
        messages = list(_safe_messages(export, screen, redactor, left_out))
        self.own = True
        self.kept = len(messages)
        self.left_out = dict(sorted(left_out.items()))
        self._acknowledgements = acknowledgements(screen, phrases)
        self._lines = [(message.text, estimate_tokens(message.text) + 1) for message in messages]
        self._exchanges = [
            (said, reply, estimate_tokens(said) + estimate_tokens(reply) + _OVERHEAD)
            for said, reply in _pair_up(messages, cycle(self._acknowledgements))
        ]
        self.digest = digest([text for text, _ in self._lines], self._exchanges)[:16]
        self._check_there_is_enough(path)

    def take(self, rng: random.Random, tokens: int, chat: bool) -> list[Turn]:
        return self._take_exchanges(rng, tokens) if chat else self._take_lines(rng, tokens)

    def _take_lines(self, rng: random.Random, tokens: int) -> list[Turn]:
        turns = []
        for text, size in _from_anywhere(rng, self._lines):
            if tokens <= 0:
                break
            line = text if size - 1 <= tokens else _cut(text, tokens)
            turns.append(Turn("user", line))
            tokens -= size
        return turns

    def _take_exchanges(self, rng: random.Random, tokens: int) -> list[Turn]:
        turns = []
        for said, reply, size in _from_anywhere(rng, self._exchanges):
            if tokens <= 0:
                break
            if size > tokens:
                room = tokens - _OVERHEAD
                said = _cut(said, max(room // 2, room - estimate_tokens(reply)))
                reply = _cut(reply, room - estimate_tokens(said))
                overshoot = estimate_tokens(said) + estimate_tokens(reply) - room
                if overshoot > tokens:
                    break
            turns += [Turn("user", said), Turn("assistant", reply)]
            tokens -= size
        return turns

    def _check_there_is_enough(self, path: str) -> None:
        tokens = sum(size for _, size in self._lines)
        if tokens < FEWEST_TOKENS:
            reasons = "".join(f"; {reason}: {count}" for reason, count in self.left_out.items())
            raise InputError(
                f"{path}: only about {tokens} tokens are usable, and filler needs {FEWEST_TOKENS} "
                f"(messages kept: {self.kept}{reasons}). Use a longer conversation."
            )
        if not self._exchanges:
            raise InputError(f"{path}: none of the usable messages is from a user.")


def _safe_messages(
    export: ChatExport, screen: Screen, redactor: Redactor, left_out: Counter[str]
) -> Iterator[ChatLine]:
    mentioned_in = None
    last_words: list[str] = []
    for message in export.messages:
        reason = screen.suspects(message.text)
        answered = message.answers and screen.suspects(message.answers)
        follows = mentioned_in == message.conversation or answered not in ("", None, CORRECTION)
        mentioned_in = message.conversation if reason not in (None, CORRECTION) else None
        # "Still on warfarin?" "Not since Monday."
        if reason or follows:
            left_out[reason or FOLLOWS] += 1
            continue
        if holds_credential(message.text):
            left_out[CREDENTIAL] += 1
            continue
        text = redactor.redact(message.text)
        words = text.split()
        # A name can also form from a stand-in, or across the lines of hard-wrapped text.
        new = words if text != message.text else words[:4]
        if reason := screen.names(" ".join(last_words + new)):
            left_out[reason] += 1
            continue
        last_words = words[-4:]
        yield message._replace(text=text)


def _pair_up(messages: list[ChatLine], spare_replies: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Strictly alternating turns. Between people, each change of speaker changes the role."""
    place = 0
    while place < len(messages):
        said = _turn_at(messages, place)
        place += len(said)
        if said[0].role == "assistant":
            continue
        reply = _turn_at(messages, place)
        if reply and reply[0].role != "user" and reply[0].conversation == said[0].conversation:
            place += len(reply)
            yield _joined(said), _joined(reply)
        else:
            yield _joined(said), next(spare_replies)


def _turn_at(messages: list[ChatLine], place: int) -> list[ChatLine]:
    turn = messages[place : place + MOST_MESSAGES_IN_A_TURN]
    authors = [(message.speaker, message.role, message.conversation) for message in turn]
    return turn[: next((i for i, author in enumerate(authors) if author != authors[0]), None)]


def _joined(turn: list[ChatLine]) -> str:
    return "\n".join(message.text for message in turn)


def _from_anywhere(rng: random.Random, items: Sequence[T]) -> Iterator[T]:
    rest = range(below(rng, len(items)), len(items))
    return chain(map(items.__getitem__, rest), cycle(items))


def _cut(text: str, tokens: int) -> str:
    """The opening words that fit, and always the first."""
    end = 0
    for word in _WORD.finditer(text):
        tokens -= estimate_tokens(word[0])
        if tokens < 0 and end:
            break
        end = word.end()
    return text[:end]
