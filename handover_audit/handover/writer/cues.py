"""Words by which the writer checks a model's reply, in English, German and Spanish.

The model does the reading. These only catch its worst slips. All match folded text.
"""

import re

from handover_audit.text.words import Mention


def _any_of(*alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{'|'.join(alternatives)})(?!\w)")


FIRST_PERSON = _any_of("i|me|my|mine|myself|we|us|our", r"ich|mich|mir|mein\w*|wir", "yo|mis?")
SECOND_PERSON = _any_of("you|your|du|usted")
HE_OR_SHE = _any_of("he|him|his|she|her", r"er|ihm|ihn|sein\w*|sie|ihr\w*", "él|ella")
THIRD_PERSON = _any_of(HE_OR_SHE.pattern, "it|its|they|them|their", "es|ellos|ellas|sus?")
POSSESSIVE = _any_of("his|its|their", r"sein\w*|ihr\w+", "sus?")

ADDS = _any_of(
    r"also|too(?! \w)|as well|in addition|additional\w*|besides|plus|on top of|another|add(?:ed)?",
    r"auch|ausserdem|zusätzlich\w*|ebenfalls|dazu",
    "también|además",
)
_SWITCHES = (
    r"switch\w*|chang\w+|swap\w*|replac\w+|mov(?:e|ed|ing)|updat\w+",
    r"umgestellt|(?:ge)?wechsel\w*|(?:ge)?änder\w*|ersetz\w+|umgezogen|verschoben",
    r"cambi\w+|mud\w+",
)
REPLACES = _any_of(
    *_SWITCHES,
    r"instead|rather|actually|correction|meant|stop\w*|cancel\w*|no longer|any ?more|forget",
    r"(?:how|what) about|make (?:it|that)|discontinu\w+|withdr[ae]w\w*",
    r"(?:an)?statt\w*|nicht mehr|abgesetzt|korrektur|storn\w+|doch|lieber",
    r"en (?:vez|lugar)|ya no|dej\w+",
)
SWITCHES_TO = re.compile(rf"{_any_of(*_SWITCHES).pattern}.* (?:to|for|with|a|por) |umgestellt")
ALSO_REPLACES = re.compile(rf"{ADDS.pattern},?(?: \w+){{0,2}} {REPLACES.pattern}")
CLAUSE_END = re.compile(r"[,;] (?!too\b|as well\b)| (?:and|but|und|aber|y|pero) ")
SEVERAL_PEOPLE = _any_of("both|everyone|everybody|all of them|beide|ambos|ambas")
_DENIALS = _any_of(
    r"no|instead of|rather than|no longer(?: \w+)?|stopped|off",
    r"(?:not|\w+n't)(?: allergic| want| take| taking)?",
    r"nicht(?: allergisch gegen)?|kein\w*|(?:an)?statt",
    "en (?:vez|lugar) de",
)
DENIED = re.compile(rf"{_DENIALS.pattern}(?: (?:the|an?|in|on|to|too|so|very))? $")
FROM, TO = re.compile(r"(?<!\w)(?:from|von) $"), re.compile(r" (?:to|auf|nach|zu) ")

REFERS_BACK = _any_of(
    "that|those|first|second|third|last|former|latter|same|back|again|original|old|previous|before",
    r"erste\w*|zweite\w*|letzte\w*|selbe\w*|gleiche\w*|zurück|wieder|alte\w*",
    r"es[aeo]|primer\w*|segund[ao]|mism[ao]|anterior",
)
AGREES = _any_of(
    "yes|yeah|yep|sure|ok|okay|fine|right|correct|good|great|perfect|still|do|go ahead",
    "ja|genau|gut|richtig|stimmt|gerne?|passt",
    "sí|si|vale|claro|correcto",
)
YES_OR_NO = _any_of("yes|no|true|false|ja|nein|sí")
FORMAL_YOU = re.compile(r"(?<=\w )(?:Sie|Ihr\w*)\b")
DECLINES = _any_of("no|nein")
_PLEASANTRIES = _any_of(
    "hi|hello|hey|thanks?|you|so|very|much|a lot|many|for|your|the|all|help|bye|goodbye|cheers|and",
    "good.(?:bye|morning|evening|night)|(?:have )?a (?:good|nice|great) (?:day|one)|see you|oh",
    "that(?:'s| is| will be|'ll be) (?:all|it)(?: i need(?:ed)?)?|how are you|please",
    "hallo|danke|vielen dank|schön|tschüss|auf wiedersehen|guten (?:tag|morgen|abend)",
    "hola|(?:muchas )?gracias|adiós|hasta luego|buenos días",
)
_ASKS_FOR = re.compile(
    r"\W*(?:(?:and|so|sorry|ok|okay|great),? )?(?:what|which|where|when|who|why|how"
    r"|welche\w*|wo|wann|wer|warum|wie|qué|cuál|dónde|cuándo|quién|cómo)\b"
)
ASKS_LEAVE = _any_of(
    r"(?:can|may|could|should) (?:i (?:\w+ )?(?:take|drink)|(?!i |we |you )\w+ (?:have|take|eat))",
    r"(?:is|was|does|did|has) s?he|safe|allowed|darf|verträgt|puede tomar",
)
DETERMINER = _any_of(
    "the|an?|my|his|her|their|our|your|this|that|new",
    r"de[mnrs]|die|das|[mskd]?ein\w*|ihr\w*|neue\w*|[aiv]o?m|zu[mr]",
    "el|la|los|las|una?|mi|su",
)


def is_pleasantry(sentence: str, *, asked: bool) -> bool:
    """A greeting or thanks. A bare yes or no is one too, unless a question was `asked`."""
    if asked and not re.search(r"\w", sentence):
        return False
    rest = _PLEASANTRIES.sub("", sentence)
    if not asked:
        rest = DECLINES.sub("", AGREES.sub("", rest))
    return not re.search(r"\w", rest)


def is_denied(mention: Mention, text: str) -> bool:
    before = text[max(0, mention.start - 40) : mention.start]
    leaves = FROM.search(before) and TO.match(text, mention.end)
    return bool(DENIED.search(before) or (leaves and REPLACES.search(text)))


def is_question(sentence: str) -> bool:
    return sentence.rstrip(" !").endswith("?")


def asks_for_information(sentence: str) -> bool:
    return (
        is_question(sentence) and bool(_ASKS_FOR.match(sentence)) and not REPLACES.search(sentence)
    )
