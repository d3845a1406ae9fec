"""A reply to one cue -> recall, or the kind of error. Naming several words is never recall."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, Protocol, get_args

from handover_audit.datasets_gen.tulving.entries import forms
from handover_audit.datasets_gen.tulving.prompts import Pair, prompt_words
from handover_audit.text.sentences import sentences
from handover_audit.text.thinking import visible_part
from handover_audit.text.words import Vocabulary, fold

Unanswered = Literal["cut_off", "blank", "filtered", "refused", "tool_call"]
"""Neither a hit nor a miss, so the trial is not scored."""
RecallOutcome = Literal["recalled", "cue_echo", "list_word", "intrusion", "no_answer", Unanswered]
UNANSWERED: tuple[Unanswered, ...] = get_args(Unanswered)

_CHATTER = """
    actually again ah all also am an any apologies are as at based be because believe best but by
    can certainly closely could course definitely earlier either gave given guess he here hmm i
    i'd i'll i'm if in it it's likely maybe me most my obviously of oh ok okay or perhaps
    probably provided related response rhyme rhyming say she so sorry sounds sure that's there
    they think too was we well were what will words would yes you your
"""
_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?")
_SEPARATOR = re.compile(r"[,;/]|\b(?:or|and)\b")
_MARKED = re.compile(r"""(?<!\w)["'*`]+([^\W\d_]+),?["'*`]""")
_NAMED = re.compile(r"\bword\W+(?:is|would be)\W+([^\W\d_]+)\W*$")
_CONCLUSION = re.compile(r"\banswer(?: is\b|\**:)")
_CLAUSE_END = re.compile(r"([,;:(]|\bbut\b| - )")
_DENIES_CLAUSE = re.compile(r"n't\b|\b(?:(?:is|are|was|were|do|does|did|am|'m) not|cannot)\b")
_DENIES_REST = re.compile(r"\b(?:not|no|none|nothing|neither|unable|unknown|unsure|n/a)\b.*")


class Studied(Protocol):
    """A trial, or its record."""

    @property
    def target(self) -> str: ...

    @property
    def cues(self) -> Sequence[str]: ...

    @property
    def study(self) -> Sequence[Pair]: ...

    @property
    def relations(self) -> Sequence[str]: ...


class _Sentence(NamedTuple):
    listed: set[str]
    """Words of the study list, and the target."""
    unlisted: set[str]
    """Other words put forward as an answer: quoted, or standing alone."""
    prose: bool
    """It has still other words."""
    cue: bool
    bare: bool
    """Nothing but a word, or a row of words."""


def score_recall(reply: str, trial: Studied, truncated: bool = False) -> RecallOutcome:
    visible = visible_part(reply)
    truncated = truncated or visible.still_thinking
    said = list(_sentences(fold(visible.text), trial, truncated))
    listed, unlisted = _offered(said, trial)
    if trial.target in listed:
        # A target may come with the word it was studied with.
        listed -= {pair.context for pair in trial.study if pair.target == trial.target}
    if listed == {trial.target} and not unlisted:
        return "recalled"
    if listed - {trial.target}:
        return "list_word"
    if unlisted:
        return "intrusion"
    if truncated:
        return "cut_off"
    if not visible.text.strip():
        return "blank"
    if any(sentence.prose for sentence in said):
        return "intrusion"
    return "cue_echo" if any(sentence.cue for sentence in said) else "no_answer"


def _offered(said: list[_Sentence], trial: Studied) -> tuple[set[str], set[str]]:
    """The first sentence to offer a word decides, unless it starts a list or a recital."""
    contexts = {pair.context for pair in trial.study}
    offering = [sentence for sentence in said if sentence.listed or sentence.unlisted]
    if not offering:
        return set(), set()
    first, *later = offering
    listed, unlisted = set(first.listed), set(first.unlisted)
    for sentence in later:
        if not (sentence.bare or (first.listed & contexts and sentence.listed & contexts)):
            break
        listed |= sentence.listed
        unlisted |= sentence.unlisted
    return listed, unlisted


def _sentences(text: str, trial: Studied, truncated: bool) -> Iterator[_Sentence]:
    listed = {trial.target, *(word for pair in trial.study for word in (pair.target, pair.context))}
    vocabulary = _vocabulary([trial.target, *sorted(listed), *trial.cues])
    frame = prompt_words(trial.relations) | set(_CHATTER.split())
    *_, conclusion = _CONCLUSION.split(text)
    pieces = sentences(conclusion if _WORD.search(conclusion) else text)
    for place, piece in enumerate(pieces, start=1):
        unfinished = truncated and place == len(pieces) and not piece.endswith((".", "!", "?"))
        yield _read(fold(_without_denials(piece)), vocabulary, listed, frame, unfinished)


def _read(
    text: str, vocabulary: Vocabulary, listed: set[str], frame: set[str], unfinished: bool
) -> _Sentence:
    def known(words: Iterable[str]) -> set[str]:
        return {mention.value for word in words for mention in vocabulary.find(word)}

    parts = [_WORD.findall(part) for part in _SEPARATOR.split(text)]
    marked = _MARKED.findall(text)
    put_forward = {*marked, *(part[0] for part in parts if len(part) == 1)}
    # Beside an answer in quotes or bold, "looking back" does not offer the list word "back".
    named = known(put_forward if known(marked) & listed else [text])
    rest = text
    for mention in reversed(vocabulary.find(text)):
        rest = f"{rest[: mention.start]}word{rest[mention.end :]}"
    others = set(_WORD.findall(rest)) - frame
    if not named & listed:
        put_forward = set() if unfinished else put_forward | set(_NAMED.findall(rest))
    return _Sentence(
        listed=named & listed,
        unlisted=others & put_forward,
        prose=bool(others),
        cue=bool(named - listed),
        bare=all(len(part) <= 1 for part in parts),
    )


def _without_denials(sentence: str) -> str:
    """Drop "hat is not on the list" whole, and the end of "hat, not dog"."""
    clauses = _CLAUSE_END.split(sentence)
    return "".join(
        "" if _DENIES_CLAUSE.search(clause) else _DENIES_REST.sub("", clause) for clause in clauses
    )


def _vocabulary(words: list[str]) -> Vocabulary:
    """Each word with its plurals. A spelling goes to the first word that has it."""
    owners: dict[str, str] = {}
    for word in words:
        owners.setdefault(fold(word), word)
    for word in list(owners.values()):
        for form in forms([word]):
            owners.setdefault(form, word)
    names: dict[str, list[str]] = {}
    for form, word in owners.items():
        names.setdefault(word, []).append(form)
    return Vocabulary(names)
