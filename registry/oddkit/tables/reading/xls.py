"""Finding the marks of a workbook in Excel's format before 2007."""

import io
from pathlib import Path

import xlrd

from oddkit.tables.reading.sheet_marks import Marks, style_of


def find_marks(path: Path, sheet: str) -> Marks:
    """The marks of the sheet of that name."""
    marks, options = Marks(), {"formatting_info": True, "on_demand": True, "ragged_rows": True}
    with xlrd.open_workbook(
        path, io.StringIO(), ignore_workbook_corruption=True, **options
    ) as book:
        styles = [
            style_of(book.format_map[each.format_key].format_str or "") for each in book.xf_list
        ]
        for number, row in enumerate(book.sheet_by_name(sheet).get_rows() if any(styles) else ()):
            for column, cell in enumerate(row):
                if cell.ctype == xlrd.XL_CELL_NUMBER and (style := styles[cell.xf_index]):
                    marks.styled.setdefault(style, []).append((number, column))
    return marks
