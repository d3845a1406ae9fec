"""Filler of everyday remarks and exchanges: the scenario's own, or else the shipped ones."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

from handover_audit.datasets_gen.filler.base import Filler, Turn, below, pick
from handover_audit.datasets_gen.filler.phrases import REPLY_MARK, read_templates, wordings_of
from handover_audit.datasets_gen.filler.screen import Screen
from handover_audit.datasets_gen.scenario import Phrases
from handover_audit.datasets_gen.streams import digest
from handover_audit.datasets_gen.tokens import MESSAGE_TOKENS, estimate_tokens
from handover_audit.errors import InputError

FEWEST_TEMPLATES = 10
FEWEST_ACKNOWLEDGEMENTS = 3

_Templates = list[list[str]]


class _Piece(NamedTuple):
    turns: tuple[Turn, ...]
    tokens: int


class SmallTalk(Filler):
    def __init__(self, screen: Screen, phrases: Phrases) -> None:
        left_out: Counter[str] = Counter()
        if phrases.small_talk:
            own = _usable(map(wordings_of, phrases.small_talk), screen, left_out)
            self._remarks = [lines for lines in own if REPLY_MARK not in lines[0]]
            self._exchanges = [lines for lines in own if REPLY_MARK in lines[0]]
            _need(FEWEST_TEMPLATES, self._remarks, "`small_talk`", "remarks (lines without >>)")
        else:
            self._remarks = _shipped("remarks", screen, left_out)
            self._exchanges = _shipped("exchanges", screen, left_out)
        self._acknowledgements = acknowledgements(screen, phrases)
        self.own = False
        self.kept = sum(map(len, self._remarks + self._exchanges))
        self.left_out = dict(sorted(left_out.items()))
        self.digest = digest(self._remarks, self._exchanges, self._acknowledgements)[:16]

    def take(self, rng: random.Random, tokens: int, chat: bool) -> list[Turn]:
        if tokens <= 0:
            return []
        # Every line is charged a newline, and the last has none.
        return self._chat.deal(rng, tokens) if chat else self._prose.deal(rng, tokens + 1)

    @cached_property
    def _prose(self) -> "_TemplateDeck":
        return _TemplateDeck(
            [
                [_Piece((Turn("user", line),), estimate_tokens(line) + 1) for line in wordings]
                for wordings in self._remarks
            ]
        )

    @cached_property
    def _chat(self) -> "_TemplateDeck":
        # Remarks get the replies that facts get, so that a reply does not mark out a fact.
        replies = cycle(self._acknowledgements)
        remarks = [[_exchange(line, next(replies)) for line in lines] for lines in self._remarks]
        asked = [
            [_exchange(*line.split(REPLY_MARK)) for line in lines] for lines in self._exchanges
        ]
        return _TemplateDeck(remarks + asked)


def acknowledgements(screen: Screen, phrases: Phrases) -> list[str]:
    if phrases.acknowledgements:
        templates = _usable(map(wordings_of, phrases.acknowledgements), screen, Counter())
        _need(FEWEST_ACKNOWLEDGEMENTS, templates, "`acknowledgements`", "lines")
    else:
        templates = _shipped("acknowledgements", screen, Counter())
    return [line for lines in templates for line in lines]


def _shipped(name: str, screen: Screen, left_out: Counter[str]) -> _Templates:
    templates = _usable(read_templates(name), screen, left_out)
    if len(templates) < FEWEST_TEMPLATES:
        raise InputError(
            "The scenario's values and subjects are such common words that almost no filler "
            "avoids them. Make them more specific."
        )
    return templates


def _usable(
    templates: Iterable[Sequence[str]], screen: Screen, left_out: Counter[str]
) -> _Templates:
    usable = []
    for wordings in templates:
        reasons = [screen.names(line) for line in wordings]
        left_out.update(filter(None, reasons))
        if kept := [line for line, reason in zip(wordings, reasons, strict=True) if not reason]:
            usable.append(kept)
    return usable


def _need(fewest: int, templates: _Templates, key: str, what: str) -> None:
    if len(templates) < fewest:
        raise InputError(
            f"The scenario's {key} needs at least {fewest} {what} that name no value, attribute "
            f"or subject, and has {len(templates)}."
        )


def _exchange(said: str, reply: str) -> _Piece:
    tokens = estimate_tokens(said) + estimate_tokens(reply) + 2 * MESSAGE_TOKENS
    return _Piece((Turn("user", said), Turn("assistant", reply)), tokens)


class _TemplateDeck:
    """Deals every template before any comes again, and every wording before one repeats."""

    def __init__(self, templates: Sequence[Sequence[_Piece]]) -> None:
        self._templates = templates
        self._by_size: dict[int, list[_Piece]] = {}
        for wordings in templates:
            for piece in wordings:
                self._by_size.setdefault(piece.tokens, []).append(piece)
        sizes = sorted(piece.tokens for wordings in templates for piece in wordings)
        # The last piece is chosen by size, from sizes that are common enough to vary.
        self._short = sizes[len(sizes) // 100]
        self._long = max(sizes[len(sizes) * 9 // 10], 2 * self._short)

    def deal(self, rng: random.Random, tokens: int) -> list[Turn]:
        turns: list[Turn] = []
        pieces = self._shuffled(rng)
        while tokens > self._long:
            piece = next(pieces)
            if piece.tokens <= tokens - self._short:
                turns += piece.turns
                tokens -= piece.tokens
        size = min(self._by_size, key=lambda size: abs(size - tokens))
        if abs(size - tokens) < tokens:
            turns += pick(rng, self._by_size[size]).turns
        return turns

    def _shuffled(self, rng: random.Random) -> Iterator[_Piece]:
        while True:
            starts: dict[int, int] = {}
            live = list(range(len(self._templates)))
            dealt = 0
            while live:
                # Shuffled as it is dealt, since most calls want only a few lines.
                for place in range(len(live)):
                    other = place + below(rng, len(live) - place)
                    live[place], live[other] = live[other], live[place]
                    wordings = self._templates[live[place]]
                    if not dealt:
                        starts[live[place]] = below(rng, len(wordings))
                    yield wordings[(starts[live[place]] + dealt) % len(wordings)]
                dealt += 1
                live = [index for index in live if len(self._templates[index]) > dealt]
