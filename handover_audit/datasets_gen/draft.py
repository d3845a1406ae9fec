"""The pieces that measurements build their threads from."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, TypeVar

from handover_audit.datasets_gen.actions import action_turn
from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.messages import message_tokens
from handover_audit.datasets_gen.scenario import Attribute, Value
from handover_audit.datasets_gen.streams import stream
from handover_audit.datasets_gen.threads import Fact, Gap, Statement, StatementKind
from handover_audit.datasets_gen.tokens import MESSAGE_TOKENS, estimate_tokens
from handover_audit.datasets_gen.tools import lookup_turn, note_text, result_text
from handover_audit.handover.framing import fill


class _ValueDeck:
    def __init__(self, values: Sequence[Value], rng: random.Random) -> None:
        self._rng = rng
        self._size = len(values)
        self._groups: dict[str | None, list[str]] = {}
        for value in values:
            self._groups.setdefault(value.group, []).append(value.name)
        self._cards: list[str] = []

    def deal(self, earlier: Sequence[str] = ()) -> str:
        """The next value for a fact that has had `earlier` ones; never its previous one, nor
        its first if there is a third."""
        barred = set(earlier) if len(earlier) < self._size else {earlier[0], earlier[-1]}
        if len(barred) == self._size:
            barred = {earlier[-1]}
        while True:
            for place, card in enumerate(self._cards):
                if card not in barred:
                    return self._cards.pop(place)
            self._refill()

    def _refill(self) -> None:
        # Whole groups in a row, so that even a short thread holds look-alikes.
        for group in self._rng.sample(list(self._groups.values()), len(self._groups)):
            self._cards += self._rng.sample(group, len(group))


T = TypeVar("T")
_GOLDEN = (math.sqrt(5) - 1) / 2
BE_BRIEF = "Answer in a few words."


class Draft:
    """One thread in the making.

    Its random streams are named by task, seed and index but not by level, so threads of one index
    share their people and values and differ in the named variable alone.
    """

    def __init__(self, design: Design, index: int, attributes: Sequence[Attribute] = ()) -> None:
        self.design = design
        self._index = index
        self._attributes = {each.name: each for each in attributes or design.scenario.attributes}
        self._decks: dict[str, _ValueDeck] = {}
        self._wording = self.stream("wording")

    def stream(self, *purpose: object) -> random.Random:
        return stream(self.design.measurement, self.design.seed, self._index, *purpose)

    def all_facts(self, wanted: int) -> Iterator[Fact]:
        """Every fact, the first `wanted` forming a grid: several attributes of several subjects.

        A lone blood thinner could be named from its class, without reading whose it is.
        """
        scenario, rng = self.design.scenario, self.stream("facts")
        names = rng.sample(list(self._attributes), len(self._attributes))
        everyone = len(scenario.subjects) + len(scenario.more_subjects)
        square = math.ceil(math.sqrt(wanted)) if wanted > 2 else 1
        width = max(square, math.ceil(wanted / everyone))
        for columns in (names[:width], names[width:]):
            for pool in (scenario.subjects, scenario.more_subjects):
                for subject in self.stream("subjects").sample(pool, len(pool)):
                    yield from (Fact(subject, name) for name in columns)

    def facts(self, count: int) -> list[Fact]:
        return self.shuffled(list(islice(self.all_facts(count), count)), "fact order")

    def shuffled(self, items: Sequence[T], purpose: str) -> list[T]:
        return self.stream(purpose).sample(items, len(items))

    def places(self, count: int, among: int, purpose: str = "places") -> list[int]:
        """Evenly spaced places whose offset moves from thread to thread, so all get their turn."""
        count = min(count, among)
        start = stream(self.design.measurement, self.design.seed, purpose).random()
        offset = (start + self._index * _GOLDEN) % 1
        return self.shuffled([int((n + offset) * among / count) for n in range(count)], purpose)

    def deal(self, fact: Fact, earlier: Sequence[str] = ()) -> str:
        if fact.attribute not in self._decks:
            values = self._attributes[fact.attribute].values
            self._decks[fact.attribute] = _ValueDeck(values, self.stream("values", fact.attribute))
        return self._decks[fact.attribute].deal(earlier)

    def states(self, facts: Sequence[Fact]) -> list[Statement]:
        """One statement of each fact. Dealt out of order, so a value says nothing of its place."""
        values = {fact: self.deal(fact) for fact in self.shuffled(facts, "deal")}
        return [self.say("state", fact, values[fact]) for fact in facts]

    def chain(self, fact: Fact, updates: int, explicit: bool = False) -> list[Statement]:
        """A fact's first statement and its updates."""
        values = [self.deal(fact)]
        said = [self.say("state", fact, values[0])]
        for _ in range(updates):
            values.append(self.deal(fact, values))
            said.append(self.say("update", fact, values[-1], values[-2] if explicit else None))
        return said

    def interleave(self, chains: Sequence[Sequence[T]], purpose: str = "interleave") -> list[T]:
        """Shuffle chains together, each keeping its own order."""
        turns = [number for number, chain in enumerate(chains) for _ in chain]
        rest = [iter(chain) for chain in chains]
        return [next(rest[number]) for number in self.shuffled(turns, purpose)]

    def say(
        self,
        kind: Literal["state", "update", "retract"],
        fact: Fact,
        value: str | None = None,
        previous: str | None = None,
    ) -> Statement:
        if self.design.layout == "tools":
            return self._looked_up(kind, fact, value, result_text(kind, fact, value, previous))
        wording = self._attributes[fact.attribute].wording
        template = self._wording.choice(wording.explicit if previous else getattr(wording, kind))
        text = fill(template, **fact._asdict(), value=value or "", previous=previous or "")
        return self._said(kind, fact, value, text)

    def phrase(self, wording: str, fact: Fact, **slots: str | None) -> str:
        """A sentence of one kind of the revision wording."""
        templates = dict(self._attributes[fact.attribute].revision_wording)[wording]
        given = {slot: text for slot, text in slots.items() if text}
        return fill(self._wording.choice(templates), **fact._asdict(), **given)

    def tell(
        self,
        wording: str,
        kind: StatementKind,
        fact: Fact,
        value: str | None = None,
        *,
        other: str | None = None,
        date: str | None = None,
        reply: str | None = None,
        on_record: bool = False,
    ) -> Statement:
        """A statement in the revision wording. `reply` is the kind of the assistant's answer.

        The tools layout gives what is `on_record` as a lookup's result. The user says the rest.
        """
        text = self.phrase(wording, fact, value=value, other=other, date=date)
        if on_record and self.design.layout == "tools":
            said = self._looked_up(kind, fact, value, note_text(fact, text))
        else:
            answer = self.phrase(reply, fact, value=value) if reply else ""
            said = self.spoken(kind, fact, value, text, answer)
        return said._replace(other=other, date=date)

    def asked_and_answered(self, fact: Fact, value: str) -> Statement:
        """The question as it will be asked at the end, and the answer that was then right."""
        question = self.briefly(self.wordings(fact)[0])
        return self.spoken("mention", fact, None, question, value)

    def spoken(
        self, kind: StatementKind, fact: Fact, value: str | None, text: str, reply: str = ""
    ) -> Statement:
        """By the user, in any layout."""
        return self._said(kind, fact, value, text, reply)._replace(spoken=True)

    def acted(
        self, kind: StatementKind, fact: Fact, value: str | None, text: str, action: tuple[str, str]
    ) -> Statement:
        """The result of the system's own call, in any layout."""
        reply = self.design.filler.acknowledge(self._wording)
        said = Statement(kind, fact, value, text, reply, 0, looked_up=True, action=action)
        return said._replace(tokens=sum(map(message_tokens, action_turn(said))))

    def by_tool(self, kind: Literal["state", "update"], fact: Fact, value: str) -> Statement:
        """In any layout."""
        text = result_text(kind, fact, value, None)
        return self._looked_up(kind, fact, value, text)._replace(looked_up=True)

    def by_pronoun(self, fact: Fact, value: str | None) -> list[Statement]:
        """A change that names nobody, after a turn that does. Nothing may come between them."""
        return [self.tell("topic", "mention", fact), self.tell("pronoun", "update", fact, value)]

    def _looked_up(
        self, kind: StatementKind, fact: Fact, value: str | None, text: str
    ) -> Statement:
        reply = self.design.filler.acknowledge(self._wording)
        turn = lookup_turn(self.design.scenario.tools, fact, text, reply)
        return Statement(kind, fact, value, text, reply, sum(map(message_tokens, turn)))

    def _said(
        self, kind: StatementKind, fact: Fact, value: str | None, text: str, reply: str = ""
    ) -> Statement:
        if self.design.layout == "message":
            return Statement(kind, fact, value, text, "", estimate_tokens(text + "\n"))
        reply = reply or self.design.filler.acknowledge(self._wording)
        tokens = estimate_tokens(text) + estimate_tokens(reply) + 2 * MESSAGE_TOKENS
        return Statement(kind, fact, value, text, reply, tokens)

    def wordings(
        self, fact: Fact, kind: Literal["question", "paraphrase", "indirect"] = "question"
    ) -> list[str]:
        """Each way of asking about a fact, in an order of the fact's own."""
        templates = getattr(self._attributes[fact.attribute].wording, kind)
        order = self.stream("ask", fact).sample(templates, len(templates))
        return [fill(template, **fact._asdict()) for template in order]

    def ask(
        self, fact: Fact, kind: Literal["question", "paraphrase", "indirect"] = "question"
    ) -> str:
        job = self.design.scenario.tools.action(fact.attribute).job
        if self.design.layout == "tools" and job and kind == "question":
            return self.instructed(fill(job, **fact._asdict()), fact)
        return self.instructed(self.wordings(fact, kind)[0], fact)

    def instructed(self, question: str, fact: Fact) -> str:
        """With how to answer it: briefly, or by a call."""
        if self.design.layout != "tools":
            return self.briefly(question)
        tools = self.design.scenario.tools
        return f"{question} {fill(tools.instruction, tool=tools.action(fact.attribute).name)}"

    def briefly(self, question: str) -> str:
        return f"{question} {self.design.scenario.phrases.instruction or BE_BRIEF}"

    def gap(self, tokens: int, purpose: str = "gap") -> Gap:
        return Gap(tokens, self.stream(purpose).getrandbits(64))
