"""`oddkit score`."""

import json
from typing import Any

import click

from oddkit.cli.options import plugin_option, reading_options
from oddkit.tables import KINDS, SCALES, ReadOptions

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def _pairs(_context: click.Context, option: click.Parameter, given: tuple[str]) -> dict[str, str]:
    pairs = {}
    for text in given:
        key, equals, value = (part.strip() for part in text.rpartition("="))
        if not (key and equals):
            raise click.BadParameter(f"{text!r} is not of the form {option.metavar}.")
        if key in pairs:
            raise click.BadParameter(f"{key!r} is given twice.")
        pairs[key] = value
    return pairs


def _typed(text: str, schema: dict[str, Any]) -> Any:
    """A parameter's value: text if its schema wants that, else the number or word it spells."""
    if schema.get("type") == "string" or text in schema.get("enum", ()):
        return text
    for convert in (int, float, json.loads):
        try:
            return convert(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)


@click.command()
@click.argument("file")
@click.option("--detector", metavar="NAME", help="One from `oddkit list`.  [default: auto]")
@click.option(
    "--param",
    "params",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_pairs,
    help="A parameter of the detector. May be repeated.",
)
@click.option(
    "--top",
    type=click.IntRange(min=0),
    metavar="N",
    default=20,
    show_default=True,
    help="How many rows to list and give reasons for.",
)
@click.option(
    "--contamination",
    type=float,
    metavar="P",
    help="Flag this share of the rows (0.01 is 1%) in `is_outlier`, each with a reason.",
)
@click.option("--out", metavar="CSV", help="Write every row with its score (.csv, .tsv, .parquet).")
@click.option("--report", metavar="HTML", help="Write a self-contained page.")
@click.option("--save", metavar="MODEL", help="Write the fitted model. It holds the table's rows.")
@click.option("--model", metavar="MODEL", help="Score with a saved model instead of fitting.")
@click.option(
    "--allow-changed",
    is_flag=True,
    help="Use --model although it no longer gives the scores that were saved.",
)
@click.option("--drop", metavar="COLUMN", multiple=True, help="Leave it out. May be repeated.")
@click.option(
    "--keep",
    metavar="COLUMN",
    multiple=True,
    help="Use it although it looks like an ID, free text or a constant. May be repeated.",
)
@click.option(
    "--kind",
    "kinds",
    metavar="COLUMN=KIND",
    multiple=True,
    callback=_pairs,
    help=f"Treat it as one of: {', '.join(KINDS)}. May be repeated.",
)
@click.option("--scale", type=click.Choice(SCALES), help="For numbers.  [default: standard]")
@reading_options
@plugin_option
def score(file: str, params: dict[str, str], reading: ReadOptions, **options: Any) -> None:
    """List the strangest rows of a table, with reasons.

    FILE is CSV, TSV, an Excel workbook or Parquet. It needs no labels and is never changed.
    """
    from oddkit import registry, scoring
    from oddkit.scoring.fitting import DEFAULT_DETECTOR
    from oddkit.scoring.listing import listing
    from oddkit.terminal import plain, stdout

    schemas = registry.get(options["detector"] or DEFAULT_DETECTOR).get_parameter_schema()
    typed = {key: _typed(text, schemas.get(key, {})) for key, text in params.items()}
    ranking = scoring.score(file, params=typed, read_options=reading, **options)
    for note in ranking.notes:
        click.echo(plain(note), err=True)
    console = stdout()
    if len(ranking.top_rows):
        click.echo(listing(ranking, console.width if console.is_terminal else None))
