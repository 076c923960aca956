"""A table in words."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Cell:
    """One figure as shown. `standing` runs from 0 (ranked last) to 1 (ranked first)."""

    value: str
    mark: str = ""
    spread: str = ""
    setting: str = ""
    leads: bool = False
    lost: bool = False
    standing: float = 0


Row = tuple[str, list[Cell]]


@dataclass(frozen=True)
class Table:
    """Rows of cells under a heading. `fractions` says that a narrow page may show them × 100."""

    caption: str
    corner: str
    columns: list[str]
    rows: list[Row]
    totals: list[Row] = field(default_factory=list)
    fractions: bool = False
