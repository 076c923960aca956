"""From a table to its ranking, and to the files asked for."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import numpy as np

from oddkit import models, registry
from oddkit.detector.base import Detector
from oddkit.errors import InputError
from oddkit.gate import Gate, habits
from oddkit.models import Model, storage
from oddkit.scoring.export import STANDARD_OUTPUT, write_rows
from oddkit.scoring.ranking import Ranking, rank
from oddkit.scoring.routes import Fitting, Outcome, Route
from oddkit.scoring.source import files_of, is_path
from oddkit.scoring.targets import check_targets
from oddkit.spec import Spec
from oddkit.tables import Preparation, ReadOptions
from oddkit.terminal import stages

PathLike = str | os.PathLike[str]


def score(
    data: Any,
    detector: str | Detector | Spec | Mapping[str, Any] | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    top: int = 20,
    contamination: float | Literal["auto"] | None = None,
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
    fail_above: float | None = None,
    sample: int | None = None,
) -> Ranking:
    """Find what is wrong or strange in a table, and say why.

    Args:
        data: A data frame, an Arrow stream or an array; or a file, a list of files, a folder, or
            "-" for standard input.
        detector: An installed detector's name, a spec, or a detector to fit a copy of. Default:
            `audit`, or `knn` for embeddings.
        params: The detector's parameters.
        top: How many findings to list, and to show the rows of in `Ranking.top`.
        contamination: The share of this table's rows to flag in `is_outlier`, each with a reason;
            or `auto` for the rows that stand out. A saved model keeps it as its cut-off.
        model: Score with this model, or model file, instead of fitting on `data`.
        allow_changed: As for `oddkit.load`.
        read_options: How to read a file, where the file itself leaves it open.
        scale: `standard` (the default), `minmax`, `robust` or `none`.
        drop: Columns to leave out.
        keep: Columns to use although they look like IDs, free text or constants.
        kinds: Column name → `number`, `date`, `time`, `category`, `identifier` or `text`.
        out: Write every row with its results to this CSV, TSV, Parquet or Excel file, or to "-".
        report: Write a self-contained HTML page to this file.
        save: Write the model to this file.
        fail_above: Put in `Ranking.gate` whether no column has broken, and at most this share of
            the rows stands out, or lies past the model's cut-off if it was saved with one.
        sample: Fit on about so many of a file's rows, and stream the file. This is done unasked
            where it would not fit in the memory.

    Raises:
        InputError: The table or an argument is faulty.
    """
    _check_numbers(top, contamination, fail_above, sample)
    asked = {"save": save, "out": out, "report": report}
    targets = {option: Path(path) for option, path in asked.items() if path is not None}
    check_targets(targets, _inputs(data, model) if targets else {})
    if isinstance(detector, Spec | Mapping):
        spec = Spec.parse(detector)
        detector, scale = spec.create(), scale or spec.scale
    preparation = Preparation(scale or "standard", drop, keep, kinds)
    is_told = bool(scale or preparation.keep or kinds)
    if model is not None and (
        detector is not None or params or is_told or preparation.drop or sample
    ):
        raise InputError(
            "A saved model has its own detector and preparation, so --model does not go with "
            "--detector, --param, --scale, --drop, --keep, --kind or --sample."
        )
    plan = Fitting(detector, params or {}, contamination, preparation, is_told, sample)
    if detector is not None:
        plan.unfitted(of_embeddings=False)  # Refuse a bad parameter before reading anything.

    with stages() as progress:
        progress.begin("Reading")
        saved: Any = models.load(model, allow_changed=allow_changed) if is_path(model) else model
        route = Route(data, read_options, progress, targets.get("out"))
        outcome = route.fitted(plan) if saved is None else route.applied(saved)
        progress.begin("Finding reasons")
        ranking = _ranking(outcome, top, contamination)
        if saved is None:
            usual = habits.habits_of(ranking.found, len(ranking))
            ranking.model = replace(ranking.model, habits=usual)
        if fail_above is not None:
            ranking.gate = _gate(outcome, ranking, fail_above)
        written = []
        for option, path in targets.items():
            progress.begin(f"Writing --{option}")
            written.append(_WRITERS[option](ranking, path))
    ranking.notes.extend(written)  # Only now, so that the page tells no reader of local paths.
    return ranking


def _check_numbers(top: Any, contamination: Any, fail_above: Any, sample: Any) -> None:
    if not isinstance(top, int | np.integer) or top < 0:
        raise InputError(f"top must be a whole number of findings, not {top!r}.")
    if sample is not None and (not isinstance(sample, int | np.integer) or sample < 1):
        raise InputError(f"sample must be a whole number of rows, not {sample!r}.")
    if fail_above is not None and not (isinstance(fail_above, Real) and 0 <= float(fail_above) < 1):
        raise InputError(
            "--fail-above is a share of the rows, from 0 to below 1 (0.05 is 5%), "
            f"not {fail_above!r}."
        )
    try:
        Detector.check_parameters({} if contamination is None else {"contamination": contamination})
    except InputError:
        raise InputError(
            "contamination is `auto`, or the share of rows to flag, above 0 and at most 0.5 "
            f"(0.01 is 1%), not {contamination!r}."
        ) from None


def _inputs(data: Any, model: Any) -> dict[str, Path]:
    files = files_of(data)
    given = {"the input" + f" {file}" * (len(files) > 1): file for file in files}
    given |= {f"the plugin {path}": Path(path) for path in registry.local_sources()}
    return given | ({"the model": Path(model)} if is_path(model) else {})


def _ranking(outcome: Outcome, top: int, contamination: Any) -> Ranking:
    model, scored = outcome.model, outcome.scored
    detector = model.detector
    cutoff = detector.cutoff_for_training if outcome.is_training else detector.cutoff_for_new
    return rank(
        scored.rows,
        model,
        scored.scores,
        scored.survey,
        top=top,
        contamination=contamination,
        notes=outcome.notes,
        cutoff=cutoff(len(scored.scores)),
        source=outcome.source,
        shifts=[shift.finding() for shift in scored.breakage.shifts],
        judged=scored.judged,
        is_habit=habits.among(model.habits, len(scored.scores)) if outcome.is_later else None,
    )


def _gate(outcome: Outcome, ranking: Ranking, fail_above: float) -> Gate:
    scores, shifts = outcome.scored.judged, outcome.scored.breakage.shifts
    if not outcome.is_later or not outcome.model.has_cutoff:
        return Gate(fail_above, len(scores), len(ranking.stands_out), False, shifts)
    detector = outcome.model.detector
    at_cutoff = detector.label_scores(np.array([-detector.threshold_]))[0] == -1
    count = (scores.count_from if at_cutoff else scores.count_above)(-detector.threshold_)
    return Gate(fail_above, len(scores), count, True, shifts)


def _write_out(ranking: Ranking, path: Path) -> str:
    write_rows(ranking, path)
    return f"Wrote every row to {'standard output' if str(path) == STANDARD_OUTPUT else path}."


def _write_report(ranking: Ranking, path: Path) -> str:
    from oddkit.scoring.page import write_page

    write_page(ranking, path)
    return f"Wrote the report to {path}."


_WRITERS = {"out": _write_out, "save": storage.write, "report": _write_report}
