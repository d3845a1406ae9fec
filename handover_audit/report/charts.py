"""Four kinds of chart, drawn to SVG here so that the page needs no script.

Each is as wide as a phone. A series has its own shape and dashes and is named where it is drawn,
so colour carries nothing alone. A user's text goes in only as data, which Vega escapes.
"""

import json
import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import altair as alt
import vl_convert

_WIDTH = 350
_LONGEST_LABEL = 16
_LETTER = 7
"""Pixels that a label's letter takes, at most on average."""
_NAME_ROOM = 130
_INK, _MUTED, _GRID = "#1b1f24", "#59636e", "#e4e7eb"
_FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
_SHARES = alt.Axis(format="%", values=[0, 0.25, 0.5, 0.75, 1], title=None)


class Style(NamedTuple):
    label: str
    colour: str
    shape: str
    dashes: tuple[int, int]


_LOOKS = (
    ("#b84a00", "circle", (1, 0)),
    ("#0067a5", "square", (7, 3)),
    ("#00795a", "diamond", (12, 3)),
    ("#9c3f7c", "triangle-up", (4, 4)),
    (_MUTED, "cross", (1, 3)),
    ("#7a6200", "triangle-down", (2, 3)),
    ("#5b3fb5", "triangle-right", (9, 5)),
    ("#b3261e", "triangle-left", (3, 6)),
)


def style_of(label: str, number: int) -> Style:
    """Once the looks are used up, colours come round again with other shapes."""
    rounds, place = divmod(number, len(_LOOKS))
    label = label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"
    return Style(label, _LOOKS[place][0], *_LOOKS[(place + rounds) % len(_LOOKS)][1:])


class Point(NamedTuple):
    place: int
    """Which of the chart's ticks or rows."""
    style: Style
    value: float
    low: float
    high: float


def curves(
    points: Sequence[Point], ticks: Sequence[str], unit: str, lines: Mapping[str, float]
) -> alt.LayerChart:
    """Recall by level. Levels are evenly spaced; `lines` are the bar and chance."""
    height = 190
    styles = list(dict.fromkeys(point.style for point in points))
    stride = -(-len(ticks) // 6)
    axis = alt.Axis(
        values=list(range(0, len(ticks), stride)),
        labelExpr=f"{json.dumps(list(ticks))}[datum.value]",
        title=unit,
        grid=False,
    )
    scale = alt.Scale(domain=[-0.4, len(ticks) - 0.6], nice=False, zero=False)
    x = alt.X("x:Q", scale=scale, axis=axis)
    y = alt.Y("y:Q", scale=alt.Scale(domain=[0, 1]), axis=_SHARES)
    layers = [_reference(name, {"y": share}).encode(y=y) for name, share in lines.items()]
    labels: list[tuple[str | Style, float]] = list(lines.items())
    for number, style in enumerate(styles):
        own = [point for point in points if point.style == style]
        aside = (number - (len(styles) - 1) / 2) * min(0.25 * len(ticks) / 8, 0.6 / len(styles))
        # A level that was not measured breaks the line.
        base = _data(
            {"x": p.place + aside, "y": p.value, "low": p.low, "high": p.high, "run": p.place - n}
            for n, p in enumerate(own)
        ).encode(x=x)
        layers += [
            _interval(base, style).encode(y=alt.Y("low:Q"), y2=alt.Y2("high:Q")),
            base.mark_line(color=style.colour, strokeDash=style.dashes, strokeWidth=1.8).encode(
                y=y, detail=alt.Detail("run:N")
            ),
            _marks(base, style).encode(y=y),
        ]
        labels.append((style, own[-1].value))
    empty = sorted(set(range(len(ticks))) - {point.place for point in points})
    layers.append(
        _data({"x": place, "y": 0.5} for place in empty)
        .mark_text(text="not measured", angle=270, color=_MUTED)
        .encode(x=x, y=y)
    )
    right = max(72, 20 + _label_width(points))
    width = _WIDTH - 40 - right
    labels.sort(key=lambda label: -label[1])
    rows = _spread([height * (1 - share) for _, share in labels], 13, height)
    for (named, _), row in zip(labels, rows, strict=True):
        if isinstance(named, str):
            layers.append(_text(named, width + 5, row, color=_MUTED))
            continue
        layers.append(_marks(_data([{}]), named, x=width + 10, y=row))
        layers.append(_text(named.label, width + 18, row, color=named.colour, fontWeight="bold"))
    return _framed(layers, height, left=40, top=10, bottom=42, right=right)


def band(points: Sequence[Point], ticks: Sequence[str]) -> alt.LayerChart:
    """One figure over many runs. A run that has none breaks both the line and its band."""
    height, left, right = 190, 46, 8
    width, (scale, axis) = _WIDTH - left - right, _shares(points)
    x = alt.X("x:Q", scale=alt.Scale(domain=[-0.5, len(ticks) - 0.5], nice=False), axis=None)
    y, run = alt.Y("y:Q", scale=scale, axis=axis), alt.Detail("run:N")
    base = _data(
        {"x": p.place, "y": p.value, "low": p.low, "high": p.high, "run": p.place - n}
        for n, p in enumerate(points)
    ).encode(x=x)
    spans = {"y": alt.Y("low:Q", scale=scale, axis=axis), "y2": alt.Y2("high:Q")}
    colour = _LOOKS[1][0]
    gaps = sorted(set(range(len(ticks))) - {point.place for point in points})
    # Names stand upright, so they fit while a run is as wide as a line of text.
    named = list(enumerate(ticks))[:: math.ceil(13 * len(ticks) / width)]
    layers = [
        base.mark_area(color=colour, opacity=0.18).encode(**spans, detail=run),
        base.mark_rule(color=colour, opacity=0.4).encode(**spans),
        base.mark_line(color=colour, strokeWidth=1.8).encode(y=y, detail=run),
        base.mark_point(color=colour, filled=True, size=35, opacity=1).encode(y=y),
        _data({"x": place} for place in gaps)
        .mark_text(text="no figure", y=height / 2, angle=270, color=_MUTED)
        .encode(x=x),
        _data({"x": place, "text": text} for place, text in named)
        .mark_text(y=height + 6, angle=270, align="right", color=_MUTED, limit=_NAME_ROOM)
        .encode(x=x, text=alt.Text("text:N")),
    ]
    bottom = 12 + min(_NAME_ROOM, (_LETTER + 1) * max(map(len, ticks)))
    return _framed(layers, height, left=left, top=10, bottom=bottom, right=right)


def dots(
    points: Sequence[Point], rows: Sequence[str], lines: Mapping[str, float]
) -> alt.LayerChart:
    """Recall in conditions that have no order, one under another."""
    step, left, right = 17, max(62, 10 + _label_width(points)), 24
    scale, axis = _shares(points)
    x = alt.X("x:Q", scale=scale, axis=axis)
    width = _WIDTH - left - right
    layers = []
    for name, share in lines.items():
        layers.append(_reference(name, {"x": share}).encode(x=x))
        layers.append(_text(name, share * width, -9, align="center", color=_MUTED))
    headings, placed, height = [], [], 0
    for place, row in enumerate(rows):
        for line in textwrap.wrap(row, _WIDTH // 6):
            headings.append({"y": height + 13, "text": line})
            height += 14
        height += step
        for point in (point for point in points if point.place == place):
            figures = {"x": point.value, "low": point.low, "high": point.high}
            placed.append({"y": height, "series": str(point.style), **figures})
            height += step
        height -= 8
    y = alt.Y("y:Q", scale=None)
    for style in dict.fromkeys(point.style for point in points):
        base = _data(each for each in placed if each["series"] == str(style)).encode(y=y)
        layers += [
            _interval(base, style).encode(x=alt.X("low:Q"), x2=alt.X2("high:Q")),
            _marks(base, style).encode(x=x),
            base.mark_text(text=style.label, x=-10, align="right", color=style.colour),
        ]
    # The halo keeps grid lines from running through a heading.
    for halo in ({"stroke": "white", "strokeWidth": 5, "strokeJoin": "round"}, {}):
        mark = _data(headings).mark_text(x=-left, align="left", color=_INK, fontSize=12, **halo)
        layers.append(mark.encode(y=y, text=alt.Text("text:N")))
    return _framed(layers, height + 4, left=left, top=20, bottom=24, right=right)


def bars(counts: Mapping[str, int], most: int, style: Style) -> alt.LayerChart:
    """`most` is the count that fills the width, so that charts side by side share a scale."""
    base = _data({"name": name, "count": count} for name, count in counts.items()).encode(
        x=alt.X("count:Q", scale=alt.Scale(domain=[0, most], nice=False), axis=None),
        y=alt.Y(
            "name:N",
            sort=list(counts),
            axis=alt.Axis(title=None, ticks=False, labelPadding=8, labelColor=_INK, grid=False),
        ),
    )
    layers = [
        base.mark_bar(color=style.colour, height=14),
        base.mark_text(align="left", dx=5, color=_INK).encode(text=alt.Text("count:Q", format=",")),
    ]
    return _framed(layers, 24 * len(counts), left=146, top=4, bottom=4, right=44)


def svg(chart: alt.LayerChart) -> str:
    return vl_convert.vegalite_to_svg(chart.to_dict(validate=False), allowed_base_urls=[])


def _shares(points: Sequence[Point]) -> tuple[alt.Scale, alt.Axis]:
    """From 0 to 1, unless a figure that is found by subtraction reaches below 0."""
    quarters = math.floor(4 * min([0, *(point.low for point in points)]))
    ticks = [n / 4 for n in range(quarters, 5) if quarters > -2 or n % 2 == 0]
    scale = alt.Scale(domain=[quarters / 4, 1], nice=False)
    return scale, alt.Axis(format="%", values=ticks, title=None)


def _label_width(points: Sequence[Point]) -> int:
    return _LETTER * max((len(point.style.label) for point in points), default=0)


def _data(rows: Any) -> Any:
    return alt.Chart({"values": list(rows)})


def _reference(name: str, where: dict[str, float]) -> Any:
    faint = name == "chance"
    dashes = [2, 3] if faint else [1, 0]
    return _data([where]).mark_rule(color=_MUTED if faint else _INK, strokeDash=dashes)


def _interval(base: Any, style: Style) -> Any:
    return base.mark_rule(color=style.colour, strokeWidth=2, opacity=0.5)


def _marks(base: Any, style: Style, **place: float) -> Any:
    look = {"color": style.colour, "shape": style.shape, "filled": True, "size": 70, "opacity": 1}
    return base.mark_point(**look, **place)


def _text(text: str, x: float, y: float, align: str = "left", **look: Any) -> Any:
    return _data([{}]).mark_text(text=text, x=x, y=y, align=align, **look)


def _spread(wanted: Sequence[float], gap: float, last: float) -> list[float]:
    """Ascending places, moved so that none is within `gap` of the next or beyond `last`."""
    places = list(wanted)
    for n in range(1, len(places)):
        places[n] = max(places[n], places[n - 1] + gap)
    for n in reversed(range(len(places))):
        places[n] = last = min(places[n], last)
        last -= gap
    return places


def _framed(
    layers: list[Any], height: int, left: int, top: int, bottom: int, right: int
) -> alt.LayerChart:
    axis = {"labelColor": _MUTED, "titleColor": _MUTED, "titleFontWeight": "normal"}
    axis |= {"gridColor": _GRID, "domainColor": _GRID, "tickColor": _GRID}
    sizes = {"labelFontSize": 12, "titleFontSize": 12}
    return alt.LayerChart(
        layer=layers,
        width=_WIDTH - left - right,
        height=height,
        autosize="none",
        padding={"left": left, "top": top, "right": right, "bottom": bottom},
        config={
            "font": _FONT,
            "aria": False,
            "view": {"stroke": None},
            "axis": {**axis, **sizes},
            "text": {"fontSize": 12, "baseline": "middle"},
        },
    )
