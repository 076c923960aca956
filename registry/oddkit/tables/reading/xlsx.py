"""Measuring an xlsx workbook before it is loaded, and finding its marks.

Calamine fills the whole rectangle between a sheet's outermost cells and copies a shared text into
every cell that uses it. A failed allocation there ends the process, so it has to be foreseen.
"""

import posixpath
import re
from collections.abc import Iterator
from xml.etree import ElementTree
from zipfile import ZipFile

from oddkit.tables.reading import limits
from oddkit.tables.reading.sheet_marks import BUILT_IN_FORMATS, Marks, style_of

CHUNK = 2**22
# Cells that are formatted but empty close their own tag, and are not loaded.
COLUMN = re.compile(rb' r="([A-Z]+)\d+"[^>/]*>')
ROW = re.compile(rb' r="[A-Z]+(\d{1,12})"[^>/]*>')
SHARED_TEXT = re.compile(rb' t="s"[^>]*><(?:\w+:)?v>(\d{1,12})<')
UNCOMPUTED = re.compile(
    rb'c (?![^>]*t="str")[^>]*?r="(\w+)"[^>]*><(?:\w+:)?f\b(?:[^>]*/>|[^<]*</[\w:]+>)'
    rb"(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v></[\w:]+>)?</"
)


def _chunks(archive: ZipFile, name: str) -> Iterator[bytes]:
    """Pieces of a sheet that end with a cell."""
    with archive.open(name) as part:
        rest = b""
        while chunk := part.read(CHUNK):
            whole, end, rest = (rest + chunk).rpartition(b"c>")
            rest = rest[-CHUNK:]
            yield whole + end


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters[:8][::-1]))


def part_named(archive: ZipFile, ending: str) -> str | None:
    """The first part whose path ends so, whatever its letter case."""
    return next((name for name in archive.namelist() if name.lower().endswith(ending)), None)


def _elements(archive: ZipFile, ending: str, path: str) -> list[ElementTree.Element]:
    name = part_named(archive, ending)
    return ElementTree.fromstring(archive.read(name)).findall(path) if name else []


def related_parts(archive: ZipFile, workbook: str) -> dict[str, str]:
    """The parts that the part `workbook` refers to, by the ID of the reference."""
    parts = {}
    for link in _elements(archive, f"{workbook}.rels", "{*}Relationship"):
        target = posixpath.normpath(link.get("Target", "")).lower().strip("./")
        if name := part_named(archive, f"/{target}") or part_named(archive, target):
            parts[link.get("Id", "")] = name
    return parts


def _sheets(archive: ZipFile) -> dict[str, str]:
    parts = related_parts(archive, "workbook.xml")
    return {
        sheet.get("name", ""): parts[value]
        for sheet in _elements(archive, "workbook.xml", "{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and value in parts
    }


def check_size(archive: ZipFile, packed: int) -> None:
    """Refuse a workbook that would fill the memory."""
    unpacked = sum(part.file_size for part in archive.infolist())
    texts = archive.read(name) if (name := part_named(archive, "sharedstrings.xml")) else b""
    lengths = [len(text) for text in re.split(rb"<(?:\w+:)?si\b", texts)[1:]]
    texts_matter = max(lengths, default=0) * unpacked / 20 > limits.HARMLESS_BYTES
    for sheet in _sheets(archive).values():
        rows = columns = 0
        for chunk in _chunks(archive, sheet):
            rows = max([rows, *map(int, set(ROW.findall(chunk)))])
            columns = max([columns, *map(_column_number, set(COLUMN.findall(chunk)))])
            limits.check_shape(rows, columns, limits.MAX_SHEET_CELLS)
            if texts_matter:
                used = map(int, SHARED_TEXT.findall(chunk))
                unpacked += sum(lengths[index] for index in used if index < len(lengths))
                limits.check_expansion(packed, unpacked)


def find_marks(archive: ZipFile, sheet: str) -> Marks:
    """The marks of the sheet of that name."""
    formats = {str(number): code for number, code in BUILT_IN_FORMATS.items()}
    for each in _elements(archive, "styles.xml", "{*}numFmts/{*}numFmt"):
        formats[each.get("numFmtId", "")] = each.get("formatCode", "")
    cell_styles = _elements(archive, "styles.xml", "{*}cellXfs/{*}xf")
    styles = [style_of(formats.get(each.get("numFmtId", ""), "")) for each in cell_styles]
    wanted = b"|".join(b"%d" % number for number, style in enumerate(styles) if style)
    styled = re.compile(rb'c (?=[^>]*?\bs="(%b)")[^>]*?\br="([A-Z]+)(\d+)"' % wanted)
    marks, part = Marks(), _sheets(archive).get(sheet)
    for chunk in _chunks(archive, part) if part else ():
        for number, column, row in styled.findall(chunk) if wanted else ():
            place = int(row) - 1, _column_number(column) - 1
            marks.styled.setdefault(styles[int(number)], []).append(place)
        if b"f>" in chunk:
            marks.uncomputed += map(bytes.decode, UNCOMPUTED.findall(chunk))
    return marks
