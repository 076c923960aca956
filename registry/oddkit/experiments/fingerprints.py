"""Telling when a detector's code has changed."""

import hashlib
import sys
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from pathlib import Path

from oddkit import registry
from oddkit.experiments.grids import canonical


def digest(*parts: object) -> str:
    """Hash plain values."""
    return hashlib.sha256(canonical(parts).encode()).hexdigest()


def source_sha256(name: str) -> str:
    """Hash the detector's source file and its base classes', and the versions of its packages."""
    origin = registry.detectors.origin(name)
    modules = dict.fromkeys(base.__module__ for base in registry.get(name).__mro__)
    sources = [_source(module) for module in modules if not module.startswith("sklearn.")]
    return digest(origin.version, version("oddkit"), wrapped_versions(name), sources)


def wrapped_versions(name: str) -> dict[str, str]:
    """The version of each library that the detector wraps."""
    libraries = {module.partition(".")[0] for module in registry.get(name).requires}
    return {library: _version_of(library) for library in sorted(libraries)}


def _version_of(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:  # It is installed under another name, as scikit-learn is.
        return ", ".join(map(version, packages_distributions().get(library, ())))


def _source(module_name: str) -> str:
    file = getattr(sys.modules.get(module_name), "__file__", None) or ""
    local = registry.local_sources()
    if file in local:
        return local[file]
    # Line ends differ between the checkouts of a cluster's machines.
    content = Path(file).read_bytes().replace(b"\r\n", b"\n") if Path(file).is_file() else b""
    return hashlib.sha256(content).hexdigest()
