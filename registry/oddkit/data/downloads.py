"""Downloading a file once, into a cache that several users and runs may share."""

import hashlib
import os
import time
from pathlib import Path

from oddkit.errors import InputError
from oddkit.files import atomic_write

PAUSES = (0.5, 1, 2, 4, 8)
"""The seconds before each further try, unless the server asks for more."""
LONGEST_PAUSE = 60
TIMEOUT_SECONDS = 30
_PASSING_FAULTS = (429, 500, 502, 503, 504)


def cached(name: str, url: str, sha256: str) -> Path:
    """The path of a checked copy of `url`, kept as `name` in the cache.

    What `ODDKIT_CACHE` lacks goes to the user's own cache if the former cannot be written.

    Args:
        name: A path within the cache.
        url: Where to get the file if it is missing or damaged.
        sha256: Its digest, or the start of that.
    """
    from platformdirs import user_cache_dir

    folders = filter(None, [os.environ.get("ODDKIT_CACHE"), user_cache_dir("oddkit")])
    paths = [Path(folder).expanduser() / name for folder in folders]
    content, fault = None, None
    for path in paths:
        if _is_intact(path, sha256):
            return path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as partial:
                partial.touch()  # Before the download, in case the folder is another user's.
                content = content or _download(url, sha256, paths[0])
                partial.write_bytes(content)
            return path
        except OSError as error:
            fault = fault or error
    raise InputError(f"Cannot write {paths[0]} ({fault}). Set ODDKIT_CACHE to another folder.")


def _is_intact(path: Path, sha256: str) -> bool:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest().startswith(sha256)
    except OSError:
        return False


def _download(url: str, sha256: str, path: Path) -> bytes:
    import requests

    cut_off = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)
    for pause in (*PAUSES, None):
        asked = ""
        try:
            response = requests.get(url, timeout=TIMEOUT_SECONDS)
            response.raise_for_status()
            if hashlib.sha256(response.content).hexdigest().startswith(sha256):
                return response.content
            # Where the server gave no length, a cut connection looks like the end.
            cause, may_pass = (
                "it does not match its checksum",
                "Content-Length" not in response.headers,
            )
        except requests.HTTPError as error:
            cause, may_pass = str(error), response.status_code in _PASSING_FAULTS
            asked = response.headers.get("Retry-After", "")
        except requests.RequestException as error:
            cause, may_pass = str(error), isinstance(error, cut_off)
        if pause is None or not may_pass:
            break
        time.sleep(min(max(pause, float(asked) if asked.isdecimal() else 0), LONGEST_PAUSE))
    raise InputError(f"Could not download {url}: {cause}. If you have the file, copy it to {path}.")
