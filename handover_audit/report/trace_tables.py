"""Tulving-Watkins results for the page: each trace as a matrix, beside the published ones."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from handover_audit.report.sentences import capitalised, counted
from handover_audit.report.tables import Table, TableEntry
from handover_audit.report.traces import (
    ENCODINGS,
    cautions,
    drift_cautions,
    lead_notes,
    protocol,
    reference_notes,
    shown,
)
from handover_audit.results.tulving.references import REFERENCES
from handover_audit.results.tulving.traces import VALENCES, Interval, TraceResult


class Matrices(NamedTuple):
    title: str
    tables: dict[str, Table]
    """By whose trace it is."""
    notes: list[str]


class TraceSection(NamedTuple):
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
    return TraceSection(setting, list(_encodings(result)), list(_notes(result)))


def _encodings(result: TraceResult) -> Iterator[Matrices]:
    for encoding, trace in result.encodings.items():
        title = ENCODINGS[encoding]
        if trace is None:
            yield Matrices(title, {}, ["Not measured, as a cue order has no scores."])
            continue
        tables = {"This model": _matrix({name: _entry(getattr(trace, name)) for name in VALENCES})}
        if result.comparable and encoding != "pooled":
            for reference in REFERENCES:
                printed = reference.encodings[encoding]
                entries = {name: TableEntry(f"{getattr(printed, name):.2f}") for name in VALENCES}
                tables[reference.subject] = _matrix(entries)
        discrepancy = f"Discrepancy between the cue orders: {shown(trace.discrepancy)}."
        yield Matrices(title, tables, [discrepancy, *cautions(trace)])


def _entry(estimate: Interval | None) -> TableEntry:
    value, _, interval = shown(estimate).partition(" ")
    return TableEntry(value, note=interval)


def _matrix(of: Mapping[str, TableEntry]) -> Table:
    return Table(
        ["Rhyme works", "Rhyme fails", "Gross"],
        [
            ("Associate works", [of["both"], of["associate_only"], of["gross_associate"]]),
            ("Associate fails", [of["rhyme_only"], of["neither"], TableEntry("")]),
            ("Gross", [of["gross_rhyme"], TableEntry(""), TableEntry("")]),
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
    yield from reference_notes(result)
