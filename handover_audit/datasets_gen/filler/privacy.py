"""Finds credentials in real messages, and replaces names, phone numbers, addresses and links."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import cache

from handover_audit.datasets_gen.filler.screen import Screen
from handover_audit.datasets_gen.scenario import StandIns

FEWEST_PHONE_DIGITS = 7
STAND_INS = StandIns(person="Person", email="[email]", link="[link]", phone="[phone]")

# Scripts from Thai upward that put no space around a name, or glue particles to it.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
_LETTER = rf"(?:[^\W\d_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff])"
_WORD = re.compile(rf"(?:[OD]['\u2019](?=[A-Z]))?{_LETTER}+")
_HANDLE_OR_WORD = re.compile(rf"(?<!\w)@{_LETTER}(?:[.-]?\w|{_LETTER})*|{_WORD.pattern}")
_TOKEN = re.compile(r"@?\b[A-Za-z\d_]+\b")
_UNSPACED_RUN = re.compile(rf"[{UNSPACED}]{{2,}}")
_WITHIN_A_NAME = re.compile(r"\.? |[-_.]")

_ADDRESS = rf"(?:[^\W{UNSPACED}]|[.+%'-])"
_EMAIL = re.compile(rf"(?<!{_ADDRESS}){_ADDRESS}+[@\uff20][\w-]+(?:\.[^\W{UNSPACED}][a-zA-Z\d-]*)+")
_LINK = re.compile(r"(?:https?://|www\.)\S*[^\s.,!?)]", re.I)
_ENCODED_DATA = re.compile(r"[!-~]{80,}")
_LONG_WORD = re.compile(r"[A-Za-z\d+/_=-]{24,}")
_DATE_OR_TIMES = (
    r"(?:(?:19|20)\d\d[./-]\d\d?[./-]\d\d?|[0-3]?\d[./-][0-3]?\d[./-](?:19|20)?\d\d"
    r"|[0-2]?\d[.:][0-5]\d ?- ?[0-2]?\d[.:][0-5]\d)(?![./-]?\d)"
)
_NUMBER = re.compile(rf"({_DATE_OR_TIMES})|@?\(?\+?\d(?:[ ().\u2010-\u2015/-]{{0,3}}\d)+")

# Parts of a saved contact that name nobody.
_LABEL_WORDS = (
    "dr mr mrs ms miss prof the of and at in my me you from for de la van von der al "
    "work home mobile new old next door user carer nurse doctor clinic pharmacy"
)
# Names that are replaced only with a capital, since they are also everyday words.
_EVERYDAY_WORDS = (
    "will may mark bill rose grace hope joy pat sue rob art dawn summer frank chip ray jack "
    "an so do he no long young white brown green black day park king can man sun"
)
_LABELS = frozenset(_LABEL_WORDS.split())
_EVERYDAY = frozenset(_EVERYDAY_WORDS.split())


def holds_credential(text: str) -> bool:
    # Some of the library's patterns take the square of a line's length, so it gets short pieces.
    pieces = (text[start : start + 2_000] for start in range(0, len(text), 1_500))
    return any(map(_credential_check(), pieces))


@cache
def _credential_check() -> Callable[[str], bool]:
    """Calls only `analyze_string`. The library's own scan may try a key at its provider."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins import high_entropy_strings as entropy
    from detect_secrets.plugins import keyword
    from detect_secrets.plugins.base import RegexBasedDetector
    from detect_secrets.plugins.ip_public import IPPublicDetector

    kinds: Iterable[type] = get_mapping_from_secret_type_to_class().values()
    known = [k() for k in kinds if issubclass(k, RegexBasedDetector) and k is not IPPublicDetector]
    labelled = keyword.KeywordDetector()
    random_looking = (entropy.Base64HighEntropyString(), entropy.HexHighEntropyString())

    def check(text: str) -> bool:
        # The library measures only what is quoted, as in code. Links are replaced whole.
        quoted = " ".join(f'"{word}"' for word in _LONG_WORD.findall(_LINK.sub(" ", text)))
        shortened = _ENCODED_DATA.sub("data", text)  # The search for labels is slow on long words.
        return (
            any(any(each.analyze_string(text)) for each in known)
            or any(labelled.analyze_string(shortened, keyword.CONFIG_DENYLIST_REGEX_TO_GROUP))
            or any(
                each.calculate_shannon_entropy(word) > each.entropy_limit
                for each in random_looking
                for word in each.analyze_string(quoted)
            )
        )

    return check


class Redactor:
    """Numbers people as they first come up, so each keeps one stand-in throughout."""

    def __init__(
        self,
        people: Iterable[str],
        screen: Screen,
        stand_ins: StandIns | None = None,
        ids: Mapping[str, str] | None = None,
    ) -> None:
        self._screen = screen
        words = stand_ins or STAND_INS
        self._person = words.person
        # For a scenario that uses the first choice itself.
        self._spares = ("[{}]",) if stand_ins else ("Contact {}", "[name]")
        self._owners: dict[str, list[str]] = {}
        self._unspaced: dict[str, str] = {}
        # An id or a handle with digits goes whole. A short number could be any number.
        self._ids = {key.casefold(): owner for key, owner in (ids or {}).items() if _is_an_id(key)}
        for person in sorted(people):
            for handle in _TOKEN.findall(person):
                if _is_an_id(handle) and not handle.isalpha() and not handle.isdigit():
                    self._ids.setdefault(handle.casefold(), person)
            for part in _WORD.findall(person):
                if len(part) > 1 and _key(part) not in _LABELS:
                    self._owners.setdefault(_key(part), []).append(person)
            for run in _UNSPACED_RUN.findall(person):
                # Chinese and Korean write the family name first, as one character.
                self._unspaced |= dict.fromkeys((run, run[1:]) if len(run) == 3 else (run,), person)
        longest_first = sorted(self._unspaced, key=len, reverse=True)
        self._unspaced_names = re.compile("|".join(longest_first) or "(?!)")
        self._stand_ins: dict[str, str] = {}
        self._email = self._first_safe(words.email)
        self._link = self._first_safe(words.link)
        self._phone = self._first_safe(words.phone)

    def redact(self, text: str) -> str:
        text = _EMAIL.sub(self._email, _ENCODED_DATA.sub(self._link, _LINK.sub(self._link, text)))
        text = _TOKEN.sub(self._replace_id, text) if self._ids else text
        text = self._replace_names(_NUMBER.sub(self._replace_number, text))
        return self._unspaced_names.sub(lambda name: self._stand_in(self._unspaced[name[0]]), text)

    def _replace_id(self, token: re.Match[str]) -> str:
        owner = self._ids.get(token[0].removeprefix("@").casefold())
        return self._stand_in(owner) if owner else token[0]

    def _replace_number(self, number: re.Match[str]) -> str:
        is_phone = not number[1] and sum(map(str.isdigit, number[0])) >= FEWEST_PHONE_DIGITS
        return self._phone if is_phone else number[0]

    def _replace_names(self, text: str) -> str:
        # Each name as its start, its end and the people it could be.
        names: list[tuple[int, int, list[str]]] = []
        for word in _HANDLE_OR_WORD.finditer(text):
            if not (people := self._people_called(word[0])):
                continue
            start = word.start()
            if names and _WITHIN_A_NAME.fullmatch(text, names[-1][1], start):
                both = [person for person in names[-1][2] if person in people]
                if both:
                    start, people = names.pop()[0], both
            names.append((start, word.end(), people))
        parts, copied = [], 0
        for start, end, people in names:
            parts += [text[copied:start], self._stand_in(people[0])]
            copied = end
        return "".join(parts) + text[copied:]

    def _people_called(self, word: str) -> list[str]:
        key = _key(word.removeprefix("@"))
        if word[0] == "@":
            return self._owners.get(key, [key])
        # "Annas car", typed without its apostrophe.
        if key not in self._owners and len(key) > 3:
            key = key.removesuffix("s")
        return [] if word.islower() and key in _EVERYDAY else self._owners.get(key, [])

    def _stand_in(self, person: str) -> str:
        if person not in self._stand_ins:
            number = len(self._stand_ins) + 1
            self._stand_ins[person] = self._first_safe(
                f"{self._person} {number}", *(spare.format(number) for spare in self._spares)
            )
        return self._stand_ins[person]

    def _first_safe(self, *stand_ins: str) -> str:
        return next((text for text in stand_ins if not self._screen.suspects(text)), "[...]")


def _is_an_id(key: str) -> bool:
    return len(key) > (4 if key.isdigit() else 1)


def _key(word: str) -> str:
    """José is also typed jose."""
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFKD", word.replace("\u2019", "'").casefold())
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")
