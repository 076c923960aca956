"""Jinja, set up so that users' text stays text."""

import jinja2

from oddkit.terminal import plain


def environment(package: str) -> jinja2.Environment:
    """The templates in a package's `templates` folder, which may extend `base.html`."""
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(package), jinja2.PackageLoader("oddkit.pages")]
        ),
        autoescape=jinja2.select_autoescape(),
        finalize=lambda value: plain(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
