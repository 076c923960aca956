"""Measuring an OpenDocument spreadsheet before it is loaded, and finding its marks."""

from collections.abc import Callable
from itertools import product
from xml.parsers import expat
from zipfile import ZipFile

from oddkit.tables.reading import limits
from oddkit.tables.reading.sheet_marks import PERCENT, Marks

Visitor = Callable[[str, range, range, dict[str, str]], None]


def _visit_cells(archive: ZipFile, visit: Visitor) -> None:
    """Give the sheet, rows, columns and attributes of each filled cell, which may be repeated."""
    sheet, rows, columns = "", range(0), range(0)

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal sheet, rows, columns
        if tag in ("table:table-cell", "table:covered-table-cell"):
            repeats = int(attributes.get("table:number-columns-repeated", 1))
            columns = range(columns.stop, columns.stop + repeats)
            if "office:value-type" in attributes:
                visit(sheet, rows, columns, attributes)
        elif tag == "table:table-row":
            repeats = int(attributes.get("table:number-rows-repeated", 1))
            rows, columns = range(rows.stop, rows.stop + repeats), range(0)
        elif tag == "table:table":
            sheet, rows = attributes.get("table:name", ""), range(0)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    with archive.open("content.xml") as content:
        parser.ParseFile(content)


def check_size(archive: ZipFile, packed: int) -> None:
    """Refuse a workbook that would fill the memory."""
    widths: dict[str, int] = {}

    def check(sheet: str, rows: range, columns: range, _: dict[str, str]) -> None:
        widths[sheet] = width = max(widths.get(sheet, 0), columns.stop)
        if rows.stop * width > limits.MAX_COLUMNS:
            limits.check_shape(rows.stop, width, limits.MAX_SHEET_CELLS)

    _visit_cells(archive, check)


def find_marks(archive: ZipFile, sheet: str) -> Marks:
    """The marks of the sheet of that name."""
    marks = Marks()

    def mark(name: str, rows: range, columns: range, attributes: dict[str, str]) -> None:
        if name == sheet and attributes["office:value-type"] == "percentage":
            marks.styled.setdefault(PERCENT, []).extend(product(rows, columns))
        if name == sheet and (height := int(attributes.get("table:number-rows-spanned", 1))) > 1:
            marks.merged.append(
                ((rows.start, columns.start), (rows.start + height - 1, columns.start))
            )

    _visit_cells(archive, mark)
    return marks
