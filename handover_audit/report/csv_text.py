"""Rows -> CSV in which no text can act as a spreadsheet's formula."""

import csv
import io
from collections.abc import Iterable

from handover_audit.report.sentences import printable


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    # Quoted, text stays in its cell where a spreadsheet splits on semicolons too.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        writer.writerow(_as_text(value) if isinstance(value, str) else value for value in row)
    return text.getvalue()


def _as_text(value: str) -> str:
    value = printable(value)
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
