"""A config's data sets: finding them, loading them and telling when they have changed."""

import glob
import hashlib
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from oddkit import data, registry
from oddkit.errors import InputError, suggestion
from oddkit.experiments.config.document import Document, Place
from oddkit.experiments.config.grids import canonical, combinations
from oddkit.experiments.config.schema import read_option_schemas
from oddkit.tables import ReadOptions

MAX_KEPT_BYTES = 250_000_000
SMALL_BYTES = 1_000_000
_SOURCE = re.compile(r"[\w.-]{2,}:")  # One letter is a Windows drive.


@dataclass(frozen=True)
class DataEntry:
    """One data set of a config: a file, or `source:argument`."""

    written: str
    path: Path | None
    options: Mapping[str, Any]
    name: str | None
    line: str

    def load(self) -> data.Dataset:
        """Read it. A fault names the config's line."""
        try:
            if self.path is None:
                return data.load_source(self.written, self.options)
            return _load_file(self.path, self.options)
        except InputError as error:
            raise InputError(f"{self.line}: {error}") from error
        except Exception as error:  # A plugin's source may raise anything.
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"{self.line}: cannot load {self.written}: {cause}") from error

    def resolved(self) -> dict[str, Any]:
        """The entry as a config would give it, with nothing left to expand."""
        named = {"name": self.name} if self.name else {}
        if self.path is None:
            return {"source": self.written, **named, "params": dict(self.options)}
        return {"path": self.written, **named, **self.options}


@dataclass
class LoadedData:
    """A data set that has been read and checked. Its rows are kept if that saves time."""

    entry: DataEntry
    name: str
    sha256: str
    rows: int
    columns: int
    anomalies: int
    kept: data.Dataset | None

    def dataset(self) -> data.Dataset:
        """The rows and labels, read again if they were not kept."""
        if self.kept is not None:
            return self.kept
        dataset = self.entry.load()
        if _digest(dataset) != self.sha256:
            raise InputError(f"{self.entry.line}: {self.name} changed during the run. Run again.")
        return dataset


def as_mapping(entry: str | Mapping[str, Any]) -> Mapping[str, Any]:
    """Give an entry of `datasets` its long form."""
    if isinstance(entry, str):
        return {"source" if _SOURCE.match(entry) else "path": entry}
    return entry


def expand(entry: Mapping[str, Any], document: Document, place: Place) -> Iterator[DataEntry]:
    """Yield a data set for each file that matches, or for each combination of a grid."""
    line = document.locate(place)
    name = str(entry["name"]) if "name" in entry else None
    if "source" in entry:
        for options in combinations(entry, document, place):
            try:
                data.check_source(entry["source"], options)
            except InputError as error:
                raise document.error(place, error) from error
            varied = ", ".join(f"{key}={options[key]}" for key in entry.get("grid", ()))
            full_name = f"{name}({varied})" if name and varied else name
            yield DataEntry(entry["source"], None, options, full_name, line)
        return
    folder = document.path.parent if document.path else Path()
    options = {key: value for key, value in entry.items() if key not in ("path", "name")}
    matches = _find_files(entry["path"], folder)
    if not matches:
        raise document.error((*place, "path"), _no_file(entry["path"], folder))
    for match in matches:
        full_name = f"{name}/{Path(match).stem}" if name and len(matches) > 1 else name
        yield DataEntry(match, folder / match, options, full_name, line)


def load_all(entries: Sequence[DataEntry]) -> list[LoadedData]:
    """Read every data set once, so that a fault in the last is found before the first cell."""
    loaded, room = [], MAX_KEPT_BYTES
    for entry in entries:
        dataset = entry.load()
        rows, columns = dataset.X.shape
        name, size = entry.name or dataset.name, 8 * rows * columns
        for note in dataset.notes:
            warnings.warn(f"{name}: {note}", stacklevel=1)
        quick_to_reload = entry.path and isinstance(dataset.X, np.ndarray) and size > SMALL_BYTES
        kept = dataset if size <= room and not quick_to_reload else None
        room -= size if kept else 0
        anomalies = int(dataset.y.sum())
        loaded.append(LoadedData(entry, name, _digest(dataset), rows, columns, anomalies, kept))
    _tell_apart(loaded)
    return loaded


def _tell_apart(loaded: list[LoadedData]) -> None:
    uses, seen = Counter(item.name for item in loaded), set()
    for item in loaded:
        if uses[item.name] > 1 and not item.entry.name:
            item.name = item.entry.written
        if item.name in seen:
            raise InputError(
                f"{item.entry.line}: two data sets are called {item.name!r}. Give one a `name`."
            )
        seen.add(item.name)


def _load_file(path: Path, options: Mapping[str, Any]) -> data.Dataset:
    reading = {key: options[key] for key in read_option_schemas() if key in options}
    labelling = {key: value for key, value in options.items() if key not in reading}
    return data.load_file(path, **labelling, options=ReadOptions(**reading) if reading else None)


def _find_files(pattern: str, folder: Path) -> list[str]:
    # os.path answers where pathlib raises: an unknown ~user, a name too long for the disk.
    pattern = os.path.expanduser(pattern)  # noqa: PTH111
    if os.path.isfile(folder / pattern):  # noqa: PTH113
        return [pattern]
    matches = glob.iglob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted(
        match
        for match in matches
        if match.lower().endswith(tuple(data.SUFFIXES)) and (folder / match).is_file()
    )


def _no_file(pattern: str, folder: Path) -> str:
    beside = _find_files(str(Path(pattern).parent / "*"), folder)
    builtin = [f"builtin:{name}" for name in registry.data_sources.get("builtin").arguments or ()]
    hint = suggestion(pattern, beside) or suggestion(pattern, builtin)
    return f"no data file matches {pattern!r} in {folder.resolve()}.{hint}"


def _digest(dataset: data.Dataset) -> str:
    """Hash the values, so that a file that is moved or saved again keeps its results."""
    X = dataset.X
    digest = hashlib.sha256(canonical(X.shape).encode())
    if isinstance(X, np.ndarray):
        digest.update(X.data)
    else:
        from pandas.util import hash_pandas_object

        digest.update(
            canonical([(str(name), kind.kind) for name, kind in X.dtypes.items()]).encode()
        )
        digest.update(hash_pandas_object(X, index=False).to_numpy().tobytes())
    digest.update(dataset.y.astype(np.uint8).tobytes())
    return digest.hexdigest()
