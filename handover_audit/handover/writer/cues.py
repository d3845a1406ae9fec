"""What a sentence seems to do, by the `writer_` cue words. All take folded text."""

import re

from handover_audit.text.cues import cue, pattern
from handover_audit.text.words import Mention

ASKS_LEAVE = re.compile(
    r"\b(?:(?:can|may|could|should) (?:i (?:\w+ )?(?:take|drink)"
    r"|(?!i |we |you )\w+ (?:have|take|eat))"
    r"|(?:is|was|does|did|has) s?he|safe|allowed|darf|verträgt|puede tomar)\b"
)
_REPLACES = ("writer_switches", "writer_corrects")


def has(text: str, *kinds: str) -> bool:
    return bool(cue(*(f"writer_{kind}" for kind in kinds)).search(text))


def is_one_of(text: str, *kinds: str) -> bool:
    return bool(cue(*(f"writer_{kind}" for kind in kinds)).fullmatch(text))


def replaces(text: str) -> bool:
    return bool(cue(*_REPLACES).search(text))


def switches_to(text: str) -> bool:
    switches = pattern("writer_switches")
    return bool(re.search(rf"{switches}.* (?:to|for|with|a|por) |umgestellt", text))


def adds(text: str) -> bool:
    """ "Also change the colour" adds no colour."""
    also = rf"(?:{pattern('writer_adds')}|\btoo\b(?! \w))"
    also_replaces = rf"{also},?(?: \w+){{0,2}} {pattern(*_REPLACES)}"
    return bool(re.search(also, text) and not re.search(also_replaces, text))


def clauses(text: str) -> list[str]:
    return re.split(rf"[,;] (?!too\b|as well\b)| {pattern('writer_and', 'writer_but')} ", text)


def is_denied(mention: Mention, text: str) -> bool:
    before = text[max(0, mention.start - 40) : mention.start]
    denial = rf"(?:{pattern('writer_denies')}|no longer \w+)"
    if re.search(rf"{denial}(?: (?:the|an?|in|on|to|too|so|very))? $", before):
        return True
    leaves = re.search(f"{pattern('writer_from')} $", before)
    return bool(leaves and cue("writer_to").match(text, mention.end + 1) and replaces(text))


def is_pleasantry(sentence: str, *, asked: bool) -> bool:
    """A greeting or thanks. A bare yes or no is one too, unless a question was `asked`."""
    if asked and not re.search(r"\w", sentence):
        return False
    rest = cue("writer_pleasantry").sub("", sentence)
    if not asked:
        rest = cue("writer_agrees", "writer_declines").sub("", rest)
    return not re.search(r"\w", rest)


def is_question(sentence: str) -> bool:
    return sentence.rstrip(" !").endswith("?")


def asks_for_information(sentence: str) -> bool:
    opening = rf"\W*(?:(?:and|so|sorry|ok|okay|great),? )?{pattern('writer_question_word')}"
    return is_question(sentence) and bool(re.match(opening, sentence)) and not replaces(sentence)
