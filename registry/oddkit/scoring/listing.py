"""The top rows as text for a terminal."""

import textwrap
from typing import Protocol

import numpy as np
from rich.cells import cell_len

from oddkit.explaining import Reason
from oddkit.models import Model
from oddkit.scoring.source import Source
from oddkit.tables.names import match_columns
from oddkit.terminal import plain

_MOST_IDENTIFIERS = 3
_LONGEST_IDENTIFIER = 40
_NARROWEST_REASON = 30
_GAP = "  "


class Ranked(Protocol):
    """What a listing needs of a ranking."""

    @property
    def source(self) -> Source: ...
    @property
    def model(self) -> Model: ...
    @property
    def scores(self) -> np.ndarray: ...
    @property
    def ranks(self) -> np.ndarray: ...
    @property
    def top_rows(self) -> np.ndarray: ...
    def reasons(self, rows: np.ndarray) -> list[list[Reason]]: ...
    def reason_lines(self, rows: np.ndarray) -> list[str]: ...


def identifying_columns(ranking: Ranked) -> list[str]:
    """The columns by which a user knows a row: its IDs, or else a text or its date."""
    columns, present = ranking.model.preparation.columns, ranking.source.written.columns
    found = match_columns([column.name for column in columns], present)
    for kind, most in (("identifier", _MOST_IDENTIFIERS), ("text", 1), ("dropped", 1), ("date", 1)):
        if names := [found[c.name] for c in columns if c.kind == kind and c.name in found]:
            return names[:most]
    return []


def shown_score(score: float) -> str:
    """A score to four digits, without an exponent unless it is vast or tiny."""
    return f"{score:.0f}" if 999.9 <= abs(score) < 1e9 else f"{score:#.4g}"


def listing(ranking: Ranked, width: int | None = None) -> str:
    """One line for each top row; or, to fit a `width`, one line for each of its reasons.

    It is laid out by hand because a rich table takes a millisecond a row, and --top has no limit.
    """
    rows, source = ranking.top_rows, ranking.source
    columns = [
        _aligned("rank", [f"{rank}" for rank in ranking.ranks[rows]], right=True),
        _aligned(source.place_word, list(map(str, source.places[rows])), right=True),
        *(_aligned(name, source.text(rows, name)) for name in identifying_columns(ranking)),
        _aligned("score", list(map(shown_score, ranking.scores[rows])), right=True),
    ]
    header, *starts = (_GAP.join(cells) + _GAP for cells in zip(*columns, strict=True))
    lines, indent = [f"{header}reason"], " " * cell_len(header)
    if width is None or width - len(indent) < _NARROWEST_REASON:
        lines += map(str.__add__, starts, map(_one_line, ranking.reason_lines(rows)))
    else:
        wrapper = textwrap.TextWrapper(width - len(indent), subsequent_indent=_GAP)
        for start, reasons in zip(starts, ranking.reasons(rows), strict=True):
            wrapped = [line for reason in reasons for line in wrapper.wrap(plain(reason.text))]
            lines.append(start + f"\n{indent}".join(wrapped))
    return "\n".join(lines)


def _one_line(text: str) -> str:
    return plain(text).replace("\n", " ")


def _aligned(heading: str, cells: list[str], right: bool = False) -> list[str]:
    texts = [
        text if len(text) <= _LONGEST_IDENTIFIER else f"{text[: _LONGEST_IDENTIFIER - 3]}..."
        for text in map(_one_line, [heading, *cells])
    ]
    width = max(map(cell_len, texts))
    padding = [" " * (width - cell_len(text)) for text in texts]
    return [pad + text if right else text + pad for text, pad in zip(texts, padding, strict=True)]
