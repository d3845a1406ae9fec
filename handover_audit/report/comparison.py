"""A comparison of two runs -> the terminal."""

import json
from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.report import sentences
from handover_audit.report.sentences import ARM_LABELS, counted
from handover_audit.report.terminal import plain
from handover_audit.results.compare import Comparison, RecallChange, Scope
from handover_audit.results.schema import Results

_STYLES = {"better": "green", "worse": "red", None: ""}


def render(comparison: Comparison, first: Results, second: Results) -> Iterator[RenderableType]:
    yield plain(f"A: {_label(first, second)}\nB: {_label(second, first)}", "bold")
    yield plain(
        f"Of {counted(comparison.pairs, 'paired probe')}, {comparison.lost:,} went from right to "
        f"wrong and {comparison.gained:,} from wrong to right.\n"
    )
    yield _table(comparison.changes)
    yield plain(
        f"\nBrackets hold together at 95%, over all {len(comparison.changes):,} comparisons.\n"
    )
    yield from map(plain, _findings(comparison.changes))
    yield from map(plain, _notes(comparison, first, second))


def _label(run: Results, other: Results) -> str:
    own = [
        f"{name}={json.dumps(value, ensure_ascii=False)}"
        for name, value in run.model_settings.items()
        if other.model_settings.get(name) != value
    ]
    return f"{run.model} ({', '.join(own)})" if own else run.model


def _table(changes: Sequence[RecallChange]) -> Table:
    table = Table("", "A", "B", "B - A, in points", "", box=None, pad_edge=False)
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
    recalls = ("-" if x is None else sentences.percent(x) for x in (change.before, change.after))
    verdict = plain(change.direction or "", _STYLES[change.direction])
    return [label, *recalls, _points(change), verdict]


def _condition(scope: Scope) -> str:
    assert scope.measurement and scope.variant and scope.level is not None
    return sentences.condition(scope.measurement, scope.variant, scope.level)


def _name(scope: Scope) -> str:
    title = MEASUREMENTS[scope.measurement].title if scope.measurement else "All measurements"
    where = f" at {_condition(scope)}" if scope.variant else ""
    return f"{title}{where}, {ARM_LABELS[scope.arm]}"


def _points(change: RecallChange) -> str:
    found = change.difference
    if found.difference is None or found.low is None or found.high is None:
        return "not measured"
    low, high = sentences.outward(found.low, found.high)
    return f"{round(100 * found.difference):+} ({low:+} to {high:+})"


def _findings(changes: Sequence[RecallChange]) -> Iterator[str]:
    for direction in ("worse", "better"):
        if found := [change for change in changes if change.direction == direction]:
            yield f"B is {direction}:"
            yield from (f"  {_name(change.scope)}: {_points(change)}" for change in found)
    if not any(change.direction for change in changes):
        yield (
            "No change can be shown. That does not make the runs alike: any change within the "
            "brackets is possible."
        )
    blind = [change for change in changes if 0 < change.difference.threads < change.least_threads]
    if blind:
        yield (
            f"{len(blind):,} of the comparisons have too few threads to show even a total loss of "
            f"recall. That takes --threads {max(change.least_threads for change in blind)}."
        )


def _notes(comparison: Comparison, first: Results, second: Results) -> Iterator[str]:
    sides = zip("AB", (first, second), comparison.unpaired, comparison.not_measured, strict=True)
    for side, results, unpaired, reasons in sides:
        if partial := sentences.partial(results):
            yield f"{side}: {partial}"
        for (name, variant, level), reason in reasons.items():
            where = f"{MEASUREMENTS[name].title} at {sentences.condition(name, variant, level)}"
            yield f"{side}: {where} was not measured: {reason.rstrip('.')}."
        if unpaired:
            yield f"{side}: {counted(unpaired, 'probe')} left out, with no pair in the other run."
        if results.traces:
            yield f"{side}: the Tulving-Watkins traces have no better or worse, and are left out."
