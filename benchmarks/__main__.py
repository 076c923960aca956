"""`python -m benchmarks NAME` runs one benchmark, and `python -m benchmarks all` every one."""

import importlib
import pkgutil
from pathlib import Path

import click

_MODULES = [
    importlib.import_module(f"benchmarks.{module.name}")
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if not module.name.startswith("_")
]
_BENCHMARKS = {
    module.__name__.rpartition(".")[2].replace("_", "-"): module.main
    for module in _MODULES
    if hasattr(module, "main")
}


@click.group(commands=_BENCHMARKS)
def benchmarks() -> None:
    """Time oddkit beside its peers. Each benchmark prints Markdown."""


@benchmarks.command("all")
@click.option("--data", type=click.Path(exists=True), help="The folder of ADBench's tables.")
def run_all(data: str | None) -> None:
    """Run every benchmark; without --data, those that make their own."""
    for name, command in _BENCHMARKS.items():
        takes_data = [option for option in command.params if option.name == "data"]
        if takes_data and takes_data[0].required and not data:
            continue
        click.echo(f"## {name}\n")
        command.main(["--data", data] if takes_data and data else [], standalone_mode=False)


if __name__ == "__main__":
    benchmarks()
