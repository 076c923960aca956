"""The ADBench tables (Han, Hu, Huang, Jiang and Zhao 2022), downloaded once and checked."""

import os
from dataclasses import replace
from pathlib import Path

from oddkit.data.adbench_checksums import SHA256
from oddkit.data.dataset import Dataset
from oddkit.data.files import load_file
from oddkit.data.sources import DataSource
from oddkit.errors import InputError

COMMIT = "3dac8221081e190f157d78e93bfa8867f90d0965"
URL = f"https://raw.githubusercontent.com/Minqi824/ADBench/{COMMIT}/adbench/datasets/Classical"


def load(name: str) -> Dataset:
    """Load a table from the user's cache, downloading it if it is missing or damaged."""
    return replace(load_file(fetch(name)), name=name)


def fetch(name: str) -> Path:
    """The path of a checked copy of a table. See ODDKIT_CACHE and ODDKIT_ADBENCH_URL."""
    import pooch

    # Pooch compares whole digests only, so the downloader does the comparing.
    def is_intact(file: str | Path) -> bool:
        return bool(pooch.file_hash(str(file)).startswith(SHA256[name]))

    def download(url: str, temporary: str, _: object) -> None:
        pooch.HTTPDownloader()(url, temporary, None)
        if not is_intact(temporary):
            raise InputError(
                f"adbench:{name}: {url} does not match its checksum, so it was dropped."
            )

    cache = Path(os.environ.get("ODDKIT_CACHE") or pooch.os_cache("oddkit")).expanduser()
    path = cache / "adbench" / f"{list(SHA256).index(name) + 1}_{name}.npz"
    if path.exists() and is_intact(path):
        return path
    url = f"{(os.environ.get('ODDKIT_ADBENCH_URL') or URL).rstrip('/')}/{path.name}"
    pooch.get_logger().setLevel("WARNING")
    try:
        path.unlink(missing_ok=True)
        pooch.retrieve(url, None, fname=path.name, path=path.parent, downloader=download)
    except OSError as error:
        raise InputError(
            f"adbench:{name}: could not download {url} ({error}). "
            f"If you have the file, copy it to {path}."
        ) from error
    return path


SOURCE = DataSource(
    "adbench", load, "The 47 classical ADBench tables.", {name: {} for name in SHA256}
)
