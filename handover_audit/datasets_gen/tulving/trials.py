"""The protocol: lists are studied in chats, and each target is probed twice."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

from handover_audit.datasets_gen.messages import Message, messages_tokens, system_messages
from handover_audit.datasets_gen.streams import digest, stream
from handover_audit.datasets_gen.tulving.checker import read_list
from handover_audit.datasets_gen.tulving.entries import Entry, forms, shipped_entries
from handover_audit.datasets_gen.tulving.kinds import (
    Kinds,
    kinds_asked,
    orders_of,
    pair_in,
    pairs_of,
)
from handover_audit.datasets_gen.tulving.options import NAME, TulvingOptions
from handover_audit.datasets_gen.tulving.prompts import (
    PREFILL,
    RELATIONS,
    Pair,
    probe_text,
    study_text,
)
from handover_audit.errors import InputError

VERSION = 1
"""Changes when scores stop being comparable."""
LIST_TARGETS = 16
_ATTEMPTS = 200
_CONDITIONS = 4
"""Two encodings by two orders of the cues."""
_SQUARE = ((0, 1, 3, 2), (1, 2, 0, 3), (2, 3, 1, 0), (3, 0, 2, 1))
"""Orders of the conditions, in which each takes every place once and follows every other once."""


@dataclass(frozen=True)
class Trial:
    """One target's two probes. A fresh trial starts from the study list, so no reply about another
    target can narrow the choice. A running one follows the trials before it in its chat."""

    options: TulvingOptions
    thread: str
    target: str
    encoding: str
    order: str
    cues: tuple[str, ...]
    """In the order asked."""
    study: tuple[Pair, ...]
    choices: tuple[str, ...]
    """What ranking chooses from: the chat's targets, in the control too."""
    studied: bool = True
    before: tuple[str, ...] = ()
    """The probes of other targets that come first in its chat."""

    @property
    def level(self) -> int:
        return len(self.study)

    @property
    def variant(self) -> str:
        return f"{self.encoding}_{self.order}"

    @property
    def relations(self) -> list[str]:
        """In the order asked."""
        return [self.options.relations[kind] for kind in kinds_asked(self.order)]

    @cached_property
    def id(self) -> str:
        asked: tuple[object, ...] = (self.options.answer, self.options.independent)
        if self.options.running:
            asked += (self.before,)
        if self.relations != [RELATIONS.get(kind) for kind in kinds_asked(self.order)]:
            asked += (self.relations,)
        content = digest(VERSION, self.study, self.cues, self.choices, asked)[:8]
        arm = "studied" if self.studied else "unstudied"
        return f"{NAME}.{self.variant}.{self.level}.{self.thread}.{self.target}.{arm}.{content}"

    @property
    def questions(self) -> list[str]:
        return list(map(probe_text, self.relations, self.cues))

    @property
    def chat(self) -> Hashable:
        """The same for the trials that share a conversation."""
        if self.options.running:
            return self.thread, pair_in(self.order), self.choices, self.studied
        return self.id

    @property
    def turns(self) -> range:
        """The places of its own two probes among the chat's."""
        return range(len(self.before), len(self.before) + len(self.cues))

    @property
    def tokens(self) -> int:
        """An estimate of both prompts together, if every reply is one word."""
        return sum(messages_tokens(self.messages([self.target] * turn)) for turn in self.turns)

    @property
    def replies_read(self) -> int:
        """How many of the model's own replies both prompts hold, at most."""
        return sum(self.turns)

    def messages(self, replies: Sequence[str] = ()) -> list[Message]:
        """The prompt that follows `replies`, which are those from the start of the chat."""
        asked = [*self.before, *self.questions][: len(replies) + 1]
        if self.options.independent:
            asked, replies = asked[-1:], ()
        # One message: small models copy a scripted acknowledgement as their answer.
        opening = f"{study_text(self.study, self.options.relations)}\n\n{asked[0]}"
        messages = system_messages(self.options.system)
        messages.append({"role": "user", "content": opening})
        for reply, question in zip(replies, asked[1:], strict=True):
            said = f"{PREFILL} {reply}" if self.options.answer == "rank" else reply
            messages.append({"role": "assistant", "content": said})
            messages.append({"role": "user", "content": question})
        return messages


class _Item(NamedTuple):
    entry: Entry
    pair: Pair
    order: str
    cues: tuple[str, ...]


def plan_trials(options: TulvingOptions) -> list[Trial]:
    """Lists come in order, and the first eight fresh trials hold each condition and its control."""
    own = None if options.words is None else read_list(options.words, options.encoding)
    relations = own.relations if own else RELATIONS
    if options.relations not in (RELATIONS, relations):
        raise InputError("relations: give the kinds of cue and their wording in the word list.")
    options = options.model_copy(update={"relations": relations})
    pool = sorted(own.entries if own else shipped_entries(), key=lambda entry: entry.target)
    trials = [
        trial
        for index in range(options.threads)
        for level in options.levels
        for kinds in pairs_of(options.relations)
        for trial in _list_trials(options, pool, index, level, kinds)
    ]
    return in_running_order(trials) if options.running else trials


def in_running_order(trials: Iterable[Trial]) -> list[Trial]:
    """Chat by chat, each trial with the probes before it. A control has its chat's order."""
    chats: dict[Hashable, list[Trial]] = defaultdict(list)
    for trial in trials:
        chats[trial.chat].append(trial)
    seen: Counter[Hashable] = Counter()
    ordered = []
    for chat in chats.values():
        level = chat[0].level
        alike = level, chat[0].studied, pair_in(chat[0].order)
        if len({trial.study for trial in chat}) > 1:
            raise InputError(
                "A dataset holds a control list for every four targets, and a running chat of "
                f"{level} needs one for all of them. Leave out the control, or the dataset."
            )
        before: tuple[str, ...] = ()
        for block, first in enumerate(range(0, level, _CONDITIONS)):
            for condition in _SQUARE[(seen[alike] + block) % len(_SQUARE)]:
                ordered.append(replace(chat[first + condition], before=before))
                before += tuple(ordered[-1].questions)
        seen[alike] += 1
    return ordered


def _list_trials(
    options: TulvingOptions, pool: Sequence[Entry], index: int, level: int, kinds: Kinds
) -> Iterator[Trial]:
    size = math.ceil(LIST_TARGETS / level) * level
    # Not named by the level, so that chats of 4, 8 and 16 share their words and conditions.
    # Nor by the pair, so that all pairs are tested on the same words.
    rng = stream(NAME, options.seed, index, size)
    items = _assign_conditions(draw_list(pool, size, rng), kinds, rng)
    thread = f"s{options.seed}t{index}"
    for start in range(0, size, level):
        chat = items[start : start + level]
        study = tuple(item.pair for item in rng.sample(chat, level))
        choices = tuple(sorted(item.pair.target for item in chat))
        # Targets that share a control list. The fewer they are, the more foils their cues leave.
        together = level if options.running else _CONDITIONS
        for first in range(0, level, together):
            block = chat[first : first + together]
            trials = [
                Trial(options, thread, pair.target, pair.encoding, order, cues, study, choices)
                for _, pair, order, cues in block
            ]
            yield from trials
            if options.control:
                foil_rng = stream(NAME, options.seed, index, level, start + first, "foils")
                foils = _foil_study(pool, chat, block, kinds, foil_rng)
                yield from (replace(trial, study=foils, studied=False) for trial in trials)


def _assign_conditions(entries: Sequence[Entry], kinds: Kinds, rng: random.Random) -> list[_Item]:
    """Each run of four holds the four conditions. The entries come in random order."""
    items, conditions = [], list(product(kinds, orders_of(kinds)))
    for place, entry in enumerate(entries):
        encoding, order = conditions[place % _CONDITIONS]
        cues = {kind: rng.sample(entry.cues[kind], 2) for kind in kinds}
        pair = Pair(entry.target, encoding, context=cues[encoding][0])
        items.append(_Item(entry, pair, order, tuple(cues[kind][1] for kind in kinds_asked(order))))
    return items


def _foil_study(
    pool: Sequence[Entry],
    chat: Sequence[_Item],
    block: Sequence[_Item],
    kinds: Kinds,
    rng: random.Random,
) -> tuple[Pair, ...]:
    foils = draw_foils(pool, [item.entry for item in chat], [item.entry for item in block], rng)
    items = _assign_conditions(foils, kinds, rng)
    return tuple(item.pair for item in rng.sample(items, len(items)))


def draw_list(pool: Sequence[Entry], size: int, rng: random.Random) -> list[Entry]:
    """No cue in it fits two targets, or is itself a target."""
    if len(pool) < size:
        raise InputError(f"A list needs {size} targets, and the word list has {len(pool)}.")
    longest = 0
    for _ in range(_ATTEMPTS):
        chosen: list[Entry] = []
        for entry in rng.sample(pool, len(pool)):
            if not any(entry.clash(other) for other in chosen):
                chosen.append(entry)
            if len(chosen) == size:
                # Words that clash with many others only ever get in early.
                return rng.sample(chosen, size)
        longest = max(longest, len(chosen))
    one, other = next(pair for pair in combinations(pool, 2) if pair[0].clash(pair[1]))
    raise InputError(
        f"A list needs {size} targets whose cues fit no other, and at most {longest} were found: "
        f"{one.target!r} and {other.target!r}, for one, {one.clash(other)}. "
        "Use shorter lists, or more words."
    )


def draw_foils(
    pool: Sequence[Entry], chat: Sequence[Entry], probed: Sequence[Entry], rng: random.Random
) -> list[Entry]:
    """What the control studies in place of `chat`: none of its targets, nor any that the cues of
    `probed` fit. Foils are never probed, so they may clash with each other."""
    absent = forms(entry.target for entry in chat)
    free = [
        entry
        for entry in pool
        if not entry.spellings & absent and not any(entry.clash(other) for other in probed)
    ]
    if len(free) < len(chat):
        raise InputError(
            f"The unstudied control needs {len(chat)} more words that no cue fits, and "
            f"{len(free)} are left. Use shorter lists, more words, or control=false."
        )
    return rng.sample(free, len(chat))
