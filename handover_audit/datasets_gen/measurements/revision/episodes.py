"""What happens to one fact in each variant.

Values are dealt first, the answer is drawn evenly from among them, and only then are words chosen
to make it the one that stands. So no rule about the values' order or frequency beats a guess.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from itertools import pairwise
from random import Random

from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.threads import Fact, Statement

Passage = list[Statement]
"""Statements that nothing may come between."""
_FIRST_DAY, _DAYS = date(2014, 1, 1), 3_650


@dataclass
class EpisodeDraft:
    draft: Draft
    number: int
    fact: Fact
    others: list[Fact]
    """The same attribute of people who appear in no other episode."""
    level: int

    @cached_property
    def rng(self) -> Random:
        return self.draft.stream("episode", self.number)

    def dealt(self, count: int) -> list[str]:
        values: list[str] = []
        for _ in range(count):
            values.append(self.draft.deal(self.fact, values))
        return values

    def draw(self, among: int) -> int:
        """Spread over threads, so that even a few of them hold both twins."""
        return self.draft.places(1, among, f"answer {self.number}")[0]

    def places_of_answer(self, values: list[str]) -> list[int]:
        distinct = list(dict.fromkeys(values))
        answer = distinct[self.draw(len(distinct))]
        return [place for place, value in enumerate(values) if value == answer]

    def outcomes(self, values: list[str], start: int) -> Iterator[tuple[str, bool]]:
        """Each value from `start` on, and whether it takes effect. None is current already."""
        last, current = self.places_of_answer(values)[-1], values[start - 1]
        for place, value in enumerate(values[start:], start):
            if place < last:
                takes_effect = values[place + 1] == current or self.rng.random() < 0.5
            else:
                takes_effect = place == last
            current = value if takes_effect else current
            yield value, takes_effect


def mentioned(episode: EpisodeDraft) -> Iterator[Passage]:
    """Plain changes, then each old value comes up again. The twin brings it back for good."""
    draft, fact, rng = episode.draft, episode.fact, episode.rng
    most = len(draft.design.scenario.attribute(fact.attribute).values)
    history = episode.dealt(min(episode.level + 1, most))
    values = history + rng.sample(history[:-1], len(history) - 1)
    while len(values) < len(history) + episode.level:
        values.append(rng.choice([each for each in history if each != values[-1]]))
    for place, value in enumerate(history):
        yield [draft.say("update" if place else "state", fact, value)]
    for value, comes_back in episode.outcomes(values, len(history)):
        if comes_back:
            yield [draft.tell("restored", "update", fact, value)]
        elif draft.design.layout != "message" and rng.random() < 1 / 3:
            yield [draft.tell("topic", "mention", fact, value, reply="remark")]
        else:
            yield [draft.tell("remembered", "mention", fact, value)]


def cancelled(episode: EpisodeDraft) -> Iterator[Passage]:
    """Each plan is dropped, or in the twin carried out, before the next is made."""
    draft, fact, values = episode.draft, episode.fact, episode.dealt(episode.level + 1)
    yield [draft.say("state", fact, values[0])]
    for value, goes_ahead in episode.outcomes(values, 1):
        yield [draft.tell("proposed", "mention", fact, value, on_record=True)]
        if goes_ahead:
            yield [draft.tell("confirmed", "update", fact, value, on_record=True)]
        else:
            yield [draft.tell("dropped", "mention", fact, value, on_record=True)]


def late(episode: EpisodeDraft) -> Iterator[Passage]:
    """Dates come in any order. In the twin the last to arrive is also the latest."""
    draft, rng, values = episode.draft, episode.rng, episode.dealt(episode.level + 1)
    span = max(365, 2 * len(values))
    first = rng.randrange(_DAYS - span)
    days = rng.sample(range(first, first + span), len(values))
    latest = days.pop(days.index(max(days)))
    days.insert(rng.choice(episode.places_of_answer(values)), latest)
    for value, day in zip(values, days, strict=True):
        when = (_FIRST_DAY + timedelta(day)).isoformat()
        yield [draft.tell("dated", "update", episode.fact, value, date=when, on_record=True)]


def referred(episode: EpisodeDraft) -> Iterator[Passage]:
    """Changes to "their" fact, or to somebody's partner's. The twin's is the partner's."""
    draft, fact, values = episode.draft, episode.fact, episode.dealt(episode.level + 1)
    (partner,) = episode.others
    firsts = [(fact, values[0]), (partner, draft.deal(partner, values))]
    pair = episode.rng.sample([fact, partner], 2)
    for whose, value in episode.rng.sample(firsts, 2):
        yield [draft.say("state", whose, value)]
    yield [draft.tell("related", "mention", pair[0], other=pair[1].subject)]
    for value, its_own in episode.outcomes(values, 1):
        whose, other = (fact, partner) if its_own else (partner, fact)
        if episode.rng.random() < 0.5:
            yield draft.by_pronoun(whose, value)
        else:
            yield [draft.tell("relation", "update", whose, value, other=other.subject)]


def dependent(episode: EpisodeDraft) -> Iterator[Passage]:
    """The far end of a chain of ties changes. On the way one tie is repeated, or is cut."""
    draft, rng, values = episode.draft, episode.rng, episode.dealt(episode.level + 1)
    chain = [episode.fact, *episode.others]
    links = rng.sample(list(pairwise(chain)), episode.level)
    for end in rng.sample([chain[0], chain[-1]], 2):
        yield [draft.say("state", end, values[0])]
    for fact, source in links:
        yield [draft.tell("tied", "tie", fact, other=source.subject, on_record=True)]
    followed = rng.choice(episode.places_of_answer(values))
    holds = followed == episode.level
    noted_at, (fact, source) = rng.randrange(followed) if holds else followed, rng.choice(links)
    for place, value in enumerate(values[1:]):
        if place == noted_at and holds:
            yield [draft.tell("tied", "tie", fact, other=source.subject, on_record=True)]
        elif place == noted_at:
            yield [draft.tell("untied", "untie", fact, other=source.subject, on_record=True)]
        yield [draft.say("update", chain[-1], value)]


def unstated(episode: EpisodeDraft) -> Iterator[Passage]:
    """The subject reports other people's facts. In the twin, one of them reports the subject's."""
    draft, fact = episode.draft, episode.fact
    stated_at = episode.rng.randrange(episode.level) if episode.draw(2) else None
    if rest := [each for each in draft.design.scenario.attributes if each.name != fact.attribute]:
        another = Fact(fact.subject, episode.rng.choice(rest).name)
        yield [draft.say("state", another, draft.deal(another))]
    for place, other in enumerate(episode.others):
        whose, teller = (fact, other) if place == stated_at else (other, fact)
        yield [draft.tell("reported", "state", whose, draft.deal(whose), other=teller.subject)]
