"""Read the rows under a header from a CSV, TSV or xlsx file, as a spreadsheet displays them."""

import csv
import difflib
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from handover_audit.errors import InputError
from handover_audit.inputs.text import decode, read_bytes
from handover_audit.text.words import fold

MOST_TITLE_ROWS = 100
_DELIMITERS = "\t,;|"
_NOT_DATA = ("# ", "```")
_KEPT_AS_TEXT = re.compile(r'\A="(.*)"\Z')  # how exports stop Excel from reading 007 as 7
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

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


class Row(NamedTuple):
    line: int
    cells: dict[str, str]
    """Stripped text, under each wanted column that the header has."""


def read_table(
    path: str | Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    limit_bytes: int = 1_000_000,
    encoding: str | None = None,
) -> list[Row]:
    """The rows below the first one that names every `required` column (given in lower case).

    Title rows, blank rows, comments, repeated headers and other columns are left out.
    """
    records = _from_the_header(path, required, limit_bytes, encoding)
    return list(_rows(path, records, required, optional))


def ignored_columns(
    path: str | Path,
    required: Sequence[str],
    optional: Sequence[str],
    limit_bytes: int,
    encoding: str | None = None,
) -> list[str]:
    """The headings of the columns that `read_table` leaves out, or a filled one's number."""
    header, *body = _from_the_header(path, required, limit_bytes, encoding)
    filled = {place for _, cells in body for place, cell in enumerate(cells) if cell}
    return [
        repr(heading[:40]) if heading and isinstance(heading, str) else f"column {place + 1}"
        for place, heading in enumerate(header.cells)
        if heading or place in filled
        if place >= MOST_COLUMNS or not any(_names(heading, c) for c in (*required, *optional))
    ]


def _from_the_header(
    path: str | Path, required: Sequence[str], limit_bytes: int, encoding: str | None
) -> list[SheetRow]:
    data = read_bytes(path, limit_bytes)
    if data.startswith(_OLD_OFFICE):
        raise InputError(f"{path}: an old or password-protected workbook. Save it as xlsx or CSV.")
    if data.startswith(_ZIP):
        records = _table_sheet(path, data, required)
    else:
        records = _delimited(path, decode(data, path, encoding), required)
    start = _header_index(records, required)
    if start is None:
        line, first = records[0] if records else (1, [])
        found = ", ".join(repr(cell[:30]) for cell in first[:6] if isinstance(cell, str) and cell)
        raise InputError(
            f"{path}, line {line}: expected a header row naming {' and '.join(required)}, "
            f"found {found or 'nothing'}."
        )
    return records[start:]


def _names(cell: SheetCell, column: str) -> bool:
    """Whether a heading is this column's, in any case, singular or plural."""
    if not isinstance(cell, str) or len(cell) > 100:
        return False
    heading = " ".join(fold(cell).replace("_", " ").strip("#*: ").split())
    shorter, longer = sorted((heading, column.replace("_", " ")), key=len)
    return longer in (shorter, f"{shorter}s", f"{shorter}es")


def _header_index(records: Sequence[SheetRow], required: Sequence[str]) -> int | None:
    headers = [
        index
        for index, (_, cells) in enumerate(records[:MOST_TITLE_ROWS])
        if all(any(_names(cell, column) for cell in cells[:MOST_COLUMNS]) for column in required)
    ]
    if not headers:
        return None
    # A title such as "Values" can pass for a header, until a fuller one follows.
    fuller = [index for index in headers if len(set(records[index].cells) - {""}) > 1]
    return (fuller or headers)[0]


def _table_sheet(path: str | Path, data: bytes, required: Sequence[str]) -> list[SheetRow]:
    sheets = _sheets(data, path)
    tables = [name for name, rows in sheets.items() if _header_index(rows, required) is not None]
    if len(tables) > 1:
        raise InputError(
            f"{path}: sheets {tables[0]!r} and {tables[1]!r} both hold a table. "
            "Keep one, or hide the others."
        )
    return sheets[tables[0]] if tables else next(iter(sheets.values()), [])


def _delimited(path: str | Path, text: str, required: Sequence[str]) -> list[SheetRow]:
    if text.count("\n") > MOST_ROWS:
        raise InputError(f"{path}, line {MOST_ROWS + 1}: past the limit of {MOST_ROWS:,} rows.")

    def header_width(delimiter: str) -> int:
        records: list[SheetRow] = []
        with suppress(InputError):  # Reported below, if this turns out to be the delimiter.
            records.extend(islice(_split(path, text, delimiter), MOST_TITLE_ROWS))
        index = _header_index(records, required)
        return 0 if index is None else len(records[index].cells)

    # A tie goes to the tab, so that a one-column list keeps "2,5 mg" whole.
    delimiter = max(_DELIMITERS, key=header_width)
    if not header_width(delimiter):
        delimiter = max(_DELIMITERS, key=text.count)
    return list(_split(path, text, delimiter))


def _split(path: str | Path, text: str, delimiter: str) -> Iterator[SheetRow]:
    text = re.sub(rf'" +(?=[{delimiter}\n]|\Z)', '"', text)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            stripped: list[SheetCell] = [_KEPT_AS_TEXT.sub(r"\1", cell.strip()) for cell in cells]
            if any(stripped):
                yield SheetRow(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        cause = "a cell is too long" if "limit" in str(error) else "a quotation mark is unmatched"
        raise InputError(f"{path}, line {line}: {cause}.") from None


def _rows(
    path: str | Path, records: Sequence[SheetRow], required: Sequence[str], optional: Sequence[str]
) -> Iterator[Row]:
    header, *body = records
    places = _column_places(
        f"{path}, line {header.line}", header.cells[:MOST_COLUMNS], [*required, *optional]
    )
    for line, cells in body:
        where = f"{path}, line {line}"
        if isinstance(cells[0], str) and cells[0].startswith(_NOT_DATA) and not any(cells[1:]):
            continue
        if any(cells[len(header.cells) :]):
            raise InputError(
                f"{where}: this row has more cells than the header. Put quotation marks around "
                "a cell that holds the separator."
            )
        texts = {
            column: _text(where, cells[place]) if place < len(cells) else ""
            for column, place in places.items()
        }
        if any(texts.values()) and not all(_names(text, name) for name, text in texts.items()):
            yield Row(line, texts)


def _column_places(
    where: str, headings: Sequence[SheetCell], wanted: Iterable[str]
) -> dict[str, int]:
    places, wanted = {}, list(wanted)
    unclaimed = [each for each in headings if not any(_names(each, name) for name in wanted)]
    for column in wanted:
        found = [place for place, heading in enumerate(headings) if _names(heading, column)]
        if len(found) > 1:
            raise InputError(f"{where}: two columns are named {column!r}. Rename one.")
        if found:
            places[column] = found[0]
            continue
        others = [fold(heading[:100]) for heading in unclaimed if isinstance(heading, str)]
        if typos := difflib.get_close_matches(column, others, 1, cutoff=0.8):
            raise InputError(f"{where}: unknown column {typos[0]!r}. Did you mean {column!r}?")
    return places


def _text(where: str, cell: SheetCell) -> str:
    if isinstance(cell, Unreadable):
        raise InputError(f"{where}: {cell.cause}.")
    if len(cell) > MOST_CELL_CHARACTERS:
        raise InputError(f"{where}: a cell is over {MOST_CELL_CHARACTERS:,} characters long.")
    return cell


def _sheets(data: bytes, path: str | Path) -> dict[str, list[SheetRow]]:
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
