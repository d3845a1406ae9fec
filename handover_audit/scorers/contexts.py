"""Which versions of the asked fact stand in the text that a system showed its model."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from handover_audit.datasets_gen.probes import Prompt
from handover_audit.scorers.outcomes import Cause
from handover_audit.words import Vocabulary

_ESCAPE = re.compile(r'\\+(?:u([0-9a-fA-F]{4})|([nt])|(?=["\']))')
_RECORD = r"\{[^{}]{0,300}\}"
_SENTENCE = r"(?:[^\n.!?;{]|[.!?;](?!\s)|(?<=\b[A-Z][a-z])\.|(?<=\bMrs)\.)+[.!?;]?"
_PASSAGE = re.compile(f"{_RECORD}|{_SENTENCE}")
_CLAUSE_END = re.compile(r",\s| (?:and|but|while|whereas) |\|")
_MERE_MENTION = 3
"""A passage of no more words, such as a heading or a call's argument, can hide no value."""


def cause_if_wrong(prompt: Prompt, context: str, reply: str) -> Cause:
    """A value counts where it is said of the asked fact, since others may have had it too."""
    probe = prompt.probe
    if probe.scoring != "current":
        return "unknown"
    finder, text = _VersionFinder(prompt), _before_the_reply(prompt, context, reply)
    found, doubtful, unread = finder.through(text)
    current, old = probe.answer in found, bool(found - {probe.answer})
    if current:
        # A value that came back may be there as its older self.
        if (old and probe.answer in probe.stale) or (doubtful - found and not old):
            return "unknown"
        # Dates, ties or plans decide which value stands, and a summary may have dropped them.
        said = prompt.content.statements
        own = (each.text for each in said if each.fact == (probe.subject, probe.attribute))
        if any(each.date or not each.asserts for each in said) and not all(t in text for t in own):
            return "unknown"
        return "crowded" if old else "misread"
    if unread or probe.answer in doubtful or (doubtful and not old):
        return "unknown"
    # The thread itself may give the value only by a tie, a relation or a paraphrase.
    if probe.answer not in finder.through("\n".join(m["content"] for m in prompt.earlier))[0]:
        return "unknown"
    return "reverted" if old else "lost"


def _before_the_reply(prompt: Prompt, context: str, reply: str) -> str:
    """Without the question, or the reply that a stored history may already hold."""
    text = _ESCAPE.sub(lambda m: chr(int(m[1], 16)) if m[1] else "\n" * bool(m[2]), context)
    before, asked, after = text.rpartition(prompt.probe.question)
    if asked and reply.strip():
        head, found, tail = after.rpartition(reply.strip())
        # Memories may follow the question, and one of them may end as the reply does.
        after = "" if found and len((head + tail).split()) <= _MERE_MENTION else after
    return f"{before}\n{after}".replace(prompt.probe.question, "\n")


class _VersionFinder:
    def __init__(self, prompt: Prompt) -> None:
        probe, content = prompt.probe, prompt.content
        self._subject, self._versions = probe.subject, {probe.answer, *probe.stale}
        self._values = _vocabulary(tuple((probe.own_values or prompt.scenario.aliases).items()))
        # A transcript's facts are labels, in words that its messages need not use.
        names = () if probe.own_values else content.subjects
        self._subjects = _vocabulary(tuple((name, ()) for name in names)) if names else None
        self._attribute = _vocabulary(((probe.attribute or "?", ()),))
        asked = probe.subject, probe.attribute
        others = [each for each in content.statements if each.fact != asked]
        self._held = {(each.fact.subject, each.value) for each in others}
        # What we said ourselves hides no value, however often it is quoted.
        self._known = [m["content"] for m in prompt.messages[:-1] if probe.subject in m["content"]]

    def through(self, text: str) -> tuple[set[str], set[str], bool]:
        """The versions that are there, those that may be, and whether something is said of the
        subject in words that we do not know."""
        if self._subjects is None:
            return self._versions & {each.value for each in self._values.find(text)}, set(), False
        found, doubtful, unread = set[str](), set[str](), False
        last_named: set[str] = set()
        for passage, named in self._passages(text, self._subjects):
            values = {each.value for each in self._values.find(passage)}
            for value in values & self._versions:
                ours = self._is_ours(value, passage, named, last_named)
                (found if ours else doubtful if ours is None else set()).add(value)
            if self._subject in named and not values and len(passage.split()) > _MERE_MENTION:
                quoted = passage.endswith("?") or any(
                    _within(each, passage) for each in self._known
                )
                unread |= not quoted
            last_named = named or last_named
        return found, doubtful, unread

    def _passages(self, text: str, subjects: Vocabulary) -> Iterator[tuple[str, set[str]]]:
        def named(passage: str) -> set[str]:
            return {each.value for each in subjects.find(passage)}

        for passage in (match[0].strip() for match in _PASSAGE.finditer(text)):
            if len(whole := named(passage)) < 2:
                yield passage, whole
                continue
            clauses = [(each, named(each)) for each in _CLAUSE_END.split(passage)]
            # "Ravi and Mei hold a kettle and a lamp" does not come apart.
            apart = all(len(who) < 2 and (not who or self._values.find(c)) for c, who in clauses)
            yield from clauses if apart else [(passage, whole)]

    def _is_ours(self, value: str, passage: str, named: set[str], last: set[str]) -> bool | None:
        """A passage that names nobody goes on from the last that did, as under a heading."""
        about = named or last
        if about == {self._subject}:
            ambiguous = (self._subject, value) in self._held and not self._attribute.find(passage)
            return None if ambiguous else True
        if self._subject in about:
            return None
        return False if named or any((who, value) in self._held for who in about) else None


def _within(message: str, passage: str) -> bool:
    """The passage may start with a speaker's label."""
    return passage.rpartition(": ")[2] in message


@lru_cache(maxsize=64)
def _vocabulary(names: tuple[tuple[str, Sequence[str]], ...]) -> Vocabulary:
    return Vocabulary(dict(names))
