"""What a workbook says about its cells, and Calamine does not pass on."""

import re
from dataclasses import dataclass, field

Place = tuple[int, int]
BUILT_IN_FORMATS = {9: "0%", 10: "0.00%"}
PERCENT = "%"


@dataclass
class Marks:
    """Cells of one sheet, by row and column from 0.

    Attributes:
        styled: The cells of each `style_of`.
        merged: The first and last cell of each merged range, where Calamine does not give them.
        uncomputed: The cells with a formula and no stored value, by name.
    """

    styled: dict[str, list[Place]] = field(default_factory=dict)
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    uncomputed: list[str] = field(default_factory=list)


def style_of(number_format: str) -> str:
    """PERCENT for a format that shows 0.12 as 12%, its zeros for one that pads 7 to 007, or ""."""
    if "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^\]]*\]', "", number_format):
        return PERCENT
    return number_format if re.fullmatch("0{3,20}", number_format) else ""
