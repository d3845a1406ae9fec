"""Each measurement, explained to someone who has not read the docs."""

from typing import NamedTuple

from handover_audit.datasets_gen.measurements import MEASUREMENTS


class Topic(NamedTuple):
    load: str
    """What grows from level to level."""
    question: str


_TOPICS = {
    "capacity": Topic(
        "Look-alike facts", "Can it pick out one fact among more and more that look alike?"
    ),
    "position": Topic("Places in the thread", "Does it matter where in the thread the fact is?"),
    "delay": Topic(
        "Tokens since the fact",
        "Is a fact still read after a gap? If only a gap of similar facts hurts, "
        "the cause is crowding and not length.",
    ),
    "update_depth": Topic(
        "Updates to one fact", "After a fact has changed, does it give the latest value?"
    ),
    "eviction": Topic(
        "Tokens in the thread",
        "In a long thread, are facts at the start, in the middle and at the end all still there?",
    ),
    "cache_policy": Topic(
        "Cache policies", "What is lost when only part of the key-value cache is kept?"
    ),
    "editing": Topic(
        "Edits in the thread", "Do edits and retractions take hold, and leave the rest alone?"
    ),
}
_VARIANTS = {
    "neutral": "The gap is unrelated text",
    "similar": "The gap is similar facts",
    "plain": "An update gives the new value",
    "explicit": "An update also names the old value",
    "indirect": "The question only implies the fact",
    "start": "The fact is at the start",
    "middle": "The fact is in the middle",
    "end": "The fact is at the end",
    "full": "The whole cache",
    "recent": "Recent tokens only",
    "sinks": "First and recent tokens",
    "h2o": "Most attended and recent tokens",
    "hide_asked": "Control: the asked fact hidden",
    "hide_other": "Control: another fact hidden",
    "edit": "An edited fact",
    "paraphrase": "An edited fact, asked in other words",
    "neighbour": "A fact that was not edited",
    "unrelated": "General knowledge",
    "forget": "A retracted fact is given up",
    "leak": "It stays given up under rephrasing",
    "history": "A fact's versions, in order",
}


def topic(name: str) -> Topic:
    return _TOPICS.get(name, Topic(MEASUREMENTS[name].title, ""))


def variant_meaning(variant: str) -> str:
    return _VARIANTS.get(variant, "")
