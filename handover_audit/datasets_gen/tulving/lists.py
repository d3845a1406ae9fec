"""Draw lists in which no cue fits two targets or is itself a target."""

import random
from collections.abc import Sequence
from itertools import combinations

from handover_audit.datasets_gen.tulving.entries import Entry, forms
from handover_audit.errors import InputError

_ATTEMPTS = 200


def draw_list(pool: Sequence[Entry], size: int, rng: random.Random) -> list[Entry]:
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
