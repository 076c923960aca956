"""Reading and preparing a table in each file format, beside pandas reading the same file."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.harness import best_time, duration, isolated, peak_megabytes, print_table

MOST_SHEET_ROWS = 20_000
# File name → how pandas is told to read it. It leaves dates, and amounts with a sign, as text.
PEERS: dict[str, Callable[[str], pd.DataFrame]] = {
    "plain.csv": pd.read_csv,
    "gaps.csv": pd.read_csv,
    "german.csv": lambda path: pd.read_csv(
        path, sep=";", decimal=",", skiprows=2, encoding="cp1252"
    ),
    "numbers.csv": pd.read_csv,
    "wide.csv": pd.read_csv,
    "table.jsonl": lambda path: pd.read_json(path, lines=True),
    "table.parquet": pd.read_parquet,
    "table.xlsx": pd.read_excel,
}


def claims(rows: int) -> pd.DataFrame:
    """Twelve mixed columns: an ID, a date, seven numbers and three categories."""
    rng = np.random.default_rng(0)
    quantity, price = rng.integers(1, 50, rows), rng.lognormal(3, 0.5, rows).round(2)
    return pd.DataFrame(
        {
            "claim_id": [f"C{row:08}" for row in range(rows)],
            "date": np.datetime64("2023-01-01") + rng.integers(0, 700, rows).astype("m8[D]"),
            "quantity": quantity,
            "price": price,
            "amount": (quantity * price).round(2),
            "age": rng.integers(18, 90, rows),
            "score": rng.normal(size=rows).round(4),
            "weight": rng.gamma(3, 10, rows).round(1),
            "delay": rng.poisson(4, rows),
            "region": rng.choice(["North", "South", "East", "Zürich"], rows),
            "channel": rng.choice(["web", "phone", "shop"], rows, p=[0.7, 0.2, 0.1]),
            "product": rng.choice([f"type {letter}" for letter in "ABCDEFGHIJKL"], rows),
        }
    )


def write(file: str, rows: int) -> tuple[int, int]:
    """Write the file of that name, and return its shape."""
    path, rng = Path(file), np.random.default_rng(1)
    frame = claims(min(rows, MOST_SHEET_ROWS) if path.suffix == ".xlsx" else rows)
    if path.stem in ("numbers", "wide"):
        shape = (rows, 12) if path.stem == "numbers" else (max(rows // 100, 50), 1000)
        frame = pd.DataFrame(rng.normal(size=shape).round(5)).add_prefix("x")
    if path.stem == "gaps":
        for name in ("price", "age", "score", "region"):
            frame[name] = frame[name].mask(rng.random(rows) < 0.02)
    if path.stem == "german":
        frame["amount"] = frame["amount"].map("{:.2f} €".format).str.replace(".", ",")
        text = frame.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y", index=False)
        path.write_text(f"Schäden 2024\n\n{text}", "cp1252")
    elif path.suffix == ".jsonl":
        frame.astype({"date": str}).to_json(path, orient="records", lines=True)
    else:
        writers = {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}
        writers[path.suffix](path, index=False)
    return frame.shape


def ours(path: str) -> tuple[float, float, float]:
    """Seconds to read, seconds to prepare, and peak megabytes beyond the imports."""
    from oddkit.tables import Preparation, read_table

    Preparation().fit_transform(claims(100))
    before = peak_megabytes()
    table = read_table(path)
    Preparation().fit_transform(table)
    peak = peak_megabytes() - before
    preparing = best_time(lambda: Preparation().fit_transform(table))
    return best_time(lambda: read_table(path)), preparing, peak


def peer(path: str) -> tuple[float, float]:
    """Seconds for pandas to read, and peak megabytes beyond the imports."""
    read, before = PEERS[Path(path).name], peak_megabytes()
    read(path)
    peak = peak_megabytes() - before
    return best_time(lambda: read(path)), peak


def compare(path: Path, rows: int) -> list[str]:
    """One line of the table."""
    shape = isolated("benchmarks.formats:write", str(path), rows)
    reading, preparing, peak = isolated("benchmarks.formats:ours", str(path))
    peer_time, peer_peak = isolated("benchmarks.formats:peer", str(path))
    times = map(duration, (reading, preparing, peer_time))
    ratio = (reading + preparing) / peer_time
    sizes = (f"{each:.0f}" for each in (path.stat().st_size / 1e6, peak, peer_peak))
    path.unlink()
    return [path.name, f"{shape[0]:,} × {shape[1]:,}", *times, f"{ratio:.2f}", *sizes]


@click.command(help=__doc__)
@click.option("--rows", type=int, multiple=True, default=(1000, 1_000_000), show_default=True)
@click.option("--file", "files", type=click.Choice(list(PEERS)), multiple=True, default=list(PEERS))
def main(rows: tuple[int, ...], files: tuple[str, ...]) -> None:
    header = ["file", "shape", "read", "prepare", "pandas read", "both ÷ pandas"]
    header += ["file MB", "peak MB", "pandas MB"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, (compare(Path(folder, name), n) for n in rows for name in files))
