"""Token counts without a tokenizer, so that rows are the same for every model."""

import re
from functools import lru_cache

MESSAGE_TOKENS = 5
"""What a chat template adds to each message."""

_PIECE = re.compile(r"'(?:s|t|re|ve|m|ll|d)\b|[A-Za-z]+| ?\d|[^ ]")


def estimate_tokens(text: str) -> int:
    """About as many tokens as a small byte-pair vocabulary needs. Adds up over lines."""
    return sum(map(_cost, _PIECE.findall(text)))


@lru_cache(maxsize=1 << 16)
def _cost(piece: str) -> int:
    if not piece.isalpha():
        return 2 if piece[0] == " " else 1
    return 1 + len(piece) // (5 if piece[0].isupper() else 9)
