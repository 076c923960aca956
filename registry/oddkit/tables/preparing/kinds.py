"""Telling measurements and categories from IDs, free text and constants."""

import re

import numpy as np
import pandas as pd

from oddkit.tables.preparing.categories import Levels, find_levels
from oddkit.tables.preparing.sampling import sample_rows

SAMPLE = 10_000
MOST_LEVELS = 1000
MOST_CODES = 30
THINGS = (
    "user|cust|customer|client|member|patient|employee|emp|account|acct|card|policy|order|invoice"
    "|ticket|transaction|txn"
)
# Names that say "not a measurement" by their last word, and names that only suggest it.
CODE_NAME = re.compile(
    r"(^| )(id|uuid|guid|zip|zipcode|postcode|plz|code|phone|telephone|ssn|iban|isbn|ean|sku)$|^id "
    rf"|(^| )({THINGS}|claim|item|product|store|session|record) ?(id|no|nr|number|key|#)$"
)
LEVEL_NAME = re.compile(r"(^| )(status|type|category)$")
SERIAL_NAME = re.compile(
    r"((^| )(no|nr|num|number|key|ref|reference|serial)|nummer|#)$"
    rf"|^({THINGS}|index|idx|row|rowid|unnamed 0|index level 0)$"
)

Verdict = tuple[str, str]
EMPTY = ("empty", "empty")
CONSTANT = ("constant", "constant")


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _by_code_name(distinct: int, rows: int) -> Verdict:
    if distinct > MOST_CODES or distinct > rows / 2:
        return "identifier", "named like an ID"
    return "category", ""


def _counts_rows(ordered: np.ndarray, distinct: int) -> bool:
    """Whether whole numbers repeat far too seldom, for their range, to have been measured."""
    rows, span = len(ordered), float(ordered[-1]) - float(ordered[0]) + 1
    repeats_by_chance = rows + span * np.expm1(-rows / span)
    if span == distinct == rows:
        return rows >= 10 or (rows >= 5 and ordered[0] in (0, 1))
    return repeats_by_chance > 10 and rows - distinct < repeats_by_chance / 10


def judge_numbers(name: str, values: np.ndarray) -> Verdict:
    """The kind of a column of numbers, and why if it is to be left out."""
    present = values[~np.isnan(values)] if values.dtype.kind == "f" else values
    if len(present) == 0:
        return EMPTY
    if present.min() == present.max():
        return CONSTANT
    if present.dtype.kind == "f" and not all(
        (np.abs(some) < 1e19).all() and (some == np.trunc(some)).all()
        for some in (present[:20], present)
    ):
        return "number", ""
    ordered = np.sort(present)
    distinct = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
    if CODE_NAME.search(_words(name)):
        return _by_code_name(distinct, len(present))
    if LEVEL_NAME.search(_words(name)) and distinct <= min(MOST_CODES, len(present) / 2):
        return "category", ""
    if SERIAL_NAME.search(_words(name)) and distinct > 0.9 * len(present) and ordered[0] >= 0:
        return "identifier", "named like an ID"
    if _counts_rows(ordered, distinct):
        return "identifier", "a running number"
    low, high = float(ordered[0]), float(ordered[-1])
    same_length = low >= 1e8 and int(np.log10(low)) == int(np.log10(high))
    if same_length and high > 5 * low and distinct == len(present) >= 20:
        return "identifier", "long numbers of one length, all different"
    return "number", ""


def survey(cells: pd.Series) -> Levels:
    """A column's levels; only a sample's if that has too many, as with a million IDs."""
    if len(cells) > SAMPLE:
        sample = cells.iloc[sample_rows(len(cells), SAMPLE)]
        if sample.nunique() > 2 * MOST_LEVELS:
            levels = find_levels(sample.dropna().drop_duplicates().iloc[: 2 * MOST_LEVELS])
            if len(levels.labels) > MOST_LEVELS:
                return levels
    return find_levels(cells)


def judge_text(name: str, levels: Levels) -> Verdict:
    """The kind of a column of text, and why if it is to be left out."""
    distinct, rows = len(levels.labels), int(levels.counts.sum())
    if distinct < 2:
        return CONSTANT if distinct else EMPTY
    if CODE_NAME.search(_words(name)):
        return _by_code_name(distinct, rows)
    singles = np.count_nonzero(levels.counts == 1)
    prose = np.mean([len(label.split()) for label in levels.labels]) >= 4
    scattered = distinct > 20 and singles > rows * (0.05 if prose else 0.25)
    many = distinct > (MOST_CODES if SERIAL_NAME.search(_words(name)) else MOST_LEVELS)
    if scattered or many or distinct >= 0.9 * rows:
        return ("text", "free text") if prose else ("identifier", "too many different values")
    return "category", ""
