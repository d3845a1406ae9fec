"""Token counts without a tokenizer, so that rows are the same for every model."""

import re
from functools import lru_cache

MESSAGE_TOKENS = 5
"""What a chat template adds to each message."""

_PIECE = re.compile(r"['\u2019](?:s|t|re|ve|m|ll|d)\b| ?[A-Za-z]+| ?\d|[.!?*=#_-]{2,4}|[^ ]")
# Vocabularies hold everyday English words whole, and spell out names and technical terms.
_TECHNICAL = re.compile(r"(?:[^aeiou](?:[ai]n|[aio]l|am|ine|ide|ole|one|ost|[aiou]))$")
_EVERYDAY = re.compile(r"(?:medicine|routine|machine|imagine|side|vide|cide|one|amine|[cinrtu]al)$")
_OPENERS = re.compile(
    r"Th(?:e|is|at|ey|ere|anks?)|Wh(?:at|en|y|ere|ich)|How|Yes|You|Can|Just|From|For|New|Good|"
    r"After|Later|Please"
)


def estimate_tokens(text: str) -> int:
    """About as many tokens as a small byte-pair vocabulary needs. Adds up over lines."""
    return sum(map(_cost, _PIECE.findall(text)))


@lru_cache(maxsize=1 << 16)
def _cost(piece: str) -> int:
    if piece[0] in "'\u2019":
        return 1
    if not piece.isascii():
        # Alphabets get about a token a letter; other scripts and emoji fall back to bytes.
        return 1 if piece < "\u0800" else 2
    word = piece.lstrip(" ")
    if not word.isalpha():
        return len(piece) if word.isdigit() else 1
    if len(word) > 2 and word[0].isupper() and not _OPENERS.fullmatch(word):
        like_a_name = word[-1] in "aiouvk"
        # Few capitalised words are held without the space before them.
        if word == piece:
            return 2 + (len(word) + 2 * like_a_name) // 7
        return 2 if like_a_name else 1 + len(word) // 8
    if len(word) >= 8 and _TECHNICAL.search(word) and not _EVERYDAY.search(word):
        return 3 + len(word) // 10
    return 1 + len(word) // 12
