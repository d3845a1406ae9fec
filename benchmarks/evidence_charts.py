"""Draw the charts of docs/evidence.md from the run folders that its commands write.

python benchmarks/evidence_charts.py FOLDER_OF_RUNS
"""

import sys
from pathlib import Path

from handover_audit.report.charts import Point, dots, style_of, svg
from handover_audit.results import load_results

IMAGES = Path(__file__).parents[1] / "docs/images"
MODELS = {"smol": "SmolLM2-360M", "granite": "Granite 4.0 350M"}
RUNS = Path(sys.argv[1])


def recall(run, variant, arm="none", level=300):
    cells = load_results(RUNS / run).cells
    [cell] = [c for c in cells if (c.variant, c.arm, c.level) == (variant, arm, level)]
    return cell.accuracy, cell.low, cell.high


def gaps(model, level=300, **variants):
    return {label: recall(f"gaps-{model}", name, level=level) for name, label in variants.items()}


def sheets(model):
    arms = {"none": "no sheet", "sheet": "whole sheet", "restate": "asked line"}
    return {label: recall(f"sheet-{model}", "updated", arm) for arm, label in arms.items()}


def cues(model, side):
    [trace] = load_results(RUNS / f"cues-{model}").traces
    return {cue: spread(getattr(each, side)) for cue, each in trace.control.first_cue.items()}


def valences(run):
    pooled = load_results(RUNS / run).traces[0].encodings["pooled"]
    return {"associate": spread(pooled.gross_associate), "rhyme": spread(pooled.gross_rhyme)}


def spread(interval):
    return interval.value, interval.low, interval.high


def draw(name, rows):
    points = [
        Point(place, style_of(label, number), *figures)
        for place, series in enumerate(rows.values())
        for number, (label, figures) in enumerate(series.items())
    ]
    (IMAGES / f"{name}.svg").write_text(svg(dots(points, list(rows), {})), encoding="utf-8")


draw(
    "change",
    {
        f"{title}, {when}": gaps(model, level, neutral="unchanged", updated="changed")
        for model, title in MODELS.items()
        for level, when in ((0, "asked at once"), (300, "after 300 tokens"))
    },
)
draw("gaps", {t: gaps(m, neutral="small talk", similar="look-alikes") for m, t in MODELS.items()})
draw("sheets", {title: sheets(model) for model, title in MODELS.items()})
ASKED = {"granite": "free recall", "smol": "ranked"}
SIDES = {"studied": "after study", "unstudied": "without study"}
draw(
    "cues",
    {f"{MODELS[m]}, {ASKED[m]}, {SIDES[side]}": cues(m, side) for m in ASKED for side in SIDES},
)
draw(
    "running",
    {"Fresh trials": valences("cues-granite"), "Running chats": valences("running-granite")},
)
