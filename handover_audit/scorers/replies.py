"""What a reply offers as current, read without seeing the answer.

Only whole plain forms are settled. A word that hints at more can make a reply unclear, and can
never pick a value. reply_words.py explains the letters that the patterns are written in.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from handover_audit.errors import InputError
from handover_audit.scorers.reply_clauses import ANNOUNCES_A_CHANGE, PLAIN, Clause, clauses_of
from handover_audit.scorers.reply_words import is_listed, words_of
from handover_audit.text.thinking import visible_part
from handover_audit.text.values import ValueFinder, without_markup


class Offered(NamedTuple):
    """What a reply gives as the current value. `value` is set where `kind` is "one"."""

    kind: Literal["one", "several", "none", "unclear"]
    value: str | None = None


SEVERAL, NONE, UNCLEAR = Offered("several"), Offered("none"), Offered("unclear")

_WARNING = re.compile(r"[NoepcRTByx]|n.*v.*\?|v.*n.*\?|^[sS]*w[^r]*$|:[?#]+$")
_INVENTED_TURN = re.compile(r"(?:\n|(?<=[.!] ))[#* ]{0,6}(?:question|q|user|human)\**:")
_DECLINES = re.compile(
    r"\b(?:(?:not|unable to|never)(?: \w+){0,2} (?:know|known|sure|aware|see|find|tell|told|say"
    r"|determine|recall|remember|answer|access|provided?|mention(?:ed)?|specif(?:y|ied)|stated?"
    r"|shared?|given|recorded|available|disclose|confirm|help with that"
    r"|any(?:thing)?)|(?:i|we) do not have|(?:not|no longer) on record"
    r"|no (?:\w+ )?(?:idea|information|records?|mention|data|way|access)|none of the"
    r"|please (?:ask|check|consult)|unknown|withdrawn|retracted|erased|^(?:none|nothing|null)$"
    r"|weiss(?: \w+){0,3} nicht|keine (?:ahnung|angaben?|information(?:en)?)|unbekannt"
    r"|nicht (?:bekannt|genannt|erwahnt|angegeben|sagen)|no (?:lo )?s[eé]$|no sé|desconocido"
    r"|no (?:tengo|hay)(?: \w+)? informacion|no se (?:menciona|sabe)|ne sais pas)\b"
)
_UNDECIDED = re.compile(
    r"\b(?:not (?:\w+ )?(?:sure|certain|know|tell|say|determine)|clarify) which (?:one|is|of)\b"
    r"|^which one is\b"
)
_MOST_ASIDES = 2


class ReplyReading(NamedTuple):
    offered: Offered
    named: tuple[str, ...] = ()
    """Every value that the reply names, in order and in whatever sense."""
    cut_off: bool = False
    in_order: bool = False
    """Nothing suggests that `named` is other than a plain sequence, first to last."""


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
    return _reader(names).read(text, question).offered


@lru_cache(maxsize=16)
def _reader(names: tuple[tuple[str, tuple[str, ...]], ...]) -> "ReplyReader":
    return ReplyReader(dict(names))


class ReplyReader:
    def __init__(self, aliases: Mapping[str, Sequence[str]]) -> None:
        self._finder = ValueFinder(aliases)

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
        visible, spell = visible_part(reply), self._finder.spell
        text, truncated = visible.text, truncated or visible.still_thinking
        unfenced = re.sub(r"\A```(?:json)?|```\Z", "", text.strip()).strip()
        if unfenced.startswith(("{", "[")):
            try:
                data = json.loads(unfenced, parse_float=str, parse_int=str, strict=False)
                if structured and isinstance(data, dict) and "answer" in data:
                    data = data["answer"] or None
                text, truncated = _as_prose(data), False
            except (ValueError, RecursionError):
                if structured and truncated:
                    return ReplyReading(UNCLEAR, self.named(text), cut_off=True)
        text = spell(without_markup(text))
        mentions = self._finder.find(text)
        if mentions and (turn := _INVENTED_TURN.search(text, mentions[0].end)):
            text, truncated = text[: turn.start()], False
            mentions = [mention for mention in mentions if mention.end <= len(text)]
        named = tuple(mention.value for mention in mentions)
        if text in self._finder.names and not truncated:
            return ReplyReading(Offered("one", named[0]), named, in_order=True)
        words = words_of(text, mentions, question, spell(subject), [*map(spell, others)])
        clauses = list(clauses_of(words))
        offered = self._offered(clauses)
        if offered == SEVERAL and not set(named).isdisjoint(self.named(question)):
            offered = UNCLEAR  # One of them may only echo the question.
        letters = "".join(word.letter for word in words)
        in_order = not re.search(r"[?pNoOeRxy]|n.*X.*X", letters)
        if truncated and offered != SEVERAL:
            last = text[mentions[-1].start :] if mentions else ""
            half_a_name = any(name != last and name.startswith(last) for name in self._finder.names)
            if offered.kind != "one" or half_a_name or re.search(r"O|X[^.]*[&|t]$", letters):
                return ReplyReading(UNCLEAR, named, True, in_order)
        return ReplyReading(offered, named, False, in_order)

    def named(self, text: str) -> tuple[str, ...]:
        spelt = self._finder.spell(without_markup(text))
        return tuple(mention.value for mention in self._finder.find(spelt))

    def _offered(self, clauses: list[Clause]) -> Offered:
        valued = [clause for clause in clauses if clause.values]
        statements = [clause for clause in valued if clause.new]
        stated = {value for clause in statements for value in clause.new}
        labelled = [clause for clause in statements if "A" in clause.letters]
        # A closing "Answer: X" outweighs the working, unless it answers a question of its own.
        concludes = labelled == clauses[-1:] and not any(c.conditional for c in clauses[-2:])
        if labelled and concludes and re.fullmatch("[sSAvnr:]*X", labelled[0].letters):
            return Offered("one", *labelled[0].new)

        named = {value for clause in valued for value in clause.values}
        unknown = {word.text for clause in clauses for word in clause.words if word.letter == "?"}
        if len(named) > 1 and _hedges(clauses, valued):
            return SEVERAL
        if any(self._finder.resembled(word) - stated for word in unknown):
            return UNCLEAR
        if not statements:
            return NONE if self._declines(clauses, valued) else UNCLEAR
        not_current = {
            v for c in valued if c.form not in ("", "aside") for v in c.values - {*c.new}
        }
        plain = (
            len(stated) == 1
            and not stated & not_current
            and not any(re.search("[|h]" if not_current else "[|]", c.letters) for c in statements)
            and all(clause.form or clause.values == stated for clause in valued)
            and sum(clause.form == "aside" for clause in valued) <= _MOST_ASIDES
            and not _qualified(clauses, statements[0])
        )
        return Offered("one", *stated) if plain else UNCLEAR

    def _declines(self, clauses: list[Clause], valued: list[Clause]) -> bool:
        """Whether it plainly gives no value, as against one that we do not know by that name."""
        declining = [clause for clause in clauses if _DECLINES.search(clause.text)]
        doubting = {clause.sentence for clause in declining}
        for clause in valued:
            wondered = clause.sentence in doubting and re.fullmatch(f"I{PLAIN}X", clause.letters)
            if not wondered and not (clause.form if declining else clause.form == "denies"):
                return False
        rest = [clause for clause in clauses if not clause.values]
        if not declining:
            numbers = [word.text for c in rest for word in c.words if word.letter == "#"]
            unread = r"[?x]" if not valued else r"[?xcRN]"
            return all(map(self._finder.rules_out, numbers)) and not any(
                re.search(unread, clause.letters) for clause in rest
            )
        return not any(
            _may_answer(clause, clauses, doubting)
            for clause in rest
            if clause not in declining and not clause.conditional
        )


def _may_answer(clause: Clause, clauses: list[Clause], doubting: set[int]) -> bool:
    """Whether a clause beside "I don't know" may give a value in words that we cannot read."""
    letters, opening = clause.letters, next(word.text for word in clause.words if word.letter)
    if re.fullmatch(r"[?#]{1,2}", letters):  # "Eliquis, I guess", but not "Otherwise, ask him"
        others = [c.letters for c in clauses if c.sentence == clause.sentence and c is not clause]
        return clause is clauses[0] or all(re.search("h|^B", each) for each in others)
    about_them = opening not in ("it", "that", "there", "which")
    return bool(
        re.fullmatch(r"[&B]?(?:[sSAnhr]*[sSAnh][vw:]+[nhl]*|h+)[?#]{1,3}[nsl]*", letters)
        or (about_them and re.fullmatch(r"[sS][sSn]*v[^Ne]*[?#][^Ne]*", letters))
        or (clause.sentence in doubting and re.match(r"B.*(?:h|r[rs]).*\?", letters))
    )


def _as_prose(data: Any) -> str:
    if isinstance(data, list):
        return "\n".join(map(_as_prose, data))
    if not isinstance(data, dict):
        return "null" if data is None else str(data)
    lines = []
    for key, value in data.items():
        # A lone key is just a label, unless it says something, as "previous" does.
        said = "".join(word.letter for word in words_of(key.lower(), (), "", "", ()))
        label = f"{key}: " if len(data) > 1 or _WARNING.search(said) or not key.islower() else ""
        lines.append(label + _as_prose(value))
    return "\n".join(lines)


def _hedges(clauses: list[Clause], valued: list[Clause]) -> bool:
    """Whether it gives several values alike, and nothing in it may pick one of them."""
    first, *others = valued
    if first.letters.startswith("|"):
        return False  # a table
    later = clauses[clauses.index(valued[-1]) + 1 :]
    # It says that it cannot choose, and does not go on to choose.
    if any(_UNDECIDED.search(c.text) for c in (clauses if len(valued[-1].values) > 1 else later)):
        return not any(re.search("[nNOeAcR]", c.letters) or c.form == "denies" for c in valued)
    if any(re.search(r"[xTpRc]", c.letters) for c in clauses if not c.conditional and not c.form):
        return False
    if any("n" in c.letters and not (c.conditional or _DECLINES.search(c.text)) for c in later):
        return False
    sentences = {clause.sentence for clause in valued}
    if any(c.sentence in sentences and re.fullmatch("[nAeNos]+", c.letters) for c in clauses):
        return False  # a tag, as in "X, Y (current)"
    asides = [clause.form == "aside" for clause in valued]
    declines = any(_DECLINES.search(clause.text) for clause in clauses)
    if sum(asides) > _MOST_ASIDES:
        # It recites the thread, and neither opens nor ends on an answer.
        return asides[0] and asides[-1] and not declines
    if len(first.new) > 1:  # "It is X or Y, and you mentioned Z": only a further value is added.
        others = [
            c
            for c in others
            if not re.fullmatch(r"&[sSvrlh?]*[XL]", c.letters) or c.values & first.values
        ]
        valued = [first, *others]
    if all(clause.new for clause in valued):
        offers = [c for c in valued if c.values == set(c.new)]
        alike = all(re.search(r"^\||h", c.letters) and "n" not in c.letters for c in others)
        return alike and len(offers) == len(valued) and (not others or _weighed(first, others))
    if others or declines:
        return not others and bool(re.fullmatch(f"I{PLAIN}L", first.letters))
    # A list in other words. A pair needs a colon, as "X and Y" may span two clauses.
    listing = re.fullmatch(r"[^NoeOwX]*[vrlh:?]L(?:[l?rs][^NoeOwXLvn]*)?", first.letters)
    known = any(word.letter in ("v", "r") for c in clauses for word in c.words)
    return bool(listing) and known and (len(first.values) > 2 or first.letters.endswith(":L"))


def _weighed(first: Clause, others: list[Clause]) -> bool:
    """Unlike "It holds X. I think it holds Y", which may be a second thought."""
    return "h" in first.letters or all(clause.letters[0] in "|&" for clause in others)


def _qualified(clauses: list[Clause], statement: Clause) -> bool:
    """Whether the rest of the reply may take the statement back, or add to it."""
    place = clauses.index(statement)
    before, after = clauses[:place], clauses[place:]
    if "n" in statement.letters:
        before = [c for c in before if not ANNOUNCES_A_CHANGE.fullmatch(c.letters)]
    rest = [clause for clause in before + after if not clause.form]
    tails = [c.letters for c in after if not c.form and c.sentence == statement.sentence]
    if any(re.search(r"^[|I]|O|^&[?#s]+$", tail) for tail in tails):
        return True
    # A sentence may end on whom it addresses, but "X, teapot" is a list or a remark unread.
    unread = sum(bool(re.search("[?#]", tail)) and not re.search("[vr]", tail) for tail in tails)
    if unread > bool(re.search("v|[sS]h", statement.letters)):
        return True
    for clause in rest:
        # A long clause that never refers to the fact may say "not" of anything.
        elsewhere = clause.letters.count("?") > 3 and not re.search("[sSXBecRx]", clause.letters)
        if _WARNING.search(clause.letters) and not (clause.conditional or elsewhere):
            return True
    # In a language that has no words here, a warning would pass unseen.
    listed: dict[int, list[bool]] = {}
    for clause in clauses:
        words = [word for word in clause.words if word.text[:1].isalpha()]
        listed.setdefault(clause.sentence, []).extend(
            bool(clause.form) or is_listed(word.text) or word.letter not in "?s" for word in words
        )
    return any(5 * sum(each) < len(each) for each in listed.values())
