"""Finding the character between a text file's fields."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

from oddkit.tables.cells.numerals import parse_numeral

# On a tie the earlier wins: commas also occur in numbers, so they prove the least.
CANDIDATES = "\t;|,"
SAMPLE_ROWS = 200


def _first_lines(text: str) -> str:
    return "".join(islice(io.StringIO(text, newline=""), 3 * SAMPLE_ROWS))


def split_rows(head: str, separator: str) -> list[list[str]]:
    """The first rows of a text that aren't blank."""
    rows: list[list[str]] = []
    if separator == " ":
        head = re.sub(r"(?m)^[ \t]+|[ \t]+(?=\r?$)", "", head[: 2**18]).replace("\t", " ")
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # A quote left open; the rows before it will do.
        rows.extend(islice((row for row in reader if any(map(str.strip, row))), SAMPLE_ROWS))
    return rows


def usual_width(rows: list[list[str]]) -> int:
    """The most common number of fields; the larger on a tie."""
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _regularity(rows: list[list[str]]) -> tuple[bool, int]:
    """Whether most rows split at all, and how many split into the same number of fields."""
    split = [row for row in rows if len(row) > 1]
    width = usual_width(split)
    return 2 * len(split) > len(rows), sum(len(row) == width for row in split)


def _is_spaced(lines: list[str]) -> bool:
    """Whether lines are columns of numbers or quoted words with spaces between them."""
    header, *rows = [re.findall(r'"[^"]*"|\S+', line) for line in lines[:20]]
    cells = [cell for row in rows for cell in row]
    widths = {len(row) for row in rows}
    # R gives no name to its row names.
    even = len(widths) == 1 and min(widths) > 1 and min(widths) - len(header) in (0, 1)
    return even and 2 * sum(cell[0] == '"' or bool(parse_numeral(cell)) for cell in cells) > len(
        cells
    )


def find_separator(head: str) -> str:
    """The separator that splits the first lines most evenly."""
    head = _first_lines(re.sub(r"(?m)^#[ #].*", "", head).strip() or head)
    first, *rest = [line.strip() for line in head.splitlines()[:SAMPLE_ROWS] if line.strip()]
    if not any(each in first for each in CANDIDATES) and _is_spaced([first, *rest]):
        return " "
    numbers = sum(parse_numeral(line) is not None for line in rest)
    if not any(each in first for each in CANDIDATES) and numbers > 0.8 * len(rest):
        return ";" if any("," in line and '"' not in line for line in rest) else ","
    unquoted = re.sub(
        rf'(?m)(?:^|(?<=[{CANDIDATES}]))"(?:[^"\n]|"")+"(?=[{CANDIDATES}\r]|$)', "x", head
    )
    scores = {each: _regularity(split_rows(unquoted, each)) for each in CANDIDATES}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][1] > 1 or best in first else ","
