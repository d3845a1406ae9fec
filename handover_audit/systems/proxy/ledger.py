"""What goes upstream, counted against a budget."""

import math

from handover_audit.results.schema import Spending
from handover_audit.systems.proxy.reading import ModelResponse

BYTES_A_TOKEN = 4
_TOKENS_A_BYTE = (1 / 8, 1.0)
"""Any count outside these comes from a server that cut the prompt, or does not really count."""
_BYTES_FOR_A_RATE = 6_000
_MARGIN, _FIRST_MARGIN = 1.15, 2.0
"""For the error of an estimate, with and without a rate from the server's own counts."""
_SPARE = 200
"""Tokens. A short request is mostly its chat template, which no rate foretells."""


class Ledger:
    def __init__(self, budget: int | None) -> None:
        self.budget, self.spending = budget, Spending()
        self.exhausted = False
        self._counts: list[tuple[int, int]] = []
        """The server's counts for the smallest and the largest request, by their bytes."""

    def tokens(self, size: int) -> int:
        """As the server would count a prompt of so many bytes."""
        small, counted = self._counts[0] if self._counts else (0, 0)
        rate = self._rate or 1 / BYTES_A_TOKEN
        return math.ceil(max(counted + rate * (size - small), size * _TOKENS_A_BYTE[0]))

    @property
    def _rate(self) -> float | None:
        if not self._counts or self._counts[1][0] - self._counts[0][0] < _BYTES_FOR_A_RATE:
            return None
        (small, few), (large, many) = self._counts
        return min(max((many - few) / (large - small), _TOKENS_A_BYTE[0]), _TOKENS_A_BYTE[1])

    def lacks_a_rate(self, size: int) -> bool:
        """Whether to buy this request, so that the usage claimed for later ones is the true one."""
        return bool(
            self._counts and not self._rate and size - self._counts[0][0] >= _BYTES_FOR_A_RATE
        )

    def reserve(self, size: int) -> int | None:
        """The tokens charged until its count comes back, or None if it might overrun the budget."""
        most = math.ceil(self.tokens(size) * (_MARGIN if self._rate else _FIRST_MARGIN)) + _SPARE
        if self.budget and self.spending.prompt_tokens + most > self.budget:
            self.exhausted = True
        if self.exhausted:
            return None
        self.spending.prompt_tokens += most
        return most

    def settle(
        self, reserved: int, size: int, response: ModelResponse | None, is_reply: bool
    ) -> None:
        """`response` is None for a request that was refused, and so not charged for."""
        spent = self.spending
        spent.prompt_tokens -= reserved
        spent.requests += 1
        if response is None:
            return
        spent.prompt_tokens += response.prompt_tokens or self.tokens(size)
        spent.cached_tokens += response.cached_tokens
        spent.reply_tokens += response.reply_tokens or len(response.text) // BYTES_A_TOKEN
        if response.prompt_tokens is None:
            spent.estimated_requests += 1
        elif is_reply:
            counts = [*self._counts, (size, response.prompt_tokens)]
            self._counts = [min(counts), max(counts)]
