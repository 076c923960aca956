"""A preparation is stored as what it learned, with an example of what it then does."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from oddkit.models.recipe import TOLERANCE
from oddkit.tables import Preparation

_PREFIX = "preparation/"
_EXAMPLE = "prepared_example"
_EXAMPLE_ROWS = 16
_WIDEST_WITH_GAPS = 500  # Past this, learning to fill a gap takes longer than all else in a load.


def describe(
    preparation: Preparation, rows: np.ndarray
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the preparation's state and arrays, given the training rows that it made."""
    state, learned = preparation.to_state()
    arrays = {_PREFIX + name: array for name, array in learned.items()}
    # As it will be once loaded, so that only a change of code can make a difference.
    return state, arrays | {_EXAMPLE: _example(restore(state, arrays), rows)}


def restore(state: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Preparation:
    """Rebuild the preparation from what `describe` returned."""
    own = [name for name in arrays if name.startswith(_PREFIX)]
    return Preparation.from_state(state, {name.removeprefix(_PREFIX): arrays[name] for name in own})


def has_changed(preparation: Preparation, arrays: Mapping[str, np.ndarray]) -> bool:
    """Whether it now prepares the example otherwise than when it was saved."""
    now = _example(preparation, arrays["rows"])
    return not np.allclose(now, arrays[_EXAMPLE], rtol=TOLERANCE, atol=TOLERANCE)


def _example(preparation: Preparation, rows: np.ndarray) -> np.ndarray:
    """A few training rows, taken back to their cells and prepared again, each with a gap."""
    some = rows[np.linspace(0, len(rows) - 1, _EXAMPLE_ROWS).astype(int)]
    cells = dict.fromkeys((column.name for column in preparation.columns), np.nan)
    gaps = np.arange(_EXAMPLE_ROWS) % (len(preparation.used) + 1)
    gaps[:] = gaps if rows.shape[1] <= _WIDEST_WITH_GAPS else -1
    for place, column in enumerate(preparation.used):
        cells[column.name] = pd.Series(column.decode(some[:, column.positions])).mask(gaps == place)
    return preparation.transform(pd.DataFrame(cells))
