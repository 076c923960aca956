"""What is found out about a table before its records are parsed: its files' layouts and formats."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddkit.errors import InputError
from oddkit.tables.cells.arrow_types import is_text
from oddkit.tables.cells.chunks import Cells, common_type, joined, whole
from oddkit.tables.cells.inference import SAMPLE, infer_formats, settled
from oddkit.tables.names import match_columns
from oddkit.tables.options import Format, ReadOptions
from oddkit.tables.reading import totals
from oddkit.tables.reading.grid import Part
from oddkit.tables.reading.sources import File, naming
from oddkit.tables.words import listed, quoted

# A sample with fewer cells of a column says too little about it.
FEWEST_CELLS = 20
MOST_BYTES_HELD = 2**26


@dataclass
class Member:
    """One file of a table.

    Attributes:
        positions: Where each of the table's columns is among the file's own.
        formats: How each of the table's columns is written in it.
        held: The opened file, unless too many are held already.
    """

    file: File
    positions: dict[str, int]
    formats: dict[str, Format]
    held: Part | None

    def open(self) -> Part:
        """The file, with its layout found."""
        return self.held or self.file.open()

    def columns(self) -> Iterator[dict[str, Cells]]:
        """Go through its cells."""
        with naming(self.file.name):
            for piece, _ in self.open().pieces():
                grid = piece()
                yield {name: grid.parsable(position) for name, position in self.positions.items()}


def _filled(cells: Cells) -> Cells:
    return cells.filter(pc.not_equal(cells, "")) if is_text(cells) else cells.drop_null()


class Description:
    """The columns of a table, and how each of its files writes them.

    The first file that has a column gives its kind and its unit. Later files are read as a saved
    model reads them.
    """

    def __init__(
        self, files: list[File], options: ReadOptions, asked: Mapping[str, Format]
    ) -> None:
        self.members: list[Member] = []
        self.formats: dict[str, Format] = {}
        self.asked: dict[str, Format] = {}
        self.notes: list[str] = []
        self.rows = self.size = self._held_bytes = 0
        self._types: dict[str, list[pa.DataType]] = {}
        self._schemas: list[pa.Schema | None] = []
        self._open: set[str] = set()
        for file in files:
            with naming(file.name):
                self._add(file, file.open(), options, asked, several=len(files) > 1)
        for member in self.members:
            if absent := [quoted(name) for name in self.formats if name not in member.positions]:
                self.notes.append(f"{Path(member.file.name).name} lacks {listed(absent)}.")
            member.formats = {
                name: written
                if member.formats.get(name, written).kind != written.kind
                else member.formats.get(name, written)
                for name, written in self.formats.items()
            }
        self.types = {name: common_type(kinds) for name, kinds in self._types.items()}
        self.has_one_schema = all(each == self._schemas[0] for each in self._schemas)

    def _positions(self, part: Part) -> dict[str, int]:
        shared = {own: name for name, own in match_columns(self.formats, part.names).items()}
        vectors = {name: matrix.shape[1] for name, matrix in part.sample.vectors.items()}
        if not self.members:
            self.first, self.vectors = part, vectors
        elif vectors != self.vectors or 2 * len(shared) < max(
            len(part.names), len(self.members[0].positions)
        ):
            raise InputError(
                f"its columns ({listed(part.names)}) are not those of {self.members[0].file.name} "
                f"({listed(list(self.formats))}), so they are not one table."
            )
        return {shared.get(own, own): position for position, own in enumerate(part.names)}

    def _sample(self, member: Member, part: Part, known: Mapping[str, Format]) -> dict[str, Cells]:
        """Cells from all over a file; for a sparse column, from the whole of it."""
        grid = part.sample
        if part.laid_out and 2 * len(
            rows := np.union1d(totals.labelled(grid), totals.labelled(grid, totals.STATISTIC))
        ) < len(grid):
            grid = grid.without(rows)
        columns = {name: grid.parsable(position) for name, position in member.positions.items()}
        self._is_searched = part.rows <= len(part.sample) or 2 * len(known) <= len(columns)
        if part.rows <= len(part.sample) or not self._is_searched:
            return columns
        sparse: dict[str, list[Cells]] = {
            n: []
            for n, cells in columns.items()
            if n not in known and len(_filled(cells)) < FEWEST_CELLS
        }
        for cells in member.columns() if sparse else ():
            for name, found in sparse.items():
                if sum(map(len, found)) < SAMPLE:
                    found.append(whole(_filled(cells[name])))
        return columns | {name: joined(found) for name, found in sparse.items()}

    def _add(
        self,
        file: File,
        part: Part,
        options: ReadOptions,
        asked: Mapping[str, Format],
        several: bool,
    ) -> None:
        member = Member(file, self._positions(part), {}, part)
        own = {name: part.names[position] for name, position in member.positions.items()}
        told = {name: asked[wanted] for wanted, name in match_columns(asked, own).items()}
        self.asked |= told
        known = {name: Format("text") for name in own if part.roles.get(own[name]) == "category"}
        known |= {
            name: part.declared[own[name]] for name in own if own[name] in part.declared
        } | told
        known |= {n: self.formats[n] for n in own if n in self.formats and n not in self._open}
        percent = [name for name in own if own[name] in part.percent_columns]
        sample = self._sample(member, part, known)
        formats, remarks, empty = infer_formats(sample, known, options, part.separator, percent)
        for name in own:
            if (
                name in empty
                and own[name] in part.unnamed
                and self._is_searched
                and len(member.positions) > 1
            ):
                del member.positions[name]  # A margin
                continue
            role = part.roles.get(own[name])
            member.formats[name] = replace(formats[name], role=role) if role else formats[name]
            if name not in self.formats or name in self._open:
                self.formats[name] = member.formats[name]
                self._open = self._open | {name} if name in empty else self._open - {name}
            self._types.setdefault(name, []).append(
                part.sample.columns[member.positions[name]].type
            )
        prefix = f"{Path(file.name).name}: " if several else ""
        self.notes += [prefix + note for note in part.notes]
        self.notes += [
            f"{prefix}Column {quoted(name)}: {remark}." for name, remark in remarks.items()
        ]
        self.rows, self.size = self.rows + part.rows, self.size + part.size
        self._schemas.append(None if part.sample.source is None else part.sample.source.schema)
        self._held_bytes += min(part.size * 3, 2**24)
        if self.members and self._held_bytes > MOST_BYTES_HELD:
            member.held = None
        self.members.append(member)

    def settle(self, member: Member, name: str) -> bool:
        """Look through all the files for a column's decimal mark or date order, if it is open."""
        before = member.formats[name]
        if (before.decimal if before.kind == "number" else before.date_order) is not None:
            return True
        nearest_first = sorted(self.members, key=lambda other: other is not member)
        cells = (columns for other in nearest_first for columns in other.columns())
        after = settled(name, member.formats, cells, member.open().separator)
        for formats in (self.formats, *(other.formats for other in self.members)):
            if after and formats[name] == before:
                formats[name] = after
        return after is not None
