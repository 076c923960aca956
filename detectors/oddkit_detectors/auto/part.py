"""What the parts of `auto` share: their attributes are their state."""

from collections.abc import Mapping
from typing import Any, Self


class Part:
    """Something learned, whose public attributes are arrays and JSON values."""

    def to_state(self) -> dict[str, Any]:
        """Return the public attributes."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Rebuild the part without learning."""
        part = object.__new__(cls)
        vars(part).update(state)
        return part
