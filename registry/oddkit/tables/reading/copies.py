"""Temporary copies of files that cannot be read as they are: pipes, archives, other encodings."""

import bz2
import gzip
import lzma
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from oddkit.errors import InputError
from oddkit.tables.reading import limits

CHUNK = 2**20
UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gzip": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zstd": lambda file: pa.CompressedInputStream(file, "zstd"),
}


def find_encoding(path: Path) -> str:
    """The encoding of a text file's first stretch that is not ASCII, which leaves it open."""
    with path.open("rb") as file:
        chunks = iter(lambda: file.read(CHUNK), b"")
        if not (chunk := next((each for each in chunks if not each.isascii()), b"")):
            return "utf-8"
        while chunk[-1] > 127 and len(chunk) < CHUNK + 2**12 and (more := file.read(4)):
            chunk += more  # Up to the end of a character
    from bs4.dammit import UnicodeDammit

    return (
        UnicodeDammit(chunk, user_encodings=["utf-8", "windows-1252"]).original_encoding or "utf-8"
    )


class Copies:
    """A temporary folder, made when it is first needed.

    Args:
        whole: Whether the table is to be held in memory, which limits its size.
    """

    def __init__(self, whole: bool) -> None:
        self.whole = whole
        self._root: tempfile.TemporaryDirectory[str] | None = None

    def close(self) -> None:
        """Delete the copies."""
        if self._root:
            self._root.cleanup()

    def new_folder(self) -> Path:
        """An empty folder."""
        if self._root is None:
            self._root = tempfile.TemporaryDirectory(prefix="oddkit-", ignore_cleanup_errors=True)
        return Path(tempfile.mkdtemp(dir=self._root.name))

    def of(self, stream: IO[bytes], packed: int | None = None) -> Path:
        """Copy a stream, which may be the unpacking of a file of `packed` bytes."""
        with (path := self.new_folder() / "copy").open("wb") as copy:
            while chunk := stream.read(CHUNK):
                copy.write(chunk)
                if packed:
                    limits.check_expansion(packed, copy.tell())
                if self.whole:
                    limits.check_bytes(copy.tell())
        return path

    def in_utf8(self, path: Path, encoding: str, errors: str) -> Path:
        """Copy a text file."""
        copy = self.new_folder() / "copy"
        with (
            path.open(encoding=encoding, errors=errors, newline="") as text,
            copy.open("w", encoding="utf-8", errors="replace", newline="") as written,
        ):
            try:
                shutil.copyfileobj(text, written, CHUNK)
            except UnicodeError:
                raise InputError(f"it is not in the encoding {encoding}.") from None
        return copy
