"""Which columns have broken, and whether the table passes."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from oddkit.gate.shifts import Comparison, Shift, percent
from oddkit.gate.tally import Tally
from oddkit.tables import Preparation
from oddkit.tables.preparing.column import UNCOUNTED
from oddkit.tables.preparing.profile import Band, Profile
from oddkit.tables.words import listed

_CHANCE = 0.002  # Shared among the columns. Each has a few tests, and few can fail by chance.


class Breakage(NamedTuple):
    """The columns that have broken.

    Attributes:
        shifts: One for each, in the table's order.
        misleading: The typed table's positions of those whose values no longer mean what they did.
    """

    shifts: tuple[Shift, ...] = ()
    misleading: tuple[int, ...] = ()

    @property
    def columns(self) -> set[str]:
        """Their names."""
        return {shift.column for shift in self.shifts}


def find_shifts(preparation: Preparation, tally: Tally) -> Breakage:
    """Compare what has been counted with what the preparation knows of its training rows."""
    places = {column.name: place for place, column in enumerate(preparation.used)}
    sample, times, present = tally.sample, preparation.timeline.positions, set(tally.present)
    trained, shifts, misleading = preparation.training_rows, [], []
    for column in preparation.columns:
        name, place = column.name, places.get(column.name)
        if name not in present or column.kind == "dropped" or column.missing == UNCOUNTED:
            continue
        gaps = column.missing / trained
        profile = Profile(trained, Band(gaps, gaps, gaps))
        profile = profile if place is None else preparation.profiles[place]
        comparison = Comparison(column, profile, trained, tally.rows, _CHANCE / len(present))
        counts = (tally.gaps, tally.strays, tally.units, tally.changed)
        found = list(comparison.of_cells(*(count[name] for count in counts)))
        if place is not None:
            moved = list(
                comparison.of_values(sample.table.values[:, place], sample.rows, place in times)
            )
            misleading += [place] if moved or (found and column.usual) else []
            found += moved
        shifts += found[:1]
    if preparation.vector is not None and misleading:
        return Breakage((_of_vector(preparation, shifts, misleading),))
    return Breakage(tuple(shifts), tuple(misleading))


def _of_vector(preparation: Preparation, shifts: list[Shift], moved: list[int]) -> Shift:
    """An embedding breaks as a whole, as when another network has made it."""
    used = preparation.used
    first = next(shift for shift in shifts if shift.column == used[moved[0]].name)
    count = f"{len(moved):,} of {len(used):,} dimensions"
    reason = f"{preparation.vector or 'the vector'} has moved in {count}: {first.reason}"
    return replace(first, reason=reason)


@dataclass(frozen=True)
class Gate:
    """Whether a table may pass.

    Attributes:
        fail_above: The greatest share of odd rows that passes.
        rows: How many rows the table has.
        odd_rows: How many of them count against it.
        by_cutoff: Whether those are the rows past the model's cut-off, not those that stand out.
        shifts: The columns that have broken.
    """

    fail_above: float
    rows: int
    odd_rows: int
    by_cutoff: bool
    shifts: tuple[Shift, ...]

    @property
    def share(self) -> float:
        """The share of the rows that count against it."""
        return self.odd_rows / self.rows

    @property
    def passed(self) -> bool:
        """Whether no column has broken, and few enough rows are odd."""
        return not self.shifts and self.share <= self.fail_above

    def to_json(self) -> dict[str, Any]:
        """All of it, as JSON values."""
        return {
            "passed": self.passed,
            "fail_above": self.fail_above,
            "share": self.share,
            "odd_rows": self.odd_rows,
            "counted": "past_cutoff" if self.by_cutoff else "stands_out",
            "broken_columns": [
                {"column": shift.column, "cause": shift.cause, "reason": shift.reason}
                for shift in self.shifts
            ],
        }

    def __str__(self) -> str:
        broken = listed([f"{shift.column} ({shift.cause})" for shift in self.shifts], 10)
        odd = "past the saved cut-off" if self.by_cutoff else "standing out"
        return (
            f"The gate {'passed' if self.passed else 'FAILED'}. "
            f"Broken columns: {broken or 'none'}. "
            f"Rows {odd}: {self.odd_rows:,} of {self.rows:,} ({percent(self.share)}), "
            f"with {100 * self.fail_above:g}% allowed."
        )
