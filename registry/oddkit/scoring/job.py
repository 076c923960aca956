"""From a table to its ranking, and to the files asked for."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from oddkit import models, registry
from oddkit.detector.base import Detector
from oddkit.errors import InputError
from oddkit.explaining import Explainer
from oddkit.models import Model, storage
from oddkit.scoring import fitting
from oddkit.scoring.export import write_rows
from oddkit.scoring.flags import flag
from oddkit.scoring.ranking import Ranking
from oddkit.scoring.source import Source, is_path, open_source
from oddkit.scoring.targets import check_targets
from oddkit.tables import Preparation, ReadOptions
from oddkit.tables.words import counted
from oddkit.terminal import progress_bar

PathLike = str | os.PathLike[str]


def score(
    data: Any,
    detector: str | Detector | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    top: int = 20,
    contamination: float | None = None,
    model: Model | Detector | PathLike | None = None,
    allow_changed: bool = False,
    read_options: ReadOptions | None = None,
    scale: str | None = None,
    drop: Iterable[str] = (),
    keep: Iterable[str] = (),
    kinds: Mapping[str, str] | None = None,
    out: PathLike | None = None,
    report: PathLike | None = None,
    save: PathLike | None = None,
) -> Ranking:
    """Rank the rows of a table from the strangest down, and say why the top ones are there.

    Args:
        data: A data frame, an array, or the path of a CSV, TSV, Excel or Parquet file.
        detector: An installed detector's name, or a detector to fit a copy of. Default: `auto`.
        params: The detector's parameters.
        top: How many rows get a reason and a place in `Ranking.top`.
        contamination: The share of this table's rows to flag in `is_outlier`, each with a reason.
        model: Score with this model, or model file, instead of fitting on `data`.
        allow_changed: As for `oddkit.load`.
        read_options: How to read a file, where the file itself leaves it open.
        scale: `standard` (the default), `minmax`, `robust` or `none`.
        drop: Columns to leave out.
        keep: Columns to use although they look like IDs, free text or constants.
        kinds: Column name → `number`, `date`, `time`, `category`, `identifier` or `text`.
        out: Write every row with its results to this CSV, TSV or Parquet file.
        report: Write a self-contained HTML page to this file.
        save: Write the model, which holds the table's rows, to this file.

    Raises:
        InputError: The table or an argument is faulty.
    """
    if not isinstance(top, int | np.integer) or top < 0:
        raise InputError(f"top must be a whole number of rows, not {top!r}.")
    if contamination is not None:
        _check_share(contamination)
    asked = {"save": save, "out": out, "report": report}
    targets = {option: Path(path) for option, path in asked.items() if path is not None}
    check_targets(targets, _inputs(data, model))
    preparation = Preparation(scale or "standard", drop, keep, kinds)
    if model is None:
        unfitted = fitting.chosen_detector(detector, params or {}, contamination)
    elif detector is not None or params or scale or preparation.drop or preparation.keep or kinds:
        raise InputError(
            "A saved model has its own detector and preparation, so --model does not go with "
            "--detector, --param, --scale, --drop, --keep or --kind."
        )

    with progress_bar() as progress:
        steps = progress.add_task("Reading", total=4 + len(targets))
        saved: Any = models.load(model, allow_changed=allow_changed) if is_path(model) else model
        formats = (saved.preparation if isinstance(saved, Model) else preparation).formats
        source = open_source(data, read_options, formats)

        def step(description: str) -> None:
            progress.update(steps, advance=1, description=description)

        with fitting.naming(data):
            if saved is None:
                scored = fitting.fit(source, unfitted, preparation, step)
            else:
                scored = fitting.apply(source, saved, step)
        step("Finding reasons")
        ranking = _rank(source, scored, top, contamination)
        written = []
        for option, path in targets.items():
            progress.update(steps, description=f"Writing --{option}")
            written.append(_WRITERS[option](ranking, path))
            progress.advance(steps)
    ranking.notes.extend(written)  # Only now, so that the page tells no reader of local paths.
    return ranking


def _check_share(contamination: float) -> None:
    try:
        Detector.check_parameters({"contamination": contamination})
    except InputError:
        raise InputError(
            "contamination is the share of rows to flag, above 0 and at most 0.5 (0.01 is 1%), "
            f"not {contamination!r}."
        ) from None


def _inputs(data: Any, model: Any) -> dict[str, Path]:
    given = {"the input": data, "the model": model}
    given |= {f"the plugin {path}": path for path in registry.local_sources()}
    return {what: Path(path) for what, path in given.items() if is_path(path)}


def _rank(source: Source, scored: fitting.Scored, top: int, contamination: float | None) -> Ranking:
    model, X, scores, notes = scored
    flags = None if contamination is None else flag(scores, contamination)
    notes.append(f"Scored {counted(len(scores), 'row')} with {fitting.label(model.detector)}.")
    if flags:
        notes.append(f"Contamination {contamination:g}: {flags}.")
    else:
        notes.append("This is a ranking, not a verdict: even a clean table has a top row.")
    explainer = Explainer(model, model.preparation.typed(source.data))
    return Ranking(source, model, X, scores, _highest(scores, top), flags, notes, explainer)


def _highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the highest scores; of equal ones, the earliest in the table."""
    count = min(count, len(scores))
    rows = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def _write_out(ranking: Ranking, path: Path) -> str:
    write_rows(ranking, path)
    return f"Wrote every row to {path}."


def _write_report(ranking: Ranking, path: Path) -> str:
    from oddkit.scoring.page import write_page

    write_page(ranking, path)
    return f"Wrote the report to {path}."


_WRITERS = {"out": _write_out, "save": storage.write, "report": _write_report}
