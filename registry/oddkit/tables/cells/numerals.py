"""The grammar of one written number: bound, sign, currency, digits, unit, flag."""

import re
from dataclasses import dataclass

from oddkit.tables.cells.units import Unit, is_currency, unit_of

LONGEST = 80
MINUS = "-−–－"
AROUND = f"{MINUS}+()'\"= \t\0\xa0\u202f\u2009"
POINTS, COMMAS = ".．", ",，"
PARTS = re.compile(
    r"(?P<before>\D*?)(?P<digits>[.,]?\d(?:[\d.,．，'’\s]*\d)?(?:[.,](?!-))?)"
    r"(?P<exponent>[eE][-+−]?\d+)?(?:[.,]-+)?(?P<after>\D*|\s?[a-z]+[23])"
)
UNIT = re.compile(r"[%‰°℃℉㎡]?[^\W\d_]{0,12}[23.]?(?:/[^\W\d_]{1,6})?")
# What laboratories and statistics offices put after a value: high, low, estimated, provisional.
FLAG = r"HH?|LL?|[ABENJUP]|[bepru]|(?i:high|low|hi|lo|est\.?)"
BOUND = re.compile(r"(?:[<>]=?|[≤≥＜＞~≈]|(?i:ca\.?|approx\.?))\s?")
ANNOTATION = re.compile(
    rf"(?:\s?(?:[*†‡!↑↓+]+|\([^\W\d]{{1,5}}\.?\)|\[\w{{1,4}}\])|(?<=[^\d\s])\s(?:{FLAG}))$"
)
LEDGER_SIDES = ("CR", "Cr", "DR", "Dr")  # A bank statement's signs: credit and debit.
INFINITY = re.compile(r"(?i)[-+−]?(?:inf|infinity|∞)")
GRAMMARS = {
    mark: re.compile(
        rf"(?:\d*|\d{{1,3}}([{group}'’\s])(?:\d{{3}}\1)*\d{{3}}|\d\d?(?:,\d\d)+,\d{{3}}(?!,))"
        rf"(?:[{marks}]\d*)?"
    )
    for mark, marks, group in ((".", POINTS, COMMAS), (",", COMMAS, POINTS))
}


@dataclass(frozen=True)
class Numeral:
    """A cell taken apart.

    Attributes:
        span: Where its digits are, exponent included.
        marks: The decimal marks under which it is well formed.
        ambiguous: Whether those marks give it two different values, as with 1.234.
    """

    text: str
    span: tuple[int, int]
    marks: str
    ambiguous: bool
    negative: bool
    prefix: str
    suffix: str

    @property
    def unit(self) -> Unit:
        """What the number is counted in."""
        return unit_of(self.prefix, self.suffix)

    def plain(self, decimal: str) -> list[str | int]:
        """The number as a program writes it: characters, and positions to take digits from."""
        mark = POINTS if (decimal if decimal in self.marks else self.marks) == "." else COMMAS
        parts: list[str | int] = ["-"] if self.negative else []
        for position in range(*self.span):
            character = self.text[position]
            if character.isdecimal():
                parts.append(position if character.isascii() else str(int(character)))
            elif character in mark:
                parts.append(".")
            elif character in "eE-−":
                parts.append(character.replace("−", "-"))
        return parts


def special_value(text: str) -> float | None:
    """The value of a number without digits: an infinity, or an accountant's "$ -" for zero."""
    if INFINITY.fullmatch(text):
        return float("-inf" if text[0] in MINUS else "inf")
    return 0.0 if "-" in text and len(text) < 20 and is_currency(text.strip(AROUND)) else None


def parse_numeral(text: str) -> Numeral | None:
    """Take a cell apart, or return None if it is no number."""
    if len(text) > LONGEST:
        return None
    bound, annotation = BOUND.match(text), ANNOTATION.search(text)
    end = annotation.start() if annotation else len(text)
    if not (match := PARTS.fullmatch(text, bound.end() if bound else 0, end)):
        return None
    before, digits, after = match["before"], match["digits"], match["after"]
    prefix, suffix = before.strip(AROUND), after.strip(AROUND).replace("％", "%")
    side = suffix.rstrip(".").upper() if suffix.rstrip(".") in LEDGER_SIDES else ""
    suffix = "" if side else suffix
    marks = "".join(mark for mark, grammar in GRAMMARS.items() if grammar.fullmatch(digits))
    edges = before + after
    if (
        not marks
        or (prefix and not is_currency(prefix))
        or not (UNIT.fullmatch(suffix) or unit_of("", suffix).currency)
        or (suffix and after[0] in MINUS and not is_currency(suffix))
        or edges.count("(") != edges.count(")")
        or "+" in after
    ):
        return None
    has_mark = any(character in POINTS + COMMAS for character in digits)
    if match["exponent"] and has_mark and len(marks) == 2:
        marks = "." if "." in digits else ","
    return Numeral(
        text,
        span=(match.start("digits"), max(match.end("digits"), match.end("exponent"))),
        marks=marks,
        ambiguous=has_mark and len(marks) == 2,
        negative=side == "DR" or "(" in before or any(sign in edges for sign in MINUS),
        prefix=f"{prefix} " if prefix[-1:].isalpha() else prefix,
        suffix=f" {suffix}" if suffix and after[0].isspace() else suffix,
    )
