"""Restate a spreadsheet of values as a scenario document, so both are checked by the same code."""

import re
from pathlib import Path

from handover_audit.datasets_gen.scenarios.fields import Fault
from handover_audit.datasets_gen.scenarios.values import means_nothing
from handover_audit.inputs.documents import Node
from handover_audit.inputs.tables import read_table
from handover_audit.text.words import fold

DEFAULT_ATTRIBUTE = "item"
COLUMNS = ["value"], ["group", "aliases", "attribute"]
"""The required ones, and the others."""

_TOTAL = re.compile(r"(grand |sub)?totals?[:\s\d]*")


def table_document(path: Path, limit_bytes: int, encoding: str | None = None) -> Node:
    rows = read_table(path, *COLUMNS, limit_bytes, encoding)
    if not rows:
        raise Fault(1, "there are no values under the header.")
    if _TOTAL.fullmatch(fold(rows[-1].cells["value"])):
        raise Fault(rows[-1].line, "this looks like a total. Remove it, or move the value up.")
    attributes: dict[str, tuple[Node, list[Node]]] = {}
    for line, cells in rows:
        attribute = cells.get("attribute", DEFAULT_ATTRIBUTE)
        for column, typed in (("value", cells["value"]), ("attribute", attribute)):
            if not typed:
                raise Fault(line, f"`{column}` is blank. Fill it in, or remove the row.")
        value = {"name": Node(line, cells["value"])} | {
            column: Node(line, cells[column])
            for column in ("group", "aliases")
            if not means_nothing(cells.get(column, ""))
        }
        _, values = attributes.setdefault(fold(attribute), (Node(line, attribute), []))
        values.append(Node(line, value))
    listed = [
        Node(name.line, {"name": name, "values": Node(name.line, values)})
        for name, values in attributes.values()
    ]
    return Node(1, {"attributes": Node(1, listed)})
