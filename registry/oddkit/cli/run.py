"""`oddkit run`."""

from pathlib import Path

import click

from oddkit.cli.options import plugin_option

MAX_LISTED = 10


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
    help="Fit this detector's or data set's cells again, though they are stored. May be repeated.",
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
    remarked = results[results.message != ""].sort_values("status", kind="stable")
    for row in remarked.head(MAX_LISTED).itertuples():
        status = "warning" if row.status == "ok" else row.status
        cell = f"{row.detector} {row.params} on {row.dataset}, seed {row.seed}"
        console.print(plain(f"{status}: {cell}: {row.message}"), soft_wrap=True)
    if len(remarked) > MAX_LISTED:
        console.print(f"{len(remarked) - MAX_LISTED:,} more cells have a message in results.csv.")
    console.print(plain(f"Wrote results.csv and report.html to {folder.path}"), soft_wrap=True)
    if results.status.isin(["failed", "timeout"]).any():
        raise click.exceptions.Exit(1)
