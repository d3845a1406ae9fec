"""What the words of a message say, with no encoder: whom it is about, and how much it needs.

The word lists are English, German and Spanish. A message that they do not cover is never taken for
a lookup or as standing alone, so it gets more lines and not fewer.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile

from handover_audit.handover.changes import Key, ReadableSheet
from handover_audit.handover.naming import in_first_person, names_in, words_of
from handover_audit.text.sentences import sentences
from handover_audit.text.values import names_found, values_found

Turns = Sequence[Mapping[str, str]]
RECENT_TURNS = 12
_MOST_PASSAGES = 12
_SOMEBODY_DOES = re.compile(
    r"\b(?!(?:It|He|She|Let|Here|Th(?:is|at|ere)|Wh\w+|How|\w+(?:one|body|thing))\b)"
    r"([A-Z][a-z]+)(?:['\u2019]s| (?:is|was|has|had|fell|wants|needs|asks|says|takes|feels))\b"
)
_CLAUSE_END = re.compile(r"(?i)[,;]| (?:and|or|but|if|und|oder|aber|y|o|pero) ")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LOOKUP = _words(
    """what whats which who where when is are was does do did has have s the a an of in on at to as
    for from by that their his her my i me we you it its now currently current present moment today
    these days latest please tell remind name give show say again record file take takes taking use
    uses used using hold holds keep keeps keeping inside stored belongs object item prescribed
    welche welcher welches welchen wer wo wann wie ist sind hat nimmt lautet der die das den von im
    mein meine ich jetzt aktuell derzeit bitte
    que cual cuales quien donde cuando es son esta tiene toma el la los las de del en mi ahora
    actual actualmente"""
)
_GREETING = _words(
    "hi hello good morning evening night thanks thank you bye hallo danke hola gracias"
)
_WHOEVER = _words("any anyone anybody anything whose wer jemand quien alguien algo")
_PERSON = _words("he him his she her hers er ihn ihm sein seine ihr ihre ella su sus")
_THING = _words("it its they them their that those same es das eso mismo misma")
_REFERRING = (
    _PERSON
    | _THING
    | _words(
        """this these there one ones too also else again instead
    then so and but about i my we our sure"""
    )
)
_OPENS_A_TOPIC = _words("what why how who which when where name tell write give explain")

# An encoder knows what sounds alike, not what follows from what. Each entry is a kind of request,
# and the kinds of attribute that it depends on without sounding like them.
BEARS_ON = (
    (
        (
            "Is it safe to take this painkiller?",
            "ibuprofen, aspirin or antibiotics",
            "headache or fever",
            "a glass of wine or beer",
            "an operation or a tooth extraction",
        ),
        ("allergy", "medication", "blood thinner", "pregnancy", "medical condition"),
    ),
    (
        ("Is this all right to eat or drink?", "Suggest a recipe or a restaurant for dinner."),
        ("allergy", "diet", "food intolerance", "pregnancy"),
    ),
    (
        ("Is this sport or exercise safe?", "running, lifting or sport"),
        ("injury", "medical condition", "pregnancy"),
    ),
    (
        ("Find a shop or a restaurant near here.", "the weather here"),
        ("home address", "city", "postcode"),
    ),
    (("Book a flight or a trip.", "travel abroad"), ("airline", "seat", "passport", "hotel")),
)


class Phrasing:
    def __init__(
        self, message: str, sheet: ReadableSheet, earlier: Turns, later: Turns, speaker: str | None
    ) -> None:
        self.message, self.facts, self._sheet = message, sheet.facts, sheet
        self._earlier, self._later = earlier[-RECENT_TURNS:], later[-RECENT_TURNS:]
        self._words = words_of(message)
        self._own: dict[str, list[Key]] = defaultdict(list)
        for key in self.facts:
            self._own[key[0]].append(key)
        self.speakers = [name for name in self._own if name.casefold() == speaker]
        subjects, strangers = names_in(self._own, message, loosely=True)
        self.named = sorted(subjects)
        self._me = self.speakers if in_first_person(message) else []
        self.attributes = names_found({attribute for _, attribute in self.facts}, message)
        self.asked = [k for k in self.facts_of(self.named + self._me) if k[1] in self.attributes]
        """The facts whose subject and attribute are both named."""
        each = {key: re.split("[,;] ", value) for key, value in self.facts.items()}
        values = values_found((value for values in each.values() for value in values), message)
        self.by_value = [key for key in self.facts if not values.isdisjoint(each[key])]
        known = set(words_of(" ".join(self.attributes | values)))
        self.strangers = {name for name in strangers if not known.issuperset(name.split())}
        """Words that look like the name of somebody who is not on the sheet."""
        acting = set(words_of(" ".join(_SOMEBODY_DOES.findall(message)))) - known
        self.is_about_a_stranger = bool(acting or (self.strangers and self.attributes))
        """Only if no subject is named."""

    def facts_of(self, subjects: Iterable[str]) -> list[Key]:
        return [key for subject in dict.fromkeys(subjects) for key in self._own[subject]]

    @property
    def is_lookup(self) -> bool:
        """Whether the message has nothing but the words of the asked lines, and of asking."""
        lines = (f"{self._sheet.line(*key, '')} {key[0]} {key[1]}" for key in self.asked)
        known = {word.removesuffix("s") for line in lines for word in words_of(line)}
        if len(self.named) > 1:
            known |= {"and", "compare", "with"}
        plain = all(word in _LOOKUP or word.removesuffix("s") in known for word in self._words)
        return bool(self.asked) and plain

    @property
    def is_greeting(self) -> bool:
        return _GREETING.issuperset(self._words)

    @property
    def asks_who(self) -> bool:
        return not _WHOEVER.isdisjoint(self._words)

    @property
    def is_one_clause(self) -> bool:
        return len(sentences(self.message)) == 1 and not _CLAUSE_END.search(self.message)

    @cached_property
    def meant(self) -> list[str]:
        """The subjects that the message is about, by name or not."""
        holders = [] if self.named else [subject for subject, _ in self.by_value]
        looked_up = [name for turn in reversed(self._later) for name in self._names(turn)]
        recent = self._recent() if self._follows_on else []
        return list(dict.fromkeys([*self.named, *self._me, *holders, *recent, *looked_up]))

    @cached_property
    def context(self) -> list[str]:
        """The turns that may hold the topic of a follow-up, latest first."""
        if not self._follows_on and not (self.named and len(self._words) <= 4):
            return []
        told = [turn["content"] for turn in self._earlier if turn["role"] == "user"]
        return told[:-3:-1]

    @cached_property
    def _follows_on(self) -> bool:
        if not _PERSON.isdisjoint(self._words):
            return True
        if self.named:
            # "Is it near Ravi's?" points back, and "Ravi moved it." does not.
            names = set(words_of(" ".join(self.named)))
            return not _THING.isdisjoint(takewhile(lambda word: word not in names, self._words))
        if self.strangers and self.attributes:
            return False
        answers = any(
            turn["role"] == "assistant" and "?" in turn["content"] for turn in self._earlier[-1:]
        )
        whole = len(self._words) > 3 and self._words[0] in _OPENS_A_TOPIC
        return answers or not (whole and _REFERRING.isdisjoint(self._words))

    def _recent(self) -> list[str]:
        """The subjects of the last turn that names any, and of the exchange before it."""
        found = [self._names(turn) for turn in reversed(self._earlier)]
        last = next((index for index, names in enumerate(found) if names), 0)
        told = (turn["content"] for turn in self._earlier[-4:] if turn["role"] == "user")
        about_me = any(map(in_first_person, told)) or len(self._own) == 1
        me = self.speakers if about_me and self._earlier else []
        return [*(name for names in found[last : last + 3] for name in names), *me]

    def _names(self, turn: Mapping[str, str]) -> list[str]:
        return sorted(names_in(self._own, turn["content"], loosely=True)[0] - set(self.speakers))


def passages(message: str) -> list[str]:
    """The message and each sentence, as a long message blurs its topics and is cut short.

    Of a very long one, only the two ends and the last questions are read.
    """
    each = list(dict.fromkeys(sentences(message)))
    if len(each) > _MOST_PASSAGES:
        third = _MOST_PASSAGES // 3
        questions = [sentence for sentence in each if sentence.endswith("?")]
        each = [*each[:third], *questions[-third:], *each[-third:]]
    return list(dict.fromkeys([message.strip(), *each]))
