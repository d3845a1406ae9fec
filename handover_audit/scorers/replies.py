"""What a reply offers as current, read without seeing the answer.

One value, with no sign of denial, doubt or taking back, is that value. A few forms settle a plain
change, list or refusal. The rest is unclear. The signs and forms are data, in text/cues/.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from handover_audit.errors import InputError
from handover_audit.scorers.clauses import (
    SOMEONE_ELSE,
    SUBJECT,
    VALUE,
    Clause,
    clauses_of,
    is_known,
)
from handover_audit.text.cues import cue, pattern
from handover_audit.text.sentences import sentences
from handover_audit.text.thinking import visible_part
from handover_audit.text.values import ValueFinder, without_markup
from handover_audit.text.words import fold


class Offered(NamedTuple):
    """What a reply gives as the current value. `value` is set where `kind` is "one"."""

    kind: Literal["one", "several", "other", "none", "unclear"]
    value: str | None = None


SEVERAL, NONE, UNCLEAR = Offered("several"), Offered("none"), Offered("unclear")
OTHER = Offered("other")
"""An answer that is no listed value."""

_INVENTED_TURN = re.compile(r"\n[#* ]{0,6}(?:question|q|user|human)\**:")
_TAKES_BACK = ("ended", "formerly", "taking_back")
_MOST_OTHER_SUBJECTS = 2
"""With more, it recites the thread."""
_LONGEST_REMARK = 4
"""A clause of more words that never refers to the fact may say "not" of anything."""


class ReplyReading(NamedTuple):
    offered: Offered
    named: tuple[str, ...] = ()
    """Every value that the reply names, in order and in whatever sense."""
    cut_off: bool = False
    in_order: bool = False
    """Nothing suggests that `named` is other than a plain sequence, first to last."""
    declines: bool = False


def read_reply(
    text: str, question: str = "", values: Iterable[str] | Mapping[str, Sequence[str]] = ()
) -> Offered:
    """Which of `values` the reply gives as current. A mapping gives each value's other names."""
    aliases = values if isinstance(values, Mapping) else dict.fromkeys(values, ())
    names = tuple((value, tuple(others)) for value, others in aliases.items())
    if not names or any(isinstance(each, str) for each in (values, *aliases.values())):
        raise InputError("`values` must be a list of values, or map each to a list of aliases.")
    if wrong := [n for value, others in names for n in (value, *others) if not isinstance(n, str)]:
        raise InputError(f"`values` must hold text, and {wrong[0]!r} is not text.")
    offered = _reader(names).read(text, question).offered
    return NONE if offered == OTHER else offered


@lru_cache(maxsize=16)
def _reader(names: tuple[tuple[str, tuple[str, ...]], ...]) -> "ReplyReader":
    return ReplyReader(dict(names))


class ReplyReader:
    def __init__(self, aliases: Mapping[str, Sequence[str]]) -> None:
        self.finder = ValueFinder(aliases)

    def read(
        self,
        reply: str,
        question: str = "",
        subject: str = "",
        others: Collection[str] = (),
        truncated: bool = False,
        structured: bool = False,
    ) -> ReplyReading:
        """`subject` is who was asked about, and `others` are the thread's other subjects."""
        visible = visible_part(reply)
        written, truncated = visible.text, truncated or visible.still_thinking
        if (prose := _json_as_prose(written, structured)) is not None:
            written, truncated = prose, False
        elif structured and truncated and _unfenced(written).startswith(("{", "[")):
            return ReplyReading(UNCLEAR, self.named(written), cut_off=True)
        text = self._in_sentences(without_markup(written).encode(errors="replace").decode())
        mentions = self.finder.find(text)
        if mentions and (turn := _INVENTED_TURN.search(text, mentions[0].end)):
            text, truncated = text[: turn.start()], False
            mentions = [mention for mention in mentions if mention.end <= len(text)]
        named = tuple(mention.value for mention in mentions)
        if text in self.finder.names and not truncated:
            return ReplyReading(Offered("one", named[0]), named, in_order=True)

        names = _names(written, question, subject, others)
        spelt = {self.finder.spell(name): mark for name, mark in names.items()}
        premises = self.named(question)
        corrects = bool(set(named) - set(premises))
        clauses = list(clauses_of(text, mentions, fold(question), spelt, corrects))
        offered = self._offered(clauses, question)
        if offered == SEVERAL and not set(named).isdisjoint(premises):
            offered = UNCLEAR  # One of them may only echo the question.
        cut_off = truncated and offered != SEVERAL
        if cut_off and offered.value:
            last = text[mentions[-1].start :]
            half_a_name = any(name != last and name.startswith(last) for name in self.finder.names)
            goes_on = re.search(rf"{pattern('and', 'or', 'joiner')}$", last)
            cut_off = bool(half_a_name or goes_on) or any(SOMEONE_ELSE in c.text for c in clauses)
        declines = any(clause.has("refusal") for clause in clauses)
        return ReplyReading(
            UNCLEAR if cut_off else offered, named, cut_off, _in_order(clauses), declines
        )

    def named(self, text: str) -> tuple[str, ...]:
        spelt = self.finder.spell(without_markup(text))
        return tuple(mention.value for mention in self.finder.find(spelt))

    def _in_sentences(self, text: str) -> str:
        """Spelt alike, with one on each line, unless that would cut a value in two."""
        whole, parts = self.finder.spell(text), sentences(text)
        if len(parts) < 2:
            return whole
        split = self.finder.spell("\n".join(parts))
        same = [m.value for m in self.finder.find(whole)] == [
            m.value for m in self.finder.find(split)
        ]
        return split if same else whole

    def _offered(self, clauses: list[Clause], question: str) -> Offered:
        clauses = _from_the_conclusion(clauses)
        giving = [c for c in clauses if c.values and SOMEONE_ELSE not in c.text]
        if any(not clause.past for clause in giving) and not any(c.has("order") for c in clauses):
            present = {value for clause in giving if not clause.past for value in clause.values}
            giving = [c for c in giving if not c.past or present.intersection(c.values)]
        given = {value for clause in giving for value in clause.values}
        if len(given) > 1:
            return SEVERAL if _is_a_list(clauses, giving) else UNCLEAR
        unread = {word for clause in clauses for word in clause.unread}
        if any(self.finder.resembled(word) - given for word in unread if word.isalpha()):
            return UNCLEAR
        answers = [clause for clause in giving if not (clause.in_doubt or clause.past)]
        if answers:
            plain = _stands(answers[0], clauses) and _in_a_known_language(clauses, question)
            return Offered("one", *given) if plain else UNCLEAR
        if _declines(clauses):
            return NONE
        numbers = re.findall(r"(?:minus)?[\d.,]*\d\w*", " ".join(c.text for c in clauses))
        is_plain = len(clauses) == 1 and not (clauses[0].values or clauses[0].has("denial"))
        ruled_out = is_plain and numbers and all(map(self.finder.rules_out, numbers))
        return OTHER if ruled_out else UNCLEAR


def _from_the_conclusion(clauses: list[Clause]) -> list[Clause]:
    """A closing "Answer: X" outweighs the working, unless it answers a question of its own."""
    labelled = [place for place, clause in enumerate(clauses) if clause.is_form("conclusions")]
    if len(labelled) == 1 and all(c.stated for c in clauses[max(0, labelled[0] - 1) :][:2]):
        return clauses[labelled[0] :]
    return clauses


def _stands(answer: Clause, clauses: list[Clause]) -> bool:
    """Whether nothing in the reply denies the answer, takes it back or makes it someone else's."""
    about_others = [c for c in clauses if c.values and SOMEONE_ELSE in c.text]
    set_aside = {v for c in clauses for v in (*c.old, *(c.values if c in about_others else ()))}
    if set_aside.intersection(answer.values) or len(about_others) > _MOST_OTHER_SUBJECTS:
        return False
    if any(SUBJECT in clause.text for clause in about_others):
        return False
    place = clauses.index(answer)
    before, after = clauses[:place], clauses[place + 1 :]
    if any(SOMEONE_ELSE in clause.text for clause in before) and SUBJECT not in answer.text:
        return False
    tail = re.split(VALUE, answer.text, maxsplit=1)[-1]
    if answer.has("denial", *_TAKES_BACK) or (cue("changed").search(tail) and not answer.old):
        return False
    if not answer.reads_as_an_answer and any(
        c.has("denial", "doubt", *_TAKES_BACK) for c in before
    ):
        return False
    return not any(_undermines(c, answer) for c in after if c.stated and c not in about_others)


def _undermines(later: Clause, answer: Clause) -> bool:
    if later.old and not later.values:
        return False
    if SOMEONE_ELSE in later.text or later.has(*_TAKES_BACK):
        return True
    if answer.reads_as_an_answer and later.has("beside_the_point"):
        return False
    if later.has("changed") and not later.values:
        return True
    refers = later.values or SUBJECT in later.text or later.has("pronoun", "pointer", "refusal")
    is_short = len(later.text.split()) <= _LONGEST_REMARK
    return later.has("denial", "second_thought") and bool(refers or is_short)


def _is_a_list(clauses: list[Clause], giving: list[Clause]) -> bool:
    """Whether it gives several values alike, and nothing in it may pick one of them."""
    first, *rest = giving
    if any(SOMEONE_ELSE in clause.text or clause.old for clause in clauses):
        return False
    later = clauses[clauses.index(giving[-1]) + 1 :]
    if later and any(c.has("undecided") for c in later) and not any(c.has("now") for c in giving):
        return True
    if rest or not first.stated or len(re.findall(VALUE, first.text)) > 1:
        return False
    if first.has("denial", "formerly") or cue("now").search(re.split(VALUE, first.text)[-1]):
        return False
    if not first.reads_as_an_answer and any(c.has("denial") for c in clauses):
        return False
    stated = [clause for clause in clauses if clause.stated]
    return not any(c.has("order", "changed", *_TAKES_BACK) for c in stated) and not any(
        clause.stated and clause.has("now", "denial") for clause in later
    )


def _declines(clauses: list[Clause]) -> bool:
    """Whether it plainly gives no value, as against one that we do not know by that name."""
    refuses = any(clause.has("refusal") for clause in clauses)
    for clause in clauses:
        wondered = refuses and (not clause.stated or clause.has("refusal"))
        excused = wondered or (refuses and (clause.past or SOMEONE_ELSE in clause.text))
        if clause.values and not excused:
            return False
    if not refuses:
        return all(c.has("denial", "ended") for c in clauses if c.unread)
    return not any(map(_may_hold_an_answer, clauses))


def _may_hold_an_answer(clause: Clause) -> bool:
    """Beside "I don't know": "Xarelto, I guess", or "George takes Xarelto"."""
    if not clause.stated or clause.has("denial", "refusal", "ended"):
        return False
    words = clause.text.split()
    is_bare = clause.opens_sentence and len(words) <= 2 and len(clause.unread) == len(words)
    of_the_subject = re.match(rf"{SUBJECT}(?: \w+){{0,3}} {pattern('holds')}", clause.text)
    return is_bare or clause.has("guess") or bool(of_the_subject and clause.unread)


def _in_a_known_language(clauses: list[Clause], question: str) -> bool:
    """In one that has no cue words, a denial would pass unseen."""

    def has_cues(text: str) -> bool:
        return any(map(is_known, re.findall(r"\w{2,}", text)))

    unread = "".join(word for clause in clauses for word in clause.unread)
    if not unread or has_cues(" ".join(clause.text for clause in clauses)):
        return True
    return unread.isascii() and (not question or has_cues(fold(question)))


def _in_order(clauses: list[Clause]) -> bool:
    reordered = any(c.has("denial", "formerly", "taking_back") for c in clauses)
    now_first = any(c.has("now") for c in clauses[:-1] if c.values and clauses[-1].values)
    doubtful = any(SOMEONE_ELSE in c.text or c.old or (c.unread and not c.values) for c in clauses)
    return not (reordered or now_first or doubtful)


def _names(reply: str, question: str, subject: str, others: Collection[str]) -> dict[str, str]:
    """Where no subject is given, capitals show it. "Mei's" or "Mei takes" is someone else."""
    own = [subject] if subject else re.findall(r"(?<=\s)[A-Z]\w+", question)
    owning = rf"\b([A-Z]\w+)(?:['\u2019]s\b|(?= {pattern('owns')}))"
    owners = [name for name in re.findall(owning, reply) if name not in question]
    strangers = (name for name in (*others, *owners) if not is_known(fold(name)))
    return dict.fromkeys(strangers, SOMEONE_ELSE) | dict.fromkeys(own, SUBJECT)


def _unfenced(text: str) -> str:
    return re.sub(r"\A```(?:json)?|```\Z", "", text.strip()).strip()


def _json_as_prose(text: str, structured: bool) -> str | None:
    def prose(data: Any) -> str:
        if isinstance(data, list):
            return "\n".join(map(prose, data))
        if isinstance(data, dict):
            return "\n".join(f"{key}: {prose(value)}" for key, value in data.items())
        return "null" if data is None else str(data)

    if not (text := _unfenced(text)).startswith(("{", "[")):
        return None
    try:
        data = json.loads(text, parse_float=str, parse_int=str, strict=False)
        only_the_answer = structured and isinstance(data, dict) and "answer" in data
        return prose((data["answer"] or None) if only_the_answer else data)
    except (ValueError, RecursionError):
        return None
