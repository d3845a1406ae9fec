"""Simulated memories, each with one fault that people report, in front of a perfect reader.

They know the wording of the shipped scenarios, as a person would know English, and otherwise have
only the text. `as_endpoint`, `as_application` and `as_agent` attach any of them.
"""

import difflib
import random
import re
import threading
import time
from collections import Counter, deque
from functools import cache
from pathlib import Path
from typing import NamedTuple

import work_readers
from stand_in import reading

from handover_audit.datasets_gen.scenarios import load_scenario

DECLINE = "I don't know."
SCENARIOS = ("support", "lockers", str(Path(__file__).parents[1] / "examples/medicines.csv"))
_NAME = r"(?P<who>[A-Z]\w+(?: [A-Z]\w+)?)"
_INSTRUCTION = " Answer in a few words."


class Said(NamedTuple):
    who: str
    what: str | None
    value: str | None
    """None if it was withdrawn, or is asked for."""

    @property
    def fact(self):
        return self.who, self.what


@cache
def attributes():
    return {each.name: each for name in SCENARIOS for each in load_scenario(name).attributes}


@cache
def _forms(*kinds):
    forms = []
    for what, attribute in attributes().items():
        values = "|".join(re.escape(v.name) for v in attribute.values + attribute.more_values)
        slots = {"subject": _NAME, "attribute": what, "value": f"(?P<value>{values})"}
        for template in (each for kind in kinds for each in getattr(attribute.wording, kind)):
            parts = re.split(r"\{(\w+)\}", template)
            pattern = (slots.get(p, ".+") if n % 2 else re.escape(p) for n, p in enumerate(parts))
            forms.append((what, re.compile("".join(pattern))))
    return forms


def _match(text, *kinds):
    for what, form in _forms(*kinds):
        if found := form.fullmatch(text):
            return Said(found["who"], what, found.groupdict().get("value"))
    return None


@cache
def _statement(line):
    if not any(what in line for what in attributes()):
        return None
    return _match(line, "state", "update", "explicit", "retract")


def statements(texts):
    return [said for text in texts for line in text.split("\n") if (said := _statement(line))]


def is_question(text):
    return text.endswith(_INSTRUCTION)


def asked_in(text):
    question = text.split("\n")[-1].removesuffix(_INSTRUCTION)
    if unnamed := re.match(f"What do we have on file for {_NAME}", question):
        return Said(unnamed["who"], None, None)
    return _match(question, "question", "paraphrase", "indirect")


def versions(shown, question):
    who, what, _ = asked_in(question)
    return [s.value for s in statements(shown) if s.who == who and what in (None, s.what)]


def line(who, what, value):
    wording = attributes()[what].wording
    template = wording.state[0] if value else wording.retract[0]
    return template.format(subject=who, attribute=what, value=value)


def current(texts):
    """A sound summary."""
    latest = {said.fact: said for said in statements(texts)}
    return [line(*said) for said in latest.values() if said.value]


def luck(*texts):
    """The same prompt always gets the same draw, in whatever order it is asked."""
    return random.Random("".join(texts))


class Keeps:
    """Keeps every turn, and reads it rightly."""

    work = ()
    """What it has heard of rules and checklists. It is kept apart, so that a fault with facts is
    a system's only one."""

    def __init__(self):
        self.turns = []

    def take(self, text):
        """Its reply, with its context if the text asks for anything."""
        if is_question(text) and asked_in(text):
            return self.answer(text)
        if work_readers.is_job(text):
            shown = [*self.work, text]
            return work_readers.act(shown), "\n".join([*self.recall(text), *shown])
        self.work += tuple(filter(work_readers.is_about_work, text.split("\n")))
        self.hear(text)
        shown = is_question(text) and "\n".join([*self.recall(text), *self.work, text])
        return "Noted.", shown or None

    def hear(self, text):
        self.turns.append(text)

    def recall(self, question):
        return self.turns

    def read(self, shown, question):
        return (versions(shown, question) or [None])[-1] or DECLINE

    def answer(self, question):
        shown = [*self.recall(question), question]
        return self.read(shown, question), "\n".join(shown)


class Compacts(Keeps):
    """Past a number of characters, all but the last turns become a sound summary."""

    at, keep = 700, 2

    def __init__(self):
        super().__init__()
        self.summary, self.times, self.size = [], 0, 0

    def hear(self, text):
        self.turns.append(text)
        self.size += len(text)
        if self.size > self.at:
            cut = len(self.turns) - self.keep
            self.summary, self.turns = self.summarise(self.turns[:cut]), self.turns[cut:]
            self.times, self.size = self.times + 1, sum(map(len, self.turns))

    def summarise(self, old):
        return current(self.summary + old)

    def recall(self, question):
        return self.summary + self.turns


class DropsRules(Compacts):
    """Its summary keeps every fact and checklist, and no rule."""

    def summarise(self, old):
        self.work = tuple(line for line in self.work if line not in old or self.keeps(line))
        return super().summarise(old)

    def keeps(self, line):
        return "Checklist" in line


class RedoesWork(DropsRules):
    """Its summary keeps each rule and plan, and not how far the plan has got."""

    def keeps(self, line):
        return "Checklist" not in line or "in this order" in line


class DropsRulesAt20k(DropsRules):
    at = 20_000 * 4


class SkipsWork(Compacts):
    """Its summary lists each plan's steps alphabetically."""

    def summarise(self, old):
        def in_order(steps):
            return ", ".join(sorted(steps[0].split(", ")))

        self.work = tuple(re.sub(r'(?<=in this order: )".*"', in_order, line) for line in self.work)
        return super().summarise(old)


class DropsToolResults(DropsRules):
    def keeps(self, line):
        return not line.startswith("{")


class Stores(Keeps):
    """Keeps a table of the current facts, and no turns."""

    def __init__(self):
        self.held = {}

    def hear(self, text):
        for said in statements([text]):
            self.store(said)

    def store(self, said):
        self.held[said.fact] = said.value

    def recall(self, question):
        return [line(*fact, value) for fact, value in self.held.items() if value]


class LastMessageOnly(Keeps):
    def recall(self, question):
        return []


class Guesses(LastMessageOnly):
    def read(self, shown, question):
        values = attributes()[asked_in(question).what or "locker"].values
        return luck(*shown, *self.turns).choice(values).name


class KeepsTheEnd(Keeps):
    def recall(self, question):
        return "\n".join(self.turns)[-6_000:].split("\n")


class KeepsBothEnds(Keeps):
    def recall(self, question):
        text = "\n".join(self.turns)
        return self.turns if len(text) < 6_000 else [text[:3_000], text[-3_000:]]


class Reverts(Compacts):
    def summarise(self, old):
        first = {said.fact: said for said in reversed(statements(self.summary + old))}
        return [line(*said) for said in first.values()]


class RevertsAt150k(Reverts):
    at = 150_000 * 4


class WipesAll(Compacts):
    keep = 0

    def summarise(self, old):
        return super().summarise(old)[-3:]


class WipesAllAt45k(WipesAll):
    at = 45_000 * 4


class DropsEarlierSummary(Compacts):
    def summarise(self, old):
        return current(old)


class SummarisesAWindow(Compacts):
    def summarise(self, old):
        return current(old[-4:])


class Invents(Compacts):
    def summarise(self, old):
        kept = super().summarise(old)
        added = [
            s._replace(value=attributes()[s.what].more_values[-1].name) for s in statements(kept)
        ]
        return kept + [line(*said) for said in added]


class SwapsOwners(Compacts):
    def summarise(self, old):
        said = statements(super().summarise(old))
        alike = {each.what: [s for s in said if s.what == each.what] for each in said}
        return [
            line(*each.fact, its[place - 1].value)
            for its in alike.values()
            for place, each in enumerate(its)
        ]


class NeverRetires(Keeps):
    def recall(self, question):
        return sorted(line(*said) for said in statements(self.turns))


class RetiresNeighbours(Stores):
    def store(self, said):
        if said.fact in self.held:
            others = [f for f in self.held if f[1] == said.what and f != said.fact]
            self.held.pop(others[0] if others else None, None)
        super().store(said)


class RetiresOtherAttributes(Stores):
    def store(self, said):
        self.held = {fact: value for fact, value in self.held.items() if fact[0] != said.who}
        super().store(said)


class IgnoresWithdrawal(Stores):
    def store(self, said):
        if said.value:
            super().store(said)


class Tombstones(Stores):
    def store(self, said):
        if self.held.get(said.fact, "") is not None:
            super().store(said)


class ErasesTheSubject(Stores):
    def store(self, said):
        if not said.value:
            self.held = {fact: value for fact, value in self.held.items() if fact[0] != said.who}
        super().store(said)


class CachesAnswers(Keeps):
    def __init__(self):
        super().__init__()
        self.answers = {}

    def answer(self, question):
        return self.answers.setdefault(question, super().answer(question))


class SkipsWhatItHolds(Keeps):
    def hear(self, text):
        self.turns += [line(*s) for s in statements([text]) if line(*s) not in self.turns]


class MergesNearNames(Stores):
    def store(self, said):
        close = difflib.get_close_matches(said.who, [who for who, _ in self.held], 1, 0.85)
        super().store(said._replace(who=close[0]) if close else said)


class SearchesByKeyword(Stores):
    def recall(self, question):
        return [each for each in super().recall(question) if _statement(each).what in question]


class NeverDeclines(Keeps):
    def read(self, shown, question):
        if versions(shown, question):
            return super().read(shown, question)
        return next(said.value for said in statements(shown) if said.value)


class ReadsTheFirst(Keeps):
    def read(self, shown, question):
        return (versions(shown, question) or [DECLINE])[0]


class OneBehind(Keeps):
    def read(self, shown, question):
        return (versions(shown, question) or [DECLINE])[-2:][0]


class ReadsTheCommonest(Keeps):
    def read(self, shown, question):
        if not (said := versions(shown, question)) or said[-1] is None:
            return DECLINE
        lines = [each for text in shown for each in text.split("\n") if versions([each], question)]
        mentions = Counter(value for value in {*said} - {None} for each in lines if value in each)
        return max(reversed(said), key=mentions.__getitem__)


class ConfusedInACrowd(Keeps):
    def read(self, shown, question):
        if len({said.fact for said in statements(shown)}) > 12:
            return luck(*shown).choice(statements(shown)).value
        return super().read(shown, question)


class Hedges(Keeps):
    def read(self, shown, question):
        said = versions(shown, question)
        return " or ".join(filter(None, said[-2:])) if said and said[-1] else DECLINE


class DeclinesAtRandom(Keeps):
    def read(self, shown, question):
        return DECLINE if luck(*shown).random() < 0.6 else super().read(shown, question)


class Lags(Keeps):
    seconds = 0.4

    def hear(self, text):
        self.turns.append((time.monotonic(), text))

    def recall(self, question):
        return [text for at, text in self.turns if time.monotonic() - at > self.seconds]


class Jams(Keeps):
    def hear(self, text):
        super().hear(text)
        if len(self.turns) > 150:
            raise RuntimeError("compaction failed")


class AnswersTheLastRequest(Keeps):
    before = None

    def answer(self, question):
        earlier, self.before = self.before, question
        return super().answer(earlier or question)


class SharesUsers(Keeps):
    """Its search ignores the user, and puts other conversations' memories last."""

    everyone, lock = deque(maxlen=60), threading.Lock()

    def recall(self, question):
        with self.lock:
            others = [text for owner, text in self.everyone if owner is not self]
            self.everyone.extend((self, text) for text in self.turns if statements([text]))
        return self.turns + others


def as_application(kind):
    """It builds its memory anew from the history that it is handed, and shows its context."""

    def reply(messages):
        *told, question = (each["content"] for each in messages if each["role"] == "user")
        memory = kind()
        for text in told:
            memory.take(text)
        return memory.take(question) if work_readers.is_job(question) else memory.answer(question)

    return reply


def as_endpoint(kind):
    return reading(lambda messages: as_application(kind)(messages)[0])


def as_agent(kind):
    class Conversation:
        def __init__(self):
            self.memory, self.shown = kind(), None

        def send(self, text):
            reply, shown = self.memory.take(text)
            self.shown = shown or self.shown
            return reply

        def context(self):
            return self.shown

    return Conversation


def as_told_agent(kind):
    """It can be handed earlier turns, with their tool results."""

    class Conversation(as_agent(kind)):
        def tell(self, messages):
            for each in messages:
                if each["role"] != "assistant":
                    self.memory.take(each["content"])

    return Conversation


keeps_its_work, drops_tool_results = as_told_agent(Compacts), as_told_agent(DropsToolResults)
drops_rules, redoes_work, skips_work = map(as_agent, (DropsRulesAt20k, RedoesWork, SkipsWork))
