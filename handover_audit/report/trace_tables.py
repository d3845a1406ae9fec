"""Tulving-Watkins results for the page: plots and matrices, beside the published ones."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from handover_audit.datasets_gen.tulving.kinds import POOLED, PUBLISHED, Kinds
from handover_audit.report import charts
from handover_audit.report.figures import Figure
from handover_audit.report.sentences import capitalised, counted
from handover_audit.report.tables import Table, TableEntry
from handover_audit.report.traces import (
    cautions,
    drift_cautions,
    encoding_title,
    lead_notes,
    protocol,
    reference_notes,
    reference_sources,
    shown,
    valence_titles,
)
from handover_audit.results.tulving.references import REFERENCES
from handover_audit.results.tulving.traces import Control, Interval, TraceResult, valence_names

Plotted = Mapping[str, Mapping[str, Interval | None]]
"""Each series' figures, by name."""


class Matrices(NamedTuple):
    title: str
    plots: list[Figure]
    tables: dict[str, Table]
    """By whose trace it is."""
    notes: list[str]


class TraceSection(NamedTuple):
    kinds: Kinds
    setting: str
    encodings: list[Matrices]
    notes: list[str]


def trace_section(result: TraceResult) -> TraceSection:
    setting = (
        f"{capitalised(protocol(result))}: {counted(result.threads, 'list')}, "
        f"{counted(result.level, 'word')} a chat, {counted(result.n, 'trial')}. "
        "Brackets hold 95% intervals over lists."
    )
    if unscored := sum(result.unscored.values()):
        setting += f" They hold however the {counted(unscored, 'unscored trial')} would have gone."
    return TraceSection(result.kinds, setting, list(_encodings(result)), list(_notes(result)))


def _encodings(result: TraceResult) -> Iterator[Matrices]:
    kinds = result.kinds
    for encoding, trace in result.encodings.items():
        title = encoding_title(encoding)
        if trace is None:
            yield Matrices(title, [], {}, ["Not measured, as a cue order has no scores."])
            continue
        ours = {"This model": {name: getattr(trace, name) for name in valence_names(kinds)}}
        published = _published(encoding) if kinds == PUBLISHED and encoding != POOLED else {}
        together = ours | published if result.comparable else ours
        plots = [trace_plot("Trace", together, kinds)]
        if published and not result.comparable:
            # On axes of their own, as another protocol gives another trace.
            note = "Another protocol, so not comparable"
            plots.append(trace_plot("Published", published, kinds, first=1)._replace(note=note))
        if encoding == POOLED and result.control:
            plots.append(_control_plot(result.control))
        tables = {subject: _matrix(figures, kinds) for subject, figures in together.items()}
        discrepancy = f"Discrepancy between the cue orders: {shown(trace.discrepancy)}."
        yield Matrices(title, plots, tables, [discrepancy, *cautions(trace)])


def _published(encoding: str) -> dict[str, dict[str, Interval]]:
    """They came with no intervals."""
    return {
        reference.subject: {
            name: Interval(value=value, low=value, high=value)
            for name in valence_names(PUBLISHED)
            for value in [getattr(reference.encodings[encoding], name)]
        }
        for reference in REFERENCES
    }


def trace_plot(caption: str, series: Plotted, kinds: Kinds, first: int = 0) -> Figure:
    """The four cells of each trace, which add up to 1."""
    return _plot(caption, dict(list(valence_titles(kinds).items())[:4]), series, first)


def _control_plot(control: Control) -> Figure:
    rows = {kind: f"{capitalised(kind)} asked first" for kind in control.first_cue}
    series = {
        "studied": {kind: each.studied for kind, each in control.first_cue.items()},
        "not studied": {kind: each.unstudied for kind, each in control.first_cue.items()},
    }
    return _plot("Recall, against guessing", rows, series, first=3)


def _plot(caption: str, rows: Mapping[str, str], series: Plotted, first: int) -> Figure:
    """`first` is the number of the first series' look."""
    points, said = [], []
    for number, (label, figures) in enumerate(series.items(), first):
        for place, (name, title) in enumerate(rows.items()):
            said.append(f"{label}, {title}: {_entry(figures.get(name)).text}")
            if found := figures.get(name):
                points.append(charts.Point(place, charts.style_of(label, number), **dict(found)))
    drawn = {point.place for point in points}
    titles = [t if n in drawn else f"{t}: undefined" for n, t in enumerate(rows.values())]
    return Figure(caption, "; ".join(said), partial(charts.dots, points, titles, {}))


def _entry(estimate: Interval | None) -> TableEntry:
    value, _, interval = shown(estimate).partition(" ")
    return TableEntry(value, note=interval if estimate and estimate.low < estimate.high else "")


def _matrix(figures: Mapping[str, Interval | None], kinds: Kinds) -> Table:
    both, x_only, y_only, neither, gross_x, gross_y = map(_entry, figures.values())
    x, y = map(capitalised, kinds)
    return Table(
        [f"{y} works", f"{y} fails", "Gross"],
        [
            (f"{x} works", [both, x_only, gross_x]),
            (f"{x} fails", [y_only, neither, TableEntry("")]),
            ("Gross", [gross_y, TableEntry(""), TableEntry("")]),
        ],
    )


def _notes(result: TraceResult) -> Iterator[str]:
    yield (
        "Encoding specificity, the lead of the cue that matches how a word was studied: "
        f"{shown(result.specificity)}."
    )
    for cue, first in result.control.first_cue.items() if result.control else ():
        yield (
            f"{capitalised(cue)} as first cue: recall is {shown(first.studied)} for a studied "
            f"word and {shown(first.unstudied)} by guessing, a gain of {shown(first.gain)}."
        )
    yield from lead_notes(result)
    if result.control and (lead := result.control.lead):
        yield (
            f"Without study that difference is {shown(lead.unstudied)}, so study adds "
            f"{shown(lead.gain)} to it."
        )
    for cue, recall in (result.drift or {}).items():
        yield (
            f"Recall to a first {cue} is {shown(recall.early)} in the first half of a chat and "
            f"{shown(recall.late)} in the second, a change of {shown(recall.change)}."
        )
    yield from drift_cautions(result)
    if result.kinds == PUBLISHED and not result.comparable:
        yield from reference_sources()
    yield from reference_notes(result)
