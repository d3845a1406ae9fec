"""Wrong answers with their threads, rebuilt from the plan and cut down to what explains them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.messages import user_turns
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Content, Probe
from handover_audit.datasets_gen.rendering import sheet_text
from handover_audit.datasets_gen.threads import Fact, Statement
from handover_audit.datasets_gen.tokens import estimate_tokens
from handover_audit.scorers.cells import gets_verdict
from handover_audit.scorers.outcomes import UNSETTLED, Outcome
from handover_audit.scorers.records import Record, grouped, measured
from handover_audit.text.words import fold

MOST_FAILURES = 8
_QUICK_TO_REBUILD = 40_000  # tokens
_WHOLE_THREAD = 9
_LATEST_VERSIONS = 4
_LATEST_BEARING = 12
_FILLER_CHARACTERS = 140
_REPLY_CHARACTERS = 500

_UNSHOWN: dict[str, object] = {"raw_reply": None, "reasoning": None, "tool_calls": []}

Kind = Literal["current", "older", "other", "filler", "left_out", "sheet"]


class Line(NamedTuple):
    kind: Kind
    text: str
    given: bool = False
    """It holds the value that the reply gave."""
    size: int = 0
    """The text is only a part: of this many tokens of filler, or this many lines of a sheet."""
    bears: bool = False
    """It is no version of the asked fact, and is needed to tell which one stands."""


@dataclass(frozen=True)
class FailingThread:
    record: Record
    """Its reply is None where it might quote the user's own filler."""
    lines: tuple[Line, ...]
    question: str


def failing_threads(
    plan: Plan, records: list[Record], show_filler: bool = False
) -> list[FailingThread]:
    """A few wrong answers, as unlike each other as can be. Records of another plan are skipped."""
    private = plan.private and not show_filler
    failures: list[FailingThread] = []
    for record in _varied(records):
        if plan.options.transcripts:
            failures += _of_a_transcript(plan, record, show_filler)
        elif probe := probe_of(plan, record):
            content = probe.content()
            reply = _clipped(record.reply or "", _REPLY_CHARACTERS)
            thread = list(_thread(record, probe, content))
            could_quote = private and any(line.kind == "filler" for line in thread)
            withheld = could_quote and not _adds_no_words(record, probe, content)
            failures.append(
                FailingThread(
                    record.model_copy(update={"reply": None if withheld else reply} | _UNSHOWN),
                    (*_shortened(thread, private), *_inserted(plan, probe, content)),
                    probe.question,
                )
            )
    return failures


def _of_a_transcript(plan: Plan, record: Record, quote: bool) -> Iterator[FailingThread]:
    """All of it is the user's own text, labels too, so unless they ask it is only pointed to."""
    transcripts = plan.designs[0].transcripts
    assert transcripts
    # Slices, since the file may have grown shorter.
    rows = transcripts.conversations[record.thread_index : record.thread_index + 1]
    for row in (row for its in rows for row in its[record.number : record.number + 1]):
        if (row.question, row.label.answer) != (record.question, record.answer):
            return  # The file has been edited since.
        lines = [Line("left_out", f"{row.place} of {Path(transcripts.path).name}")]
        if quote:
            said = row.history[-_WHOLE_THREAD:]
            lines += [
                Line("other", _clipped(f"{m['role']}: {m['content']}", _REPLY_CHARACTERS))
                for m in said
            ]
        hidden = {"reply": None, "value": None, "answer": "the row's answer"}
        shown = {"reply": _clipped(record.reply or "", _REPLY_CHARACTERS)} if quote else hidden
        yield FailingThread(
            record.model_copy(update=shown | _UNSHOWN), tuple(lines), row.question * quote
        )


def _varied(records: list[Record]) -> list[Record]:
    wrong = [
        record
        for record in measured(records)
        if record.in_a_cell
        and record.correct is False
        and record.outcome not in UNSETTLED
        and gets_verdict(record.measurement, record.variant, record.arm)
    ]
    kinds = grouped(wrong, lambda r: (r.measurement, r.variant, r.arm, r.outcome))
    picked: list[Record] = []
    seen: Counter[object] = Counter()

    def likeness(key: tuple[str, str, str, Outcome | None]) -> tuple[int, ...]:
        name, _, arm, outcome = key
        repeats = seen[name, arm] + seen[name, outcome] + seen[arm] // 3 + (arm != BASELINE)
        return seen[name], repeats, seen[outcome], -len(kinds[key])

    while kinds and len(picked) < MOST_FAILURES:
        key = min(kinds, key=likeness)
        alike = kinds.pop(key)
        short = [record for record in alike if record.estimated_tokens <= _QUICK_TO_REBUILD]
        at_commonest_level = max(grouped(short or alike, lambda r: r.level).values(), key=len)
        record = min(at_commonest_level, key=lambda r: (seen[r.thread], r.thread_index, r.id))
        name, _, arm, outcome = key
        seen.update([name, arm, outcome, (name, arm), (name, outcome), record.thread])
        picked.append(record)
    return sorted(picked, key=lambda record: MEASUREMENTS.place(record.measurement))


def probe_of(plan: Plan, record: Record) -> Probe | None:
    """Not by its id, which changes when an alias is corrected."""
    asked = attrgetter("condition", "thread_index", "number", "subject", "answer")
    return next((p for p in _candidates(plan, record) if asked(p) == asked(record)), None)


def _candidates(plan: Plan, record: Record) -> Iterator[Probe]:
    """Generates one thread only, even at a level that a limit search added to the plan's."""
    index, measurement = record.thread_index, MEASUREMENTS[record.measurement]
    for planned in (each for each in plan.designs if each.measurement == record.measurement):
        design = replace(planned, conditions=((record.variant, record.level),), threads=index + 1)
        if record.purpose == "search":
            design = measurement.alone(design, record.variant, record.level)
        if plan.options.dataset:
            yield from replace(plan, designs=(design,), arms=(record.arm,)).probes()
        else:
            for thread in measurement.threads(design, index):
                yield from plan.probes_of(design, index, thread, [record.arm])


def _thread(record: Record, probe: Probe, content: Content) -> Iterator[Line]:
    """The statements and the filler between them, without the assistant's acknowledgements."""
    stated = {each.text for each in content.statements}
    turns = user_turns(content.messages)
    # The user's request and the call before a fact's tool result are no filler.
    turns = [turn[2:] if turn[2:] and turn[2]["content"] in stated else turn for turn in turns]
    text = "\n".join(message["content"] for turn in turns for message in turn)
    text = text.removesuffix(probe.question).rstrip().removesuffix(content.insert.rstrip())
    asked, said = Fact(probe.subject, probe.attribute), content.statements
    versions = {n for n, each in enumerate(said) if each.fact == asked and each.asserts}
    current = max(versions, key=lambda n: (said[n].date or "", n), default=None)
    is_fact = probe.scoring != "choice"
    if is_fact and current is not None and (said[current].value or "") != probe.answer:
        current = None  # It has followed another fact since.
    linked = _linked(asked, said)
    sources = [
        n
        for n, each in enumerate(said)
        if record.value
        and each.value == record.value
        and (each.fact == asked) == (record.outcome == "stale")
    ]
    at = 0
    for n, each in enumerate(said):
        start = max(at, text.find(each.text, at))
        yield from _filler(text[at:start])
        kind: Kind = "current" if n == current else "older" if n in versions else "other"
        remark = f" Assistant: {each.reply}" if each.value and each.value in each.reply else ""
        bears = kind == "other" and each.fact in linked
        shown = each.text + remark * (each.kind == "mention")
        yield Line(kind, shown, given=[n] == sources[-1:], bears=bears)
        at = start + len(each.text) + (len(each.reply) + 1 if each.reply else 0)
    yield from _filler(text[at:])


def _linked(asked: Fact, said: Sequence[Statement]) -> set[Fact]:
    """The asked fact, and those that statements about two subjects connect with it."""
    pairs = [{each.fact, Fact(each.other, each.fact.attribute)} for each in said if each.other]
    linked = {asked}
    while more := [pair for pair in pairs if len(pair & linked) == 1]:
        linked = linked.union(*more)
    return linked


def _filler(text: str) -> Iterator[Line]:
    if text := text.strip():
        yield Line("filler", _clipped(text, _FILLER_CHARACTERS), size=estimate_tokens(text))


def _shortened(lines: Sequence[Line], private: bool) -> Iterator[Line]:
    versions = [n for n, line in enumerate(lines) if line.kind in ("current", "older")]
    kept = {*versions[:1], *versions[-_LATEST_VERSIONS:]}
    kept |= {*[n for n, line in enumerate(lines) if line.bears][-_LATEST_BEARING:]}
    kept |= {n for n, line in enumerate(lines) if line.given or line.kind in ("current", "filler")}
    kept |= {n + step for n in versions[-1:] for step in (-1, 1)}
    # A note that one line is missing is as long as the line.
    kept |= {n for n in range(len(lines)) if {n - 1, n + 1} <= {-1, *kept, len(lines)}}
    whole = len(lines) <= _WHOLE_THREAD
    for keep, group in groupby(enumerate(lines), key=lambda item: whole or item[0] in kept):
        run = [line for _, line in group]
        if not keep:
            older = sum(line.kind == "older" for line in run)
            among = f", {older:,} of them about the asked fact" if older else ""
            yield Line("left_out", f"{len(run):,} more statements{among}")
        else:
            yield from (
                line._replace(text="") if private and line.kind == "filler" else line
                for line in run
            )


def _inserted(plan: Plan, probe: Probe, content: Content) -> Iterator[Line]:
    arm = ARMS[probe.arm]
    if arm.reads_memory:
        yield Line("left_out", "none of this was in the prompt: its facts were in the memory")
    elif arm.at_run_time:
        yield Line("left_out", f"the {arm.short} arm's text, which was made during the run")
    elif content.insert and not arm.perfect_record:
        yield Line("left_out", f"the {arm.short}: {arm.adds.lower().rstrip('.')}")
    elif content.insert:
        asked = Fact(probe.subject, probe.attribute)
        facts = {fact: value for fact, value in content.facts.items() if fact == asked}
        if facts:
            yield Line("sheet", sheet_text(plan.scenario, facts), size=len(content.facts))
        else:
            yield Line("left_out", "the sheet, which has no line on what is asked")


def _adds_no_words(record: Record, probe: Probe, content: Content) -> bool:
    """A reply can paraphrase filler as well as quote it, so any word from elsewhere counts."""
    public = [probe.question, probe.answer_prefix, *probe.choices]
    public += [statement.text for statement in content.statements]
    return _words(record.reply or "") <= _words("\n".join(public))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", fold(text)))


def _clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most].rstrip()}…"
