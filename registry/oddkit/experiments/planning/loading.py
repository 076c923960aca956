"""Reading every data set before the first trial: its hash, its columns and its splits."""

import hashlib
import itertools
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oddkit.data import Dataset
from oddkit.errors import InputError, TooFewRows
from oddkit.experiments.config.datasets import DataEntry
from oddkit.experiments.config.grids import canonical
from oddkit.experiments.config.parsing import Config
from oddkit.experiments.perturbations import variants
from oddkit.experiments.planning.survey import Survey, survey_columns
from oddkit.experiments.splitting import Recipe, choose_rows, rows_sha256, scored
from oddkit.tables.words import listed

MAX_KEPT_BYTES = 250_000_000
SMALL_BYTES = 1_000_000


class SplitFacts(NamedTuple):
    """What a recipe made of a data set, or why it has to be skipped."""

    rows_sha256: str = ""
    train_rows: int | None = None
    test_rows: int | None = None
    test_anomalies: int | None = None
    has_new_rows: bool = False
    skip: str = ""


@dataclass
class LoadedData:
    """A data set that has been read and checked. Its rows are kept if that saves time."""

    entry: DataEntry
    name: str
    sha256: str
    rows: int
    columns: int
    anomalies: int
    survey: Survey
    splits: dict[Recipe, SplitFacts]
    kept: Dataset | None = None

    def dataset(self) -> Dataset:
        """The rows and labels, read again if they were not kept."""
        if self.kept is not None:
            return self.kept
        dataset = self.entry.load()
        if _digest(dataset) != self.sha256:
            raise InputError(f"{self.entry.line}: {self.name} changed during the run. Run again.")
        return dataset


def load_all(config: Config, entries: Sequence[DataEntry] | None = None) -> list[LoadedData]:
    """Read every data set once, so that a fault in the last is found before the first trial."""
    recipes = [
        Recipe(config.protocol, config.test_size, seed, variant)
        for variant in variants(config.perturb)
        for seed in config.seeds
    ]
    loaded, room = [], MAX_KEPT_BYTES
    for entry in config.datasets if entries is None else entries:
        dataset = entry.load()
        data = _examine(entry, dataset, recipes)
        for note in (*dataset.notes, *_left_out_notes(data.survey)):
            warnings.warn(f"{data.name}: {note}", stacklevel=1)
        size = 8 * data.rows * data.columns
        quick_to_reload = entry.path and isinstance(dataset.X, np.ndarray) and size > SMALL_BYTES
        if size <= room and not quick_to_reload:
            data.kept, room = dataset, room - size
        loaded.append(data)
    _tell_apart(loaded)
    return loaded


def _examine(entry: DataEntry, dataset: Dataset, recipes: Sequence[Recipe]) -> LoadedData:
    name = entry.name or dataset.name
    try:
        survey = survey_columns(dataset, entry.columns)
        splits = {recipe: _split_facts(dataset, recipe) for recipe in recipes}
    except InputError as error:
        raise InputError(f"{entry.line}: {name}: {error}") from error
    rows, columns = dataset.X.shape
    anomalies = int(dataset.y.sum())
    return LoadedData(entry, name, _digest(dataset), rows, columns, anomalies, survey, splits)


def _split_facts(dataset: Dataset, recipe: Recipe) -> SplitFacts:
    try:
        rows = choose_rows(dataset, recipe)
    except TooFewRows as error:
        return SplitFacts(skip=str(error))
    except Exception as error:  # A plugin's protocol may raise anything.
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"under the protocol {recipe.protocol}, {cause}") from error
    y = dataset.y[scored(rows)]
    return SplitFacts(rows_sha256(rows), len(rows[0]), len(y), int(y.sum()), rows[1] is not None)


def _left_out_notes(survey: Survey) -> list[str]:
    columns = [f"{name!r} ({why})" for name, why in survey.left_out.items()]
    return [f"Left out: {listed(columns, 30)}. To use one, name it under `keep`."] * bool(columns)


def _tell_apart(loaded: list[LoadedData]) -> None:
    uses, seen = Counter(item.name for item in loaded), set()
    clashing = [item for item in loaded if uses[item.name] > 1 and not item.entry.name]
    # A report may be read by a reviewer who is not to know whose folders these are.
    absolute = [path for item in clashing if (path := Path(item.entry.written)).is_absolute()]
    folders = zip(*(path.parent.parts for path in absolute), strict=False)
    shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, folders)))
    for item in clashing:
        path = Path(item.entry.written)
        item.name = "/".join(path.parts[shared:]) if path.is_absolute() else item.entry.written
    for item in loaded:
        if item.name in seen:
            raise InputError(
                f"{item.entry.line}: two data sets are called {item.name!r}. Give one a `name`."
            )
        seen.add(item.name)


def _digest(dataset: Dataset) -> str:
    """Hash the values, so that a file that is moved or saved again keeps its results."""
    X = dataset.X
    digest = hashlib.sha256(canonical(X.shape).encode())
    if isinstance(X, np.ndarray):
        digest.update(X.data)
    else:
        from pandas.util import hash_pandas_object

        kinds = ["category" if kind.name == "category" else kind.kind for kind in X.dtypes]
        digest.update(canonical(list(zip(map(str, X.columns), kinds, strict=True))).encode())
        digest.update(hash_pandas_object(X, index=False).to_numpy().tobytes())
    digest.update(dataset.y.astype(np.uint8).tobytes())
    if dataset.train_rows is not None:
        digest.update(canonical(int(dataset.train_rows)).encode())
    return digest.hexdigest()
