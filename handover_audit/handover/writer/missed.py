"""Which facts a message may have changed although the model did not say so."""

import re
from collections.abc import Iterator

from handover_audit.handover.changes import Key
from handover_audit.handover.writer.checks import Verdict, is_short_for
from handover_audit.handover.writer.context import WriterContext, is_question, is_yes_or_no
from handover_audit.text.cues import cue
from handover_audit.text.dates import anchored, in_digits, relative_phrases
from handover_audit.text.values import values_found
from handover_audit.text.words import fold


def close_facts(context: WriterContext, verdicts: list[Verdict]) -> Iterator[Key]:
    """The facts that the message comes close to, and that the reply does not account for."""
    yield from _namesakes(context, verdicts)
    # An assistant lists and offers many things that are nobody's fact.
    if context.message.role == "assistant" and not context.named(context.message.text):
        return
    about = {sentence: context.about(sentence) for sentence in context.sentences}
    for key in context.concerned:
        sentences = [sentence for sentence, subjects in about.items() if key[0] in subjects]
        if sentences and _is_close(context, key, sentences, verdicts):
            yield key


def _namesakes(context: WriterContext, verdicts: list[Verdict]) -> Iterator[Key]:
    """A new "Ravi" may be the sheet's "Ravi Rao", or the other way round."""
    for name, attribute in {verdict.key for verdict in verdicts}.difference(context.keys):
        for key in context.keys:
            alike = is_short_for(name, key[0]) or is_short_for(key[0], name)
            if key[1] == attribute and alike:
                yield key


def _is_close(
    context: WriterContext, key: Key, sentences: list[str], verdicts: list[Verdict]
) -> bool:
    attribute, held = context.tracked[key[1]], context.sheet.values(*key)
    claimed = {each.value for each in verdicts if each.confirmed}
    own = {each.value for each in verdicts if each.confirmed and each.key == key}
    if own.difference(held) and not attribute.several:
        return False
    if _offers_another_value(context, key, sentences, {*held, *claimed}):
        return True
    # To ask about a fact does not change it.
    stated = "\n".join(sentence for sentence in sentences if not is_question(sentence))
    if any(attribute.gives(value, stated) for value in set(held) - claimed):
        return True
    speaks_of_change = not claimed and cue("changed", "ended").search(fold(stated))
    # A new "appointment time" accounts for the word that it shares with "appointment date".
    taken = [
        stem for v in verdicts if v.key[1] != key[1] for stem in context.tracked[v.key[1]].stems
    ]
    return bool(speaks_of_change) or (not own and attribute.is_named_in(stated, besides=taken))


def _offers_another_value(
    context: WriterContext, key: Key, sentences: list[str], explained: set[str]
) -> bool:
    """One that the attribute lists or has had, or else one of the same shape as the fact's."""
    attribute, sheet, text = context.tracked[key[1]], context.sheet, "\n".join(sentences)
    past = {change.value for change in sheet.history if change.attribute == key[1] and change.value}
    known = {*attribute.listed_in(text), *values_found(past.difference(attribute.listed), text)}
    if any(not is_yes_or_no(value) for value in known - explained):
        return True
    if attribute.listed:
        return False
    days = {phrase: anchored(phrase, context.message.at) for phrase in relative_phrases(text)}
    dated = [phrase for phrase, day in days.items() if any(day in each for each in explained)]
    others = [sheet.facts[other] for other in context.keys if other[0] == key[0]]
    rest = _rest(text, {*explained, *dated, *others, *context.named(text), attribute.name})
    return bool(_shapes(in_digits(sheet.facts[key])) & _shapes(rest))


def _rest(lines: str, explained: set[str]) -> str:
    """The lines without those words, and without the capital that opens each."""
    words = set(re.findall(r"\w+", fold(" ".join(explained))))
    rest = re.sub(r"(?m)^[^\w\n]*\w", lambda start: start[0].lower(), lines)
    return re.sub(r"\w+", lambda word: "" if fold(word[0]) in words else word[0], rest)


def _shapes(text: str) -> set[str]:
    """Whether it holds a name, and whether a number or a date."""
    names = {"name" for word in re.findall(r"\w\w+", text) if word[0].isupper()}
    return names | {"number"} if re.search(r"\d", text) or relative_phrases(text) else names
