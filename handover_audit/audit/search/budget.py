"""Share a budget of prompt tokens among searches."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from handover_audit.scorers.records import Record

_ESTIMATE_ERROR = 1.15


class Bid(NamedTuple):
    spent: int
    wanted: float
    """What the search's next step would cost."""


def likely_cost(estimates: Iterable[int], seen: Sequence[Record]) -> float:
    """Errs high: by the estimate's own error, or by what the provider has been adding to it.

    A provider may count more for each token (another tokenizer) or for each prompt (a template or
    a system prompt), so the shortest prompt seen sets the addition and the longest the rate.
    """
    counts = [(r.estimated_tokens, r.prompt_tokens) for r in seen if r.prompt_tokens]
    added, rate = 0, 1.0
    if counts:
        (short, short_counted), (long, long_counted) = min(counts), max(counts)
        added, rate = max(0, short_counted - short), max(1, long_counted / long)
    return _ESTIMATE_ERROR * sum(max(each + added, each * rate) for each in estimates)


def granted(bids: Sequence[Bid], left: int) -> list[int]:
    """Which bids go ahead, with `left` tokens unspent.

    Each search may use an equal share of what finished ones have left. When no step fits its
    share, the remainder goes to the search that it would leave with the least.
    """
    share = (left + sum(bid.spent for bid in bids)) / len(bids)
    chosen: list[int] = []
    room = float(left)
    for number, bid in sorted(enumerate(bids), key=lambda each: sum(each[1])):
        if bid.wanted <= room and (sum(bid) <= share or not chosen):
            chosen.append(number)
            room -= bid.wanted
    return sorted(chosen)
