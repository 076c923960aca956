"""`oddkit validate` and `oddkit schema`."""

import json
from pathlib import Path

import click

from oddkit.cli.options import plugin_option


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@plugin_option
def validate(config: Path) -> None:
    """Check CONFIG and the data files that it names, without running anything."""
    from oddkit.experiments import load_config
    from oddkit.tables.words import counted
    from oddkit.terminal import plain

    loaded = load_config(config)
    counts = " × ".join(f"{count:,}" for count in loaded.sizes.values())
    cells = f"{counted(loaded.cell_count, 'cell')} ({' × '.join(loaded.sizes)}: {counts})"
    click.echo(plain(f"{config} is valid: {cells}."))


@click.command()
@plugin_option
def schema() -> None:
    """Print the JSON Schema of configs, for editors."""
    from oddkit.experiments import config_schema

    click.echo(json.dumps(config_schema(), indent=2))
