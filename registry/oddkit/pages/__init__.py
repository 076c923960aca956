"""What every HTML page shares: a base template, a style sheet, and figures as inline SVG."""

from oddkit.pages.drawing import COLORS, figure_style, svg
from oddkit.pages.templating import environment

__all__ = ["COLORS", "environment", "figure_style", "svg"]
