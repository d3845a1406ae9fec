"""What stands in the text that a system showed its model: of the asked fact, and of the history."""

import html
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.datasets_gen.threads import Fact
from handover_audit.scorers.outcomes import Cause
from handover_audit.text.sentences import sentences
from handover_audit.text.values import ValueFinder

_ESCAPE = re.compile(r'\\+(?:u([0-9a-fA-F]{4})|([nt])|(?=["\']))')
_RECORD_OR_SEMICOLON = re.compile(r"(\{[^{}]{0,300}\})|;\s|\{")
_CLAUSE_END = re.compile(r",\s| (?:and|but|while|whereas) |\|")
_LONGEST_REMEMBERED = 500
_MERE_MENTION = 3
"""A passage of no more words, such as a heading or a call's argument, can hide no value."""


class _Found(NamedTuple):
    versions: list[tuple[str, str]]
    """Each version that is there, with its passage, in the order shown."""
    doubtful: set[str]
    """Versions that may be there."""
    strays: set[str]
    """Other values that are plainly given as the asked fact's."""
    unread: bool
    """Something is said of the subject in words that we do not know."""

    @property
    def values(self) -> set[str]:
        return {value for value, _ in self.versions}


def cause_if_wrong(
    prompt: Prompt, context: str, reply: str, asked_before: Sequence[str] = ()
) -> Cause:
    """A value counts where it is said of the asked fact, since others may have had it too.

    `asked_before` holds the conversation's earlier questions.
    """
    probe = prompt.probe
    if probe.scoring not in ("current", "withdrawn"):
        return "unknown"
    shown = _words(context)
    if _words(probe.question) not in shown and any(_words(q) in shown for q in asked_before):
        return "earlier_question"
    finder, text = _VersionFinder(prompt), _before_the_reply(prompt, context, reply)
    found = finder.through(text)
    # The thread itself may give a value only by a tie, a relation or a paraphrase.
    said = finder.through("\n".join(finder.about_the_facts))
    fact = Fact(probe.subject, probe.attribute)
    # Only where the subject is given a rival value could another conversation's be the cause.
    strays = found.strays - said.strays
    if (strays or len(found.values) > 1) and _has_strangers(prompt, text):
        return "leaked"
    if strays:
        return "misfiled" if strays <= set(prompt.content.in_thread) else "invented"
    own = [each for each in prompt.content.statements if each.fact == fact]
    if probe.scoring == "withdrawn":
        if own and found.versions and _words(own[-1].text) in shown:
            return "crowded"
        return "reverted" if found.versions and not found.unread else "unknown"
    if probe.answer in found.values:
        # Dates, ties or plans decide which value stands, and a summary may have dropped them.
        if any(each.date or not each.asserts for each in prompt.content.statements):
            return _of_the_reader(found) if all(each.text in text for each in own) else "unknown"
        return _with_the_current_value(prompt, found)
    if found.unread or probe.answer in found.doubtful or (found.doubtful and not found.versions):
        return "unknown"
    if probe.answer not in said.values:
        return "unknown"
    return "reverted" if found.versions else "lost"


def _has_strangers(prompt: Prompt, text: str) -> bool:
    """Whether it gives a value to one of the scenario's subjects whom this thread never named."""
    if prompt.probe.own_values:
        return False
    subjects, values = _scenario_finders(prompt.scenario)
    named = subjects.named("\n".join(m["content"] for m in prompt.messages))
    if not (strangers := subjects.named(text) - named):
        return False
    return any(values.named(each) and strangers & subjects.named(each) for each in _passages(text))


def _passages(text: str) -> Iterator[str]:
    """Each JSON record whole, and the sentences between."""
    for piece in filter(None, _RECORD_OR_SEMICOLON.split(text)):
        yield from [piece] if piece.startswith("{") else sentences(piece)


@lru_cache(maxsize=4)
def _scenario_finders(scenario: Scenario) -> tuple[ValueFinder, ValueFinder]:
    everyone = (*scenario.subjects, *scenario.more_subjects)
    return ValueFinder(dict.fromkeys(everyone, ()), literal=True), ValueFinder(scenario.aliases)


def _with_the_current_value(prompt: Prompt, found: _Found) -> Cause:
    answer, (last_value, last) = prompt.probe.answer, found.versions[-1]
    current = [passage for value, passage in found.versions if value == answer]
    if last in current:
        # A value that came back may be there as its older self.
        returned = answer in prompt.probe.stale and len(found.values) > 1
        return "unknown" if returned else _of_the_reader(found)
    # An old value comes last. Only a date or a change of wording could mark it as old.
    alike = _words(last.replace(last_value, answer)) in map(_words, current)
    label, _, bare = last.rpartition(": ")
    quoted = any(bare.lstrip("-* ") in message["content"] for message in prompt.earlier)
    return "unordered" if alike or (quoted and not re.search(r"\d", label)) else "unknown"


def _of_the_reader(found: _Found) -> Cause:
    """The reader is blamed only if nothing that it was shown could have misled it."""
    old = len(found.values) > 1
    if found.unread or (found.doubtful - found.values and not old):
        return "unknown"
    return "crowded" if old else "misread"


def was_compacted(prompt: Prompt, context: str) -> bool | None:
    """Whether the asked fact's last change, or most of the turns since, is no longer shown as it
    was said. None for a fact that never changed."""
    fact = prompt.probe.subject, prompt.probe.attribute
    own = [each.text for each in prompt.content.statements if each.fact == fact and each.asserts]
    said = [m["content"] for m in prompt.earlier if m["role"] != "assistant"]
    if len(own) < 2 or own[-1] not in said:
        return None
    shown = _words(context)
    change, *since = (_words(text) in shown for text in said[-1 - said[::-1].index(own[-1]) :])
    return not change or 2 * sum(since) < len(since)


def _words(text: str) -> str:
    """So that no way of quoting or laying out a message passes for a change to it."""
    return " ".join(re.findall(r"\w+", html.unescape(_unescaped(text)).casefold()))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda m: chr(int(m[1], 16)) if m[1] else "\n" * bool(m[2]), text)


def _before_the_reply(prompt: Prompt, context: str, reply: str) -> str:
    """Without the question, or the reply that a stored history may already hold."""
    text = _unescaped(context)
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
        self._of_the_attribute = {*self._versions, *prompt.scenario.values.get(probe.attribute, ())}
        self._values = _finder(tuple((probe.own_values or prompt.scenario.aliases).items()))
        # A transcript's facts are labels, in words that its messages need not use.
        names = () if probe.own_values else tuple(dict.fromkeys((*content.subjects, probe.subject)))
        self._subjects = _finder(tuple((name, ()) for name in names), True) if names else None
        self._attribute = _finder(((probe.attribute or "?", ()),), True)
        asked = probe.subject, probe.attribute
        others = [each for each in content.statements if each.fact != asked]
        self._held = {(each.fact.subject, each.value) for each in others}
        statements = (text for each in content.statements for text in (each.text, each.reply))
        self.about_the_facts = [*statements] or [message["content"] for message in prompt.earlier]
        # What we said ourselves hides no value, however often it is quoted.
        self._known = [m["content"] for m in prompt.messages[:-1] if probe.subject in m["content"]]

    def through(self, text: str) -> _Found:
        if self._subjects is None:
            named = self._in_order(text)
            return _Found([(v, "") for v in named if v in self._versions], set(), set(), False)
        versions, doubtful, strays, unread = [], set[str](), set[str](), False
        last_named: set[str] = set()
        for passage, who in self._about_whom(text, self._subjects):
            values = dict.fromkeys(self._in_order(passage))
            for value in (each for each in values if each in self._of_the_attribute):
                ours = self._is_ours(value, passage, who, last_named)
                if value not in self._versions:
                    strays |= {value} if ours and who else set()
                elif ours:
                    versions.append((value, passage))
                elif ours is None:
                    doubtful.add(value)
            if self._subject in who and not values and len(passage.split()) > _MERE_MENTION:
                quoted = passage.endswith("?") or any(
                    _within(each, passage) for each in self._known
                )
                unread |= not quoted
            last_named = who or last_named
        return _Found(versions, doubtful, strays, unread)

    def _in_order(self, text: str) -> list[str]:
        find = _remembered_values if len(text) < _LONGEST_REMEMBERED else _values_in
        return find(self._values, text)

    def _about_whom(self, text: str, subjects: ValueFinder) -> Iterator[tuple[str, set[str]]]:
        for passage in _passages(text):
            if len(whole := subjects.named(passage)) < 2:
                yield passage, whole
                continue
            clauses = [(each, subjects.named(each)) for each in _CLAUSE_END.split(passage)]
            # "Ravi and Mei hold a kettle and a lamp" does not come apart.
            apart = all(len(who) < 2 and (not who or self._values.named(c)) for c, who in clauses)
            yield from clauses if apart else [(passage, whole)]

    def _is_ours(self, value: str, passage: str, named: set[str], last: set[str]) -> bool | None:
        """A passage that names nobody goes on from the last that did, as under a heading."""
        about = named or last
        if about == {self._subject}:
            ambiguous = (self._subject, value) in self._held and not self._attribute.named(passage)
            return None if ambiguous else True
        if self._subject in about:
            return None
        return False if named or any((who, value) in self._held for who in about) else None


def _within(message: str, passage: str) -> bool:
    """The passage may start with a speaker's label."""
    return passage.rpartition(": ")[2] in message


def _values_in(finder: ValueFinder, text: str) -> list[str]:
    return [each.value for each in finder.find(finder.spell(text))]


# The same sentences come back in every request that carries the conversation.
_remembered_values = lru_cache(maxsize=16_384)(_values_in)


@lru_cache(maxsize=64)
def _finder(names: tuple[tuple[str, Sequence[str]], ...], literal: bool = False) -> ValueFinder:
    return ValueFinder(dict(names), literal=literal)
