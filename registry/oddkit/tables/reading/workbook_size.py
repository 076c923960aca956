"""Measuring an xlsx workbook before it is loaded.

Calamine fills the whole rectangle between a sheet's outermost cells and copies a shared text into
every cell that uses it. A failed allocation there ends the process, so it has to be foreseen.
"""

import io
import re
import zipfile
from collections.abc import Iterator

from oddkit.errors import InputError
from oddkit.tables.reading.limits import (
    HARMLESS_BYTES,
    MAX_SHEET_CELLS,
    check_expansion,
    check_shape,
)

CHUNK = 2**22
# Cells that are formatted but empty close their own tag, and are not loaded.
COLUMN = re.compile(rb' r="([A-Z]+)\d+"[^>/]*>')
ROW = re.compile(rb' r="[A-Z]+(\d{1,12})"[^>/]*>')
SHARED_TEXT = re.compile(rb' t="s"[^>]*><(?:\w+:)?v>(\d{1,12})<')


def _chunks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """Pieces of a sheet that end with a cell."""
    with archive.open(name) as part:
        rest = b""
        while chunk := part.read(CHUNK):
            whole, end, rest = (rest + chunk).rpartition(b"c>")
            rest = rest[-CHUNK:]
            yield whole + end


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters[:8][::-1]))


def check_workbook(content: bytes) -> None:
    """Refuse a zip file that is no xlsx workbook, or one that would fill the memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = archive.namelist()
        unpacked = sum(part.file_size for part in archive.infolist())
        check_expansion(len(content), unpacked)
        sheets = [name for name in names if re.search(r"(?i)worksheets/[^/]*\.xml$", name)]
        if not sheets:
            raise InputError("it is a zip file but no xlsx workbook. Save it as xlsx or CSV.")
        texts = b"".join(archive.read(n) for n in names if n.lower().endswith("sharedstrings.xml"))
        lengths = [len(text) for text in re.split(rb"<(?:\w+:)?si\b", texts)[1:]]
        texts_matter = max(lengths, default=0) * unpacked / 20 > HARMLESS_BYTES
        for sheet in sheets:
            rows = columns = 0
            for chunk in _chunks(archive, sheet):
                rows = max([rows, *map(int, set(ROW.findall(chunk)))])
                columns = max([columns, *map(_column_number, set(COLUMN.findall(chunk)))])
                check_shape(rows, columns, MAX_SHEET_CELLS)
                if texts_matter:
                    used = map(int, SHARED_TEXT.findall(chunk))
                    unpacked += sum(lengths[index] for index in used if index < len(lengths))
                    check_expansion(len(content), unpacked)
