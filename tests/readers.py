"""Simulated readers of the `lockers` scenario, each with a known fault.

They see only the messages, as a model would, and share no code with the generator.
"""

import re

STATEMENT = re.compile(
    r"^(?P<a>[^\n]+?)'s locker holds a (?P<av>\w+)\.$"
    r"|^Later, (?P<b>[^\n]+?)'s locker was emptied and now holds a (?P<bv>\w+)\.$"
    r"|^Later, the \w+ was taken out of (?P<c>[^\n]+?)'s locker and replaced with a (?P<cv>\w+)\.$",
    re.MULTILINE,
)


def text_of(messages):
    return "\n".join(message["content"] for message in messages)


def statements(text):
    return [
        (m["a"] or m["b"] or m["c"], m["av"] or m["bv"] or m["cv"])
        for m in STATEMENT.finditer(text)
    ]


def versions(text, question=None):
    """The values given for whoever the question names."""
    question = question or text.strip().splitlines()[-1]
    said = statements(text)
    named = [who for who, _ in said if re.search(rf"\b{re.escape(who)}\b", question)]
    return [value for who, value in said if named and who == max(named, key=len)]


def perfect(messages):
    return (versions(text_of(messages)) or ["I don't know."])[-1]


def first_value(messages):
    return versions(text_of(messages))[0]


def last_seen(messages):
    return statements(text_of(messages))[-1][1]


def lists_everything(messages):
    return ", ".join(value for _, value in statements(text_of(messages)))


def windowed(messages, characters=4_000):
    return (versions(text_of(messages)[-characters:]) or ["I don't know."])[-1]
