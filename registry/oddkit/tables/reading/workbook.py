"""Excel workbooks."""

import datetime
import io
import zipfile
import zlib
from typing import Any

import numpy as np
import pyarrow as pa
import python_calamine as calamine

from oddkit.errors import InputError, suggestion
from oddkit.tables.options import ReadOptions, option_hint
from oddkit.tables.reading.grid import Grid
from oddkit.tables.reading.workbook_size import check_workbook
from oddkit.tables.words import listed, quoted


def _text(cell: Any) -> str:
    """A cell as a CSV file would have it."""
    if type(cell) is float:
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)


def _choose_sheet(
    workbook: calamine.CalamineWorkbook, wanted: str | None, notes: list[str]
) -> calamine.CalamineSheet:
    """The sheet asked for, or else the first that is not much smaller than the largest."""
    worksheets = [s for s in workbook.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    if wanted is None:
        names = [s.name for s in worksheets if s.visible == calamine.SheetVisibleEnum.Visible]
    else:
        every = [sheet.name for sheet in worksheets]
        names = [name for name in every if name.strip().casefold() == wanted.strip().casefold()]
        if not names:
            raise InputError(
                f"it has no sheet {quoted(wanted)}.{suggestion(wanted, every)} "
                f"Its sheets are {listed([quoted(name) for name in every], 20)}."
            )
    sheets: list[calamine.CalamineSheet] = []
    filled = []
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if size := sheet.height * sheet.width:
            filled.append(name)
            if not sheets or size > sheets[-1].height * sheets[-1].width:
                sheets = [*(s for s in sheets if 2 * s.height * s.width >= size), sheet]
    if not sheets:
        raise InputError("it is empty." if wanted is None else f"sheet {quoted(wanted)} is empty.")
    if others := [quoted(name) for name in filled if name != sheets[0].name]:
        notes.append(
            f"Read sheet {quoted(sheets[0].name)}, not {listed(others)}; "
            f"for another, give {option_hint('sheet', 'NAME')}."
        )
    return sheets[0]


def read_workbook(content: bytes, options: ReadOptions, notes: list[str]) -> Grid:
    """Get the cells of one sheet."""
    try:
        if content.startswith(b"PK"):
            check_workbook(content)
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            sheet = _choose_sheet(workbook, options.sheet, notes)
            rows: list[Any] = sheet.to_python(preserve_errors=True)
    except calamine.PasswordError:
        raise InputError("it is protected by a password. Save a copy without one.") from None
    except (
        calamine.CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
    ) as error:
        raise InputError(f"the workbook is damaged or encrypted: {quoted(error)}.") from None
    filled = [position for position, row in enumerate(rows) if row.count("") < len(row)]
    rows = [rows[position] for position in filled]
    columns, numbers = [], {}
    for position in range(sheet.width):
        cells = [row[position] for row in rows]
        texts = [cell if type(cell) is str else _text(cell) for cell in cells]
        columns.append(pa.array(texts, pa.large_string()))
        if float in set(map(type, cells)):
            numbers[position] = np.array([c if type(c) is float else np.nan for c in cells])
    first_row = sheet.start[0] if sheet.start else 0
    return Grid(columns, np.array(filled, np.int64) + first_row + 1, numbers=numbers)
