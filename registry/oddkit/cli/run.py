"""`oddkit run`."""

import itertools
from pathlib import Path

import click

from oddkit.cli.options import plugin_option

MAX_LISTED = 10
WORST_FIRST = ("failed", "timeout", "ok", "skipped")


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The run folder.  [default: runs/NAME]",
)
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="The most worker processes to use.  [default: one a core, up to four]",
)
@click.option(
    "--scheduler", metavar="ADDRESS", help="Run the cells on this Dask scheduler's workers."
)
@click.option(
    "--rerun",
    metavar="NAME",
    multiple=True,
    help="Fit the stored cells of this detector, label or data set again. May be repeated.",
)
@plugin_option
def run(
    config: Path, out: Path | None, jobs: int | None, scheduler: str | None, rerun: tuple[str]
) -> None:
    """Run or resume the benchmark that CONFIG describes.

    Prints the ranked table, and writes results.csv and report.html to the run folder.
    Exits with 1 if a cell failed or timed out.
    """
    from oddkit.benchmark import run_benchmark
    from oddkit.reports import ranked_table
    from oddkit.terminal import plain, stderr, stdout

    folder = run_benchmark(config, out=out, jobs=jobs, scheduler=scheduler, rerun=rerun)
    stdout().print(ranked_table(folder))
    results, console = folder.results, stderr()
    remarked = results[results.message != ""].sort_values(
        "status", key=lambda statuses: statuses.map(WORST_FIRST.index), kind="stable"
    )
    wording = remarked.message.str.replace(r"\d[\d,.]*", "", regex=True)
    alike = remarked.groupby(["status", "label", wording], sort=False)
    for (status, label, _), rows in itertools.islice(alike, MAX_LISTED):
        first = rows.iloc[0]
        params = "" if first.params == "{}" else f" {first.params}"
        others = f", and {len(rows) - 1:,} like it" if len(rows) > 1 else ""
        which = f"{label}{params} on {first.dataset}, seed {first.seed}{others}"
        line = f"{'warning' if status == 'ok' else status}: {which}: {first.message}"
        console.print(plain(line), soft_wrap=True)
    if unlisted := alike.size().iloc[MAX_LISTED:].sum():
        console.print(f"{unlisted:,} more cells have a message in results.csv.")
    console.print(plain(f"Wrote results.csv and report.html to {folder.path}"), soft_wrap=True)
    if results.status.isin(["failed", "timeout"]).any():
        raise click.exceptions.Exit(1)
