"""Runs compared with the first -> the terminal and one page: two audits in detail, or a curve."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.presets import BENCH
from handover_audit.datasets_gen.tulving.kinds import POOLED
from handover_audit.report import curves, sentences, tables
from handover_audit.report.charts import style_of
from handover_audit.report.compared import Compared as Compared
from handover_audit.report.compared import condition, points_of
from handover_audit.report.figures import Figure, recall_figures
from handover_audit.report.fixes import record_note
from handover_audit.report.notes import Answer, unscored
from handover_audit.report.overview import is_safe
from handover_audit.report.page import template
from handover_audit.report.sentences import counted, listed
from handover_audit.report.terminal import answered, indented, plain
from handover_audit.report.trend import (
    MOST_ON_ONE_CHART,
    part_curves,
    run_lines,
    trace_changes,
    trace_note,
    traces_together,
    trend_of,
)
from handover_audit.results.compare import Comparison, RecallChange
from handover_audit.results.schema import Results
from handover_audit.scorers.estimates import Verdict

_STYLES = {"better": "green", "worse": "red", None: ""}
_MOST_LISTED = 5
_LONGEST_NAME = 20
METHOD = "Brackets are intervals that all hold together at 95%."
_CURVE_METHOD = "Each run's interval is 95%. Those of the changes all hold together at 95%."
COMPARISON_FILE = "comparison.html"


def render(compared: Compared) -> Iterator[RenderableType]:
    traces = curves.of_one_trace(compared.curves)
    if compared.in_detail:
        yield from _two_audits(compared)
    else:
        yield plain(f"{_setting(compared)} Brackets are 95% intervals.")
        yield _printed(run_lines(compared, _LONGEST_NAME))
        if trend := trend_of(compared):
            yield plain(f"{trend.headline}.", "bold")
            yield from [plain(trend.step)] if trend.step else []
    if len(compared.runs) == 2:
        if not compared.in_detail and (rows := compared.comparisons[0].changes):
            yield plain("")
            yield _table(compared, rows, "B")
        for trace in traces:
            yield plain(f"\n{curves.basis(trace[-1])}.")
            pooled = [curve for curve in trace if curve.part == POOLED]
            yield _printed(trace_changes(pooled, "B", 1))
    if note := trace_note(compared):
        yield plain(note)


def _two_audits(compared: Compared) -> Iterator[RenderableType]:
    for label, run in zip(compared.labels, compared.runs, strict=True):
        yield plain(label, "bold")
        yield indented(plain(f"{is_safe(run).headline}."))
    ((letter, run, comparison),) = compared.pairs
    yield plain("")
    yield _table(compared, _rows(comparison), letter)
    yield plain(f"\n{METHOD}")
    yield from map(plain, _notes(comparison, compared.runs[0], run, letter))
    yield from answered(_answer(compared, letter, run, comparison))


def comparison_files(compared: Compared) -> dict[str, str]:
    return {
        COMPARISON_FILE: comparison_page(compared),
        "comparison.csv": compared.stored.csv(),
        "comparison.json": compared.stored.model_dump_json(indent=1),
    }


def comparison_page(compared: Compared) -> str:
    def charts(name: str, arm: str) -> list[Figure]:
        styles, cells = {}, []
        for number, (letter, run) in enumerate(zip(compared.letters, compared.runs, strict=True)):
            for cell in run.cells:
                if (cell.measurement, cell.arm) == (name, arm):
                    styles[id(cell)] = style_of(letter, number)
                    cells.append(cell)
        return list(recall_figures(cells, compared.runs[0].bar, lambda cell: styles[id(cell)]))

    stored, leading = compared.stored, curves.leading(compared.curves)
    few = compared.runs if len(compared.runs) <= MOST_ON_ONE_CHART else []
    drawn = {(c.measurement, c.arm) for run in few for c in run.cells if c.measurement != BENCH}
    return template("comparison.html").render(
        compared=compared,
        setting=_setting(compared),
        method=_method(compared),
        trend=trend_of(compared),
        lines=run_lines(compared),
        leading=[stored.figure(c, compared.title(c)) for c in leading if not (few and c.kinds)],
        gaps=[
            f"{letter}: {point.gap.rstrip('.')}."
            for curve in leading[:1]
            for letter, point in zip(compared.letters, curve.points, strict=True)
            if point.gap
        ],
        parts=[stored.figure(curve, compared.title(curve)) for curve in part_curves(compared)],
        sections={
            name: {
                arm: charts(name, arm) for arm in ARMS.in_order(a for n, a in drawn if n == name)
            }
            for name in MEASUREMENTS.in_order(name for name, _ in drawn)
        },
        traces=[traces_together(compared, each) for each in curves.of_one_trace(compared.curves)],
        pairs=[
            {
                "letter": letter,
                "label": label,
                "answer": _answer(compared, letter, run, comparison)
                if compared.in_detail
                else None,
                "notes": list(_notes(comparison, compared.runs[0], run, letter, quote=False)),
                "rows": [(compared.name(c.scope), _figures(c)) for c in _rows(comparison)],
            }
            for label, (letter, run, comparison) in zip(
                compared.labels[1:], compared.pairs, strict=True
            )
            if comparison.changes
        ],
    )


def _setting(compared: Compared) -> str:
    if compared.in_detail:
        return f"{sentences.material(compared.runs[0])}."
    leading = curves.leading(compared.curves)
    return f"{curves.basis(leading[0])}." if leading else "No question was answered in every run."


def _method(compared: Compared) -> str:
    if compared.in_detail:
        said = f"{METHOD} A run is called better or worse only where an interval excludes zero."
    else:
        said = _CURVE_METHOD if any(not curve.kinds for curve in compared.curves) else ""
    return f"{said} {trace_note(compared)}".strip()


def _printed(table: tables.Table) -> Table:
    """Only the last column gives way, and a remark there is cut so that its run keeps to a line."""
    shown = Table(box=None, pad_edge=False)
    for place, heading in enumerate(["", *table.columns]):
        shown.add_column(plain(heading), no_wrap=place < len(table.columns))
    for name, entries in table.rows:
        texts = [plain(text) for text in (name, *(entry.text for entry in entries))]
        texts[-1].no_wrap = not table.columns[-1]
        shown.add_row(*texts)
    return shown


def _rows(comparison: Comparison) -> list[RecallChange]:
    """With one measurement, the rows for all measurements would repeat its own."""
    several = len({change.scope.measurement for change in comparison.changes} - {None}) > 1
    return [change for change in comparison.changes if several or change.scope.measurement]


def _answer(compared: Compared, letter: str, run: Results, comparison: Comparison) -> Answer:
    first, rows = compared.runs[0], _rows(comparison)
    details = []
    for direction in ("worse", "better"):
        found = [row for row in rows if row.direction == direction]
        found.sort(key=lambda row: ARMS.place(row.scope.arm))
        for row in found[:_MOST_LISTED]:
            where = compared.name(row.scope)
            details.append(f"{letter} is {direction}: {where}: {points_of(row, ' points')}.")
        if rest := found[_MOST_LISTED:]:
            details.append(f"It is {direction} in {counted(len(rest), 'more row')} of the table.")
    if not details:
        details = [
            f"{compared.name(rows[0].scope)}: {points_of(rows[0], ' points')}.",
            "That does not make the runs alike: any change within the brackets is possible.",
        ]
        if is_safe(first).status != is_safe(run).status:
            details.append("Their own verdicts differ, but that does not show that the runs do.")
    if comparison.dropped:
        missing = counted(len(comparison.dropped), "condition")
        details.append(f"{letter} has no figure for {missing} that A measured.")
    scope = [
        f"Of {counted(comparison.pairs, 'paired probe')}, {comparison.lost:,} went from right to "
        f"wrong and {comparison.gained:,} from wrong to right, from A to {letter}."
    ]
    if any(not r.complete or any(cell.unsettled for cell in r.cells) for r in (first, run)):
        scope.append(
            "A difference is taken only over threads that were scored in both runs, so it need "
            "not be the gap between their recalls."
        )
    scope += record_note(ARMS.in_order(row.scope.arm for row in rows if row.direction))
    status, headline = _headline(compared, letter, rows)
    if status == "pass" and (comparison.dropped or not run.complete):
        status = "inconclusive"
    return Answer(status, headline, details, step=_step(letter, run, rows), scope=scope)


def _step(letter: str, run: Results, rows: Sequence[RecallChange]) -> str:
    directions = {row.direction for row in rows}
    if "worse" in directions:
        return f"Before {letter} replaces A, see its own report for why it does worse."
    if "better" in directions and is_safe(run).status != "pass":
        return f"See {letter}'s own report before you ship it: it is not shown to be safe."
    if blind := [row.least_threads for row in rows if row.is_blind]:
        return (
            f"Run both with --threads {max(blind)} or more. There are too few threads to show even "
            f"a total loss of recall in {len(blind):,} of {counted(len(rows), 'row')}."
        )
    return "" if "better" in directions else "To narrow the brackets, run both with more --threads."


def _headline(compared: Compared, letter: str, rows: Sequence[RecallChange]) -> tuple[Verdict, str]:
    """A change that shows only under a fix is not one of the system as it stands."""
    moved = [row for row in rows if row.direction]
    directions = {row.direction for row in moved}
    if not directions:
        return "inconclusive", f"No change can be shown from A to {letter}"
    if len(directions) > 1:
        return "fail", f"{letter} is better than A in places, and worse in others"
    (direction,) = directions
    arms = ARMS.in_order(row.scope.arm for row in moved)
    broadest = next(row for row in rows if row.scope.arm == arms[0])
    said = f"{letter} is {direction} than A{'' if broadest.direction else ' in places'}"
    if BASELINE in arms:
        return "fail" if direction == "worse" else "pass", said
    said += f" when both run {listed([compared.label(arm) for arm in arms])}"
    if any(row.scope.arm == BASELINE for row in rows):
        said += f"; no change can be shown {compared.label(BASELINE)}"
    return "fail" if direction == "worse" else "inconclusive", said


def _table(compared: Compared, changes: Sequence[RecallChange], letter: str) -> Table:
    table = Table("", "A", letter, f"{letter} - A, in points", "", box=None, pad_edge=False)

    def add(label: RenderableType, change: RecallChange) -> None:
        *figures, direction = _figures(change)
        table.add_row(label, *figures, plain(direction, _STYLES[change.direction]))

    for change in (change for change in changes if change.scope.variant is None):
        if change.scope.measurement and table.rows:
            table.add_row()
        add(plain(compared.name(change.scope), "bold"), change)
        for cell in changes:
            if cell.scope.variant and cell.scope[:2] == change.scope[:2]:
                add(plain(f"  {condition(cell.scope)}"), cell)
    return table


def _figures(change: RecallChange) -> list[str]:
    recalls = ("-" if x is None else sentences.percent(x) for x in (change.before, change.after))
    return [*recalls, points_of(change), change.direction or ""]


def _notes(
    comparison: Comparison, first: Results, second: Results, letter: str, quote: bool = True
) -> Iterator[str]:
    """A server's refusal can repeat the prompt, so without `quote` it is left out."""
    if first.values and second.values and first.values != second.values:
        yield f"A and {letter} were read with different aliases. Rescore one to match the other."
    sides = zip(
        ("A", letter), (first, second), comparison.unpaired, comparison.not_measured, strict=True
    )
    for side, results, unpaired, reasons in sides:
        if partial := sentences.partial_note(results):
            yield f"{side}: {partial}"
        yield from (f"{side}: {note}" for note in unscored(results, quote=False))
        for (name, variant, level), reason in reasons.items():
            where = f"{MEASUREMENTS[name].title} at {sentences.condition(name, variant, level)}"
            yield f"{side}: {where} was not measured" + (
                f": {reason.rstrip('.')}." if quote else "."
            )
        if unpaired:
            yield f"{side}: {counted(unpaired, 'probe')} left out, with no pair in the other run."
