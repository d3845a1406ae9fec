"""A `process_docs` function that adds a handover sheet to any lm-eval task."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from handover_audit.errors import InputError
from handover_audit.handover.framing import FOOTER, HEADER
from handover_audit.handover.records import replay_field
from handover_audit.handover.sheet import Gate, Sheet

if TYPE_CHECKING:
    from datasets import Dataset


def handover_sheet(
    field: str = "facts",
    *,
    wording: Mapping[str, str] | None = None,
    focus: Gate | bool = False,
    pinned: Sequence[str] = (),
    token_limit: int | None = None,
    header: str = HEADER,
    footer: str = FOOTER,
    question: str = "question",
) -> Callable[["Dataset"], "Dataset"]:
    """Add a `handover_sheet` column: the facts in `field` as a sheet, and then a blank line.

    Put `{{handover_sheet}}` in the task's `doc_to_text`. With `focus`, the sheet points at
    what bears on the text in the `question` column.
    """

    def process_docs(dataset: "Dataset") -> "Dataset":
        if focus and question not in dataset.column_names:
            raise InputError(f"focus needs the question, and there is no column {question!r}.")
        sheets = []
        for number, doc in enumerate(dataset, start=1):
            sheet = Sheet(
                wording,
                focus=focus,
                pinned=pinned,
                token_limit=token_limit,
                header=header,
                footer=footer,
            )
            replay_field(sheet, doc, field, f"Row {number}")
            text = sheet.render(str(doc[question]) if focus else None)
            sheets.append(text and f"{text}\n\n")
        others = [name for name in dataset.column_names if name != "handover_sheet"]
        return dataset.select_columns(others).add_column("handover_sheet", sheets)

    return process_docs
