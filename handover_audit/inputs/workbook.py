"""Read an xlsx workbook's visible sheets as the text that a spreadsheet displays."""

import io
import re
import warnings
import zipfile
from datetime import date
from decimal import ROUND_HALF_UP, Context, Decimal
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from handover_audit.errors import InputError

MOST_UNPACKED_BYTES = 3_000_000
MOST_ROWS = 20_000
MOST_COLUMNS = 64
MOST_SHEETS = 50
MOST_CELL_CHARACTERS = 2_000

_LITERAL = r'(?:"[^"]*"|\\.|\[\$[^\]]*\]|[_*].|[ $€£¥%()+-])*'
_NUMBER_FORMAT = re.compile(
    rf"(?P<before>{_LITERAL})(?P<digits>General|(?P<whole>[#,]*0+|#)(?:\.(?P<part>0*#*))?)"
    rf"(?P<after>{_LITERAL})",
    re.IGNORECASE,
)


class Unreadable(NamedTuple):
    """A cell whose text is unknown. It matters only in a column that is read."""

    cause: str


SheetCell = str | Unreadable


class SheetRow(NamedTuple):
    line: int
    cells: list[SheetCell]


def read_sheets(data: bytes, path: str | Path) -> dict[str, list[SheetRow]]:
    """Each visible sheet's rows that are not blank, padded to one width."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
                raise InputError(
                    f"{path}: the workbook unpacks to more than the limit of "
                    f"{MOST_UNPACKED_BYTES:,} bytes. Save the one sheet as CSV."
                )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which we do not use
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            if len(visible) > MOST_SHEETS:
                raise InputError(f"{path}: the workbook has over {MOST_SHEETS} sheets.")
            sheets: dict[str, list[SheetRow]] = {}
            rows_left = MOST_ROWS
            for sheet in visible:
                grid = _grid(sheet, path, rows_left)
                rows_left -= len(grid)
                sheets[sheet.title] = [
                    SheetRow(line, cells) for line, cells in enumerate(grid, 1) if any(cells)
                ]
            return sheets
    except InputError:
        raise
    except Exception as error:  # openpyxl lets any of its parsers' errors through
        raise InputError(
            f"{path}: not a readable xlsx workbook. Save it as xlsx or CSV."
        ) from error


def _grid(sheet: Any, path: str | Path, rows_left: int) -> list[list[SheetCell]]:
    from openpyxl.utils import range_boundaries

    # The streaming reader shows neither merged ranges nor formulas that were never calculated.
    with sheet._get_source() as source:
        xml = ElementTree.parse(source)
    filled = [cell for cell in xml.iterfind(".//{*}c") if len(cell)]
    # Cells may leave out their address; they then follow one another from A1.
    corners = [range_boundaries(cell.attrib["r"]) for cell in filled if "r" in cell.attrib]
    width = min(max((corner[0] for corner in corners), default=MOST_COLUMNS), MOST_COLUMNS)
    height = max((corner[1] for corner in corners), default=len(xml.findall(".//{*}row")))
    if filled and height > rows_left:
        raise InputError(
            f"{path}, line {height}: sheet {sheet.title!r} takes the workbook past the limit of "
            f"{MOST_ROWS:,} rows."
        )
    if not filled:
        return []
    grid = [
        [_displayed(cell) for cell in row] for row in sheet.iter_rows(max_row=height, max_col=width)
    ]
    for cell in filled:
        if cell[0].tag.endswith("}f") and cell.get("t") != "str" and not cell.findtext("{*}v"):
            column, line, _, _ = range_boundaries(cell.attrib["r"])
            if column <= width:
                grid[line - 1][column - 1] = Unreadable(
                    f"the formula in {cell.get('r')} has no saved result. Open and save the file"
                )
    spare = height * width
    for merged in xml.iterfind(".//{*}mergeCell"):
        column, top, _, bottom = range_boundaries(merged.attrib["ref"])
        covered = grid[top:bottom] if column <= width else []
        if (spare := spare - len(covered)) < 0:
            raise ValueError("merged ranges overlap")
        for row in covered:
            row[column - 1] = grid[top - 1][column - 1]
    return grid


def _displayed(cell: Any) -> SheetCell:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return Unreadable(f"{cell.coordinate} shows the error {value}")
    if isinstance(value, str):
        # A long text can be shared by every cell, so it is not copied.
        if len(value) > MOST_CELL_CHARACTERS:
            return value
        return value.replace("_x000D_", "").strip()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if (text := _number(value, cell.number_format)) is not None:
            return text
    elif isinstance(value, date) and cell.number_format.replace("\\", "").lower() == "yyyy-mm-dd":
        return f"{value:%Y-%m-%d}"
    # Other dates display by locale, and are often a typed "1/2" that the spreadsheet converted.
    return Unreadable(
        f"{cell.coordinate} is formatted as {cell.number_format!r}. "
        "Format the column as Text and type it again"
    )


def _number(value: float, number_format: str) -> str | None:
    """The number under its format, for the formats that read the same in any spreadsheet."""
    sections = number_format.replace("@", "General").split(";")
    form = _NUMBER_FORMAT.fullmatch(sections[0]) if len(number_format) < 256 else None
    if not form or (len(sections) > 1 and value <= 0):
        return None
    number = abs(Decimal(f"{value:.15g}"))
    if "%" in re.sub(r'"[^"]*"|\\.', "", sections[0]):
        number *= 100
    if form["whole"] is None:
        digits = f"{number.normalize():f}"
    else:
        places = form["part"] or ""
        number = number.quantize(Decimal(10) ** -len(places), ROUND_HALF_UP, Context(prec=400))
        whole, _, part = format(number, ",f" if "," in form["whole"] else "f").partition(".")
        part = part.rstrip("0").ljust(places.count("0"), "0")
        digits = whole.zfill(form["whole"].count("0")) + (f".{part}" if part else "")
    sign = "-" if value < 0 else ""
    return f"{sign}{_literal(form['before'])}{digits}{_literal(form['after'])}".strip()


def _literal(code: str) -> str:
    """Quoted text, escaped characters and currency signs, without the padding codes."""
    pattern = r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|[_*].'
    return re.sub(pattern, lambda found: "".join(found.groups("")), code)
