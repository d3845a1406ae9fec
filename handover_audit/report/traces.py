"""Tulving-Watkins results for the terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import get_args

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from handover_audit.datasets_gen.tulving.kinds import POOLED, PUBLISHED, Kinds
from handover_audit.report.sentences import capitalised, listed
from handover_audit.results.tulving.references import REFERENCES
from handover_audit.results.tulving.traces import (
    Control,
    Drift,
    Interval,
    MeasuredTrace,
    TraceResult,
    valence_names,
)
from handover_audit.scorers.intervals import ALPHA
from handover_audit.scorers.tulving.outcomes import RecallOutcome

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


def valence_titles(kinds: Kinds) -> dict[str, str]:
    only = [f"{capitalised(kind)} only" for kind in kinds]
    titles = ["Both cues", *only, "Neither", *(f"Gross, {kind}" for kind in kinds)]
    return dict(zip(valence_names(kinds), titles, strict=True))


def encoding_title(encoding: str) -> str:
    return "Both encodings" if encoding == POOLED else f"Studied with {_one(encoding)}"


def _one(kind: str) -> str:
    return f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"


def protocol(result: TraceResult) -> str:
    recall = "free" if result.answer == "generate" else "ranked"
    probes = "independent" if result.independent else "successive"
    chats = "running chats" if result.running else "fresh trials"
    return f"{' and '.join(result.kinds)} cues, {recall} recall, {probes} probes, {chats}"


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
            yield Text(f"\n{encoding_title(encoding)}: not measured, as a cue order has no scores.")
            continue
        yield _trace_table(result, encoding, trace)
        yield from map(Text, cautions(trace))
    yield _data_table(result)
    yield Text(f"\nEncoding specificity: {shown(result.specificity)}")
    yield from map(Text, lead_notes(result))
    if result.control:
        yield _control_table(result.control, result.kinds)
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


def _trace_table(result: TraceResult, encoding: str, trace: MeasuredTrace) -> Group:
    printed = {
        reference.subject: reference.encodings[encoding]
        for reference in REFERENCES
        if result.comparable and encoding != POOLED
    }
    rows = [
        [
            label,
            shown(getattr(trace, name)),
            *(f"{getattr(p, name):.2f}" for p in printed.values()),
        ]
        for name, label in valence_titles(result.kinds).items()
    ]
    test = "" if trace.discrepancy_p is None else f", p = {trace.discrepancy_p:.2g}"
    rows.append(["Discrepancy", shown(trace.discrepancy) + test])
    return _table([encoding_title(encoding), "This model", *printed], rows)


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
    x, y = result.kinds
    finding = "This run cannot tell which cue is better"
    if not lead.low <= 0 <= lead.high:
        better, worse = (x, y) if lead.low > 0 else (y, x)
        finding = f"{capitalised(_one(better))} cues better than {_one(worse)}"
    yield f"{finding}: recall to a first {x} less a first {y} is {shown(lead)}."
    if control := result.control and result.control.lead:
        guess = control.unstudied
        also = min(lead.low, guess.low) > 0 or max(lead.high, guess.high) < 0
        if also and control.gain.low <= 0 <= control.gain.high:
            yield "It does so without study too, so this may be knowledge of words, not memory."


def _control_table(control: Control, kinds: Kinds) -> Group:
    figures = [*control.first_cue.items(), (" less ".join(kinds), control.lead)]
    rows = [
        [name, shown(figure.studied), shown(figure.unstudied), shown(figure.gain)]
        for name, figure in figures
        if figure
    ]
    return _table(["First cue", "Target studied", "Not studied", "Gain"], rows)


def _drift_table(drift: Mapping[str, Drift]) -> Group:
    rows = [
        [kind, shown(recall.early), shown(recall.late), shown(recall.change)]
        for kind, recall in drift.items()
    ]
    return _table(["First cue", "Chat's first half", "Second half", "Change"], rows)


def drift_cautions(result: TraceResult) -> Iterator[str]:
    for kind, recall in (result.drift or {}).items():
        if not recall.change.low <= 0 <= recall.change.high:
            yield (
                f"Recall to a first {kind} {'rises' if recall.change.value > 0 else 'falls'} "
                "as the chat goes on, so this trace depends on the probes of other words. "
                "Leave out --running to probe each word afresh."
            )


def _outcome_table(result: TraceResult) -> Group:
    rows = [
        [name.replace("_", " ").capitalize(), *(str(n[name]) for n in result.outcomes.values())]
        for name in get_args(RecallOutcome)
    ]
    return _table(
        ["Replies on studied targets", *(f"To {_one(kind)}" for kind in result.outcomes)], rows
    )


def reference_notes(result: TraceResult) -> Iterator[str]:
    if result.kinds != PUBLISHED:
        return
    if result.answer == "rank":
        yield "Ranking is closer to recognition, and is not comparable with the published traces."
    elif result.independent:
        yield "Independent probes are not comparable with the published, successive ones."
    elif not result.running:
        yield (
            "Each trial began afresh from the study list, and the published traces are from "
            "running chats. To compare with them, add --running (running=true in Inspect and "
            "lm-eval)."
        )
    else:
        yield from reference_sources()


def reference_sources() -> list[str]:
    return [f"{one.subject}: {one.source}. {one.doubts}" for one in REFERENCES]
