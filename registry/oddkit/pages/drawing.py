"""One look for all figures, and their conversion to SVG."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart; their yellow is left out.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#8c8c8c")

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": "#9aa3af",
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # A fixed place saves measuring every tick label.
    "font.size": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "oddkit",
    "text.parse_math": False,  # A name with dollar signs is not a formula.
    "xtick.color": "#5b6573",
    "ytick.color": "#5b6573",
}


@contextmanager
def figure_style() -> Iterator[None]:
    """Make and save figures inside this block. The user's matplotlibrc is set aside."""
    import matplotlib

    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser has its own fonts.
        yield


def svg(figure: Figure, description: str) -> Markup:
    """The figure as an element for a page. `description` is what a screen reader says."""
    stream = io.StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(stream, format="svg", metadata=no_metadata)
    body = stream.getvalue().partition("<svg")[2]
    body = re.sub(r'<g id="[^"]*"', "<g", body)  # They would repeat from figure to figure.
    return Markup('<svg role="img" aria-label="{}"').format(description) + Markup(body)
