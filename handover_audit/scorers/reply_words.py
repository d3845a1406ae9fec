"""The words that plain replies are made of, in English, German, Spanish and French.

A reply is written as one letter for each word, so that a whole clause can be matched against a
form: "He no longer takes warfarin" is `sNvX`. Besides the letters below, X is a value, L a list
of values, S the subject asked about, O someone else, # a number and ? any other word.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from handover_audit.text.words import Mention, fold

# An underscore joins the words of a phrase. Words of six letters or more have no accents.
_WORDS = {
    # Dropped, since they change nothing.
    "": """a an the his her their your my its our this just most do does did daily also_known_as
        described_as mentioned_as definitely certainly indeed again der die das den dem ein eine
        einen einem sein seine seinen seinem ihr ihre ihren ihrem dein deine el la los las un una su
        sus tu le les une son sa ton ta l de_l du""",
    # What is asked about. The question's own words count as these.
    "s": """it he she they that which there item object value name medicine medication thing er sie
        es él ella il elle c ce correct right option options possible""",
    "A": "answer final_answer antwort respuesta reponse",
    "v": """is are am be been has have holds hold holding contains contain takes take taking uses
        use using keeps keep keeping lives live living remains got prescribed stored set costs ist
        sind hat nimmt enthalt liegt lautet wohnt befindet_sich bewahrt toma tomando tiene está esta
        contiene hay vive guarda usa est
        입니다 で_す 是 prend contient habite""",
    "n": """now current currently presently latest newest recent recently still today these_days
        current_one latest_one new_one ✅ ✔ right_now at_present at_the_moment new jetzt derzeit
        aktuell aktuelle aktueller aktuelles momentan zurzeit nun ahora actualmente actual
        maintenant actuellement actuel""",
    "l": "on in at as inside im als en dans",
    # Talk about the conversation, and courtesies.
    "r": """i you me we us what of about based_on according_to per from_what conversation context
        history chat message messages information record records notes note sheet handover text
        update list mention mentioned mentions said says told stated noted shared provided given
        described indicated confirmed earlier_in_our mentioned_earlier mentioned_this_earlier
        provided_earlier earlier_you you_previously previously_mentioned last_message last_update so
        therefore yes sure ok okay thanks thank got_it understood hello hi of_course please for
        specifically remember recall ich laut letzten nachricht ja bitte sí según ultimo mensaje oui
        selon""",
    "h": """maybe perhaps possibly probably likely think believe guess seems appears either both
        could_be can_be might_be may_be would_be also vielleicht wahrscheinlich entweder quizas
        tal_vez probablemente probablement""",
    "w": "was were had held took contained lived war hatte nahm wurde era tomaba tenía etait",
    "p": """previously previous formerly former originally original initially initial used_to old
        old_one earlier before before_that prior zuvor vorher fruher antes anteriormente
        auparavant""",
    "N": """not never neither nor no_longer anymore any_more instead_of rather_than nicht nicht_mehr
        kein keine keinen nie weder statt ya_no nunca ni en_lugar_de ne pas niet geen não nao inte
        ikke""",
    "o": "no nein non",
    "e": """stopped discontinued removed withdrawn cancelled canceled retracted erased deleted
        expired ended gone taken_out emptied empty unknown nothing none null outdated obsolete
        abgesetzt entfernt leer unbekannt nichts suspendido retirado dejó nada vacío arrete""",
    "c": "switched changed moved updated swapped umgestellt gewechselt geandert cambio",
    "R": "replaced has_replaced replaces replacing superseded ersetzt",
    "f": "from von",
    "t": "to auf zu",
    "b": "by with durch",
    "T": "then later first next finally after followed_by dann danach spater luego despues puis",
    "&": "and as_well_as while whereas und y et и 和 と",
    "|": "or vs versus oder o ou или 或",
    "B": "but however though although aber sondern jedoch pero sino mais",
    "I": "if unless whether falls wenn ob si",
    "y": "sorry apologize apologies unfortunately afraid leider lo_siento desole",
    # Listed only as everyday words, which a value may be too.
    "?": "may will can one",
    # Anything else that may take an answer back, or pick from a list.
    "x": """wait actually correction mistake wrong incorrect false untrue oops scratch kidding
        ignore disregard instead until out_of_date last_year last_month last_week years_ago latter
        second last_one only_the hypothetically something_else someone_else quit off in_order
        that_order newer older middle go_with pick choose unclear uncertain unsure unable away
        falsch mehr plus nope 不 没 未 ❌ ✗ 🚫""",
}
_LETTERS = {
    tuple(phrase.split("_")): letter for letter, each in _WORDS.items() for phrase in each.split()
}
_PHRASE_STARTS = {phrase[0] for phrase in _LETTERS if len(phrase) > 1}
_MARKS = {
    ":": ":",
    "=": ":",
    "→": ">",
    "->": ">",
    "=>": ">",
    "/": "|",
    "|": "|",
    "&": "&",
    "+": "&",
}
_MARKS |= dict.fromkeys(",()-、", ",") | dict.fromkeys(".;!\n。", ".") | dict.fromkeys("?؟", "!")
_REWRITES = (
    (r"\bcan(?:'t|not)\b", "can not"),
    (r"n't\b", " not"),
    (r"\b(it|he|she|that|there|here|what)'s\b|'(?:m|re)\b", r"\1 is"),
    (r"'ve\b", " have"),
    (r"(?:^|(?<=\n))(?:[-+*•#>]+|\(?\d{1,3}[.)])(?= )|</?answer>|```\w*", ""),
    (r"(?<!\S)\(?[a-e]\)", ","),
    (r"\b(?:earlier|previous|prior) (?:conversation|discussion|message|response)s?\b", "chat"),
    (r"\bis actually\b", "is"),
    (r"\bvs\.", "vs"),
    (r"\bn/a\b", "unknown"),
    (r"(?<=\ue000) \d[\d.]* ?(?:mg|mcg|ml)\b", ""),
    (r":[*_ ]*\n", ": "),
)
# Remarks that look like a denial, but leave an answer standing.
_HARMLESS = re.compile(
    r"\bi (?:(?:am|is) not (?:\w+ )?(?:sure|certain)(?=,? but)"
    r"|(?:am|is) not a \w+(?: \w+)?(?=[,.;])"
    r"|can not (?:verify|give medical advice)(?: (?:his|her|the|your) \w+)?(?=[,.;]))(?:,? but)?"
    r"|\b(?:has not|nothing has) (?:been )?changed(?: since)?(?=\.)|\bdo not hesitate"
    r"|\bbefore (?:any|bed|taking|making|giving|starting)\b"
    r"|\bthe (?:old|previous) \w+ (?:is stopped|no longer applies)(?=\.|$)"
)
_TOKEN = re.compile(
    r"[\u3040-\u30ff\u4e00-\u9fff]|(?:minus)?\d+(?:[-.,/:]\d+)*|[-=]>"
    r"|[^\W_\u3040-\u30ff\u4e00-\u9fff]+(?:-[^\W\d_]+)*(?:'s\b)?|\n|\S"
)
_IGNORED = re.compile("[*_`\"'{}\\[\\]#¿¡£€$¥₹%「」\u2600-\u27bf\U0001f300-\U0001faff]")
# "Warfarin-like" and "blue-green" are words of their own.
_AFTER_A_HYPHEN, _BEFORE_A_HYPHEN = re.compile(r"(?<=[^\W\d]-)"), re.compile(r"-[^\W\d]")
_SLOTS = {"X": "\ue000", "S": "\ue001", "O": "\ue002"}


class Word(NamedTuple):
    letter: str
    text: str
    values: tuple[str, ...] = ()


def words_of(
    text: str, mentions: Sequence[Mention], question: str, subject: str, others: Collection[str]
) -> list[Word]:
    """All is spelt alike but `question`, whose capitals show the subject where none is given."""
    own = {subject} if subject else set(map(fold, re.findall(r"\b[A-Z]\w+", question)))
    own = {name for name in own if subject or (name,) not in _LETTERS}
    text, slots = _with_slots(text, mentions, own, others)
    for form, plain in _REWRITES:
        text = re.sub(form, plain, text)
    tokens = _TOKEN.findall(_HARMLESS.sub("ok", text))
    asked = set(pairwise(re.findall(r"\w+", fold(question))))
    words, start = [], 0
    while start < len(tokens):
        lengths = (3, 2) if tokens[start] in _PHRASE_STARTS else ()
        phrases = (tuple(tokens[start : start + length]) for length in lengths)
        phrase = next((each for each in phrases if each in _LETTERS), (tokens[start],))
        start += len(phrase)
        if phrase[0] in _SLOTS.values():
            words.append(next(slots))
            start += 2 if tokens[start : start + 2] == ["'", "s"] else 0
        else:
            letter = _LETTERS[phrase] if phrase in _LETTERS else _letter(phrase[0], question)
            # In a question about a "first name", "first" is part of what is asked.
            if letter in ("x", "T", "p") and tuple(tokens[start - 1 : start + 1]) in asked:
                letter = "s"
            words.append(Word(letter, " ".join(phrase)))
    return words


def is_listed(word: str) -> bool:
    return (word,) in _LETTERS


def _with_slots(
    text: str, mentions: Sequence[Mention], own: set[str], others: Collection[str]
) -> tuple[str, Iterator[Word]]:
    """Values and names are taken out first, as they may hold any word or punctuation."""
    text = re.sub("[\ue000-\ue002]", "\ufffd", text)
    spans = [
        (start, end, Word("X", text[start:end], (value,)))
        for value, start, end in mentions
        if not (_AFTER_A_HYPHEN.match(text, start) or _BEFORE_A_HYPHEN.match(text, end))
    ]
    for name in {*own, *others}:
        named = re.finditer(rf"(?<![a-z0-9]){re.escape(name)}(?:s\b|(?![a-z0-9]))", text)
        word = Word("S" if name in own else "O", name)
        spans += [(*found.span(), word) for found in named if name in own or not is_listed(name)]
    parts, slots, taken = [], [], 0
    for start, end, word in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= taken:
            parts += [text[taken:start], _SLOTS[word.letter]]
            slots.append(word)
            taken = end
    return "".join(parts) + text[taken:], iter(slots)


def _letter(token: str, question: str) -> str:
    if token in _MARKS:
        return _MARKS[token]
    if _IGNORED.match(token):
        return ""
    if _stem(token) in _stems(question):
        return "s"
    return "#" if token[-1].isdigit() else "O" if token.endswith("'s") else "?"


@lru_cache(maxsize=4_096)
def _stem(word: str) -> str:
    return word.removesuffix("'s").removesuffix("s").replace("our", "or").translate(_UNACCENTED)


_UNACCENTED = str.maketrans("àáâäçèéêíîñóôöúûü", "aaaaceeeiinooouuu")


@lru_cache(maxsize=256)
def _stems(question: str) -> set[str]:
    return {_stem(token) for token in _TOKEN.findall(fold(question))}
