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
@plugin_option
def docs(out: Path) -> None:
    """Build the HTML manual of the installed detectors."""
    from oddkit.manual import build_docs
    from oddkit.terminal import plain

    click.echo(plain(build_docs(out)))
