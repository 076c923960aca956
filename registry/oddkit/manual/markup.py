"""Turning a stranger's Markdown and LaTeX into HTML that loads nothing and runs nothing."""

import html
import re
from functools import cache
from typing import Any
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin

# The attributes through which LaTeX could link, load or restyle.
_ACTIVE_ATTRIBUTES = ("href", "src", "style", "class", "id")
# A harmless code span, or else a character that Markdown, HTML or a formula would act on.
_ACTIVE = re.compile(r"`[^`|\\]+`(?!`)|[\\`*|<&$\[\]{#]|(?<!\w)_|_(?!\w)")


def mathml(latex: str, display: bool) -> str:
    """Typeset a formula as MathML, which browsers draw by themselves, or else show its source."""
    try:
        formula = convert_to_element(latex, display="block" if display else "inline")
    except Exception:  # The converter's errors share no base class.
        return f'<code class="formula-source">{html.escape(latex)}</code>'
    for element in formula.iter():
        # The converter writes entities into its text, and its own serialiser escapes nothing.
        element.text = element.text and html.unescape(element.text)
        for attribute in _ACTIVE_ATTRIBUTES:
            element.attrib.pop(attribute, None)
    return tostring(formula, encoding="unicode", short_empty_elements=False)


def inline(text: object) -> Markup:
    """Render one line of Markdown."""
    return Markup(_parser().renderInline(" ".join(str(text).split())))


def sections(text: str) -> list[tuple[str, Markup]]:
    """Render Markdown as (heading, HTML) pairs. Text before any heading has the heading ""."""
    parser, env = _parser(), dict[str, Any]()
    found: list[tuple[str, list[Any]]] = [("", [])]
    tokens = iter(parser.parse(text, env))
    for token in tokens:
        if token.type == "heading_open" and token.tag in ("h1", "h2") and token.level == 0:
            title, _close = next(tokens), next(tokens)
            found.append((title.content, []))
        else:
            found[-1][1].append(token)
    render = parser.renderer.render
    return [(title, _one_line(render(body, parser.options, env))) for title, body in found]


def verbatim(text: str) -> Markup:
    """Escape text for a `<pre>` element."""
    return _one_line(escape(text))


def literal(text: object) -> Markup:
    """Escape text for a place that Markdown reads, such as a heading."""
    words = " ".join(str(text).split())
    return Markup(re.sub(r"[^\w .,-]|(?<!\w)_|_(?!\w)", lambda mark: f"&#{ord(mark[0])};", words))


def cell(text: object) -> str:
    """One line for Markdown that people also read as source: only code spans keep their meaning."""

    def escaped(found: re.Match[str]) -> str:
        return found[0] if len(found[0]) > 1 else f"&#{ord(found[0])};"

    return _ACTIVE.sub(escaped, " ".join(str(text).split()))


def _one_line(rendered: str) -> Markup:
    """Hide line breaks, after which MkDocs would look for fences and directives in the HTML."""
    return Markup(re.sub(r"\r\n?|\n", "&#10;", rendered))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default").disable("image")  # This preset shows raw HTML as text.
    return parser.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_space=False,
        allow_digits=False,
        double_inline=True,
        renderer=lambda latex, options: mathml(latex, options["display_mode"]),
    )
