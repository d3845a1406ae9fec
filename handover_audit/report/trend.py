"""Compared runs -> a line for each, what changed among them, and their traces together."""

from collections.abc import Sequence

from handover_audit.datasets_gen.tulving.kinds import POOLED
from handover_audit.report import curves, sentences, tables
from handover_audit.report.compared import Compared
from handover_audit.report.figures import Figure
from handover_audit.report.notes import Answer
from handover_audit.report.overview import is_safe
from handover_audit.report.sentences import counted, listed
from handover_audit.report.tables import TableEntry
from handover_audit.report.trace_tables import trace_plot
from handover_audit.report.traces import encoding_title
from handover_audit.results.curves import Curve
from handover_audit.results.tulving.traces import Interval
from handover_audit.scorers.estimates import Verdict

MOST_ON_ONE_CHART = 4


def trace_note(compared: Compared) -> str:
    if curves.of_one_trace(compared.curves):
        return "A trace has no better or worse, and each of its intervals is 95% on its own."
    if any(run.traces for run in compared.runs):
        return "The traces are left out, as no trial was scored in every run."
    return ""


def part_curves(compared: Compared) -> list[Curve]:
    """The other arms, and the leading curve's own parts if it has several."""
    if len(compared.runs) == 2 or not compared.curves:
        return []
    lead, *rest = compared.curves
    parts = [each for each in rest if each.part and each.arm == lead.arm and not each.kinds]
    return (parts if len(parts) > 1 else []) + [each for each in rest if not each.part]


def run_lines(compared: Compared, longest_name: int = 1_000) -> tables.Table:
    """One for each run."""
    leading = curves.leading(compared.curves)
    judged = [curve for curve in leading if not curve.kinds]
    rows = []
    for place, run in enumerate(compared.stored.runs):
        label = f"{run.letter}: {curves.shortened(run.name, longest_name)}"
        entries = [TableEntry(curves.value(curve, curve.points[place])) for curve in leading]
        entries += [TableEntry(curves.change(curve, curve.points[place])) for curve in judged]
        gaps = [(curve.points[place].gap or "").partition(":")[0] for curve in leading[:1]]
        said = filter(None, [_direction(compared, place), _fall(compared, place), *gaps])
        partial = [] if compared.runs[place].complete or any(gaps) else ["partial"]
        rows.append((label, [*entries, TableEntry(", ".join([*said, *partial]))]))
    return tables.Table(
        [*map(compared.title, leading), *("Change from A" for _ in judged), ""], rows
    )


def _direction(compared: Compared, place: int) -> str:
    """A loss counts in any row. A gain that shows only under a fix is not the system's own."""
    if not place:
        return ""
    comparison = compared.comparisons[place - 1]
    rows = comparison.changes
    if not rows:
        return ""
    found = {row.direction for row in rows if row.scope.arm == rows[0].scope.arm}
    if any(row.direction == "worse" for row in rows):
        return "worse" if rows[0].direction == "worse" else "worse in places"
    if comparison.dropped:
        return f"lacks {counted(len(comparison.dropped), 'condition')}"
    if "better" in found:
        return "better" if rows[0].direction else "better in places"
    return ""


def _fall(compared: Compared, place: int) -> str:
    """Changes are taken from A, which would hide a collapse after a rise."""
    if not compared.curves or compared.curves[0].kinds:
        return ""
    points = compared.curves[0].points
    low, best = max(((each.low or 0, n) for n, each in enumerate(points[:place])), default=(0, 0))
    high = points[place].high
    return f"below {compared.letters[best]}" if best and high is not None and high < low else ""


def trend_of(compared: Compared) -> Answer | None:
    if all(curve.kinds for curve in compared.curves):
        return None
    later = range(1, len(compared.runs))
    said = {compared.letters[place]: _direction(compared, place) for place in later}
    moved = {way: [k for k, v in said.items() if v.startswith(way)] for way in ("worse", "better")}
    unjudged = [letter for letter, _, each in compared.pairs if each.dropped or not each.changes]
    fallen = [compared.letters[place] for place in later if _fall(compared, place)]
    parts = [f"{way} than A: {listed(letters, 4)}" for way, letters in moved.items() if letters]
    parts += [f"below an earlier run: {listed(fallen, 4)}"] if fallen else []
    if not any(each.changes for each in compared.comparisons):
        return Answer("inconclusive", "No run could be paired with A")
    headline = sentences.capitalised("; ".join(parts)) or "No change can be shown from A"
    in_doubt = fallen or unjudged or not all(run.complete for run in compared.runs)
    status: Verdict = "pass" if moved["better"] and not in_doubt else "inconclusive"
    if moved["worse"]:
        status = "fail"
    details = [f"Not compared in full: {listed(unjudged)}."] if unjudged else []
    unsafe = [
        letter
        for letter, run, _ in compared.pairs
        if letter in moved["better"]
        and run.cells
        and not run.score
        and is_safe(run).status != "pass"
    ]
    step = f"Read each report. Better, but not shown to be safe: {listed(unsafe, 4)}."
    if fallen:
        details.append("A run is below another where their own intervals do not meet.")
    if not parts:
        details.append(
            "That does not make the runs alike: any change within the brackets is possible."
        )
    return Answer(status, headline, details, step=step if unsafe else "")


def trace_changes(trace: Sequence[Curve], letter: str, place: int) -> tables.Table:
    def row(curve: Curve) -> list[TableEntry]:
        first, later = curve.points[0], curve.points[place]
        sides = (curves.value(curve, point).partition(" ") for point in (first, later))
        entries = [TableEntry(value, note=interval) for value, _, interval in sides]
        return [*entries, TableEntry(curves.change(curve, later))]

    return tables.Table(["A", letter, f"{letter} - A"], [(curves.title(c), row(c)) for c in trace])


def traces_together(
    compared: Compared, trace: Sequence[Curve]
) -> tuple[str, list[Figure], list[tuple[str, tables.Table]]]:
    """A few runs' traces stand side by side. For more, each cell of the trace is a curve."""
    kinds, letters = trace[0].kinds, compared.letters
    assert kinds
    if len(letters) > MOST_ON_ONE_CHART:
        cells = [c for c in trace if c.part == POOLED and c not in curves.leading(compared.curves)]
        plots = [compared.stored.figure(curve, curves.title(curve)) for curve in cells]
    else:
        plots = []
        for encoding in (*kinds, POOLED):
            series: dict[str, dict[str, Interval]] = {letter: {} for letter in letters}
            for curve in (each for each in trace if each.part == encoding):
                for letter, point in zip(letters, curve.points, strict=True):
                    if point.value is not None:
                        series[letter][curve.metric] = Interval(**dict(point))
            plots.append(trace_plot(encoding_title(encoding), series, kinds))
    later = list(enumerate(compared.labels))[1:]
    changes = [(label, trace_changes(trace, letters[place], place)) for place, label in later]
    return curves.basis(trace[-1]), plots, changes
