"""The bench's score, on the screen, the page and summary.md. It has no bar and no verdict."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table as TerminalTable

from handover_audit.datasets_gen.measurements.bench import Bench
from handover_audit.datasets_gen.presets import BENCH
from handover_audit.report import sentences
from handover_audit.report.markdown import escaped
from handover_audit.report.page import template
from handover_audit.report.tables import Table, TableEntry
from handover_audit.report.terminal import indented, plain
from handover_audit.results.failing_threads import FailingThread
from handover_audit.results.schema import Results
from handover_audit.scorers.bench import SCORE, BenchPart, BenchScore


def is_bench(results: Results) -> bool:
    """Logs that hold other tasks too are shown as the audit that those make."""
    return results.score is not None and list(results.task_versions) == [BENCH]


def render(results: Results) -> Iterator[RenderableType]:
    headline, remarks, parts = _shown(results)
    yield plain(f"{Bench.title} of {results.title}", "bold")
    yield plain(f"\n{headline}", "bold")
    yield from (indented(plain(remark)) for remark in remarks)
    if parts.rows:
        table = TerminalTable("", *parts.columns, box=None, pad_edge=False)
        for name, entries in parts.rows:
            table.add_row(name, *(entry.text for entry in entries))
        yield from (plain(""), indented(table))


def summary(results: Results) -> str:
    headline, remarks, parts = _shown(results)
    blocks = [f"## {Bench.title} of {escaped(results.title)}", f"**{escaped(headline)}**"]
    blocks += map(escaped, remarks)
    blocks += ["".join(f"- {escaped(name)}: {figure.text}\n" for name, (figure, *_) in parts.rows)]
    return "\n\n".join(blocks)


def page(results: Results, failures: Sequence[FailingThread]) -> str:
    headline, remarks, parts = _shown(results)
    return template("bench.html").render(
        results=results,
        bench=Bench,
        headline=headline,
        remarks=remarks,
        parts=parts,
        failures=failures,
        private=False,
    )


def _shown(results: Results) -> tuple[str, list[str], Table]:
    score = results.score
    assert score
    which = f"v{score.version}, {score.tier} tier"
    if score.withheld:
        return f"No {SCORE}, {which}", [f"That is because {score.withheld}."], Table([], [])
    headline = f"{SCORE} {_points(score)}, {which}{'' if score.complete else ', a sample'}"
    remarks = filter(None, [*_remarks(score), sentences.taken_over_note(results)])
    return headline, list(remarks), _parts(score)


def _points(figure: BenchScore | BenchPart) -> str:
    shares = figure.value, figure.low, figure.high
    return "{:.1f} ({:.1f} to {:.1f})".format(*(100 * (share or 0) for share in shares))


def _remarks(score: BenchScore) -> Iterator[str]:
    size = f"{score.rows:,} questions on {score.threads:,} threads"
    yield f"Right answers in 100, with a 95% interval. {size}."
    if score.unsettled:
        yield f"Replies that were unclear, cut off or withheld, and so wrong: {score.unsettled:,}."
    if not score.complete:
        yield "A sample estimates the tier's score. For one to publish, run the whole tier."


def _parts(score: BenchScore) -> Table:
    rows = []
    for name, part in score.parts.items():
        texts = [_points(part), *(f"{100 * share:.0f}" for share in part.rungs.values())]
        rows.append((name, [TableEntry(text) for text in texts]))
    return Table(["Score", *(f"Rung {rung}" for rung in part.rungs)], rows)
