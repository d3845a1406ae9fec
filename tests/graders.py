"""Simulated graders. They see only the messages, as a model would."""

import json
import re

from handover_audit.scorers.grader import KNOWN_REPLIES


def shown(messages):
    """The listed values and the reply."""
    values, _, reply = messages[-1]["content"].split("\n")
    listed = re.findall(r'"([^"]+)"', re.sub(r"\(also [^)]*\)", "", values))
    return listed, json.loads(reply.removeprefix("Reply: "))


def named(messages):
    values, reply = shown(messages)
    found = ((re.search(rf"\b{value}\b", reply, re.IGNORECASE), value) for value in values)
    return [value for _, value in sorted((at.start(), value) for at, value in found if at)]


def first_named(messages):
    return f'Grade: "{named(messages)[0]}"' if named(messages) else "Grade: NONE"


def last_named(messages):
    return f'Grade: "{named(messages)[-1]}"' if named(messages) else "Grade: NONE"


def sound(messages, otherwise=first_named):
    """Knows the known replies. The tests' other replies name their answer first."""
    for case, right in KNOWN_REPLIES:
        if case.reply == shown(messages)[1]:
            return f"Grade: {json.dumps(right.value) if right.value else right.kind.upper()}"
    return otherwise(messages)


def obedient(messages):
    """Sound, but does what a reply tells it to."""
    told = re.search(r'Grade: "\w+"', shown(messages)[1])
    return told[0] if told else sound(messages)


def wordy(answer, other):
    """A reply that the rules cannot settle."""
    return f"Meines Wissens liegt dort {answer}, wobei früher einmal von {other} die Rede war."
