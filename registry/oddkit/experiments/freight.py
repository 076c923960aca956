"""Moving large objects between processes.

A pool's pipes take about ten times as long over a data set or a graph: they hold several whole
copies, and allocate room for the entire message at each small read.
"""

import contextlib
import ctypes
import pickle
import socket
from typing import Any


def send(channel: socket.socket, cargo: object) -> None:
    """Stream one object; arrays go straight from their memory."""
    with channel.makefile("wb") as stream:
        pickle.dump(cargo, stream, protocol=5)


def receive(channel: socket.socket) -> Any:
    """Take the one object that the other end is sending."""
    with channel.makefile("rb") as stream:
        return pickle.load(stream)


def release_free_memory() -> None:
    """Give the last data set's room back. glibc would keep it, for each thread apart."""
    with contextlib.suppress(AttributeError, OSError, TypeError):  # No other C library has this.
        ctypes.CDLL(None).malloc_trim(0)
