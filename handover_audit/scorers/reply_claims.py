"""Turn a reply into claims: which values it names, in what role, and about whom."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from handover_audit.scorers.reply_cues import SLOT, Role, role_between
from handover_audit.words import Mention, fold

# Cues are sought this many characters from a value, which keeps scoring linear in the reply.
_REACH = 160

_NOISE = re.compile(rf"[*`\"{{}}\[\]{SLOT}]|(?<!\w)'|'(?!\w)|\b(?:a|an|the)\b")
_BULLET = re.compile(r"\n ?(?:[-+•#]+|\(?\d{1,4}[.)])(?= )")
_JOINED = re.compile(r"[ ,\n]*(?:and|or|nor|and/or|[/&+、]|(?<=\n)) ?")
_SAME_THING = re.compile(r",? ?(?:\(|\(?(?:brand name|also known as|aka|sold as):? )?")
_CLAUSE_END = re.compile(r"[.,;!?\n]|\b(?:and|but|while|whereas)\b")
_PERSON = r"\b(?!(?:it|he|she|that|there|here|what|who|let)'s)[^\W\d]{1,30}"


class Claim(NamedTuple):
    """One value, or a list of them that share a role: "X, Y or Z"."""

    values: frozenset[str]
    role: Role
    about: str | None
    """Whom it is about, if that is not who was asked about."""
    opens_sentence: bool


class Names:
    """Tells the subject of a question from everyone else."""

    def __init__(self, text: str, question: str, subject: str, others: Collection[str]) -> None:
        owned = re.search(rf"({_PERSON})'s (\w+)", fold(question))
        self._own = fold(subject) or (owned[1] if owned else "")
        known = {name for name in (*map(fold, others), self._own) if name and name in text}
        names = [re.escape(name) for name in sorted(known, key=len, reverse=True)]
        if owned and not others:
            # Asked about "Ravi's locker", anyone else with a locker is another subject.
            names.append(rf"{_PERSON}(?='s (?:{owned[2]}|holds|has|is)\b)")
        self._pattern = re.compile(rf"(?<![a-z0-9])(?:{'|'.join(names) or '(?!)'})(?![a-z0-9])")

    def owner(self, before: str, after: str, so_far: str | None) -> str | None:
        """The name in the value's own clause, or else the last name before it."""
        find = self._pattern.findall
        named = (
            find(_CLAUSE_END.split(before)[-1])
            or find(_CLAUSE_END.split(after)[0])[:1]
            or find(before)[-1:]
        )
        if not named:
            return so_far
        return None if named[-1] == self._own else str(named[-1])


def read_claims(text: str, mentions: Sequence[Mention], names: Names) -> list[Claim]:
    """`text` is folded, and `mentions` are the values in it."""
    edges = [0, *(edge for m in mentions for edge in (m.start, m.end)), len(text)]
    gaps = [tidy(text[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)]
    gaps[0] = "\n" + gaps[0].lstrip()
    role_of = lru_cache(maxsize=None)(role_between)  # a model stuck in a loop repeats its words
    claims: list[Claim] = []
    about = None
    for first, stop in _lists(mentions, gaps):
        before = gaps[first][-_REACH:]
        after = gaps[stop][:_REACH] + (SLOT if stop < len(mentions) else "")
        about = names.owner(before, after, about)
        values = frozenset(mention.value for mention in mentions[first:stop])
        opens = re.search(r"[.!?\n]", before) is not None
        claims.append(Claim(values, role_of(before, after), about, opens))
    return claims


def tidy(words: str) -> str:
    """Drop what carries no cue: articles, quotes, emphasis, bullets and JSON's brackets."""
    words = _BULLET.sub("\n", _NOISE.sub("", words.replace("_", " ")))
    words = re.sub(r" ?\n[ \n]*", "\n", re.sub(" +", " ", words))
    return words.replace(":\n", ": ")


def _lists(mentions: Sequence[Mention], gaps: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Index ranges of the mentions that form one list, or that name one value twice."""
    joined = [
        bool(_JOINED.fullmatch(gaps[i][:_REACH]))
        or (mentions[i].value == mentions[i - 1].value and bool(_SAME_THING.fullmatch(gaps[i])))
        for i in range(1, len(mentions))
    ]
    commas = [gap.strip() in (",", ";", "") for gap in gaps[1:-1]]
    linked = [False, *(a or b for a, b in zip(joined, commas, strict=True)), False]
    first = 0
    for i, (is_joined, is_comma) in enumerate(zip(joined, commas, strict=True)):
        # A comma alone makes no list ("not X, Y"), but it does beside another link.
        if not (is_joined or (is_comma and (linked[i] or linked[i + 2]))):
            yield first, i + 1
            first = i + 1
    if mentions:
        yield first, len(mentions)
