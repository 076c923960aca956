"""Signs of damage that need no pattern: what spreadsheets, encodings and testers leave behind."""

import contextlib
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_MONTH = "|".join(_MONTHS)
_EMAIL = r"[^@\s,;]+@[^@\s,;.]+(\.[^@\s,;.]+)+"
_CONTINUING = "[\u0080-\u00bfŒœŠšŸŽžƒˆ˜–—‘’‚“”„†‡•…‰‹›€™]"


def matches(texts: pa.Array, expression: str) -> np.ndarray:
    r"""Which texts hold a match. `\pL` and `\pN` may stand only between brackets."""
    if not len(texts):
        return np.zeros(0, bool)
    if pc.string_is_ascii(texts).false_count == 0:  # Classes of Unicode are slow to compile.
        expression = expression.replace(r"\pL", "A-Za-z").replace(r"\pN", "0-9")
    return np.array(pc.match_substring_regex(texts, expression))


def _decoded(text: str) -> str | None:
    for encoding in ("cp1252", "latin-1"):
        with contextlib.suppress(UnicodeError):
            return text.encode(encoding).decode()
    return None


def _as_range(text: str) -> str | None:
    numbers = sorted(_MONTHS.index(p) + 1 if p in _MONTHS else int(p) for p in text.split("-"))
    return "{}-{}".format(*numbers)


def _trimmed(text: str) -> str:
    return text.rstrip("*?!#~ ")


def _without_small_letter(text: str) -> str:
    return re.sub("[a-z]", "", text)


class Mark(NamedTuple):
    """One sign of damage.

    Attributes:
        why: What is said of a cell that has it.
        found: A regular expression for such a cell.
        unless: If given, one for cells that are fine all the same.
        among: If given, it counts only in a column where half of the values match this.
        most: It counts only while no more than this share of the distinct values have it.
        fewest: The column must have this many distinct values.
        mend: Gives the right value.
        is_lack: Whether the sign is that a cell does not match `found`.
    """

    why: str
    found: str
    unless: str = ""
    among: str = ""
    most: float = 0.5
    fewest: int = 1
    mend: Callable[[str], str | None] = lambda text: None
    is_lack: bool = False

    def places(self, texts: pa.Array) -> np.ndarray:
        """Which texts have it."""
        places = np.flatnonzero(matches(texts, self.found) != self.is_lack)
        return places[~matches(texts.take(places), self.unless)] if self.unless else places

    def applies(self, texts: pa.Array) -> bool:
        """Whether it would be out of place in a column with these distinct values."""
        if len(texts) < self.fewest:
            return False
        if 2 * matches(texts, self.among).sum() < len(texts):
            return False
        return len(self.places(texts)) <= max(self.most * len(texts), len(texts) > 1)


MARKS = {
    "garbled": Mark(
        "its accents are garbled", f"[ÂÃÄÅ]{_CONTINUING}|â€|\ufffd", most=1, mend=_decoded
    ),
    "exponent": Mark("a spreadsheet has made it a rounded number", r"^\d(\.\d+)?E\+\d+$"),
    "date": Mark(
        "a spreadsheet has made it a date",
        rf"^(\d\d?-({_MONTH})|({_MONTH})-\d\d)$",
        most=0.7,
        among=rf"^(\d+ ?- ?\d+|\d\d?-({_MONTH})|({_MONTH})-\d\d|\d+\+?)$",
        mend=_as_range,
    ),
    "placeholder": Mark(
        "it looks like a placeholder",
        r"(?i)^(test(ing)?([ _-]?(test|\d+|user|only))*|dummy|x{3,}|z{3,}|asdf\w*|qwerty|todo"
        r"|placeholder|lorem ipsum.*|do not use|delete me"
        r"|(test|none|no|noemail)@(test|none|noemail)\.\w+"
        r"|\(?(0\W{0,2}){9,}|\(?(9\W{0,2}){9,}|123\W?456\W?7890)$",
        most=0.1,
        fewest=20,
    ),
    "punctuation": Mark(
        "it has no letter or digit", r"^[[:punct:] ]{2,}$", among=r"[\pL\pN]", most=0.2
    ),
    "trailing": Mark(
        "it ends in stray marks", r"[^*?!#~ ] ?(\*{3,}|[?#~]{2,})$", most=0.3, mend=_trimmed
    ),
    "letter": Mark(
        "it has a small letter among its capitals",
        r"(^|[^\pL])([A-Z]+[a-z][A-Z]{2,}|[A-Z]{2,}[a-z][A-Z]"
        r"|[A-Z]{3,}[a-rt-z]|[a-z][A-Z]{3,})($|[^\pL])|\d[g-w]\d",
        among=r"^[^a-z]*$",
        unless=r"(^|[^\pL])M(c|ac)[A-Z]|(^| )(De|Di|Du|La|Le|St)[A-Z]|[a-z].*[a-z]",
        mend=_without_small_letter,
    ),
    "e-mail": Mark(
        "it is no e-mail address", rf"^{_EMAIL}([,; ]+{_EMAIL})*$", fewest=5, is_lack=True
    ),
    "link": Mark(
        "it is no link",
        r"(?i)^((https?|ftp)://\S+|[\w-]+(\.[\w-]+)+(/\S*)?)$",
        among=r"(?i)^(https?://|www\.)",
        fewest=5,
        is_lack=True,
    ),
    "phrase": Mark(
        "it is a phrase among codes or numbers",
        r"^[\pL']+( [\pL']+)+[.!?]?$",
        among=r"^(\S*\d\S*\d\S*\d\S*|[^\pL]+)$",
        fewest=20,
    ),
    "misplaced": Mark(
        "it is an e-mail address among other text", f"^{_EMAIL}$", most=0.02, fewest=30
    ),
    "number": Mark(
        "it is a number among words",
        r"^[ (+-]*(\d[ ().,/-]*){5,}$",
        among=r"^\D*$",
        most=0.02,
        fewest=30,
    ),
}


def may_be_marked(texts: pa.Array, names: list[str]) -> np.ndarray:
    """The places of the texts that may have any of these marks. One search serves for most."""
    marks = [MARKS[name] for name in names]
    any_sign = "|".join(f"(?:{mark.found})" for mark in marks if not mark.is_lack)
    is_suspect = matches(texts, any_sign)
    for mark in marks:
        if mark.is_lack:
            is_suspect[mark.places(texts)] = True
    return np.flatnonzero(is_suspect)
