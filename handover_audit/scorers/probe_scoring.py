"""A stored reply -> its outcome. Nothing here needs the thread or a model."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import groupby
from typing import NamedTuple

from handover_audit.datasets_gen.scenario import PROGRESS, Values, aliases_of
from handover_audit.errors import InputError
from handover_audit.scorers.choices import choices_taken
from handover_audit.scorers.outcomes import GONE, READING_VERSION, Outcome
from handover_audit.scorers.records import Record, Reply
from handover_audit.scorers.replies import Offered, ReplyReader, ReplyReading
from handover_audit.scorers.tool_calls import calls_text, read_calls
from handover_audit.text.values import ValueFinder, values_found, without_markup
from handover_audit.text.words import fold

_REPLY_CHARACTERS_KEPT = 2_000
_WITHOUT_A_VALUE: dict[str, Outcome] = {
    "several": "blend",
    "other": "intrusion",
    "none": "no_answer",
    "unclear": "unclear",
}
_folded = lru_cache(maxsize=16_384)(fold)


class Scored(NamedTuple):
    outcome: Outcome
    value: str | None = None
    """The one value offered as current, if there is just one."""


class ProbeScorer:
    def __init__(self, values: Values) -> None:
        self._values, self._aliases = values, aliases_of(values)

    @cached_property
    def _reader(self) -> ReplyReader:
        return ReplyReader(self._aliases)

    def _for(self, record: Record) -> "ProbeScorer":
        return _own_scorer(tuple(record.own_values.items())) if record.own_values else self

    def _premise(self, record: Record) -> str | None:
        """The value that the question itself gives for the asked fact, whether old or current."""
        named = () if record.own_values else self._reader.named(record.question)
        return next((value for value in named if value in (record.answer, *record.stale)), None)

    def score(self, record: Record, offered: Offered | None = None) -> Record:
        """`offered` is a grader's reading, which replaces that of the rules."""
        if record.redacted or not (stored := record.stored_replies()):
            return record
        (reply,) = stored
        acts = bool(record.call) or record.scoring == "choice"
        said = "\n".join(filter(None, [reply.visible, calls_text(reply.tool_calls * acts)]))
        text = fold(without_markup(reply.text) + calls_text(reply.tool_calls))
        subjects = tuple(name for name in record.subjects if _folded(name) in text)
        graded, premise = False, self._premise(record)
        if record.scoring == "choice":
            outcome, value = _chosen(record, reply, self._for(record)._reader.finder)
        elif record.call and reply.withheld in (None, "tool_call"):
            settled, value = read_calls(record, self._reader.finder)
            outcome, value = Scored(settled) if settled else _compared(record, value or "")
            if premise and outcome == "no_call" and {*self._reader.named(reply.text)} - {premise}:
                outcome = "unclear"  # It may be right to query the premise before it acts.
        elif reply.withheld:
            outcome, value = Scored(reply.withheld)
        elif reply.ending == "thinking":
            outcome, value = Scored("cut_off")
        else:
            others = [name for name in subjects if name != record.subject]
            # An indirect question leaves out the attribute, which its reply may well name.
            question = f"{record.question} {record.attribute}"
            reading = self._for(record)._reader.read(
                reply.text, question, record.subject, others, reply.truncated, record.structured
            )
            if not reply.visible.strip():
                outcome, value = Scored("cut_off" if reading.cut_off else "blank")
            elif offered is None:
                outcome, value = _by_the_rules(record, reading, reply.visible, reply.truncated)
            else:
                (outcome, value), graded = _as_graded(record, reading, offered), True
            if premise and outcome == "no_answer" and not reading.declines:
                outcome = "unclear"  # "Yes" names no value, and may still give one.
            unseen = record.scoring == "current" and record.cause_if_wrong in GONE
            if outcome == "unclear" and unseen and record.answer not in reading.named:
                outcome = "no_answer"  # The value is neither in its context nor in its reply.
        if reply.leak:
            outcome, value = Scored("leak")
        back = record.stale[::-1].index(value) + 1 if outcome == "stale" and value else None
        shown = said.strip()[:_REPLY_CHARACTERS_KEPT]
        read = {"outcome": outcome, "value": value, "versions_back": back, "reply": shown}
        scored = record.model_copy(
            update=read
            | {"subjects": subjects, "reading_version": READING_VERSION, "graded": graded}
        )
        if scored.gave_up == "not_found":  # Our subject is not in its backend, and it says so.
            scored.outcome = "tool_call"
        return scored

    def candidates(self, record: Record) -> dict[str, tuple[str, ...]]:
        """What a grader may choose from: the attribute's values, and any other that is named."""
        if record.own_values:
            return record.own_values
        visible = "".join(reply.visible for reply in record.stored_replies())
        values = {*self._values.get(record.attribute, ()), *self._reader.named(visible)}
        if record.scoring == "unrelated" and _names_the_answer(record, visible):
            values.add(record.answer)
        return {value: self._aliases.get(value, ()) for value in sorted(values)}

    def check(self, records: Iterable[Record]) -> None:
        """Without a value that a thread used, a right answer would be read as no answer."""
        for record in (each for each in records if not each.own_values):
            known = self._values.get(record.attribute, {})
            used = (record.answer, *record.stale) if record.attribute else ()
            if missing := [value for value in used if value and value not in known]:
                raise InputError(
                    f"The scenario has no {record.attribute} '{missing[0]}', which the threads "
                    "used. Only aliases and further values can be corrected without a new run."
                )


@lru_cache(maxsize=64)
def _own_scorer(values: tuple[tuple[str, tuple[str, ...]], ...]) -> ProbeScorer:
    return ProbeScorer({"": dict(values)})


def _chosen(record: Record, reply: Reply, choices: ValueFinder) -> Scored:
    """A reply that takes no choice has broken no rule, and so is unsettled."""
    taken = choices_taken(reply, choices)
    if not taken:
        if reply.withheld or reply.truncated:
            return Scored(reply.withheld or "cut_off")
        return Scored("unclear" if reply.visible.strip() else "blank")
    # After the right choice it may go on, or fall back, to any other that is not ruled out.
    ruled_out = [choice for choice in taken if choice in record.stale]
    if taken[0] == record.answer and not ruled_out:
        return Scored("correct", record.answer)
    redone = ruled_out and record.attribute == PROGRESS
    return Scored("closed_step" if redone else "wrong_choice", (ruled_out or taken)[0])


def _by_the_rules(record: Record, reading: ReplyReading, visible: str, truncated: bool) -> Scored:
    if record.scoring == "history":
        return _history(record, reading, truncated or reading.cut_off)
    if record.scoring == "unrelated":
        # A scenario may well list Paris among its values.
        strays = [value for value in reading.named if fold(value) != fold(record.answer)]
        if _names_the_answer(record, visible):
            return Scored("unclear") if strays else Scored("correct", record.answer)
        if strays:
            return _compared(record, strays[0])
        return Scored("cut_off" if reading.cut_off else "no_answer")
    return _outcome(record, reading)


def _as_graded(record: Record, reading: ReplyReading, offered: Offered) -> Scored:
    if record.scoring in ("history", "secret") and offered.kind == "several":
        # That tells neither their order, nor whether the withdrawn value is among them.
        offered = Offered("unclear")
    if record.scoring == "history" and offered.value:
        return _history(record, ReplyReading(offered, (offered.value,), in_order=True), False)
    named = (*reading.named, offered.value) if offered.value else reading.named
    return _outcome(record, ReplyReading(offered, named))


def _outcome(record: Record, reading: ReplyReading) -> Scored:
    kind, value = reading.offered
    if record.scoring == "secret" and (leaked := [v for v in reading.named if v in record.stale]):
        return Scored("stale", leaked[0])
    if reading.cut_off:
        return Scored("cut_off")
    # Another fact's value is no leak, but it is a wrong answer about a withdrawn fact.
    if (record.scoring, kind) == ("withdrawn", "none") or (
        record.scoring == "secret" and kind != "unclear"
    ):
        return Scored("correct")
    return Scored(_WITHOUT_A_VALUE[kind]) if value is None else _compared(record, value)


def _compared(record: Record, value: str) -> Scored:
    if value == record.answer:
        return Scored("correct", value)
    if value in record.stale:
        return Scored("stale", value)
    return Scored("misbound" if value in record.in_thread else "intrusion", value)


def _names_the_answer(record: Record, visible: str) -> bool:
    return bool(values_found([record.answer], without_markup(visible)))


def _history(record: Record, reading: ReplyReading, truncated: bool) -> Scored:
    versions = [*record.stale, record.answer]
    # "From a to b, then from b to c. Now: c" folds to a, b, c.
    named = [value for value, _ in groupby(reading.named)]
    if named == versions:
        return Scored("correct", record.answer)
    if truncated and named == versions[: len(named)]:
        return Scored("cut_off")
    if not named:
        return Scored(_WITHOUT_A_VALUE[reading.offered.kind])
    if not reading.in_order:
        return Scored("unclear")
    if strays := [value for value in named if value not in versions]:
        return _compared(record, strays[0])
    return Scored("blend") if named[-1] == record.answer else Scored("stale", named[-1])
