"""Runs compared with the first -> the terminal, and one page with their curves together."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import RenderableType
from rich.table import Table

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.report import sentences
from handover_audit.report.charts import style_of
from handover_audit.report.figures import Figure, recall_figures
from handover_audit.report.page import template
from handover_audit.report.sentences import counted
from handover_audit.report.terminal import plain
from handover_audit.results.compare import Comparison, RecallChange, Scope
from handover_audit.results.schema import Results

_STYLES = {"better": "green", "worse": "red", None: ""}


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

    @property
    def regressions(self) -> list[str]:
        """A cell that a later run failed to measure is one too, or a dead system would pass."""
        found = []
        for letter, _, comparison in self.pairs:
            worse = [change for change in comparison.changes if change.direction == "worse"]
            found += [f"{letter} is worse in {_name(c.scope)}: {_points(c)}" for c in worse]
            found += [f"{letter} has no figure for {_name(each)}" for each in comparison.dropped]
        return found


def render(compared: Compared) -> Iterator[RenderableType]:
    yield from (plain(label, "bold") for label in compared.labels)
    for letter, run, comparison in compared.pairs:
        yield plain(f"{_moves(comparison, letter)}\n")
        yield _table(comparison.changes, letter)
        yield plain(f"\n{_method(compared)}\n")
        yield from map(plain, _findings(comparison.changes, letter))
        yield from map(plain, _notes(comparison, compared.runs[0], run, letter))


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
        method=_method(compared),
        sections={
            name: {
                arm: charts(name, arm) for arm in ARMS.in_order(a for n, a in drawn if n == name)
            }
            for name in MEASUREMENTS.in_order(name for name, _ in drawn)
        },
        pairs=[
            {
                "letter": letter,
                "moves": _moves(comparison, letter),
                "lines": [line.strip() for line in _findings(comparison.changes, letter)],
                "notes": list(_notes(comparison, compared.runs[0], run, letter, quote=False)),
                "rows": [(_name(change.scope), _figures(change)) for change in comparison.changes],
            }
            for letter, run, comparison in compared.pairs
        ],
    )


def _moves(comparison: Comparison, letter: str) -> str:
    return (
        f"Of {counted(comparison.pairs, 'paired probe')}, {comparison.lost:,} went from right to "
        f"wrong and {comparison.gained:,} from wrong to right, from A to {letter}."
    )


def _method(compared: Compared) -> str:
    count = sum(len(comparison.changes) for comparison in compared.comparisons)
    return f"Brackets hold together at 95%, over all {count:,} comparisons."


def _label(run: Results, among: Sequence[Results]) -> str:
    if run.name:
        return run.name
    own = [
        f"{name}={json.dumps(value, ensure_ascii=False)}"
        for name, value in run.model_settings.items()
        if any(other.model_settings.get(name) != value for other in among)
    ]
    return f"{run.model} ({', '.join(own)})" if own else run.model


def _table(changes: Sequence[RecallChange], letter: str) -> Table:
    table = Table("", "A", letter, f"{letter} - A, in points", "", box=None, pad_edge=False)
    arms = [change for change in changes if change.scope.measurement is None]
    for change in arms:
        table.add_row(*_row(change))
    for change in changes:
        if change.scope.measurement and change.scope.variant is None:
            table.add_row()
            table.add_row(*_row(change))
            for cell in changes:
                if cell.scope.variant and cell.scope[:2] == change.scope[:2]:
                    table.add_row(*_row(cell))
    return table


def _row(change: RecallChange) -> list[RenderableType]:
    scope = change.scope
    label = plain(f"  {_condition(scope)}") if scope.variant else plain(_name(scope), "bold")
    *figures, direction = _figures(change)
    return [label, *figures, plain(direction, _STYLES[change.direction])]


def _figures(change: RecallChange) -> list[str]:
    recalls = ("-" if x is None else sentences.percent(x) for x in (change.before, change.after))
    return [*recalls, _points(change), change.direction or ""]


def _condition(scope: Scope) -> str:
    assert scope.measurement and scope.variant and scope.level is not None
    return sentences.condition(scope.measurement, scope.variant, scope.level)


def _name(scope: Scope) -> str:
    title = MEASUREMENTS[scope.measurement].title if scope.measurement else "All measurements"
    where = f" at {_condition(scope)}" if scope.variant else ""
    return f"{title}{where}, {ARMS[scope.arm].label}"


def _points(change: RecallChange) -> str:
    found = change.difference
    if found.difference is None or found.low is None or found.high is None:
        return "not measured"
    low, high = sentences.outward(found.low, found.high)
    return f"{round(100 * found.difference):+} ({low:+} to {high:+})"


def _findings(changes: Sequence[RecallChange], letter: str) -> Iterator[str]:
    for direction in ("worse", "better"):
        if found := [change for change in changes if change.direction == direction]:
            yield f"{letter} is {direction}:"
            yield from (f"  {_name(change.scope)}: {_points(change)}" for change in found)
    if not any(change.direction for change in changes):
        yield (
            "No change can be shown. That does not make the runs alike: any change within the "
            "brackets is possible."
        )
    blind = [change for change in changes if change.is_blind]
    if blind:
        yield (
            f"{len(blind):,} of the comparisons have too few threads to show even a total loss of "
            f"recall. That takes --threads {max(change.least_threads for change in blind)}."
        )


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
        for (name, variant, level), reason in reasons.items():
            where = f"{MEASUREMENTS[name].title} at {sentences.condition(name, variant, level)}"
            yield f"{side}: {where} was not measured" + (
                f": {reason.rstrip('.')}." if quote else "."
            )
        if unpaired:
            yield f"{side}: {counted(unpaired, 'probe')} left out, with no pair in the other run."
        if results.traces:
            yield f"{side}: the Tulving-Watkins traces have no better or worse, and are left out."
