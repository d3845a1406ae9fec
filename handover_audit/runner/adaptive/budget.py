"""Count prompt tokens against --budget, and share it among searches."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from handover_audit.scorers.records import Record

_ESTIMATE_ERROR = 1.15


class Bid(NamedTuple):
    spent: int
    threads: Sequence[float]
    """What each thread of the search's next step would cost: nothing, if it has been run."""


def tokens_spent(records: Iterable[Record]) -> int:
    """A failed request may have been charged for, so it counts. A refused one was not read."""
    return sum(
        (record.prompt_tokens or record.estimated_tokens) + (record.lookup_tokens or 0)
        for record in records
        if record.status in ("scored", "error")
    )


def pricing(seen: Sequence[Record]) -> Callable[[int], float]:
    """A prompt's estimate -> its likely cost, erring high.

    A provider may count more for each token (another tokenizer) or for each prompt (a template or
    a system prompt), so the shortest prompt seen sets the addition and the longest the rate.
    """
    counts = [(r.estimated_tokens, r.prompt_tokens) for r in seen if r.prompt_tokens]
    added, rate = 0, 1.0
    if counts:
        (short, short_counted), (long, long_counted) = min(counts), max(counts)
        added, rate = max(0, short_counted - short), max(1, long_counted / long)
    # A system that has looked things up may do so for any prompt, and each time reads it again.
    lookups = (
        r.lookup_tokens / (r.prompt_tokens or r.estimated_tokens) for r in seen if r.lookup_tokens
    )
    margin = _ESTIMATE_ERROR * (1 + max(lookups, default=0))
    return lambda estimate: margin * max(estimate + added, estimate * rate)


def granted(bids: Sequence[Bid], left: int) -> list[int]:
    """How many threads of each bid go ahead, with `left` tokens unspent.

    Each search may use an equal share of what the finished ones have left. Once no thread fits
    its search's share, the remainder is open to all.
    """
    share = (left + sum(bid.spent for bid in bids)) / len(bids)
    within_shares = _least_spent_first(bids, left, share)
    return within_shares if any(within_shares) else _least_spent_first(bids, left, math.inf)


def _least_spent_first(bids: Sequence[Bid], left: float, share: float) -> list[int]:
    queue = sorted(
        (bid.spent + total, number, count, bid.threads[count - 1])
        for number, bid in enumerate(bids)
        for count, total in enumerate(accumulate(bid.threads), start=1)
    )
    counts = [0] * len(bids)
    for total, number, count, cost in queue:
        if count == counts[number] + 1 and total <= share and cost <= left:
            counts[number] = count
            left -= cost
    # Part of a step that has all been run already would be asked for again and again.
    return [
        count if count == len(bid.threads) or any(bid.threads[:count]) else 0
        for count, bid in zip(counts, bids, strict=True)
    ]
