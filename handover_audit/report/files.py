"""The files that a run leaves for people to read."""

from collections.abc import Sequence
from pathlib import Path

from handover_audit.errors import InputError
from handover_audit.report.markdown import summary
from handover_audit.report.page import page
from handover_audit.report.spreadsheet import cells_csv
from handover_audit.results.examples import Failure
from handover_audit.results.schema import RESULTS_FILE, Results

PAGE_FILE = "report.html"
CELLS_FILE = "cells.csv"
SUMMARY_FILE = "summary.md"
_ELSEWHERE = f"the reason is in {RESULTS_FILE}"


def write_reports(
    results: Results, folder: Path, failures: Sequence[Failure] = (), show_filler: bool = False
) -> None:
    private = bool(results.filler and results.filler.own and not show_filler)
    results = _without_quotes(results) if private else results
    _write(folder / CELLS_FILE, cells_csv(results))
    _write(folder / SUMMARY_FILE, summary(results))
    _write(folder / PAGE_FILE, page(results, failures, private))


def _without_quotes(results: Results) -> Results:
    """A reply, an error or a server's refusal can repeat the prompt, and so the user's filler."""
    results = results.model_copy(deep=True)
    errors = sum(cell.errors for cell in results.cells)
    results.commonest_no_answers = {}
    results.commonest_errors = {_ELSEWHERE: errors} if errors else {}
    for cell in results.cells:
        # A condition that was never generated has no size, and its reason is our own.
        if cell.not_measured and cell.estimated_tokens:
            cell.not_measured = _ELSEWHERE
    for limit in results.limits:
        limit.ceiling_reason = limit.ceiling_reason and _ELSEWHERE
    return results


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
