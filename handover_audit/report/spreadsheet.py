"""cells.csv: one row a cell."""

import csv
import io

from handover_audit.report.sentences import printable
from handover_audit.results.schema import Results
from handover_audit.scorers.replies import OUTCOMES

_OF_RUN = ("schema_version", "model", "scenario", "answer", "bar", "complete")
_OF_CELL = (
    *("measurement", "variant", "level", "unit", "arm", "n", "threads", "errors"),
    *("accuracy", "low", "high", "chance", "verdict", "threads_needed"),
    *("estimated_tokens", "prompt_tokens", "sheet_tokens", "past_window", "not_measured"),
)


def cells_csv(results: Results) -> str:
    text = io.StringIO()
    # Quoted, text stays in its cell where a spreadsheet splits on semicolons too.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([*_OF_RUN, *_OF_CELL, *OUTCOMES])
    for cell in results.cells:
        row = [getattr(results, name) for name in _OF_RUN]
        row += [getattr(cell, name) for name in _OF_CELL]
        row += [cell.outcomes.get(name) if cell.threads else None for name in OUTCOMES]
        writer.writerow(_as_text(value) if isinstance(value, str) else value for value in row)
    return text.getvalue()


def _as_text(value: str) -> str:
    value = printable(value)
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
