"""Every generated page, from the registry, the config schema and the installed command."""

import importlib
import inspect
import json
import warnings
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import click
import jinja2
from pygments.formatters import HtmlFormatter

from oddkit import registry
from oddkit.detector.capabilities import CAPABILITIES
from oddkit.detector.parameters import allowed_values, holds_members
from oddkit.detector.references import Reference
from oddkit.experiments import config_schema
from oddkit.manual import markup
from oddkit.manual.evidence import Evidence, figure
from oddkit.manual.showcase import showcase
from oddkit.protocols import Protocol
from oddkit.reports.wording import capital
from oddkit.terminal import progress_bar

Page = tuple[str, str | bytes]
LEADERBOARDS = "leaderboards.md"
PUBLIC_MODULES = (
    "neighbors",
    "trees",
    "checks",
    "data",
    "experiments",
    "scoring",
    "models",
    "tables",
)
TAKES = {
    "matrix": "a matrix of numbers",
    "graph": "a neighbour graph",
    "table": "a typed table, with categories, dates and gaps",
}


def documented() -> list[str]:
    """The detectors that get a page: all but those whose name two packages claim."""
    unique = [name for name in registry.names() if len(registry.detectors.offers(name)) == 1]
    return sorted(unique, key=lambda name: "." in name)  # Families such as pyod.* go last.


def stem(name: str) -> str:
    """The file name, without its suffix, of a detector's page."""
    return f"_{name}" if name.lower() in ("index", "readme") else name  # These name the folder.


def kept_as_files(evidence: Evidence, linked: Sequence[str] = ()) -> dict[str, str]:
    """The pages that are plain Markdown, so that a checkout can show them too.

    Args:
        evidence: What the leaderboards show.
        linked: The detectors that have a page to link to.
    """
    made = {"reference/config.md": _render("config", schema=config_schema([]), registry=registry)}
    if evidence.boards:
        made[LEADERBOARDS] = _render("leaderboards", evidence=evidence, linked=linked)
    return made


def generate(evidence: Evidence) -> Iterator[Page]:
    """Yield the path and content of each generated file."""
    detectors = [registry.describe(name) for name in documented()]
    for about in detectors:
        about["package"] = Path(about["package"]).name  # A local file's folder is private.
        about["takes"] = _takes(registry.get(about["name"]))
    with progress_bar() as progress:
        for about in progress.track(detectors, description="Running the examples"):
            try:
                yield from _detector_page(about, evidence)
            except Exception as error:  # A plugin's malformed metadata spoils its own page only.
                name = about["name"]
                warnings.warn(f"The page of {name} could not be made: {error}", stacklevel=1)
                yield f"detectors/{stem(name)}.md", _render("malformed", name=name, error=error)
    clashes = {name: registry.detectors.offers(name) for name in registry.names()}
    left_out = [str(problem) for problem in registry.problems()] + [
        f"{name} is defined by both {' and '.join(str(origin) for _, origin in offers)}"
        for name, offers in clashes.items()
        if len(offers) > 1
    ]
    yield "index.md", _render("index", detectors=detectors, evidence=evidence)
    comparison = _render("comparison", detectors=detectors, left_out=left_out, evidence=evidence)
    yield "detectors/index.md", comparison
    yield from kept_as_files(evidence, documented()).items()
    yield "reference/cli.md", _render("cli", commands=list(_commands()))
    yield "reference/api.md", _render("api", groups=dict(_public_objects()))
    yield "assets/code.css", HtmlFormatter(style="friendly").get_style_defs(".code")


def _detector_page(about: dict[str, Any], evidence: Evidence) -> Iterator[Page]:
    name = about["name"]
    cls = registry.get(name)
    (_, summary), *sections = markup.sections(inspect.cleandoc(cls.__doc__ or ""))
    # A detector that is slow, or needs other data, brings an example of its own.
    shown = None if "Example" in dict(sections) else showcase(name, cls)
    dois = [work.doi if isinstance(work, Reference) else None for work in cls.references]
    page = _render(
        "detector",
        about=about,
        cls=cls,
        summary=summary,
        sections=sections,
        shown=shown,
        records=evidence.records(name),
        design=evidence.design.get(name),
        references=list(zip(about["references"], dois, strict=False)),
    )
    yield f"detectors/{stem(name)}.md", page
    if shown and shown.picture:
        yield f"detectors/{stem(name)}.png", shown.picture


def _takes(cls: Any) -> str:
    """An ensemble's input is that of its members."""
    return TAKES.get(cls.takes, "") if isinstance(cls.takes, str) else "what its members take"


def _commands() -> Iterator[dict[str, Any]]:
    (script,) = metadata.distribution("oddkit").entry_points.select(group="console_scripts")
    group = script.load()
    parent = click.Context(group, info_name=script.name)
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = click.Context(command, parent, info_name=name, show_default=True)
        options = [p for p in command.params if isinstance(p, click.Option) and not p.hidden]
        yield {
            "name": name,
            "usage": " ".join([context.command_path, *command.collect_usage_pieces(context)]),
            "help": inspect.cleandoc(command.help or "").replace("\b\n", ""),
            "options": [option.get_help_record(context) for option in options],
        }


def _public_objects() -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """For each public module, the names that it exports and where each is defined."""
    listed = set()
    for path in ("oddkit", *(f"oddkit.{module}" for module in PUBLIC_MODULES)):
        module, members = importlib.import_module(path), []
        for name in sorted(module.__all__, key=str.casefold):
            member = getattr(module, name)
            if (inspect.isfunction(member) or inspect.isclass(member)) and member not in listed:
                listed.add(member)
                members.append((name, f"{member.__module__}.{member.__qualname__}"))
        yield path, members


def _description(offered: Any) -> str:
    """What a protocol, metric or data source says of itself."""
    if isinstance(offered, Protocol):
        return offered.describe(offered.test_size or 0)
    return getattr(offered, "description", "")


def _render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.md.j2").render(values)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("oddkit.manual"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.globals.update(CAPABILITIES=CAPABILITIES, version=metadata.version("oddkit"))
_TEMPLATES.filters.update(
    allowed=allowed_values,
    as_json=lambda value: json.dumps(value, ensure_ascii=False),
    capital=capital,
    cell=markup.cell,
    description=_description,
    figure=figure,
    file_name=lambda path: Path(path).name,
    holds_members=holds_members,
    inline=markup.inline,
    literal=markup.literal,
    stem=stem,
    verbatim=markup.verbatim,
)
