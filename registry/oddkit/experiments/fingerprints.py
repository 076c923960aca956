"""Telling when a detector's code has changed."""

import hashlib
import sys
from importlib.metadata import PackageNotFoundError, distribution, packages_distributions, version
from pathlib import Path

from oddkit import registry
from oddkit.experiments.grids import canonical
from oddkit.experiments.imports import helper_sources, read_source


def digest(*parts: object) -> str:
    """Hash plain values."""
    return hashlib.sha256(canonical(parts).encode()).hexdigest()


def source_sha256(name: str) -> str:
    """Hash the source of the detector, its base classes and helpers, and its packages' versions."""
    origin = registry.detectors.origin(name)
    modules = {base.__module__ for base in registry.get(name).__mro__}
    sources = {module: _source(module) for module in modules if not module.startswith("sklearn.")}
    # These count however they are installed, so that a checkout and its wheel hash alike.
    own = {module.partition(".")[0] for module in sources}
    own.update(_top_level(origin.package), _top_level("oddkit"))
    outside = {module: text for module, text in sources.items() if not module.startswith("oddkit.")}
    sources |= helper_sources(outside, own)
    hashes = {module: hashlib.sha256(text).hexdigest() for module, text in sources.items()}
    return digest(origin.version, version("oddkit"), wrapped_versions(name), hashes)


def wrapped_versions(name: str) -> dict[str, str]:
    """The version of each library that the detector wraps."""
    libraries = {module.partition(".")[0] for module in registry.get(name).requires}
    return {library: _version_of(library) for library in sorted(libraries)}


def _version_of(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:  # It is installed under another name, as scikit-learn is.
        return ", ".join(map(version, packages_distributions().get(library, ())))


def _top_level(package: str) -> list[str]:
    try:
        return (distribution(package).read_text("top_level.txt") or "").split()
    except PackageNotFoundError:  # A local file.
        return []


def _source(module_name: str) -> bytes:
    file = getattr(sys.modules.get(module_name), "__file__", None) or ""
    local = registry.local_sources()
    return local[file].encode() if file in local else read_source(Path(file))
