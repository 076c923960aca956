"""Reading NumPy's array format from a file that anyone may have written."""

import math
from collections.abc import Callable
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from oddkit.errors import InputError


def read_array(
    stream: IO[bytes],
    name: str,
    size: int,
    check_size: Callable[[int, int], None] = lambda count, bytes_each: None,
) -> np.ndarray:
    """Read the array in a stream of `size` bytes. Nothing is unpickled.

    NumPy would reserve whatever memory the header asks for, so that is checked first: by
    `check_size`, and against the bytes that are there.
    """
    if npy_format.read_magic(stream) == (1, 0):
        shape, _, dtype = npy_format.read_array_header_1_0(stream)
    else:
        shape, _, dtype = npy_format.read_array_header_2_0(stream)
    if dtype.hasobject:
        raise InputError(
            f"{name} holds pickled Python objects, which could run code and are never loaded. "
            "Save it as an array of numbers."
        )
    check_size(math.prod(shape), dtype.itemsize)
    if stream.tell() + math.prod(shape) * dtype.itemsize > size:
        raise ValueError(f"{name} is not a plain array: it is shorter than its header says")
    stream.seek(0)
    return npy_format.read_array(stream, allow_pickle=False)
