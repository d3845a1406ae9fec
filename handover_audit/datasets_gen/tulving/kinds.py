"""Kinds of cue. Every pair of a word list's kinds is a whole test, with a trace of its own."""

from collections.abc import Iterable
from itertools import combinations

Kinds = tuple[str, str]
RHYME = "rhyme"
PUBLISHED: Kinds = ("associate", RHYME)
POOLED = "pooled"
"""Stands for both encodings, so no kind may have this name."""
WORD = r"[^\W\d_]+"
_PUBLISHED_ORDERS = {"AR": PUBLISHED, "RA": (PUBLISHED[1], PUBLISHED[0])}


def pairs_of(kinds: Iterable[str]) -> list[Kinds]:
    return list(combinations(sorted(kinds), 2))


def orders_of(kinds: Kinds) -> list[str]:
    """The names of the two orders in which a pair's cues are asked: XY, then YX."""
    if kinds == PUBLISHED:
        return list(_PUBLISHED_ORDERS)
    return ["_then_".join(kinds), "_then_".join(reversed(kinds))]


def kinds_asked(order: str) -> Kinds:
    first, _, second = order.partition("_then_")
    return _PUBLISHED_ORDERS.get(order, (first, second))


def pair_in(order: str) -> Kinds:
    return pairs_of(kinds_asked(order))[0]
