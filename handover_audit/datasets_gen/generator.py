"""Thread -> probes."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

from handover_audit.datasets_gen.actions import ACTION_CALL, ACTION_TOOL
from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.measurements.delay import MOST_OTHER_FACTS
from handover_audit.datasets_gen.probes import Content, Probe
from handover_audit.datasets_gen.rendering import frame_tokens, render, sheet_text, with_insert
from handover_audit.datasets_gen.threads import Fact, Gap, Question, Thread, mentioned, replay
from handover_audit.datasets_gen.tokens import estimate_tokens
from handover_audit.datasets_gen.tools import Tool, expected_call, tools_tokens
from handover_audit.handover.framing import fill

ANSWER_LABEL = "Answer:"


def probes_of(design: Design, index: int, thread: Thread, arms: Sequence[str]) -> Iterator[Probe]:
    name = f"{design.measurement}.{thread.name}.t{index}"
    versions, came_up = replay(thread.events), mentioned(thread.events)
    one_line, whole_sheet = _sheet_tokens(design, thread, versions)
    label = design.scenario.phrases.answer_label or ANSWER_LABEL
    measurement = MEASUREMENTS.get(design.measurement)  # A diagnosis's own probes have none.
    for question in thread.questions:
        fact = question.fact or Fact("", "")
        *stale, current = versions.get(fact, [question.answer])
        held = {*stale, current}
        stale = [*dict.fromkeys(v for v in came_up.get(fact, ()) if v not in held), *stale]
        ranked = question.scoring == "current" and not question.free_text
        groups, prefix, call = {}, "", None
        if given := question.label:
            stale, current, choices = [*given.stale], given.answer, tuple(given.values)
        else:
            groups = _groups(design, fact.attribute) if question.fact else {}
            choices = _choices(design, fact.attribute) if ranked else ()
        if ranked and question.names_subject and not given:
            prefix = fill(
                design.scenario.attribute(fact.attribute).wording.answer, **fact._asdict()
            )
        if design.tools and question.scoring in ("current", "withdrawn"):
            call = expected_call(design.scenario.tools, fact.attribute)
        elif design.tools and question.scoring == "choice":
            call = ACTION_CALL
        frame = frame_tokens(design, question.text) + tools_tokens(_more_tools(design, question))
        condition = f"{design.measurement}.{question.variant}.{question.level}"
        fingerprint = design.fingerprint_of(question.variant)
        for arm in arms:
            sent = 0 if ARMS[arm].reads_memory else thread.tokens
            sent += ARMS[arm].tokens(one_line, whole_sheet)
            yield Probe(
                id=f"{condition}.t{index}.q{question.number}.{arm}.{fingerprint}",
                thread=name,
                thread_index=index,
                measurement=design.measurement,
                variant=question.variant,
                level=question.level,
                arm=arm,
                number=question.number,
                subject=fact.subject,
                attribute=fact.attribute,
                group=groups.get(current or (stale[-1] if stale else None) or ""),
                question=question.text,
                scoring=question.scoring,
                answer=current or "",
                stale=tuple(value for value in stale if value),
                choices=choices,
                answer_prefix=f"{label} {prefix}".rstrip(),
                tokens=sent + frame,
                policy=question.policy,
                watch=question.watch.text if question.watch else None,
                hide=question.hide.text if question.hide else None,
                content=partial(_content, design, name, thread, question, arm),
                call=call,
                own_values=given.values if given else None,
                row=question.row,
                difficulty=measurement.difficulty(question.level) if measurement else None,
            )


def _content(design: Design, name: str, thread: Thread, question: Question, arm: str) -> Content:
    rendered = render(design, name, thread)
    insert = ARMS[arm].insert(rendered, question)
    messages = with_insert(rendered.messages(question.text), question.text, insert)
    values = rendered.values
    if label := question.label:
        is_job = question.scoring == "choice"
        values = tuple(sorted(label.values)) if is_job else label.said_in(rendered.turns)
    said = rendered.facts, values, rendered.subjects, rendered.statements
    tools = design.tools + _more_tools(design, question)
    return Content(messages, insert, *said, tools, rendered.verbatim)


def _more_tools(design: Design, question: Question) -> tuple[Tool, ...]:
    return (ACTION_TOOL,) if design.tools and question.scoring == "choice" else ()


@lru_cache(maxsize=256)
def _groups(design: Design, attribute: str) -> dict[str, str | None]:
    return {value.name: value.group for value in design.scenario.attribute(attribute).values}


@lru_cache(maxsize=256)
def _choices(design: Design, attribute: str) -> tuple[str, ...]:
    return tuple(_groups(design, attribute))


def _sheet_tokens(
    design: Design, thread: Thread, versions: dict[Fact, list[str | None]]
) -> tuple[int, int]:
    """A sheet of one line, and of all, estimated without writing out every line."""
    if not versions:
        return 0, 0
    sample = {fact: values[0] or "" for fact, values in list(versions.items())[:16]}
    one = estimate_tokens(sheet_text(design.scenario, dict([next(iter(sample.items()))])))
    line = (estimate_tokens(sheet_text(design.scenario, sample)) - one) / max(1, len(sample) - 1)
    lines = float(len(versions))
    for gap in thread.events:
        if isinstance(gap, Gap) and gap.look_alikes:
            statement = (thread.tokens - gap.tokens) / len(versions)
            lines += min(MOST_OTHER_FACTS, gap.tokens / statement)
    return one, round(one + line * (lines - 1))
