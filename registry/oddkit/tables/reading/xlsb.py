"""Measuring an xlsb workbook before it is loaded, and finding its marks. See [MS-XLSB] 2.1.4."""

import struct
from collections.abc import Iterator
from zipfile import ZipFile

from oddkit.tables.reading import limits
from oddkit.tables.reading.sheet_marks import BUILT_IN_FORMATS, Marks, style_of
from oddkit.tables.reading.xlsx import part_named, related_parts

ROW, SHARED_CELL, SHARED_TEXT, FORMAT, STYLE, SHEET, CELL_STYLES = 0, 7, 19, 44, 47, 156, 617
FILLED_CELLS = range(2, 12)


def _records(archive: ZipFile, name: str | None) -> Iterator[tuple[int, bytes]]:
    """Each record's type and content. Its type and its length come first, seven bits to a byte."""
    data, at = archive.read(name) if name else b"", 0
    while at < len(data):
        header = [0, 0]
        for field in (0, 1):
            for shift in (0, 7, 14, 21):
                header[field] |= (data[at] & 127) << shift
                at += 1
                if data[at - 1] < 128:
                    break
        yield header[0], data[at : at + header[1]]
        at += header[1]


def _text(content: bytes, at: int) -> tuple[str, int]:
    end = at + 4 + 2 * int.from_bytes(content[at : at + 4], "little")
    return content[at + 4 : end].decode("utf-16-le", "replace"), end


def _sheets(archive: ZipFile) -> dict[str, str | None]:
    parts, sheets = related_parts(archive, "workbook.bin"), {}
    for kind, content in _records(archive, part_named(archive, "workbook.bin")):
        if kind == SHEET:
            link, end = _text(content, 8)
            sheets[_text(content, end)[0]] = parts.get(link)
    return sheets


def _cells(archive: ZipFile, part: str | None) -> Iterator[tuple[int, int, int, int | None]]:
    """Each filled cell's row, column and style, and the number of its shared text if it has one."""
    row = 0
    for kind, content in _records(archive, part):
        if kind == ROW:
            (row,) = struct.unpack_from("<I", content)
        elif kind in FILLED_CELLS:
            column, style = struct.unpack_from("<II", content)
            text = struct.unpack_from("<I", content, 8)[0] if kind == SHARED_CELL else None
            yield row, column, style & 0xFFFFFF, text


def check_size(archive: ZipFile, packed: int) -> None:
    """Refuse a workbook that would fill the memory."""
    texts = _records(archive, part_named(archive, "sharedstrings.bin"))
    lengths = dict(enumerate(len(content) for kind, content in texts if kind == SHARED_TEXT))
    unpacked = 0
    for part in _sheets(archive).values():
        rows = columns = 0
        for row, column, _, text in _cells(archive, part):
            rows, columns = max(rows, row + 1), max(columns, column + 1)
            unpacked += 0 if text is None else lengths.get(text, 0)
        limits.check_shape(rows, columns, limits.MAX_SHEET_CELLS)
        limits.check_expansion(packed, unpacked)


def find_marks(archive: ZipFile, sheet: str) -> Marks:
    """The marks of the sheet of that name."""
    formats, styles, marks = dict(BUILT_IN_FORMATS), [], Marks()
    for kind, content in _records(archive, part_named(archive, "styles.bin")):
        if kind == FORMAT:
            formats[struct.unpack_from("<H", content)[0]] = _text(content, 2)[0]
        elif kind == STYLE:
            styles.append(style_of(formats.get(struct.unpack_from("<H", content, 2)[0], "")))
        elif kind == CELL_STYLES:  # The styles before these are named ones, which no cell has.
            styles.clear()
    for row, column, style, _ in (
        _cells(archive, _sheets(archive).get(sheet)) if any(styles) else ()
    ):
        if style < len(styles) and styles[style]:
            marks.styled.setdefault(styles[style], []).append((row, column))
    return marks
