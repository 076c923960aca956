"""What was learned about one input column."""

import re
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from oddkit.tables.options import Format
from oddkit.tables.preparing.categories import Levels
from oddkit.tables.preparing.scaling import Scaling

DAY = np.timedelta64(86_400_000_000, "us")
EPOCH = np.datetime64(0, "us")
YEAR_NAME = re.compile(r"(?i)(year|yr|jahr|année|año)$|^year[^a-z]")


def as_numbers(cells: pd.Series) -> np.ndarray:
    """Numbers as they are, dates as days since 1970, times as days; NaN where missing."""
    values = cells.to_numpy()
    if values.dtype.kind in "Mm":
        return (values - EPOCH if values.dtype.kind == "M" else values) / DAY
    return values.astype(np.float64, copy=False)


def _show_number(value: float) -> str:
    if value != 0 and not 1e-4 <= abs(value) < 1e15:
        return f"{value:.6g}"
    decimals = max(2, 5 - int(np.log10(abs(value) or 1) // 1))
    return f"{value:,.{decimals}f}".rstrip("0").rstrip(".")


@dataclass(frozen=True)
class Column:
    """One input column and its part of the prepared matrix.

    Attributes:
        name: Its name in the training table.
        kind: `number`, `date`, `time` or `category` if it is used; otherwise `identifier`, `text`,
            `constant`, `empty` or `dropped`.
        remark: What was done with it, or why it was left out.
        positions: Its columns in the prepared matrix; none if it was left out.
        format: How it was written.
        missing: How many of its training cells were missing.
        coming: For dates, the span after the training rows, in days since 1970. Time moves on, so
            a date in it is filled in like a missing one, and next month's rows aren't all odd.
    """

    name: str
    kind: str
    remark: str
    format: Format
    positions: range = range(0)
    missing: int = 0
    coming: tuple[float, ...] = ()
    scaling: Scaling | None = field(default=None, repr=False)
    levels: Levels | None = field(default=None, repr=False, compare=False)
    points: np.ndarray | None = field(default=None, repr=False, compare=False)

    def encode(self, cells: pd.Series) -> np.ndarray:
        """The prepared values of cells from `Preparation.cells`; NaN where they are missing."""
        if self.scaling is not None:
            values = as_numbers(cells)
            if self.coming:
                values[(values > self.coming[0]) & (values < self.coming[1])] = np.nan
            return self.scaling.apply(values)[:, None]
        assert self.levels is not None and self.points is not None
        # UNSEEN and ABSENT count from the end.
        points = np.vstack([self.points, np.full(len(self.positions), np.nan)])
        return points.take(self.levels.codes(cells), axis=0)

    def decode(self, prepared: np.ndarray) -> Any:
        """Go back from prepared values to numbers, dates, times or the nearest levels.

        Args:
            prepared: One row's values at `positions`, or a matrix of such rows.

        Returns:
            One value, or an array with one for each row. Rare levels may share a point, and an
                unseen one gives None.
        """
        prepared = np.asarray(prepared, np.float64)
        if self.scaling is None:
            assert self.levels is not None and self.points is not None
            distinct, inverse = np.unique(np.atleast_2d(prepared), axis=0, return_inverse=True)
            nearest = np.array([((self.points - p) ** 2).sum(1).argmin() for p in distinct], int)
            labels = np.array([*self.levels.labels, None], object)[nearest[inverse.ravel()]]
            return labels if prepared.ndim > 1 else labels[0]
        values = self.scaling.undo(prepared[..., 0])
        if self.kind == "number":
            return values
        elapsed = np.round(values * 86_400).astype("m8[s]")
        return elapsed + np.datetime64(0, "s") if self.kind == "date" else elapsed

    def show(self, value: Any) -> str:
        """Write a value for a person, with the file's currency or unit."""
        if pd.isna(value):
            return "missing"
        if self.kind == "number":
            sign, digits = "-" * bool(value < 0), _show_number(abs(float(value)))
            if abs(value) < 10_000 and YEAR_NAME.search(self.name):
                digits = digits.replace(",", "")
            return f"{sign}{self.format.prefix}{digits}{self.format.suffix}"
        if self.kind == "date":
            moment = str(pd.Timestamp(value).to_datetime64().astype("M8[s]"))
            return moment.removesuffix("T00:00:00").replace("T", " ")
        if self.kind == "time":
            total = round(pd.Timedelta(value).total_seconds())
            minutes, seconds = divmod(abs(total), 60)
            return f"{'-' * (total < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        return str(value)

    def share(self, value: Any) -> float:
        """The share of the training rows that have this level; 0 for an unseen one."""
        assert self.levels is not None
        code = self.levels.codes(pd.Series([value], dtype=object))[0]
        return float(self.levels.counts[code] / self.levels.counts.sum()) if code >= 0 else 0.0

    def to_state(self) -> dict[str, Any]:
        """The column as JSON values."""
        state = {
            "name": self.name,
            "kind": self.kind,
            "remark": self.remark,
            "format": asdict(self.format),
            "positions": [self.positions.start, self.positions.stop],
            "missing": self.missing,
            "coming": list(self.coming),
        }
        if self.scaling is not None:
            state["scaling"] = self.scaling._asdict()
        if self.levels is not None and self.points is not None:
            state["levels"] = {"labels": self.levels.labels, "counts": self.levels.counts.tolist()}
            state["points"] = self.points.tolist()
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Column":
        """Rebuild a column from `to_state`'s result."""
        positions = range(*state["positions"])
        learned: dict[str, Any] = {"coming": tuple(map(float, state["coming"]))}
        if positions and state["kind"] == "category":
            labels, counts = state["levels"]["labels"], state["levels"]["counts"]
            learned["levels"] = Levels(
                list(labels), np.array(counts, np.int64).reshape(len(labels))
            )
            learned["points"] = np.array(state["points"], float).reshape(
                len(labels) + 1, len(positions)
            )
        elif positions:
            learned["scaling"] = Scaling(*(float(state["scaling"][p]) for p in Scaling._fields))
        name, kind, remark = (str(state[key]) for key in ("name", "kind", "remark"))
        return cls(
            name, kind, remark, Format(**state["format"]), positions, state["missing"], **learned
        )
