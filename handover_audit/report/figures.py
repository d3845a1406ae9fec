"""Cells -> the page's charts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.report import charts, sentences
from handover_audit.report.charts import Point, Style, style_of
from handover_audit.report.notes import judged_arms, wrong_answers, wrong_kinds
from handover_audit.report.sentences import capitalised, counted, label
from handover_audit.results.schema import Results
from handover_audit.scorers.cells import Cell, judged

_DEPTHS_SHOWN = 3
_ROWS_IN_A_CHART = 6
_VERSIONS_APART = 4


class Figure(NamedTuple):
    caption: str
    description: str
    """For a screen reader."""
    chart: Callable[[], Any]
    note: str = ""


def arm_style(results: Results, arm: str) -> Style:
    """By its place among the run's arms, since there are more arms than looks."""
    arms = ARMS.in_order(cell.arm for cell in results.cells)
    return style_of(sentences.arm_words(results, arm).short, arms.index(arm))


def measurement_figures(results: Results, cells: Sequence[Cell]) -> list[Figure]:
    styles = {arm: arm_style(results, arm) for arm in {cell.arm for cell in cells}}
    return list(recall_figures(cells, results.bar, lambda cell: styles[cell.arm]))


def recall_figures(
    cells: Sequence[Cell], bar: float, style: Callable[[Cell], Style]
) -> Iterator[Figure]:
    """A curve for each variant with several levels, and rows of dots for the others."""
    name = cells[0].measurement
    about = MEASUREMENTS[name]
    description = f"{about.title}: recall with 95% intervals. The table has the same figures."
    singles: list[list[Cell]] = []
    for variant in dict.fromkeys(cell.variant for cell in cells):
        own = [cell for cell in cells if cell.variant == variant]
        levels = sorted({cell.level for cell in own})
        points = [
            point for cell in own for point in _point(cell, levels.index(cell.level), style(cell))
        ]
        if points and len(levels) == 1:
            singles.append(own)
        elif points:
            ticks = [f"{n // 1000:,}k" if n and not n % 1000 else f"{n:,}" for n in levels]
            draw = partial(charts.curves, points, ticks, about.unit, _lines(own, bar))
            caption = f"Recall: {variant}" if len(about.variants) > 1 else "Recall"
            yield Figure(caption, description, draw, sentences.meaning(own[0]))
    for first in range(0, len(singles), _ROWS_IN_A_CHART):
        single = singles[first : first + _ROWS_IN_A_CHART]
        levels_alone = {own[0].level for own in single}
        points = [
            p for place, own in enumerate(single) for c in own for p in _point(c, place, style(c))
        ]
        rows = [_row(own[0], with_level=len(levels_alone) > 1) for own in single]
        lines = _lines([cell for own in singles for cell in own], bar)
        note = f"At {sentences.amount(name, *levels_alone)}" if len(levels_alone) == 1 else ""
        yield Figure("Recall", description, partial(charts.dots, points, rows, lines), note)


def _row(cell: Cell, with_level: bool) -> str:
    if not (meaning := sentences.meaning(cell)):
        return sentences.condition(cell.measurement, cell.variant, cell.level)
    level = f"{cell.level:,}{'%' if cell.unit.startswith('%') else ''}"
    return f"{meaning} ({cell.variant}{f', {level}' if with_level else ''})"


def _point(cell: Cell, place: int, style: Style) -> Iterator[Point]:
    if cell.accuracy is not None and cell.low is not None and cell.high is not None:
        yield Point(place, style, cell.accuracy, cell.low, cell.high)


def _lines(cells: Sequence[Cell], bar: float) -> dict[str, float]:
    lines = {f"bar {sentences.bar_text(bar)}": bar}
    if chances := [cell.chance for cell in cells if cell.chance]:
        lines["chance"] = fmean(chances)
    return lines


def wrong_answer_figures(results: Results) -> Iterator[Figure]:
    by_arm = {arm: wrong_answers(results.cells, arm) for arm in judged_arms(results.cells)}
    most = max((max(wrong.values()) for wrong in by_arm.values()), default=0)
    for arm, wrong in by_arm.items():
        if wrong.total():
            cells = judged(results.cells, arm)
            note = f"{wrong.total():,} wrong of {counted(sum(c.n for c in cells), 'answer')}"
            if left_out := sum(cell.unsettled for cell in cells):
                note += f", and {left_out:,} neither right nor wrong"
            counts = {words: wrong[outcome] for outcome, words in wrong_kinds(results).items()}
            caption = capitalised(label(results, arm))
            yield _bars(caption, note, counts, most, arm_style(results, arm))


def older_version_figures(results: Results) -> Iterator[Figure]:
    """A depth at a time, since a shallow fact has fewer old versions to offer."""
    for arm in judged_arms(results.cells)[:1]:
        depths: dict[int, Counter[int]] = {}
        for cell in judged(results.cells, arm):
            if cell.measurement == "update_depth" and cell.stale_by_versions_back:
                depths.setdefault(cell.level, Counter()).update(cell.stale_by_versions_back)
        for depth in [depth for depth in sorted(depths) if depth > 1][-_DEPTHS_SHOWN:]:
            counts = dict.fromkeys((_version(back, depth) for back in range(1, depth + 1)), 0)
            for back, count in depths[depth].items():
                counts[_version(back, depth)] += count
            note = f"{counted(depths[depth].total(), 'old value')} given {label(results, arm)}"
            style = arm_style(results, arm)
            yield _bars(f"After {depth:,} updates", note, counts, max(counts.values()), style)


def _version(back: int, depth: int) -> str:
    if back >= depth:
        return "the first value"
    if back == 1:
        return "the previous value"
    if back < _VERSIONS_APART or depth == _VERSIONS_APART + 1:
        return f"{back} versions back"
    return f"{_VERSIONS_APART} to {depth - 1:,} back, together"


def _bars(caption: str, note: str, counts: dict[str, int], most: int, style: Style) -> Figure:
    description = "; ".join(f"{name}: {count:,}" for name, count in counts.items())
    return Figure(caption, description, partial(charts.bars, counts, most, style), note)
