"""The English wordings that say what part a value plays in a reply.

Rules see folded text without articles, quotes or emphasis, in which each value is `SLOT`.
"""

import re
from enum import Enum, auto

SLOT = "\ufffc"


class Role(Enum):
    PLAIN = auto()  # "He takes X"
    ADDED = auto()  # "or maybe X": stands beside whatever came before
    NEXT = auto()  # "then X": follows the value before it
    NOW = auto()  # "now X": follows the value before it, and is current
    LABELLED = auto()  # "Answer: X": outweighs the recap before it
    FINAL = auto()  # "sorry, I mean X": outweighs everything before it
    PAST = auto()  # "it was X": an offer only if there is no other
    FORMER = auto()  # "previously X"
    ENDED = auto()  # "X was replaced": also withdraws an earlier offer of X
    DENIED = auto()  # "not X": likewise
    ASIDE = auto()  # "it interacts with X"


_BE = "(?:is|are|was|were|be|been|being)"
_PRESENT = (
    r"(?:\b(?:is|are|am|holds|contains|takes|uses|lives|remains|has(?! been| had))\b"
    r"|\b(?:he|she|it|that|they|you|i)'(?:s|re|m)\b(?! been))"
)
_PAST_TENSE = r"\b(?:was|were|had|held|took|contained|used|lived|stored|did|(?:started|began) \w+)"
# Words that may stand between a cue and its value: "not [currently taking any] X".
_LINK = (
    r"(?: (?:be|been|being|is|was|on|in|at|of|it|it's|he|he's|she|she's|they|him|his|her|their"
    r"|your|that|any|currently|still|actually|now|longer|old|previous|earlier|original|former"
    r"|takes?|taking|uses?|using|holds?|holding|contains?|containing|have|has|give|given"
    r"|record|sign|evidence|information (?:about|on)|confirm|say|see|find|confused?(?: it)? with"
    r"|prescribed|lives?|living|think|believe"
    r"|mention|mentioned|to|nsaids|like|such as|\w+'s)){0,6}"
)
_NOT = r"(?:\bnot|n't|\bcannot|\bnever|\bno|\bneither|\bnor|\bwithout)"
_CHANGED = "(?:replaced|swapped|switched|changed|exchanged|traded|updated|upgraded|downgraded)"
_REMOVED = (
    "(?:stopped|discontinued|removed|dropped|cancell?ed|withdrawn|ceased|ended|superseded"
    "|retired|retracted|expired|overwritten|taken (?:out|away|off)|thrown (?:out|away)|phased out)"
)
_OLD = (
    "(?:previous(?:ly)?|former(?:ly)?|original(?:ly)?|initial(?:ly)?|old|older|prior"
    "|outdated|obsolete|past|history(?=:)|before(?: that| this| then)?"
    "|at first|back then|out of date)"
    "(?! (?:messages?|conversation|context|notes?|text|information|mentioned|stated|noted))"
)
_NEW = "(?:now|current(?:ly)?|latest|newest|new|most recent(?:ly)?|today|these days|at present)"
# The rest of the clause up to the value, and the same with no present-tense verb in it.
_REST = r"(?:(?!\bbut\b)[^.;!?)\n])*$"
_REST_NOT_PRESENT = rf"(?:(?!\bbut\b|\b{_NEW}\b|{_PRESENT})[^.;!?)\n])*$"
_ENDS = r" ?(?:[.,;!?)|\n]|$|(?:and|but)\b)"
# What may stand between a value and its verb: "X [5 mg (daily), which has since been] stopped".
_THEN_VERB = (
    r"^\)?(?: \d[\d.]* ?\w{1,3}| tablets?| plan| dose| prescription)?(?: \([^()]{0,40}\))?"
    r"[ ,(:|-]*(?:(?:which|that|(?:but|and|until|before) (?:it|that|this)) )?"
    r"(?:(?:is|are|was|were|has|have|had|been|got|being|since|then|later|now|already"
    r"|subsequently|eventually|recently) )*"
)

# (role, which side of the value, wording). The first rule that fits decides.
_RULES = (
    (Role.PLAIN, "before", rf"{_NOT}(?: been)? (?:{_CHANGED}|{_REMOVED})(?: from)?{_LINK} $"),
    (Role.DENIED, "before", rf"{_NOT}{_LINK} $"),
    (Role.DENIED, "before", r"\b(?:rather than|as opposed to|unlike|except|other than) $"),
    (Role.DENIED, "before", r"\b(?:wrong to say|turned down|declined|decided against) $"),
    (
        Role.DENIED,
        "before",
        r"\bno (?:mention|record|sign|evidence) of (?:\w+ ){1,2}(?:having|taking|using|holding) $",
    ),
    (Role.DENIED, "after", rf"^ {_BE}(?: not|n't) (?:in|there|it|his|her|what|correct|right)\b"),
    (Role.DENIED, "after", rf"^ {_BE}(?: not|n't)(?: {_NEW}| answer| one|{_ENDS})"),
    (Role.DENIED, "after", rf"^(?: is| was|[?:]| -) (?:wrong|incorrect|mistake|no){_ENDS}"),
    (Role.ENDED, "before", rf"\b(?:instead of|in place of|in for|away from|off){_LINK} $"),
    (Role.ENDED, "before", rf"(?:\b(?:{_CHANGED}|moved|went|over|then)(?: \w+)?|^,?) from $"),
    (
        Role.ENDED,
        "before",
        r"\b(?:replacement (?:for|of)|successor to|(?:rid|emptied) of)(?: its)? $",
    ),
    (
        Role.ENDED,
        "before",
        rf"\b(?:{_CHANGED}(?: out)?|{_REMOVED}|replac(?:es|ing)|supersed(?:es|ing)|swapping"
        r"|overwrit(?:es|ing)|overrid(?:es|ing)"
        r"|stopping|removing|discontinuing|quit|ditched|gave up|took out|taking out|left)"
        rf"(?! (?:to|it|on|in|at|is|was|he|she|they|he's|she's|it's)\b){_LINK} $",
    ),
    (Role.ENDED, "before", rf"\n ?{_REMOVED}: $"),
    (Role.ENDED, "before", r"~~$|\bsubstituted? for $"),
    (Role.ENDED, "after", rf"{_THEN_VERB}{_REMOVED}\b(?! ?(?:his |her |old )*{SLOT}|:| taking)"),
    (Role.ENDED, "after", rf"^[^.;\n]{{0,30}}\b(?:stopped|removed|replaced) (?:it|that){_ENDS}"),
    (
        Role.ENDED,
        "after",
        rf"{_THEN_VERB}(?<=[snte] )(?<!which )(?<!that )(?<!has )(?<!have )(?<!since )"
        rf"{_CHANGED}\b(?! in for| (?:his |her |old )*{SLOT}| from| to(?! {SLOT}))",
    ),
    (Role.ENDED, "after", rf"{_THEN_VERB}(?:{_CHANGED} (?:by|with|for|out)|gave way|gone)\b"),
    (Role.ENDED, "after", rf"{_THEN_VERB}(?:no longer|not anymore)\b(?!{_LINK} {SLOT})"),
    (Role.ENDED, "after", rf"^[^.;\n]{{0,30}}\b(?:not any ?more|no longer does|is gone){_ENDS}"),
    (Role.FORMER, "after", rf"{_THEN_VERB}{_OLD}\)?{_ENDS}"),
    (Role.FORMER, "after", rf"^,? (?:which )?{_BE} (?:his |her |their |there |\w+'s )?{_OLD}\b"),
    (Role.FORMER, "after", r"^,? (?:it|that|which) is (?:outdated|out of date)"),
    (
        Role.FORMER,
        "after",
        r"^[^.;\n]{0,30}\bbut (?:it|that)(?: information| entry)?(?: is|'s) "
        r"(?:outdated|out of date|long gone|no longer (?:current|true|valid))",
    ),
    (Role.FORMER, "after", r"^,? (?:used to\b|in past\b|came (?:before|first|earlier))"),
    (Role.FORMER, "after", rf"^,? (?:which |that )?\w+ (?:took|had|held|was on) {_OLD}{_ENDS}"),
    (
        Role.FORMER,
        "before",
        r"\b(?:previous|former|original|initial|old|prior)(?: \w+){1,3} is $",
    ),
    (
        Role.FORMER,
        "before",
        r"\b(?:after|following|ex-|once) ?(?:being on |taking |trying |going through |years of )?$",
    ),
    (
        Role.FINAL,
        "before",
        rf"\b(?:final answer|i meant?|i was wrong|my mistake|correction|make that"
        rf"|or rather|scratch that|should have (?:been|said))\b{_REST}",
    ),
    (Role.FINAL, "before", r"\b(?:sorry|wait|actually|oops)[,.!:]?(?: no,?| it's)? $"),
    (Role.FINAL, "before", r"^\.\.\. ?no[,.] $|\b(?:no,? wait|wait,? no)\b[^\n]*$"),
    (Role.FINAL, "before", rf"\b(?:wait|actually|sorry),(?: \w+){{0,2}} {_PRESENT}(?: on)? $"),
    (Role.LABELLED, "after", rf"^ ?[(:|-] ?(?:{_NEW}|active)(?: one)?{_ENDS}"),
    (Role.ADDED, "before", r"\b(?:or|also|plus|as well as|along with|alongside|either) $"),
    (
        Role.ADDED,
        "before",
        r"\b(?:maybe|perhaps|possibly|alternatively|might|may be|could|otherwise|or"
        rf"|also(?! (?:previously|used to))|additionally)\b{_REST}",
    ),
    (Role.ADDED, "after", r"^,? (?:too|as well)\b|^ (?:is|was) (?:also|another|possible)\b"),
    (Role.ADDED, "before", r"^ (?:in|at) (?:mornings?|night|breakfast),? (?:and )?then $"),
    (Role.ASIDE, "before", rf"\b(?:avoid(?:ing)?|clear of|interacts? with|similar to){_LINK} $"),
    (Role.LABELLED, "before", rf"(?:\banswer(?: is| would be|:|>)|\\boxed){_REST}"),
    (Role.NOW, "after", rf"^ is (?:his |her |their )?{_NEW}\b"),
    (Role.NEXT, "before", r"(?:[-=]+>|[→⇒⟶➔➜➡]|^ >|^ to|\b(?:back to|followed by)) ?$"),
    (
        Role.NEXT,
        "before",
        rf"\b(?:(?:{_CHANGED}|switching|changing|moved|moving|went)\b[^.;\n]{{0,40}}"
        r"\b(?:to|with|by|for|onto)|became|put in) $",
    ),
    (
        Role.FORMER,
        "before",
        rf"\b(?:{_OLD}(?<!before)|used to|before[:,])(?!\w){_REST_NOT_PRESENT}",
    ),
    (
        Role.LABELLED,
        "before",
        rf"(?:^|[.!?\n] ?)(?:so|therefore|thus|hence|in (?:summary|conclusion|short))\b{_REST}",
    ),
    (Role.NOW, "before", rf"\b(?:{_NEW}|last(?! (?:week|month|year|time)))\b{_REST}"),
    (Role.NOW, "after", rf"^ {_NEW}\b(?!:)|^ instead\b(?! of)"),
    (
        Role.NEXT,
        "before",
        rf"\b(?:then|later|after(?:wards?| that)|subsequently|finally|eventually)\b{_REST}",
    ),
    (Role.PAST, "before", rf"(?:{_PAST_TENSE}|\bearlier|\bfrom(?= $))\b{_REST_NOT_PRESENT}"),
    (Role.PAST, "after", r"^ (?:was|were|had|earlier|first)\b"),
)
_COMPILED = tuple((role, side, re.compile(wording)) for role, side, wording in _RULES)

# In "X at first, Y", the tag is X's and must not colour Y.
_TAG_OF_LAST_VALUE = re.compile(rf"^ (?:{_OLD}|{_NEW}|earlier)(?=[,;]| and )")

DECLINES = re.compile(
    r"(?:\bnot|n't|\bcannot) (?:know|see|find|specified|stated|mentioned|given|recorded)\b"
    r"|\bno (?:information|record|mention)\b"
)
UNFINISHED_CHANGE = re.compile(
    rf"(?:^ to|\b(?:but|or|then|later|now|emptied|{_CHANGED}(?: to| with| by| for)?))"
    r"(?: (?:and|now|it|he|she|is|was|on|holds|takes|contains))*,? ?$"
)


def role_between(before: str, after: str) -> Role:
    """The role of a value, from the words on either side, as far as the values next to it."""
    sides = {"before": _TAG_OF_LAST_VALUE.sub("", before), "after": after}
    return next((role for role, side, rule in _COMPILED if rule.search(sides[side])), Role.PLAIN)
