"""Curves over runs -> their words, tables and charts, and comparison.csv and comparison.json."""

from collections.abc import Sequence
from functools import partial

from pydantic import BaseModel

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.tulving.kinds import POOLED
from handover_audit.report import charts, sentences
from handover_audit.report.csv_text import csv_text
from handover_audit.report.figures import Figure
from handover_audit.report.traces import encoding_title, valence_titles
from handover_audit.results.curves import RECALL, Curve, Point
from handover_audit.stored import Stored

_OF_CURVE = tuple(name for name in Curve.model_fields if name != "points")


class RunName(BaseModel):
    letter: str
    name: str
    """As it is shown: its label, or else what tells it from the others."""
    label: str | None
    model: str
    path: str | None
    complete: bool


class Curves(Stored):
    """comparison.json. Each curve has one point for each run, in order."""

    format_version: int = 1
    runs: list[RunName]
    curves: list[Curve]

    def csv(self) -> str:
        rows: list[list[object]] = [
            ["format_version", *RunName.model_fields, *_OF_CURVE, *Point.model_fields]
        ]
        for curve in self.curves:
            about = dict(curve) | {"kinds": curve.kinds and " and ".join(curve.kinds)}
            for run, point in zip(self.runs, curve.points, strict=True):
                cells = [*dict(run).values(), *map(about.get, _OF_CURVE), *dict(point).values()]
                rows.append([self.format_version, *cells])
        return csv_text(rows)

    def figure(self, curve: Curve, caption: str) -> Figure:
        style = charts.style_of(caption, 0)
        points = [
            charts.Point(place, style, point.value, point.low, point.high)
            for place, point in enumerate(curve.points)
            if point.value is not None and point.low is not None and point.high is not None
        ]
        ticks = [f"{run.letter}: {shortened(run.name, 14)}" for run in self.runs]
        said = (
            f"{r.letter} {value(curve, p)}" for r, p in zip(self.runs, curve.points, strict=True)
        )
        return Figure(caption, f"{caption}: {'; '.join(said)}", partial(charts.band, points, ticks))


def leading(curves: Sequence[Curve]) -> list[Curve]:
    """The one that stands for the runs; or, for a trace, its two gross valences."""
    if not (curves and curves[0].kinds):
        return list(curves[:1])
    pooled = [curve for curve in of_one_trace(curves)[0] if curve.part == POOLED]
    return [curve for curve in pooled if curve.metric.startswith("gross_")] or pooled[:1]


def of_one_trace(curves: Sequence[Curve]) -> list[list[Curve]]:
    keys = dict.fromkeys((curve.kinds, curve.level) for curve in curves if curve.kinds)
    return [[curve for curve in curves if (curve.kinds, curve.level) == key] for key in keys]


def title(curve: Curve, arm_label: str = "") -> str:
    if curve.kinds:
        name = valence_titles(curve.kinds).get(curve.metric, "Encoding specificity")
        return name if curve.part == POOLED else f"{encoding_title(curve.part or '')}: {name}"
    if curve.metric != RECALL:
        return curve.part or curve.metric
    caveat = ", given a correct record" if ARMS[curve.arm or ""].perfect_record else ""
    return f"{MEASUREMENTS[curve.part].title if curve.part else 'Recall'} {arm_label}{caveat}"


def basis(curve: Curve) -> str:
    """What every point rests on."""
    if curve.kinds:
        return (
            f"Traces of {' and '.join(curve.kinds)} cues, {curve.level} words a chat, "
            f"on the same {sentences.counted(curve.questions, 'trial')}"
        )
    questions = sentences.counted(curve.questions, "question")
    if curve.tier:
        return f"Version {curve.version}, {curve.tier} tier, on the same {questions}"
    return f"On the {questions} that the runs share"


def value(curve: Curve, point: Point) -> str:
    return _shown(curve, point.value, point.low, point.high, "")


def change(curve: Curve, point: Point) -> str:
    return _shown(curve, point.change, point.change_low, point.change_high, "+")


def _shown(
    curve: Curve, mid: float | None, low: float | None, high: float | None, sign: str
) -> str:
    """As each run's own report gives it: a valence as a share, and the rest in points."""
    if mid is None or low is None or high is None:
        return "-"
    if curve.kinds:
        return f"{mid:{sign}.2f} [{low:.2f}, {high:.2f}]"
    if curve.tier and not sign:
        return f"{100 * mid:.1f} ({100 * low:.1f}-{100 * high:.1f})"
    low, high = sentences.outward(low, high)
    if sign:
        return f"{round(100 * mid):+} ({low:+} to {high:+})"
    return f"{sentences.percent(mid)} ({low}-{high})"


def shortened(name: str, most: int) -> str:
    """Checkpoints differ at the end of their names."""
    name = sentences.printable(" ".join(name.split()))
    return name if len(name) <= most else f"…{name[1 - most :]}"
