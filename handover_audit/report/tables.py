"""The page's tables of figures."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.report import sentences
from handover_audit.report.notes import judged_arms, wrong_answers, wrong_kinds
from handover_audit.report.sentences import FATES, SHOWN, capitalised, counted
from handover_audit.results.schema import Results
from handover_audit.scorers.cells import Cell, judged
from handover_audit.scorers.estimates import Estimate, Verdict
from handover_audit.scorers.outcomes import CAUSES, IN_MEMORY


class TableEntry(NamedTuple):
    text: str
    verdict: Verdict | None = None
    note: str = ""


class Table(NamedTuple):
    columns: list[str]
    rows: list[tuple[str, list[TableEntry]]]
    """A row's label, and its entries."""


def _by_arm(results: Results, entries: Iterable[tuple[str, str, TableEntry]]) -> Table:
    rows: dict[str, dict[str, TableEntry]] = {}
    for label, arm, entry in entries:
        rows.setdefault(label, {})[arm] = entry
    arms = ARMS.in_order(arm for row in rows.values() for arm in row)
    return Table(
        [capitalised(sentences.label(results, arm)) for arm in arms],
        [(label, [row.get(arm, TableEntry("")) for arm in arms]) for label, row in rows.items()],
    )


def _label(cell: Cell) -> str:
    return sentences.condition(cell.measurement, cell.variant, cell.level)


def _sized(found: Estimate) -> TableEntry:
    return TableEntry(sentences.recall(found), note=counted(found.n, "answer"))


def cell_table(results: Results, cells: Sequence[Cell]) -> Table:
    return _by_arm(results, ((_label(c), c.arm, _cell_entry(c, results.bar)) for c in cells))


def _cell_entry(cell: Cell, bar: float) -> TableEntry:
    notes = []
    if cell.errors:
        notes.append(f"{counted(cell.errors, 'request')} failed")
    if left_out := cell.unsettled:
        notes.append(f"{left_out:,} of {counted(cell.n, 'reply')} neither right nor wrong")
    if cell.threads_needed:
        notes.append(f"at this rate, {counted(cell.threads_needed, 'thread')} would decide")
    if cell.past_window:
        notes.append("past the window")
    if found := [f"{count:,} {cause}" for cause, count in cell.causes.items() if count]:
        notes.append(", ".join(found))
    if cell.sheet_right and cell.sheet_right.accuracy != 1:
        notes.append(f"the sheet had the fact right in {sentences.recall(cell.sheet_right)}")
        if (then := cell.when_sheet_right) and then.accuracy is not None:
            notes.append(f"recall was then {sentences.recall(then)}")
    return TableEntry(sentences.recall(cell, bar), cell.verdict, "; ".join(notes))


def survival_table(cells: Sequence[Cell]) -> Table:
    """Without a sheet, since survival follows the fact's statement and not its line on a sheet."""
    rows = []
    for cell in cells:
        if cell.arm == BASELINE and cell.survival:
            parts = {str(fate): _sized(part) for fate, part in cell.survival.items()}
            rows.append((_label(cell), [parts.get(fate, TableEntry("no case")) for fate in FATES]))
    return Table([f"Fact {fate}" for fate in FATES.values()], rows)


def breakdown_tables(results: Results) -> Iterator[tuple[str, Table]]:
    """Only a fail is marked: a pooled figure that passes clears none of its levels."""
    for name in MEASUREMENTS.in_order(each.measurement for each in results.breakdown):
        entries = (
            (
                f"{each.attribute}: {each.group}" if each.group else each.attribute,
                each.arm,
                _sized(each)._replace(verdict="fail" if each.verdict == "fail" else None),
            )
            for each in results.breakdown
            if each.measurement == name
        )
        if (table := _by_arm(results, entries)).rows:
            yield MEASUREMENTS[name].title, table


def cause_table(results: Results) -> Table:
    """Wrong answers by what the model was shown. Empty unless the system showed its context."""
    rows = {"unknown": "Text that does not settle it (unknown)"} | {
        cause: f"{capitalised(shown)} ({cause}): "
        f"mend the {'memory' if cause in IN_MEMORY else 'reader'}"
        for cause, shown in SHOWN.items()
    }
    counts = {
        (cause, arm): sum(cell.causes.get(cause, 0) for cell in judged(results.cells, arm))
        for cause in CAUSES
        for arm in judged_arms(cell for cell in results.cells if cell.causes)
    }
    seen = {cause for (cause, _), n in counts.items() if n}
    return _by_arm(
        results,
        ((rows[c], arm, TableEntry(f"{n:,}")) for (c, arm), n in counts.items() if c in seen),
    )


def wrong_answer_table(results: Results) -> Table:
    """Of the first arm, which is `none` if it was run."""
    rows = []
    for arm in judged_arms(results.cells)[:1]:
        for name in dict.fromkeys(cell.measurement for cell in results.cells):
            wrong = wrong_answers((c for c in results.cells if c.measurement == name), arm)
            if wrong.total():
                rows.append(
                    (
                        MEASUREMENTS[name].title,
                        [TableEntry(f"{wrong[each]:,}") for each in wrong_kinds(results)],
                    )
                )
    return Table([capitalised(label) for label in wrong_kinds(results).values()], rows)
