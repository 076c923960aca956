"""The manual, generated from whatever is installed."""

from oddkit.manual.build import build_docs

__all__ = ["build_docs"]
