"""The files that a run leaves for people to read."""

from collections.abc import Sequence
from pathlib import Path

from handover_audit.disk import make_folder, write_whole
from handover_audit.report import bench
from handover_audit.report.csv_text import csv_text
from handover_audit.report.markdown import summary
from handover_audit.report.page import page
from handover_audit.report.trace_rows import TRACES_FILE, traces_csv
from handover_audit.results.failing_threads import FailingThread
from handover_audit.results.schema import RESULTS_FILE, Results
from handover_audit.scorers.outcomes import CAUSES, OUTCOMES

PAGE_FILE = "report.html"
CELLS_FILE = "cells.csv"
SUMMARY_FILE = "summary.md"
REPORT_FILES = (PAGE_FILE, CELLS_FILE, TRACES_FILE, SUMMARY_FILE)
_IN_RESULTS = f"the reason is in {RESULTS_FILE}"


def write_reports(
    results: Results,
    folder: Path,
    failures: Sequence[FailingThread] = (),
    show_filler: bool = False,
) -> None:
    private = results.private and not show_filler
    results = _without_quotes(results) if private else results
    make_folder(folder)
    if results.traces:
        write_whole(folder / TRACES_FILE, traces_csv(results))
    if results.cells or not results.traces:
        write_whole(folder / CELLS_FILE, cells_csv(results))
    if bench.is_bench(results):
        text, html = bench.summary(results), bench.page(results, failures)
    else:
        text, html = summary(results), page(results, failures, private)
    write_whole(folder / SUMMARY_FILE, text)
    write_whole(folder / PAGE_FILE, html)


def _without_quotes(results: Results) -> Results:
    """A reply, an error or a server's refusal can repeat the prompt, and so the user's filler."""
    results = results.model_copy(deep=True)
    errors = sum(cell.errors for cell in results.cells)
    results.commonest_no_answers = {}
    results.commonest_errors = {_IN_RESULTS: errors} if errors else {}
    for cell in results.cells:
        # A condition that was never generated has no size, and its reason is our own.
        if cell.not_measured and cell.estimated_tokens:
            cell.not_measured = _IN_RESULTS
    for limit in results.limits:
        limit.ceiling_reason = limit.ceiling_reason and _IN_RESULTS
    return results


_OF_RUN = ("schema_version", "model", "scenario", "answer", "bar", "complete")
_OF_CELL = (
    *("measurement", "variant", "level", "unit", "arm", "n", "threads", "errors"),
    *("accuracy", "low", "high", "chance", "verdict", "threads_needed"),
    *("estimated_tokens", "prompt_tokens", "sheet_tokens", "past_window", "not_measured"),
)


def cells_csv(results: Results) -> str:
    rows: list[list[object]] = [[*_OF_RUN, *_OF_CELL, *OUTCOMES, *CAUSES, "label"]]
    for cell in results.cells:
        row = [getattr(results, name) for name in _OF_RUN]
        row += [getattr(cell, name) for name in _OF_CELL]
        row += [cell.outcomes.get(name) if cell.threads else None for name in OUTCOMES]
        row += [cell.causes.get(name) for name in CAUSES]
        rows.append([*row, results.label])
    return csv_text(rows)
