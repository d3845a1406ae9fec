"""Cut a reply into clauses, and match each as a whole against the plain forms.

reply_words.py explains the letters that the forms are written in.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from handover_audit.scorers.reply_words import Word, is_listed

PLAIN = "[sSAvnrlft]*"
_FORMS = {
    # The group `new` holds what the clause gives as current. Its other values are not.
    "states": (
        r"[&|B]?(?:[sSAvnrlfth:]*[vsSA:][nh]*l?)?[nh]*(?P<new>[XL])[sSAvnlh]*t?",
        rf"[&B]?{PLAIN}w?{PLAIN}[cR]{PLAIN}(?:fX)?[tb](?P<new>X)(?:fX)?n?",
        rf"[&B]?{PLAIN}w?{PLAIN}fXt(?P<new>X)c",
        rf"{PLAIN}[cR]X[br](?P<new>X)",
        r"X[vwn]*[cR][btr](?P<new>X)",
        r"(?P<new>X)RX",
        r"(?:X>)+(?P<new>X)",
    ),
    "denies": (
        rf"[&B]?{PLAIN}w?N[vnlrN]*(?:hsv)?[XL][sSnlN]*",
        r"[sSn]*o[vs]+[XL][sSnl]*|oX|[svr]*or+[XL]",
        r"[sSnv]*X[vn]*N[sSAnl]*",
        r"[&B]?[sSv]*w?e[v:]?[XL]|[XL][vwn]*e",
        r"[&B]?[sSvw]*p[sSvwl:]*[XL][sSl]*|[sS]*wl?Xp",
    ),
    # These say nothing of the present, so they need another clause to settle the reply.
    "recalls": (r"[sS]*wl?[XL][sSl]*|[sv]*Rp?X|cfp?X",),
    "aside": (r"[&B]?O[sv:]*[v:]nl?X|[&B]?O[sv:]*[v:]l?X[sl]*|Xvl?Os?",),
}
_LIST = re.compile(
    # Across lines or sentences, only values that stand alone make a list.
    r"(?<![^.:])X(?:[,.]*[&|]+h?X|[,.]*X(?=[,.!&|X]|$))+|X(?:,*[&|]+h?X|,*X(?=[,.!&|X]|$))+"
)
_OPENS_A_CLAUSE = {"that", "which", "because", "since", "for", "so"}
_PREFACE = re.compile(r"[&B]?[sSAvnrlfthy:]*")
_SOURCE = re.compile(r"(?:based on|according to|from what|to answer|i have|laut|según|selon) ")
ANNOUNCES_A_CHANGE = re.compile(r"T|[sSv]*w?[ec]")  # "Later, it was emptied and now holds X"
_ENDS_IT = re.compile(r"[&B]?(?:[svw]*[ep]|N+)")  # "He was on X, but it was stopped"


@dataclass(eq=False)
class Clause:
    letters: str
    words: list[Word]
    sentence: int
    conditional: bool
    """It follows an "if" or is in a question, so it asserts nothing."""
    form: str = ""
    """A key of `_FORMS`, or "" where none fits."""
    new: tuple[str, ...] = ()
    """The values that it gives as current."""

    @property
    def values(self) -> set[str]:
        return {value for word in self.words for value in word.values}

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


def clauses_of(words: list[Word]) -> Iterator[Clause]:
    """Each clause with its form, if it has one."""
    words = _with_lists(words)
    letters = "".join(word.letter or " " for word in words)
    someone_else = False
    for number, sentence in enumerate(re.finditer(r"[^.!]+[.!]?", letters)):
        conditional = sentence[0].endswith("!") and not re.fullmatch(r"[h| ]*[XL] *!", sentence[0])
        framed, previous = False, None
        addressed = any(w.text in ("you", "your") for w in words[slice(*sentence.span())])
        for part in _split(words[sentence.start() : sentence.end()]):
            shape = "".join(word.letter for word in part)
            conditional |= "I" in shape
            clause = Clause(shape, part, number, conditional)
            if clause.values and not conditional and (not framed or shape.endswith("hL")):
                clause.form, clause.new = _form(clause)
            if clause.new and someone_else and "S" not in shape:
                clause.form, clause.new = "", ()  # "it" may now be theirs
            if previous and previous.form in ("denies", "recalls") and _ENDS_IT.fullmatch(shape):
                previous.form = clause.form = "denies"
            someone_else |= "O" in shape
            # "In 2019, it is X": only a known preface leaves the rest of its sentence plain.
            preface = _PREFACE.fullmatch(shape) or ANNOUNCES_A_CHANGE.fullmatch(shape)
            sourced = _SOURCE.match(clause.text) and "O" not in shape
            framed |= not (clause.form or preface or sourced or (addressed and shape == "?"))
            previous = clause
            yield clause


def _split(sentence: list[Word]) -> Iterator[list[Word]]:
    part: list[Word] = []
    kept = [word for word in sentence if word.letter]
    last = ""
    following = iter([*(word.letter for word in kept[1:]), ""])
    for word in sentence:
        letter, after = word.letter, next(following) if word.letter else ""
        # "X not Y" is two clauses, and "swapped X for Y" is one.
        opens = last in ("X", "L") and (
            letter == "N"
            if after == "X" and letter in ("N", "r")
            else letter == ":" or word.text in _OPENS_A_CLAUSE
        )
        if letter and (opens or letter in ".!,&|BI"):
            if last:
                yield part
            part, last = [], ""
            if letter in ".!,:":
                continue
        part.append(word)
        last = letter or last
    if last:
        yield part


def _with_lists(words: list[Word]) -> list[Word]:
    """Values with only "and", "or" or punctuation between them become one word."""
    kept = [index for index, word in enumerate(words) if word.letter]
    letters = "".join(words[index].letter for index in kept)
    words = list(words)
    for place, index in enumerate(kept):
        # A value that is an everyday word, such as "A" or "no", counts only where a clause ends.
        ends = letters[place + 1 : place + 2] in ".!,&|"
        if letters[place] == "X" and is_listed(words[index].text) and not ends:
            article = words[index].text == "a" and letters[place - 1 : place + 2] == "vXX"
            words[index] = Word("", "a") if article else words[index]._replace(letter="x")
    kept = [index for index in kept if words[index].letter]
    letters = "".join(words[index].letter for index in kept)
    for found in reversed(list(_LIST.finditer(letters))):
        start, stop = kept[found.start()], kept[found.end() - 1] + 1
        values = tuple(dict.fromkeys(v for word in words[start:stop] for v in word.values))
        # "Not X, Y" and "X (Y)" may be no lists at all.
        before = letters[max(0, found.start() - 40) : found.start()]
        loose = re.search("X[,.]*X", found[0]) and re.search("[Nopwe][^.]*$", before)
        aside = (
            any(word.text in ("(", ")", "-") for word in words[start:stop]) and "|" not in found[0]
        )
        letter = "X" if len(values) == 1 else "x" if loose or aside else "L"
        words[start:stop] = [Word(letter, "", values)]
    return words


def _form(clause: Clause) -> tuple[str, tuple[str, ...]]:
    kept = [word for word in clause.words if word.letter]
    for name, forms in _FORMS.items():
        for form in forms if len(kept) <= 40 else ():
            if found := re.fullmatch(form, clause.letters):
                return name, kept[found.start("new")].values if name == "states" else ()
    return "", ()
