"""`oddkit docs`."""

from pathlib import Path

import click

from oddkit.cli.options import plugin_option


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="The folder to write the pages into.",
)
@click.option(
    "--results",
    type=click.Path(path_type=Path),
    multiple=True,
    metavar="RUN...",
    help="Run folders, or their summary.json files: adds leaderboards, and each detector's record.",
)
@click.argument("more", metavar="", type=click.Path(path_type=Path), nargs=-1)
@plugin_option
def docs(out: Path, results: tuple[Path, ...], more: tuple[Path, ...]) -> None:
    """Build the HTML manual of the installed detectors."""
    if more and not results:  # Click gives an option one value, so further runs are arguments.
        raise click.UsageError(f"Got unexpected extra argument ({more[0]})")
    from oddkit.manual import build_docs
    from oddkit.terminal import plain

    click.echo(plain(build_docs(out, results + more)))
