"""Results -> one screen. Everything is passed as Text, so nothing is read as markup."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.report import fixes, notes, overview, sentences, serving
from handover_audit.report.limits import limit_rows
from handover_audit.report.sentences import briefly
from handover_audit.report.traces import render_traces
from handover_audit.results.gate import swap_note
from handover_audit.results.schema import Results
from handover_audit.scorers.cells import Cell

_ROWS = 3
_STYLES = {"pass": "green", "fail": "red"}


def plain(text: str, style: str = "") -> Text:
    return Text(sentences.printable(text), style)


def render(results: Results) -> Iterator[RenderableType]:
    yield plain(f"Handover Audit of {results.title}", "bold")
    if results.cells:
        yield plain(sentences.setting(results))
    if results.traces:
        yield render_traces(results.traces)
        if not (results.cells or results.left_out):
            yield from map(plain, briefly(_cautions(results)))
            return
    safe = overview.is_safe(results)
    yield plain(f"\n{safe.headline}.", f"bold {_STYLES.get(safe.status, '')}")
    size = None if safe.status == "fail" else notes.size_warning(results)
    cautions = [*_cautions(results), None if size == safe.step else size]
    yield from _indented([*safe.details, *safe.scope, *cautions])
    yield plain("")
    if not swap_note(results):
        yield from _evidence(results)
    if safe.step:
        yield Text.assemble(("Next: ", "bold"), plain(safe.step))


def answered(answer: notes.Answer) -> Iterator[RenderableType]:
    yield plain(f"\n{answer.headline}.", "bold")
    yield from _indented(answer.lines)


def indented(renderable: RenderableType) -> Padding:
    return Padding(renderable, (0, 0, 0, 2), expand=False)


def _indented(lines: Iterable[str | None]) -> Iterator[Padding]:
    return (indented(plain(line)) for line in briefly(lines))


def _cautions(results: Results) -> Iterator[str | None]:
    if results.serving:
        yield " ".join(briefly(serving.describe(results.serving)))
    yield sentences.partial_note(results)
    yield sentences.taken_over_note(results)
    yield from notes.unscored(results)


def _evidence(results: Results) -> Iterator[RenderableType]:
    """The arm that is judged, and beside it the fix that did best, unless none is needed."""
    if not (arms := notes.judged_arms([*results.cells, *results.limits])):
        return
    arm, tried = arms[0], fixes.measured_fixes(results)
    fix = fixes.best_fix(results) or next(iter(tried), arm)
    shown = [arm] if fix == arm or results.verdicts[arm] == "pass" else [arm, fix]
    if (table := (_limits if results.searched else _recall)(results, shown)).rows:
        yield from (indented(table), plain(""))
    if len(shown) > 1:
        answer = fixes.what_fixes(results)
        yield plain(f"{answer.headline}.", "bold")
        yield from _indented([answer.details[0], *fixes.record_note([fix])])


def _recall(results: Results, arms: Sequence[str]) -> Table:
    """Each measurement gets a row before any gets a second."""
    cells = overview.deciding(results, arms[0])
    firsts = {cell.measurement: cell for cell in reversed(cells)}.values()
    chosen = sorted(cells, key=lambda cell: cell not in firsts)[:_ROWS]
    by_key = {(cell.condition, cell.arm): cell for cell in results.cells}
    table = _table(results, "Lowest recall (95% interval)", arms)
    for cell in sorted(chosen, key=results.cells.index):
        name = f"{MEASUREMENTS[cell.measurement].title}, {sentences.condition(*cell.condition)}"
        if cell.past_window:
            name += ", past the window"
        figures = (_figure(by_key.get((cell.condition, arm)), results.bar) for arm in arms)
        table.add_row(plain(name), *figures)
    return table


def _figure(cell: Cell | None, bar: float) -> Text:
    if cell is None:
        return Text()
    figure = Text(sentences.recall(cell, bar))
    if cell.verdict in _STYLES:
        figure.append(f" {cell.verdict}", _STYLES[cell.verdict])
    return figure


def _limits(results: Results, arms: Sequence[str]) -> Table:
    table = _table(results, "Limits (95% interval)", arms)
    for row in limit_rows(results):
        found = (sentences.lowered(row.answers[arm].headline) for arm in arms)
        table.add_row(plain(row.label), *map(plain, found))
    return table


def _table(results: Results, title: str, arms: Sequence[str]) -> Table:
    names = (Column(plain(sentences.arm_words(results, arm).short)) for arm in arms)
    return Table(title, *names, box=None, pad_edge=False)
