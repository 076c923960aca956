"""The findings as text for a terminal."""

import textwrap
from collections.abc import Iterable
from typing import Protocol

import numpy as np
from rich.cells import cell_len

from oddkit.findings import Examiner, Finding, Scores
from oddkit.findings.wording import BETWEEN_REASONS
from oddkit.terminal import plain

ORDINARY = "A clean table could hold the rest:"
_LONGEST_IDENTIFIER = 40
_NARROWEST_REASON = 30
_GAP = "  "


class Ranked(Protocol):
    """What a listing needs of a ranking."""

    @property
    def found(self) -> list[Finding]: ...
    @property
    def listed(self) -> list[Finding]: ...
    @property
    def top_rows(self) -> np.ndarray: ...
    @property
    def verdict(self) -> str: ...
    @property
    def identifying(self) -> list[str]: ...
    @property
    def row_scores(self) -> Scores: ...
    @property
    def examiner(self) -> Examiner: ...


def shown_score(score: float) -> str:
    """A score to four digits, without an exponent unless it is vast or tiny."""
    return f"{score:.0f}" if 999.9 <= abs(score) < 1e9 else f"{score:#.4g}"


def listing(ranking: Ranked, width: int | None = None) -> str:
    """The verdict, and a line for each listed finding; or, to fit a `width`, one for each reason.

    It is laid out by hand because a rich table takes a millisecond a row, and --top has no limit.
    """
    standing = sum(finding.stands_out for finding in ranking.found)
    if not ranking.listed:
        return ranking.verdict
    header, *starts = _starts(ranking)
    lines, indent = [], " " * cell_len(header)
    for start, finding in zip(starts, ranking.listed, strict=True):
        if width is None or width - len(indent) < _NARROWEST_REASON:
            lines.append(start + _one_line(finding.reason))
        else:
            wrapper = textwrap.TextWrapper(width - len(indent), subsequent_indent=_GAP)
            reasons = plain(finding.reason).split(BETWEEN_REASONS)
            lines.append(
                start + f"\n{indent}".join(line for each in reasons for line in wrapper.wrap(each))
            )
    verdict = ranking.verdict
    if not standing:
        verdict += " A clean table could hold these, its oddest:"
    elif standing < len(lines):
        lines.insert(standing, ORDINARY)
    elif standing > len(lines):
        verdict += f" --top {standing} lists them all."
    return "\n".join([verdict, f"{header}reason", *lines])


def _starts(ranking: Ranked) -> list[str]:
    """What stands before the reason, in the header and in each finding's line."""
    rows, excerpt = ranking.top_rows, ranking.examiner.excerpt
    word = excerpt.table.place_word

    def of_rows(cells: Iterable[str]) -> list[str]:
        """A shift is about a column, and its row only an example."""
        pairs = zip(cells, ranking.listed, strict=True)
        return ["" if finding.kind == "shift" else cell for cell, finding in pairs]

    places = (place.removeprefix(f"{word} ") for place in excerpt.places(rows))
    columns = [
        _aligned("rank", [f"{rank}" for rank in range(1, len(rows) + 1)], right=True),
        _aligned(word, of_rows(places), right=True),
        *(_aligned(n, of_rows(map(_short, excerpt.text(rows, n)))) for n in ranking.identifying),
        _aligned("score", of_rows(map(shown_score, ranking.row_scores[rows])), right=True),
    ]
    return [_GAP.join(cells) + _GAP for cells in zip(*columns, strict=True)]


def _one_line(text: str) -> str:
    return plain(text).replace("\n", " ")


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_IDENTIFIER else f"{text[: _LONGEST_IDENTIFIER - 3]}..."


def _aligned(heading: str, cells: list[str], right: bool = False) -> list[str]:
    texts = list(map(_one_line, [_short(heading), *cells]))
    width = max(map(cell_len, texts))
    padding = [" " * (width - cell_len(text)) for text in texts]
    return [pad + text if right else text + pad for text, pad in zip(texts, padding, strict=True)]
