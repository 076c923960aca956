"""`oddkit new-plugin`."""

import click


@click.command("new-plugin")
@click.argument("name")
def new_plugin(name: str) -> None:
    """Write a plugin package into ./NAME, with a working detector called NAME."""
    from oddkit import scaffold

    folder = scaffold.new_plugin(name)
    click.echo(
        f"Wrote {folder}/. Next:\n\n"
        f"  pip install -e ./{folder}\n"
        f"  oddkit check {name}\n"
        f"  oddkit run {folder}/benchmark.yaml"
    )
