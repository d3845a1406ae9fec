"""Runs compared with the first -> the terminal, and one page with their curves together."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import RenderableType
from rich.table import Table

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.report import sentences
from handover_audit.report.charts import style_of
from handover_audit.report.figures import Figure, recall_figures
from handover_audit.report.fixes import record_note
from handover_audit.report.notes import Answer, unscored
from handover_audit.report.overview import is_safe
from handover_audit.report.page import template
from handover_audit.report.sentences import counted, listed
from handover_audit.report.terminal import answered, indented, plain
from handover_audit.results.compare import Comparison, RecallChange, Scope
from handover_audit.results.schema import Results, described_by
from handover_audit.scorers.estimates import Verdict

_STYLES = {"better": "green", "worse": "red", None: ""}
_MOST_LISTED = 5
METHOD = "Brackets are intervals that all hold together at 95%."
COMPARISON_FILE = "comparison.html"


@dataclass(frozen=True)
class Compared:
    runs: list[Results]
    comparisons: list[Comparison]
    """Of each later run with the first."""
    page: Path | None = None

    @property
    def letters(self) -> list[str]:
        return [chr(ord("A") + n) if n < 26 else f"R{n + 1}" for n in range(len(self.runs))]

    @property
    def labels(self) -> list[str]:
        pairs = zip(self.letters, self.runs, strict=True)
        return [f"{letter}: {_label(run, self.runs)}" for letter, run in pairs]

    @property
    def pairs(self) -> list[tuple[str, Results, Comparison]]:
        return list(zip(self.letters[1:], self.runs[1:], self.comparisons, strict=True))

    def label(self, arm: str) -> str:
        """If one run is of an agent, the baseline takes the words that also fit an agent."""
        return sentences.label(max(self.runs, key=lambda run: run.stateful), arm)

    def name(self, scope: Scope) -> str:
        with described_by(*self.runs):
            title = (
                MEASUREMENTS[scope.measurement].title if scope.measurement else "All measurements"
            )
            where = f" at {_condition(scope)}" if scope.variant else ""
            return f"{title}{where}, {self.label(scope.arm)}"

    @property
    def regressions(self) -> list[str]:
        """A cell that a later run failed to measure is one too, or a dead system would pass."""
        found = []
        for letter, _, comparison in self.pairs:
            worse = [change for change in comparison.changes if change.direction == "worse"]
            found += [f"{letter} is worse in {self.name(c.scope)}: {_points(c)}" for c in worse]
            found += [f"{letter} has no figure for {self.name(e)}" for e in comparison.dropped]
        return found


def render(compared: Compared) -> Iterator[RenderableType]:
    for label, run in zip(compared.labels, compared.runs, strict=True):
        yield plain(label, "bold")
        yield indented(plain(f"{is_safe(run).headline}."))
    for letter, run, comparison in compared.pairs:
        yield plain("")
        yield _table(compared, _rows(comparison), letter)
        yield plain(f"\n{METHOD}")
        yield from map(plain, _notes(comparison, compared.runs[0], run, letter))
        yield from answered(_answer(compared, letter, run, comparison))


def comparison_page(compared: Compared) -> str:
    def charts(name: str, arm: str) -> list[Figure]:
        styles, cells = {}, []
        for number, (letter, run) in enumerate(zip(compared.letters, compared.runs, strict=True)):
            for cell in run.cells:
                if (cell.measurement, cell.arm) == (name, arm):
                    styles[id(cell)] = style_of(letter, number)
                    cells.append(cell)
        return list(recall_figures(cells, compared.runs[0].bar, lambda cell: styles[id(cell)]))

    drawn = {(cell.measurement, cell.arm) for run in compared.runs for cell in run.cells}
    return template("comparison.html").render(
        compared=compared,
        method=METHOD,
        verdicts=[is_safe(run) for run in compared.runs],
        sections={
            name: {
                arm: charts(name, arm) for arm in ARMS.in_order(a for n, a in drawn if n == name)
            }
            for name in MEASUREMENTS.in_order(name for name, _ in drawn)
        },
        pairs=[
            {
                "letter": letter,
                "answer": _answer(compared, letter, run, comparison),
                "notes": list(_notes(comparison, compared.runs[0], run, letter, quote=False)),
                "rows": [(compared.name(c.scope), _figures(c)) for c in _rows(comparison)],
            }
            for letter, run, comparison in compared.pairs
        ],
    )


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
            details.append(f"{letter} is {direction}: {where}: {_points(row, ' points')}.")
        if rest := found[_MOST_LISTED:]:
            details.append(f"It is {direction} in {counted(len(rest), 'more row')} of the table.")
    if not details:
        details = [
            f"{compared.name(rows[0].scope)}: {_points(rows[0], ' points')}.",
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


def _label(run: Results, among: Sequence[Results]) -> str:
    if run.name:
        return run.name
    # A file's digest means nothing to a reader, so it is given only where the names are alike.
    namesakes = [other for other in among if other.model == run.model]
    own = [
        f"{name}={json.dumps(value, ensure_ascii=False)}"
        for name, value in run.model_settings.items()
        if any(
            other.model_settings.get(name) != value
            for other in (namesakes if name == "source" else among)
        )
    ]
    return f"{run.model} ({', '.join(own)})" if own else run.model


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
                add(plain(f"  {_condition(cell.scope)}"), cell)
    return table


def _figures(change: RecallChange) -> list[str]:
    recalls = ("-" if x is None else sentences.percent(x) for x in (change.before, change.after))
    return [*recalls, _points(change), change.direction or ""]


def _condition(scope: Scope) -> str:
    assert scope.measurement and scope.variant and scope.level is not None
    return sentences.condition(scope.measurement, scope.variant, scope.level)


def _points(change: RecallChange, unit: str = "") -> str:
    found = change.difference
    if found.difference is None or found.low is None or found.high is None:
        return "not measured"
    low, high = sentences.outward(found.low, found.high)
    return f"{round(100 * found.difference):+} ({low:+} to {high:+}){unit}"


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
        if results.traces:
            yield f"{side}: the Tulving-Watkins traces have no better or worse, and are left out."
