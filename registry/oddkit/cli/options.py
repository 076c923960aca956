"""Options that several commands share."""

import click


def _load_plugins(_context: click.Context, _option: click.Parameter, paths: tuple[str]) -> None:
    for path in paths:
        from oddkit import registry

        registry.load_file(path)


plugin_option = click.option(
    "--plugin",
    metavar="FILE.py",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    callback=_load_plugins,
    expose_value=False,
    help="Run this Python file and use the detectors in it. May be repeated.",
)
