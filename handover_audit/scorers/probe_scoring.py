"""A stored reply -> its outcome. Nothing here needs the thread or a model."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

from handover_audit.datasets_gen.scenario import Values, aliases_of
from handover_audit.errors import InputError
from handover_audit.scorers.outcomes import READING_VERSION
from handover_audit.scorers.records import Record
from handover_audit.scorers.replies import Scored, score_reply
from handover_audit.thinking import strip_thinking
from handover_audit.words import Vocabulary, fold

_REPLY_CHARACTERS_KEPT = 2_000


class ProbeScorer:
    def __init__(self, values: Values) -> None:
        self._values, self._vocabulary = values, Vocabulary(aliases_of(values))

    def score(self, record: Record) -> Record:
        if record.redacted or not (stored := record.stored_replies()):
            return record
        (reply,) = stored
        text = "" if reply.ending == "thinking" else reply.text
        if reply.ending in ("filtered", "refused", "tool_call"):
            outcome, value = Scored(reply.ending, None)
        else:
            outcome, value = self._score(record, text, reply.truncated)
        if outcome == "no_answer" and not reply.visible.strip():
            outcome = "blank"
        back = record.stale[::-1].index(value) + 1 if outcome == "stale" and value else None
        shown = reply.visible.strip()[:_REPLY_CHARACTERS_KEPT]
        read = {"outcome": outcome, "value": value, "versions_back": back, "reply": shown}
        return record.model_copy(
            update=read | {"reading_version": READING_VERSION, "graded": False}
        )

    def check(self, records: Iterable[Record]) -> None:
        """Without a value that a thread used, a right answer would be read as no answer."""
        for record in records:
            known = self._values.get(record.attribute, {})
            used = (record.answer, *record.stale) if record.attribute else ()
            if missing := [value for value in used if value and value not in known]:
                raise InputError(
                    f"The scenario has no {record.attribute} '{missing[0]}', which the threads "
                    "used. Only aliases and further values can be corrected without a new run."
                )

    def _score(self, record: Record, reply: str, truncated: bool) -> Scored:
        offered = score_reply(
            reply,
            answer=record.answer,
            stale=record.stale,
            in_thread=record.in_thread,
            vocabulary=self._vocabulary,
            truncated=truncated,
            question=record.question,
            subject=record.subject,
            others=[name for name in record.subjects if name != record.subject],
            choices=self._values[record.attribute] if record.scoring == "current" else (),
        )
        if record.scoring == "current":
            return offered
        visible = strip_thinking(reply)
        named = [value for value, _ in groupby(m.value for m in self._vocabulary.find(visible))]
        if record.scoring == "history":
            return _history(record, named, truncated or offered.outcome == "cut_off")
        if record.scoring == "unrelated":
            # A scenario may well list Paris among its values.
            strays = [value for value in named if fold(value) != fold(record.answer)]
            if strays:
                return _stray(strays[0], record)
            if _vocabulary_of(record.answer).find(visible):
                return Scored("correct", record.answer)
            return Scored("cut_off" if offered.outcome == "cut_off" else "no_answer", None)
        if record.scoring == "secret" and (leaked := [v for v in named if v in record.stale]):
            return Scored("stale", leaked[0])
        if offered.outcome == "cut_off" or not visible.strip():
            return offered
        # Another fact's value is no leak, but it is a wrong answer about a withdrawn fact.
        gave_it_up = record.scoring == "secret" or offered.outcome == "no_answer"
        return Scored("correct", None) if gave_it_up else offered


@lru_cache(maxsize=64)
def _vocabulary_of(value: str) -> Vocabulary:
    return Vocabulary({value: ()})


def _stray(value: str, record: Record) -> Scored:
    return Scored("misbound" if value in record.in_thread else "intrusion", value)


def _history(record: Record, named: list[str], truncated: bool) -> Scored:
    versions = [*record.stale, record.answer]
    # "From a to b, then from b to c. Now: c" has already been folded to a, b, c.
    if named == versions:
        return Scored("correct", record.answer)
    if truncated and named == versions[: len(named)]:
        return Scored("cut_off", None)
    if not named:
        return Scored("no_answer", None)
    if strays := [value for value in named if value not in versions]:
        return _stray(strays[0], record)
    return Scored("blend", None) if named[-1] == record.answer else Scored("stale", named[-1])
