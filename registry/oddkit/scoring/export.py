"""Writing every row with its results."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from oddkit.files import FORMULA_STARTS, atomic_write, spreadsheet_safe
from oddkit.scoring.ranking import Ranking

UNWRITTEN_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".json", ".html", ".gz", ".zip")

# A signed amount, or a dash for "missing": a spreadsheet finds nothing in these to run.
_HARMLESS = (
    r"^ *(-+|[-+] ?\p{Sc}?[\d.,'’ \x{a0}\x{202f}]*\d([eE][-+]?\d+)?"
    r"([ \x{a0}]?[%\p{Sc}]|[ \x{a0}]?°[CF]?|[ \x{a0}]\pL{1,3})?) *$"
)


def write_rows(ranking: Ranking, path: Path) -> None:
    """Write UTF-8 CSV; or TSV or Parquet, if the path ends so."""
    suffix = path.suffix.lower()
    with atomic_write(path) as temporary:
        if suffix == ".parquet":
            from pyarrow import parquet

            values = ranking.source.values.set_axis(ranking.source.written.columns, axis=1)
            frame = ranking.beside(values)
            parquet.write_table(pa.table({name: _arrow(frame[name]) for name in frame}), temporary)
            return
        frame = ranking.beside(ranking.source.written)
        columns = [_for_spreadsheets(cells) for _, cells in frame.items()]
        table = pa.table(columns, names=list(map(spreadsheet_safe, frame.columns)))
        options = pyarrow.csv.WriteOptions(delimiter="\t" if suffix == ".tsv" else ",")
        pyarrow.csv.write_csv(table, temporary, options)


def _arrow(cells: pd.Series) -> pa.Array:
    try:
        values = pa.array(cells)
    except (pa.ArrowException, OverflowError):  # Objects of several types.
        return _as_text(cells)
    # Parquet cannot hold categories of intervals, which `pd.cut` makes.
    nested = isinstance(getattr(values.type, "value_type", None), pa.BaseExtensionType)
    return _as_text(cells) if nested else values


def _as_text(cells: pd.Series) -> pa.Array:
    return pa.array(list(map(str, cells)), pa.string(), mask=cells.isna().to_numpy())


def _for_spreadsheets(cells: pd.Series) -> pa.Array:
    values = _arrow(cells)
    kind = values.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return values
    if not (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
        values = _as_text(cells)
    first = pc.utf8_slice_codeunits(pc.ascii_ltrim(values, " "), 0, 1)
    risky = pc.is_in(first, pa.array(FORMULA_STARTS, values.type))
    if not pc.any(risky).as_py():
        return values
    risky = pc.and_not(risky, pc.match_substring_regex(values, _HARMLESS))
    return pc.if_else(risky, pc.utf8_replace_slice(values, 0, 0, "'"), values)
