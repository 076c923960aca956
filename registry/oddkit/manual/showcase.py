"""Running a detector's example, and drawing its scores."""

import contextlib
import io
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from oddkit.data import Dataset
from oddkit.detector.base import Detector

_EXAMPLE = """\
import oddkit
from oddkit.data import load_source
from oddkit.metrics import roc_auc

data = load_source("builtin:four-clusters")
detector = oddkit.create("{name}").fit(data.X)
print(detector)
print(f"ROC AUC: {{roc_auc(data.y, detector.outlier_scores_):.3f}}")
print("The three planted rows:", detector.predict(data.X[data.y == 1]))
"""
_NEW_ROWS = 'print("A central and a far new row:", detector.predict([[0, 0], [-9, -9]]))\n'
_GRID_SIDE = 60


@dataclass
class Showcase:
    """An example's code, what it printed, and the picture; or why there is none."""

    code: str
    output: str = ""
    picture: bytes = b""
    has_background: bool = False
    failure: str = ""


def showcase(name: str, detector_class: type[Detector]) -> Showcase:
    """Run the example. A detector that raises spoils its own page only."""
    takes_new_rows = "scores-new-rows" in detector_class.get_capabilities()
    shown = Showcase(_EXAMPLE.format(name=name) + _NEW_ROWS * takes_new_rows)
    # A grid is one big batch, so it would mislead for a detector whose scores depend on the batch.
    shown.has_background = (
        takes_new_rows and "batch-independence" not in detector_class.contract_exceptions
    )
    variables: dict[str, Any] = {}
    try:
        with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()) as printed:
            warnings.simplefilter("ignore")
            exec(shown.code, variables)
            shown.output = printed.getvalue()
            shown.picture = _draw(variables["detector"], variables["data"], shown.has_background)
    except (Exception, SystemExit) as error:
        shown.failure = f"{type(error).__name__}: {error}"
        warnings.warn(f"The example of {name} failed: {shown.failure}", stacklevel=1)
    return shown


def _draw(detector: Detector, data: Dataset, background: bool) -> bytes:
    X, ordered = np.asarray(data.X), np.sort(detector.outlier_scores_)

    def percentile(scores: np.ndarray) -> np.ndarray:
        """One scale for all detectors, on which a few huge scores do not wash out the rest."""
        return 100 * ordered.searchsorted(scores, "right") / len(ordered)

    figure = Figure(figsize=(7, 4.6), dpi=130)
    axes = figure.add_axes((0.01, 0.02, 0.85, 0.96), xticks=[], yticks=[], aspect="equal")
    colors: dict[str, Any] = {"cmap": "YlOrRd", "vmin": 0, "vmax": 100}
    (left, bottom), (right, top) = X.min(axis=0) - 2, X.max(axis=0) + 2
    if background:
        xs, ys = np.meshgrid(*np.linspace((left, bottom), (right, top), _GRID_SIDE).T)
        scores = detector.outlier_score(np.column_stack([xs.ravel(), ys.ravel()]))
        shades = percentile(scores).reshape(xs.shape)
        axes.pcolormesh(xs, ys, shades, shading="gouraud", alpha=0.3, **colors)
    shades = percentile(detector.outlier_scores_)
    dots = axes.scatter(*X.T, c=shades, s=14, edgecolors="#444", linewidths=0.3, **colors)
    marks = {"facecolors": "none", "edgecolors": "black", "linewidths": 0.9}
    highest = detector.outlier_scores_ >= ordered[-10]
    axes.scatter(*X[highest].T, s=70, label="Ten highest scores, with ties", **marks)
    axes.scatter(*X[data.y == 1].T, s=190, marker="s", label="Planted outliers", **marks)
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.legend(loc="lower left", fontsize=8, labelspacing=1.2, borderpad=0.9)
    bar = figure.add_axes((0.87, 0.1, 0.025, 0.8))
    figure.colorbar(dots, bar, label="Percentile among the training scores")
    figure.savefig(picture := io.BytesIO(), format="png", metadata={"Software": None})
    return picture.getvalue()
