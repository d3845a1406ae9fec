"""Results -> the terminal. Everything is passed as Text, so nothing is read as markup."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.report import notes, overview, search, sentences, serving
from handover_audit.report.fixes import what_fixes
from handover_audit.report.sentences import FATES
from handover_audit.report.traces import render_traces
from handover_audit.results.schema import Results
from handover_audit.scorers.cells import Cell

_ARMS_IN_A_TABLE = 3
_VERDICT_STYLES = {"pass": "green", "fail": "red"}


def plain(text: str, style: str = "") -> Text:
    return Text(sentences.printable(text), style)


def render(results: Results) -> Iterator[RenderableType]:
    yield plain(f"Handover Audit of {results.title}", "bold")
    if results.cells:
        yield plain(f"{sentences.setting(results)} Brackets are 95% intervals.")
    for name in dict.fromkeys([each.measurement for each in results.cells or results.limits]):
        yield plain(f"\n{MEASUREMENTS[name].title}", "bold")
        if not results.searched:
            yield from map(indented, _tables(results, name))
        lines = list(notes.measurement_notes(results, name))
        if name == "eviction" and results.serving:
            lines += serving.describe(results.serving)
        yield from (indented(plain(line)) for line in lines)
    if results.traces:
        yield render_traces(results.traces)
    if remarks := [note for note in _notes(results) if note]:
        yield plain("\n" + "\n".join(remarks))
    if results.cells:
        yield from _summary(results)
    elif results.left_out:
        yield from answered(overview.is_safe(results))


def _summary(results: Results) -> Iterator[RenderableType]:
    """Last, since that is what stays on the screen."""
    yield from answered(overview.is_safe(results))
    yield from answered(fix := what_fixes(results))
    if fix.code:
        yield Padding(plain(fix.code), (1, 0, 1, 4), expand=False)


def answered(answer: notes.Answer) -> Iterator[RenderableType]:
    yield plain(f"\n{answer.headline}.", "bold")
    yield from (indented(plain(line)) for line in answer.lines)


def indented(renderable: RenderableType) -> Padding:
    return Padding(renderable, (0, 0, 0, 2), expand=False)


def _tables(results: Results, name: str) -> Iterator[Table]:
    cells = [cell for cell in results.cells if cell.measurement == name]
    arms = list(dict.fromkeys(cell.arm for cell in cells))
    for first in range(0, len(arms), _ARMS_IN_A_TABLE):
        shown = arms[first : first + _ARMS_IN_A_TABLE]
        yield _table(results, [cell for cell in cells if cell.arm in shown])


def _table(results: Results, cells: Sequence[Cell]) -> Table:
    arms = list(dict.fromkeys(cell.arm for cell in cells))
    conditions: dict[str, dict[str, dict[str, Text]]] = {}
    for cell in cells:
        label = sentences.condition(cell.measurement, cell.variant, cell.level)
        for row, figure in _figures(cell, label, results.bar):
            conditions.setdefault(label, {}).setdefault(row, {})[cell.arm] = figure
    table = Table("", *(sentences.label(results, arm) for arm in arms), box=None, pad_edge=False)
    for rows in conditions.values():
        for row, figures in rows.items():
            table.add_row(Text(row), *(figures.get(arm, "") for arm in arms))
    return table


def _figures(cell: Cell, label: str, bar: float) -> Iterator[tuple[str, Text]]:
    """The cell's own figure, then those of its parts."""
    figure = Text(sentences.recall(cell, bar))
    if cell.verdict in _VERDICT_STYLES:
        figure.append(f" {cell.verdict}", _VERDICT_STYLES[cell.verdict])
    yield label, figure.append(", past the window" if cell.past_window else "")
    parts = {f"asked fact {FATES[fate]}": part for fate, part in sorted(cell.survival.items())}
    if cell.sheet_right and cell.when_sheet_right and cell.sheet_right.accuracy != 1:
        parts |= {"sheet was right": cell.sheet_right, "reader then right": cell.when_sheet_right}
    for cause, count in cell.causes.items():
        if count:
            yield f"  {cause}", Text(sentences.counted(count, "answer"), "dim")
    for name, part in parts.items():
        yield f"  {name}", Text(f"{sentences.recall(part)} n={part.n}", "dim")


def _notes(results: Results) -> Iterator[str | None]:
    yield from notes.unscored(results)
    yield sentences.taken_over_note(results)
    if unknown := list(results.commonest_no_answers.items())[:3]:
        listed = ", ".join(f"{reply[:50]!r} ({count})" for reply, count in unknown)
        yield f"Commonest replies that gave no clear value (a missing alias?): {listed}."
    if results.searched:
        yield from search.notes(results.limits)
    else:
        size = notes.size_warning(results)
        said_below = size and size in overview.is_safe(results).step
        yield sentences.partial_note(results) or (None if said_below else size)
