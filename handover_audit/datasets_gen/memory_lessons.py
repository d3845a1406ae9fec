"""What a memory's projection is trained on, and what is held out to check it."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from handover_audit.datasets_gen.draft import BE_BRIEF
from handover_audit.datasets_gen.filler import load_filler
from handover_audit.datasets_gen.generator import ANSWER_LABEL
from handover_audit.datasets_gen.messages import Message, system_messages
from handover_audit.datasets_gen.scenario import Attribute, Scenario
from handover_audit.datasets_gen.streams import stream
from handover_audit.datasets_gen.threads import Fact
from handover_audit.handover.framing import fill

UNKNOWN = "unknown"
"""What a retracted fact is trained to give, as in the paper."""
_RETRACTED_SHARE = 0.08
_PLAIN_LINES = (
    "{subject}: {value}",
    "The {attribute} of {subject} is {value}.",
    # Without these only retractions speak of change, and any line that does reads as unknown.
    "After a change, the {attribute} of {subject} is now {value}.",
    "The old {attribute} entry for {subject} was removed later, and {value} took its place.",
)
_PLAIN_QUESTIONS = ("Tell me about {subject}'s {attribute}.", "{subject}, {attribute}?")
_NAMES = 500


class Lesson(NamedTuple):
    line: str
    answer: str


class Asking(NamedTuple):
    messages: list[Message]
    prefix: str
    """The start of a ranked answer."""


class Lessons:
    """Training sees all the scenario's values, but not its subjects, paraphrases or updates.

    `held_out` gives those in place of the training ones.
    """

    def __init__(self, scenario: Scenario, held_out: bool = False) -> None:
        self._scenario, self._held_out = scenario.with_more_values, held_out
        real = scenario.subjects + scenario.more_subjects
        self._subjects = real if held_out else _made_up(scenario)

    def fact(self, rng: random.Random) -> Fact:
        return Fact(rng.choice(self._subjects), rng.choice(self._scenario.attributes).name)

    def lesson(self, rng: random.Random, as_update: bool = False) -> Lesson:
        fact = self.fact(rng)
        wording, values = self._attribute(fact).wording, self._attribute(fact).values
        if not self._held_out and rng.random() < _RETRACTED_SHARE:
            return Lesson(fill(wording.retract[0], **fact._asdict()), UNKNOWN)
        # The arm writes the first wording, so that one gets half of the lessons.
        template = wording.state[0]
        if as_update:
            template = rng.choice(wording.update)
        elif not self._held_out and rng.random() < 0.5:
            template = rng.choice(wording.state + _PLAIN_LINES)
        value = rng.choice(values).name
        return Lesson(fill(template, **fact._asdict(), value=value), value)

    def question(self, rng: random.Random, fact: Fact) -> str:
        wording = self._attribute(fact).wording
        seen = wording.question + wording.indirect + _PLAIN_QUESTIONS
        question = fill(
            rng.choice(wording.paraphrase if self._held_out else seen), **fact._asdict()
        )
        return f"{question} {self._scenario.phrases.instruction or BE_BRIEF}"

    def asking(self, rng: random.Random) -> Asking:
        scenario, fact = self._scenario, self.fact(rng)
        asked: Message = {"role": "user", "content": self.question(rng, fact)}
        start = fill(self._attribute(fact).wording.answer, **fact._asdict())
        prefix = f"{scenario.phrases.answer_label or ANSWER_LABEL} {start}".rstrip()
        return Asking([*system_messages(scenario.system), asked], prefix)

    def small_talk(self, rng: random.Random, tokens: int) -> list[str]:
        return [turn.text for turn in load_filler(self._scenario).take(rng, tokens, False)]

    def _attribute(self, fact: Fact) -> Attribute:
        return self._scenario.attribute(fact.attribute)


def _made_up(scenario: Scenario) -> Sequence[str]:
    """Halves of two subjects, joined, so that they look like the real ones and are none of them."""
    rng, names = stream("memory", "subjects"), set()
    for pool in filter(None, (scenario.subjects, scenario.more_subjects)):
        for _ in range(_NAMES):
            start, end = rng.choices(pool, k=2)
            names.add(start[: len(start) // 2] + end[len(end) // 2 :])
    return sorted(names - {*scenario.subjects, *scenario.more_subjects}) or scenario.subjects
