"""From what the user names to files that can be read: pipes, folders, archives, encodings."""

import bz2
import glob
import gzip
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from oddkit.errors import InputError
from oddkit.tables.options import ReadOptions
from oddkit.tables.reading import columnar, limits
from oddkit.tables.reading.delimited import open_delimited
from oddkit.tables.reading.file_kinds import binary_kind, text_kind
from oddkit.tables.reading.grid import Part
from oddkit.tables.words import quoted

CHUNK = 2**20
DEEPEST_PACKING = 2
UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gzip": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zstd": lambda file: pa.CompressedInputStream(file, "zstd"),
}
TABLE_NAME = re.compile(
    r"(?i)\.(csv|tsv|tab|jsonl|ndjson|parquet|parq|pq|arrows?|feather|xls[xmb]?|ods|arff|npy)"
    r"(\.(gz|bz2|xz|zst|zip))?$"
)


def is_file_source(source: object) -> bool:
    """Whether `source` names one or more files, a folder, or standard input."""
    paths = source if isinstance(source, list | tuple) and source else [source]
    return all(isinstance(path, str | os.PathLike) for path in paths)


def _paths(source: Any) -> list[str]:
    return list(map(os.fspath, source if isinstance(source, list | tuple) else [source]))


def source_name(source: Any) -> str:
    """A short name for a table's source: "claims.csv", "a.csv and 2 more" or "the table"."""
    if not is_file_source(source):
        return "the table"
    first, *others = _paths(source)
    name = "standard input" if first == "-" else Path(first).name or first
    return f"{name} and {len(others):,} more" if others else name


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put a file's name before any complaint about it."""
    try:
        yield
    except (
        InputError,
        OSError,
        EOFError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
        pa.ArrowException,
        UnicodeError,
    ) as error:
        if isinstance(error, MemoryError):
            raise
        message = str(error)
        if not isinstance(error, InputError):
            cause = getattr(error, "strerror", None)
            message = f"{cause}." if cause else f"it is damaged: {quoted(error)}."
        raise InputError(
            f"{name}: {message}" if name else message[0].upper() + message[1:]
        ) from None


class File(NamedTuple):
    """A file to read: its name for the user, and a way to open it that may be used again."""

    name: str
    open: Callable[[], Part]


def _tables_among(names: list[str]) -> list[str]:
    """The tables in a folder or an archive, without the notes and checksums beside them."""
    shown = [name for name in names if not re.search(r"(^|/)[._]", name)]
    tables = [name for name in shown if TABLE_NAME.search(name)] or shown
    return sorted(tables, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))


class Sources:
    """Opens files, through copies in a temporary folder where they cannot be read as they are.

    Args:
        options: What the user said about the files.
        known: The column names to be expected.
        whole: Whether the table is to be held in memory, which limits its size.
    """

    def __init__(self, options: ReadOptions, known: Collection[str], whole: bool) -> None:
        self._options, self._known, self._whole = options, known, whole
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def close(self) -> None:
        """Delete the copies."""
        if self._scratch:
            self._scratch.cleanup()

    def _new_folder(self) -> Path:
        if self._scratch is None:
            self._scratch = tempfile.TemporaryDirectory(
                prefix="oddkit-", ignore_cleanup_errors=True
            )
        return Path(tempfile.mkdtemp(dir=self._scratch.name))

    def _copied(self, stream: IO[bytes], packed: int | None = None) -> Path:
        with (path := self._new_folder() / "copy").open("wb") as copy:
            while chunk := stream.read(CHUNK):
                copy.write(chunk)
                if packed:
                    limits.check_expansion(packed, copy.tell())
                if self._whole:
                    limits.check_bytes(copy.tell())
        return path

    def _in_utf8(self, path: Path, notes: list[str]) -> Path:
        encoding = self._options.encoding
        with path.open("rb") as file:
            # ASCII leaves the encoding open, so the first other bytes settle it.
            while not encoding and (chunk := file.read(CHUNK)):
                if not chunk.isascii():
                    from bs4.dammit import UnicodeDammit

                    while chunk[-1] > 127 and len(chunk) < 2 * CHUNK and (more := file.read(4)):
                        chunk += more  # Up to the end of a character
                    found = UnicodeDammit(chunk, user_encodings=["utf-8", "windows-1252"])
                    encoding = found.original_encoding or "utf-8"
                    if not encoding.startswith("utf"):
                        notes.append(
                            f"Read as {encoding}; if letters look wrong, give the encoding."
                        )
        if not self._options.encoding and encoding in (None, "utf-8"):
            return path
        copy, errors = (
            self._new_folder() / "copy",
            "strict" if self._options.encoding else "replace",
        )
        with (
            path.open(encoding=encoding, errors=errors, newline="") as text,
            copy.open("w", encoding="utf-8", errors="replace", newline="") as written,
        ):
            try:
                shutil.copyfileobj(text, written, CHUNK)
            except UnicodeError:
                raise InputError(f"it is not in the encoding {encoding}.") from None
        return copy

    def _opener(self, path: Path, kind: str, constants: dict[str, str]) -> Callable[[], Part]:
        if kind == "parquet":
            return partial(columnar.open_parquet, path, constants)
        if kind.startswith("arrow"):
            return partial(columnar.open_arrow, path, kind == "arrow stream")
        if kind == "npy":
            return partial(columnar.open_npy, path)
        if kind != "text":
            from oddkit.tables.reading.workbook import open_workbook

            return partial(open_workbook, path, kind, self._options, self._known)
        notes: list[str] = []
        path = self._in_utf8(path, notes)

        def open_text() -> Part:
            if (kind := text_kind(path)) == "json lines":
                from oddkit.tables.reading.json_lines import open_json_lines

                part = open_json_lines(path, self._new_folder())
            elif kind == "arff":
                from oddkit.tables.reading.arff import open_arff

                part = open_arff(path)
            else:
                part = open_delimited(path, self._options, self._known)
            part.notes[:0] = notes
            return part

        return open_text

    def _unpacked(
        self, name: str, path: Path, constants: dict[str, str], depth: int = 0
    ) -> list[File]:
        inner: list[tuple[str, Path]] = []
        with naming(name):
            size = path.stat().st_size
            if self._whole:
                limits.check_bytes(size)
            kind = binary_kind(path)
            if kind != "zip" and kind not in UNPACKERS:
                return [File(name, self._opener(path, kind, constants))]
            if depth > DEEPEST_PACKING:
                raise InputError("it is packed too many times over. Unpack it.")
            if kind == "zip":
                inner = self._members(name, path)
            else:
                with path.open("rb") as file, UNPACKERS[kind](file) as stream:
                    inner = [(name, self._copied(stream, self._size if depth else size))]
        return [file for each in inner for file in self._unpacked(*each, constants, depth + 1)]

    def _members(self, name: str, path: Path) -> list[tuple[str, Path]]:
        with zipfile.ZipFile(path) as archive:
            members = _tables_among([each for each in archive.namelist() if each[-1:] != "/"])
            limits.check_expansion(self._size, sum(archive.getinfo(m).file_size for m in members))
            copies = []
            for member in members:
                try:
                    with archive.open(member) as stream:
                        copies.append(
                            (
                                f"{name}: {member}" if len(members) > 1 else name,
                                self._copied(stream),
                            )
                        )
                except RuntimeError as error:  # A password, or a method that Python lacks
                    raise InputError(f"it cannot be unpacked: {quoted(error)}.") from None
        if not copies:
            raise InputError("it is a zip file with no table in it.")
        return copies

    def _at(self, name: str) -> Iterator[tuple[str, Path, dict[str, str]]]:
        """The files that one name stands for, and the columns in folders such as year=2024."""
        path = Path(name)
        if name == "-":
            with naming("standard input"):
                yield "standard input", self._copied(sys.stdin.buffer), {}
        elif path.is_dir():
            found = [
                each.relative_to(path).as_posix() for each in path.rglob("*") if each.is_file()
            ]
            if (path / "_delta_log").exists():
                raise InputError(
                    f"{name}: it is a Delta table, whose files hold deleted rows too. "
                    "Export it as Parquet."
                )
            if not (tables := _tables_among(found)):
                raise InputError(f"{name}: it is a directory with no table in it.")
            for each in tables:
                pairs = re.findall(r"([^/=]+)=([^/]*)/", each)
                constants = {
                    unquote(k): unquote(v).removeprefix("__HIVE_DEFAULT_PARTITION__")
                    for k, v in pairs
                }
                yield str(path / each), path / each, constants
        elif not path.exists() and (matches := sorted(glob.glob(name))):  # noqa: PTH207
            yield from ((each, Path(each), {}) for each in matches)  # Windows' shells leave *.csv.
        elif path.is_file():
            yield name, path, {}
        else:
            with naming(name), path.open("rb") as pipe:
                copy = self._copied(pipe)
            yield name, copy, {}

    def files(self, source: Any) -> list[File]:
        """The files of a table, in order."""
        if isinstance(source, Part):
            return [File("", lambda: source)]
        if not is_file_source(source):
            return [File("", partial(columnar.of_data, source))]
        files = []
        for name, path, constants in (each for given in _paths(source) for each in self._at(given)):
            self._size = path.stat().st_size
            files += self._unpacked(name, path, constants)
        return files
