"""`oddkit list` and `oddkit info`."""

import json
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any

import click

from oddkit.cli.options import plugin_option

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command("list")
@_json_option
@plugin_option
def list_detectors(as_json: bool) -> None:
    """List the installed detectors."""
    from oddkit import registry
    from oddkit.terminal import plain, stdout

    detectors = registry.describe_all()
    registry.problems()  # Warns of each plugin that was left out, with the cause.
    for name, count in Counter(detector["name"] for detector in detectors).items():
        if count > 1:
            packages = " and ".join(str(origin) for _, origin in registry.detectors.offers(name))
            warnings.warn(f"{name!r} cannot be used: {packages} both define it.", stacklevel=1)
    if as_json:
        click.echo(json.dumps(detectors, indent=2))
        return
    columns = ("name", "package", "summary")
    _print_table(columns, ([detector[key] for key in columns] for detector in detectors))
    stdout().print(plain(f"\nData sources: {', '.join(registry.data_sources.names())}"))
    stdout().print(plain(f"Metrics: {', '.join(registry.metrics.names())}"))


@click.command()
@click.argument("name")
@_json_option
@plugin_option
def info(name: str, as_json: bool) -> None:
    """Show a detector's parameters, capabilities, complexity and references."""
    from oddkit import registry
    from oddkit.detector.capabilities import CAPABILITIES
    from oddkit.detector.inputs import INPUTS
    from oddkit.detector.parameters import allowed_values
    from oddkit.terminal import plain, stdout

    about = registry.describe(name)
    if as_json:
        click.echo(json.dumps(about, indent=2))
        return

    def say(text: str) -> None:
        stdout().print(plain(text))

    say(f"{name} ({about['package']} {about['version']}): {about['summary']}\n")
    _print_table(
        ("parameter", "default", "allowed", "description"),
        (
            (key, schema.get("default"), allowed_values(schema), schema.get("description", ""))
            for key, schema in about["parameters"].items()
        ),
    )
    say("")
    promises = ((key, CAPABILITIES.get(key, "")) for key in about["capabilities"])
    _print_table(("capability", "promise"), promises)
    say(f"\nTakes: {INPUTS[about['takes']]}")
    say(f"\nComplexity: {about['complexity']}\n\nReferences:")
    for reference in about["references"]:
        say(f"- {reference}")


def _print_table(columns: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    from rich.table import Column, Table

    from oddkit.terminal import plain, stdout

    first, *rest = columns
    table = Table(Column(first, no_wrap=True), *rest, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(plain, row))
    stdout().print(table)
