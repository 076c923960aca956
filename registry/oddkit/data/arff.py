"""ARFF files, through SciPy's reader."""

import io
from pathlib import Path

import pandas as pd
from scipy.io import arff

from oddkit.errors import InputError


def read_arff(path: Path, encoding: str) -> pd.DataFrame:
    """The file's attributes as columns: numbers, dates, or text for the nominal ones."""
    text = path.read_text(encoding=encoding)
    stream = io.StringIO(text)
    try:
        records, _ = arff.loadarff(stream)
    except StopIteration:
        raise InputError("It has no @DATA line, so it is not an ARFF file.") from None
    except (ValueError, IndexError, NotImplementedError, arff.ArffError) as error:
        line = text.count("\n", 0, max(stream.tell() - 1, 0)) + 1
        cause = "fewer values than attributes" if isinstance(error, IndexError) else error
        raise InputError(f"line {line}: {cause}.") from error
    frame = pd.DataFrame(records)
    for name in frame.select_dtypes(object):
        values = pd.Series(records[name].astype(str))
        frame[name] = values.mask(values == "?")
    return frame
