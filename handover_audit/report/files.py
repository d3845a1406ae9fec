"""The files that a run leaves for people to read."""

from collections.abc import Sequence
from pathlib import Path

from handover_audit.errors import InputError
from handover_audit.report.markdown import summary
from handover_audit.report.page import page
from handover_audit.report.spreadsheet import cells_csv
from handover_audit.results.examples import Failure
from handover_audit.results.schema import Results

PAGE_FILE = "report.html"
CELLS_FILE = "cells.csv"
SUMMARY_FILE = "summary.md"


def write_reports(
    results: Results, folder: Path, failures: Sequence[Failure] = (), show_filler: bool = False
) -> None:
    """Without `show_filler`, a run on the user's own filler quotes no reply or error at large."""
    _write(folder / CELLS_FILE, cells_csv(results))
    _write(folder / SUMMARY_FILE, summary(results))
    _write(folder / PAGE_FILE, page(results, failures, show_filler))


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
