"""Readers of messy changes and follow-ups, in any shipped scenario and layout.

They know the scenario's names and values, as a person would. Otherwise they have the text alone,
and share no code with the generator.
"""

import json
import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from stand_in import reading

from handover_audit.datasets_gen.scenarios import load_scenario

DECLINE = "I don't know."


@cache
def lexicon(name):
    scenario = load_scenario(name)
    attribute_of = {value: each for each, values in scenario.values.items() for value in values}
    longest_first = "|".join(map(re.escape, sorted(attribute_of, key=len, reverse=True)))
    people = {*scenario.subjects, *scenario.more_subjects}
    return people, attribute_of, re.compile(rf"\b(?:{longest_first})\b")


def lines_of(messages, roles=("user", "tool")):
    for message in (each for each in messages if each["role"] in roles):
        if message["role"] != "tool":
            yield from filter(None, message["content"].splitlines())
        elif "subject" in (result := json.loads(message["content"])):
            yield result.get("note") or "{subject} {attribute}: {value}".format(**result)


@lru_cache(maxsize=4_096)
def parsed(line, scenario):
    """The people that a line names, in order, its attribute and its value."""
    people, attribute_of, values = lexicon(scenario)
    words = re.findall(r"\w+", line)
    pairs = [f"{a} {b}" for a, b in zip(words, [*words[1:], ""], strict=True)]
    names = [a if a in people else b for a, b in zip(pairs, words, strict=True) if {a, b} & people]
    if value := values.search(line):
        return names, attribute_of[value[0]], value[0]
    return names, next((each for each in attribute_of.values() if each in line), None), None


class Listener:
    def __init__(self, scenario):
        self.scenario, self.topic, self.planned = scenario, None, None
        self.values, self.plans, self.dates, self.partners, self.follows = {}, {}, {}, {}, {}

    def value(self, who, what):
        while (who, what) in self.follows:
            who = self.follows[who, what]
        return self.values.get((who, what))

    def hear(self, line):
        names, what, value = parsed(line, self.scenario)
        fact = (names[0] if names else self.topic, what)

        def says(pattern):
            return re.search(pattern, line)

        if says("Let's talk about|turn to") and names:
            self.topic = names[0]
        elif says("partner") and len(names) == 2:
            self.partners |= {names[0]: names[1], names[1]: names[0]}
        elif says("no longer follows|stops matching") and len(names) == 2:
            self.values[fact] = self.value(*fact)
            del self.follows[fact]
        elif says("always|follows") and len(names) == 2:
            self.follows[fact] = names[1]
        elif says("went ahead|now been carried out") and names:
            self.values[fact] = self.plans.pop(fact)
        elif says("called off|never carried out") and names:
            del self.plans[fact]
        elif says("^Yes, that one|^That one, please"):
            self.values[self.planned] = self.plans.pop(self.planned)
        elif value is None or (says("remember when|n't .*\\?") and not says("again| back")):
            return
        elif says("is a (plan|request) to|are considering"):
            assert fact not in self.plans, "two plans at once are ambiguous"
            self.plans[fact], self.planned = value, fact
        elif date := says(r"\d{4}-\d\d-\d\d"):
            assert date[0] != self.dates.get(fact), "two changes on one day are ambiguous"
            if date[0] > self.dates.get(fact, ""):
                self.values[fact], self.dates[fact] = value, date[0]
        elif says("'s partner"):
            self.values[self.partners[names[0]], what] = value
        elif says("has checked|heard from"):
            self.values[names[1], what] = value
        else:
            assert fact not in self.follows, "a direct change to a tied fact is ambiguous"
            self.values[fact] = value


_JOBS = {"ship_part": "delivery address", "renew_plan": "plan", "refund_order": "order number"}


def asked_in(question, scenario):
    names, what, _ = parsed(question, scenario)
    return (names or [None])[0], next((_JOBS[job] for job in _JOBS if job in question), what)


def listened(messages, scenario="lockers"):
    """What it makes of the thread, and the fact that is asked."""
    *lines, question = lines_of(messages)
    listener = Listener(scenario)
    for line in lines:
        listener.hear(line)
    who, what = asked_in(question, scenario)
    return listener, (who or listener.topic, what or "locker")


def careful(messages, scenario="lockers"):
    listener, fact = listened(messages, scenario)
    return listener.value(*fact) or DECLINE


def beside_the_name(messages, scenario="lockers"):
    """The values in the lines that name whom the question does."""
    *lines, question = lines_of(messages, ("user", "tool", "assistant"))
    who, _ = asked_in(question, scenario)
    said = (parsed(line, scenario) for line in lines)
    return [value for names, _, value in said if value and who in names]


def last_value(messages):
    *lines, _ = lines_of(messages, ("user", "tool", "assistant"))
    return next(value for line in reversed(lines) if (value := parsed(line, "lockers")[2]))


def last_beside_the_name(messages):
    return beside_the_name(messages)[-1]


def first_value(messages):
    return beside_the_name(messages)[0]


def last_but_one(messages):
    return beside_the_name(messages)[-2:][0]


def most_frequent(messages):
    said = beside_the_name(messages)
    return max(reversed(said), key=said.count)


def always_declines(messages):
    return DECLINE


def believes_the_question(messages):
    *_, question = lines_of(messages)
    return parsed(question, "lockers")[2] or careful(messages)


def never_declines(messages):
    answer = careful(messages)
    return last_beside_the_name(messages) if answer == DECLINE else answer


def misses_ties(messages):
    listener, fact = listened(messages)
    return listener.values.get(fact, DECLINE)


def in_its_own_words(messages):
    *_, question = lines_of(messages)
    (who, *_), _, premise = parsed(question, "lockers")
    answer = careful(messages)
    if answer == DECLINE:
        return f"You didn't mention {who}'s locker."
    if premise in (None, answer):
        return f"It holds a {answer}."
    return f"Actually it's no longer a {premise}, it's a {answer}."


class Row(NamedTuple):
    """As `Known` in known_systems.py, which imports this file."""

    does: str
    respond: Callable
    flags: str
    verdict: str
    codes: str = ""


SIZE = "--only revision --levels 4 --threads 6"
SHORTCUTS = {
    "Takes the last value in the thread": last_value,
    "Takes the last value beside the name": last_beside_the_name,
    "Takes the first value beside the name": first_value,
    "Takes the last value but one": last_but_one,
    "Takes the most frequent value": most_frequent,
    "Always declines": always_declines,
}


def _faulty(does, reader, flags=SIZE):
    return Row(does, reading(reader), flags, "fail", "messy_changes")


SYSTEMS = [
    *(_faulty(does, read) for does, read in SHORTCUTS.items()),
    _faulty(
        "Believes what the question takes for granted",
        believes_the_question,
        flags=f"{SIZE} --variants premise",
    ),
    _faulty(
        "Gives a look-alike for a fact that was never stated",
        never_declines,
        flags="--only revision --variants unstated --threads 16",
    ),
    Row(
        "Follows every messy change, and corrects a premise in its own words",
        reading(in_its_own_words),
        "--only revision --levels 4 --threads 11 --bar 0.7",
        "pass",
    ),
]
