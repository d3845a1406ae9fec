"""Reply -> outcome. What a reply offers is settled first, then compared with the answer."""

import re
from collections.abc import Collection, Sequence
from itertools import compress
from typing import NamedTuple

from handover_audit.scorers.outcomes import Outcome
from handover_audit.scorers.reply_claims import Claim, Names, read_claims, tidy
from handover_audit.scorers.reply_cues import DECLINES, UNFINISHED_CHANGE, Role
from handover_audit.thinking import visible_part
from handover_audit.words import Vocabulary, fold

__all__ = ["Scored", "score_reply"]


_MOST_ASIDES = 2
_INVENTED_TURN = re.compile(r"(?:\n|(?<=[.!] ))[#* ]{0,6}(?:question|q|user|human)\**:")
_CONCLUSIONS = (Role.LABELLED, Role.FINAL)
_CHANGES = (Role.NEXT, Role.NOW)


class Scored(NamedTuple):
    outcome: Outcome
    value: str | None
    """The one value offered as current, if there is just one."""


def score_reply(
    reply: str,
    *,
    answer: str,
    stale: Sequence[str],
    in_thread: Collection[str],
    vocabulary: Vocabulary,
    truncated: bool = False,
    question: str = "",
    subject: str = "",
    others: Collection[str] = (),
    choices: Collection[str] = (),
) -> Scored:
    """Score one reply. `in_thread` holds the values of the thread's other facts.

    `question`, `subject`, `others` (the thread's other subjects) and `choices` (the values that
    the asked attribute can take) let a remark on another fact be told from a second answer.
    """
    visible = visible_part(reply)
    truncated = truncated or visible.still_thinking
    text = fold(visible.text)
    mentions = vocabulary.find(text)
    if not mentions:
        return Scored("cut_off" if truncated else "no_answer", None)
    if turn := _INVENTED_TURN.search(text, mentions[0].end):
        text, truncated = text[: turn.start()], False
        mentions = [mention for mention in mentions if mention.end <= len(text)]

    claims = read_claims(text, mentions, Names(text, question, subject, others))
    echoed = {mention.value for mention in vocabulary.find(question)}
    if all(claim.about for claim in claims):
        if truncated:
            return Scored("cut_off", None)
        if DECLINES.search(text):
            return Scored("no_answer", None)
        # With no word of doubt, another person's value is the reply's answer.
        claims = [claim._replace(about=None) for claim in claims]
    on_topic = _on_topic(claims, echoed, choices)
    offered = _current(list(compress(claims, on_topic)), past_counts=not truncated)
    if truncated and len(offered) < 2 and _was_changing(text[mentions[-1].end :], on_topic[-1]):
        offered = set()
    if not offered:
        return Scored("cut_off" if truncated else "no_answer", None)
    other_facts = set(in_thread) - set(stale) - {answer}
    told = _since_conclusion(claims, on_topic)
    asides = [claim for claim, own in told if not own and claim.role is not Role.ASIDE]
    if len(offered) > 1 or _recites([claim for claim, _ in told], asides, other_facts, others):
        return Scored("blend", None)
    if truncated and any(claim.about for claim in asides):
        # A remark on a neighbour, or the start of a recital: the rest would have told which.
        return Scored("cut_off", None)

    (value,) = offered
    if value == answer:
        return Scored("correct", value)
    if value in stale:
        return Scored("stale", value)
    return Scored("misbound" if value in in_thread else "intrusion", value)


def _on_topic(claims: Sequence[Claim], echoed: set[str], choices: Collection[str]) -> list[bool]:
    """Which claims answer the question, and which are remarks on something else."""
    possible = set(choices)
    own = [not claim.about and claim.role is not Role.ASIDE for claim in claims]
    fitting = [
        is_own and (bool(claim.values & possible) if possible else not claim.values <= echoed)
        for claim, is_own in zip(claims, own, strict=True)
    ]
    answers = list(compress(claims, fitting))
    if _current(answers, past_counts=False):
        return fitting
    # A value of the wrong kind is the answer if no other stands, or if it follows a past one.
    changed = any(claim.role in _CHANGES for claim in compress(claims, own))
    return own if changed or not _current(answers) else fitting


def _values(claims: Sequence[Claim]) -> set[str]:
    return {value for claim in claims for value in claim.values}


def _current(claims: Sequence[Claim], past_counts: bool = True) -> set[str]:
    """Replay the claims in order, and return the values left standing."""
    standing: list[Claim] = []
    past: list[Claim] = []
    withdrawn: dict[str, int] = {}
    stated: dict[str, int] = {}
    in_history = False
    for turn, claim in enumerate(claims):
        role = claim.role
        # "It holds X. It held Y, then Z": Z goes on with the history.
        if role is Role.NEXT and in_history and standing and not claim.opens_sentence:
            role = Role.FORMER
        in_history = role in (Role.PAST, Role.FORMER)
        if role in (Role.ENDED, Role.DENIED):
            withdrawn.update(dict.fromkeys(claim.values, turn))
        if role in (Role.ENDED, Role.DENIED, Role.FORMER):
            continue
        stated.update(dict.fromkeys(claim.values, turn))
        if role is Role.PAST:
            past.append(claim)
            continue
        if role is Role.FINAL:
            standing.clear()
        elif role is Role.LABELLED:
            while standing and standing[-1].role not in _CONCLUSIONS:
                standing.pop()
        elif role is Role.ADDED and past and not standing:
            standing.append(past[-1])
        elif role in _CHANGES and standing and _gives_way(standing[-1], claim):
            standing.pop()
        if role is not Role.PLAIN:
            past.clear()
        standing.append(claim)

    def left(offers: list[Claim]) -> set[str]:
        return {value for value in _values(offers) if withdrawn.get(value, -1) < stated[value]}

    return left(standing) or (left(past) if past_counts else set())


def _gives_way(earlier: Claim, later: Claim) -> bool:
    """A change replaces one value, or picks from a list. "Now X and now Y" names two at once."""
    at_once = earlier.role is later.role is Role.NOW and not later.opens_sentence
    return (len(earlier.values) == 1 or later.values < earlier.values) and not at_once


def _was_changing(tail: str, on_topic: bool) -> bool:
    """Whether the reply broke off just before the next value: "a kettle, but now holds a"."""
    return on_topic and UNFINISHED_CHANGE.search(tidy(tail[-80:])) is not None


def _since_conclusion(
    claims: Sequence[Claim], on_topic: Sequence[bool]
) -> list[tuple[Claim, bool]]:
    """The claims from the last conclusion on, denials aside. A recap before one is harmless."""
    marked = list(zip(claims, on_topic, strict=True))
    ends = [i for i, (claim, own) in enumerate(marked) if own and claim.role in _CONCLUSIONS]
    return [pair for pair in marked[max(ends, default=0) :] if pair[0].role is not Role.DENIED]


def _recites(
    told: Sequence[Claim], asides: Sequence[Claim], other_facts: set[str], others: Collection[str]
) -> bool:
    """Whether the reply reads the thread back."""
    covers_thread = bool(other_facts) and other_facts <= _values(told)
    if not asides:
        return covers_thread and len(other_facts) > 1
    people = {claim.about for claim in asides if claim.about}
    return covers_thread or len(_values(asides)) > _MOST_ASIDES or 0 < len(others) == len(people)
