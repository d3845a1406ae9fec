"""Tulving-Watkins results for the terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import get_args

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from handover_audit.datasets_gen.tulving.prompts import CueType
from handover_audit.report.sentences import listed
from handover_audit.results.tulving.references import REFERENCES
from handover_audit.results.tulving.traces import (
    Control,
    Drift,
    Encoding,
    Interval,
    MeasuredTrace,
    TraceResult,
)
from handover_audit.scorers.intervals import ALPHA
from handover_audit.scorers.tulving.outcomes import RecallOutcome

_VALENCES = {
    "both": "Both cues",
    "associate_only": "Associate only",
    "rhyme_only": "Rhyme only",
    "neither": "Neither",
    "gross_associate": "Gross, associate",
    "gross_rhyme": "Gross, rhyme",
}
ENCODINGS: dict[Encoding, str] = {
    "associate": "Studied with an associate",
    "rhyme": "Studied with a rhyme",
    "pooled": "Both encodings",
}

_UNSCORED = {
    "errors": "failed",
    "cut_off": "ran out of tokens",
    "blank": "blank",
    "filtered": "filtered",
    "refused": "refused",
    "tool_call": "called a tool",
}


def render_traces(results: Iterable[TraceResult]) -> RenderableType:
    return Group(*(part for result in results for part in _parts(result)))


def protocol(result: TraceResult) -> str:
    recall = "free" if result.answer == "generate" else "ranked"
    probes = "independent" if result.independent else "successive"
    return (
        f"{recall} recall, {probes} probes, {'running chats' if result.running else 'fresh trials'}"
    )


def _parts(result: TraceResult) -> Iterator[RenderableType]:
    yield Text(f"\nTulving-Watkins: {protocol(result)}", style="bold")
    yield Text(
        f"Lists: {result.threads}. Words a chat: {result.level}. Trials: {result.n}. "
        "Brackets hold 95% intervals over lists."
    )
    if unscored := [f"{n} {_UNSCORED[name]}" for name, n in result.unscored.items() if n]:
        yield Text(
            f"Not scored: {listed(unscored)}. The intervals hold however these would have gone.",
            style="yellow",
        )
    for encoding, trace in result.encodings.items():
        if trace is None:
            yield Text(f"\n{ENCODINGS[encoding]}: not measured, as a cue order has no scores.")
            continue
        yield _trace_table(encoding, trace, result.comparable)
        yield from map(Text, cautions(trace))
    yield _data_table(result)
    yield Text(f"\nEncoding specificity: {shown(result.specificity)}")
    yield from map(Text, lead_notes(result))
    if result.control:
        yield _control_table(result.control)
    if result.drift:
        yield _drift_table(result.drift)
        yield from (Text(caution, style="yellow") for caution in drift_cautions(result))
    yield _outcome_table(result)
    yield from (Text(note, style="dim") for note in ("", *reference_notes(result)))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Group:
    table = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(Text, row))
    return Group(Text(), table)


def shown(estimate: Interval | None) -> str:
    if estimate is None:
        return "undefined"
    return f"{estimate.value:.2f} [{estimate.low:.2f}, {estimate.high:.2f}]"


def _trace_table(encoding: Encoding, trace: MeasuredTrace, comparable: bool) -> Group:
    printed = {
        reference.subject: reference.encodings[encoding]
        for reference in REFERENCES
        if comparable and encoding != "pooled"
    }
    rows = [
        [
            label,
            shown(getattr(trace, name)),
            *(f"{getattr(p, name):.2f}" for p in printed.values()),
        ]
        for name, label in _VALENCES.items()
    ]
    test = "" if trace.discrepancy_p is None else f", p = {trace.discrepancy_p:.2g}"
    rows.append(["Discrepancy", shown(trace.discrepancy) + test])
    return _table([ENCODINGS[encoding], "This model", *printed], rows)


def cautions(trace: MeasuredTrace) -> Iterator[str]:
    if trace.undefined:
        yield "The trace is undefined: one cue order recalled nothing."
    if trace.negative:
        yield "The common valence is negative: sampling noise, or the method's assumption fails."
    if trace.discrepancy_p is not None and trace.discrepancy_p < ALPHA:
        yield "Both cues fail more often in one order, against what the method assumes."


def _data_table(result: TraceResult) -> Group:
    rows = [
        [encoding, order, *map(str, matrix.counts)]
        for encoding, trace in result.encodings.items()
        if trace
        for order, matrix in trace.data.items()
    ]
    return _table(["Trials by encoding", "Cue order", "++", "+-", "-+", "--"], rows)


def lead_notes(result: TraceResult) -> Iterator[str]:
    if (lead := result.lead) is None:
        return
    finding = "This run cannot tell which cue is better"
    if lead.low > 0:
        finding = "An associate cues better than a rhyme"
    elif lead.high < 0:
        finding = "A rhyme cues better than an associate"
    yield f"{finding}: recall to a first associate less a first rhyme is {shown(lead)}."
    if control := result.control and result.control.lead:
        guess = control.unstudied
        also = min(lead.low, guess.low) > 0 or max(lead.high, guess.high) < 0
        if also and control.gain.low <= 0 <= control.gain.high:
            yield "It does so without study too, so this may be knowledge of words, not memory."


def _control_table(control: Control) -> Group:
    figures = [*control.first_cue.items(), ("associate less rhyme", control.lead)]
    rows = [
        [name, shown(figure.studied), shown(figure.unstudied), shown(figure.gain)]
        for name, figure in figures
        if figure
    ]
    return _table(["First cue", "Target studied", "Not studied", "Gain"], rows)


def _drift_table(drift: Mapping[CueType, Drift]) -> Group:
    rows = [
        [cue_type, shown(recall.early), shown(recall.late), shown(recall.change)]
        for cue_type, recall in drift.items()
    ]
    return _table(["First cue", "Chat's first half", "Second half", "Change"], rows)


def drift_cautions(result: TraceResult) -> Iterator[str]:
    for cue_type, recall in (result.drift or {}).items():
        if not recall.change.low <= 0 <= recall.change.high:
            yield (
                f"Recall to a first {cue_type} {'rises' if recall.change.value > 0 else 'falls'} "
                "as the chat goes on, so this trace depends on the probes of other words. "
                "Leave out --running to probe each word afresh."
            )


def _outcome_table(result: TraceResult) -> Group:
    rows = [
        [name.replace("_", " ").capitalize(), *(str(n[name]) for n in result.outcomes.values())]
        for name in get_args(RecallOutcome)
    ]
    return _table(["Replies on studied targets", *(f"To {cue}s" for cue in result.outcomes)], rows)


def reference_notes(result: TraceResult) -> Iterator[str]:
    if result.answer == "rank":
        yield "Ranking is closer to recognition, and is not comparable with the published traces."
    elif result.independent:
        yield "Independent probes are not comparable with the published, successive ones."
    elif not result.running:
        yield (
            "Each trial began afresh from the study list. To probe a chat's words in that one "
            "chat and see the published traces beside them, add --running (running=true in "
            "Inspect and lm-eval)."
        )
    else:
        yield from (f"{one.subject}: {one.source}. {one.doubts}" for one in REFERENCES)
