"""Telling when the code behind a result has changed: a detector's, oddkit's or a library's."""

import hashlib
import sys
from importlib.metadata import PackageNotFoundError, distribution, packages_distributions, version
from pathlib import Path

import oddkit
from oddkit import registry
from oddkit.experiments.config.grids import canonical
from oddkit.experiments.planning.imports import helper_sources, is_editable, read_source

LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas")
_FRAMEWORK = Path(oddkit.__file__).parent
# What only reads scores, or has nothing to do with benchmarks. All the rest of oddkit counts.
_NO_BEARING_ON_SCORES = (
    *("benchmark", "checks", "cli", "findings", "gate", "manual", "metrics", "models", "pages"),
    *("reports", "scaffold", "scoring", "terminal", "experiments/config", "experiments/folder"),
)


def digest(*parts: object) -> str:
    """Hash plain values."""
    return hashlib.sha256(canonical(parts).encode()).hexdigest()


def source_sha256(name: str) -> str:
    """Hash the source of the detector, its base classes and helpers, and all that it runs on."""
    origin = registry.detectors.origin(name)
    modules = {base.__module__ for base in registry.get(name).__mro__}
    sources = {module: _source(module) for module in modules if not module.startswith("sklearn.")}
    # These count however they are installed, so that a checkout and its wheel hash alike.
    own = {module.partition(".")[0] for module in sources}
    own.update(_top_level(origin.package), _top_level("oddkit"))
    outside = {module: text for module, text in sources.items() if not module.startswith("oddkit.")}
    sources |= helper_sources(outside, own)
    hashes = {module: hashlib.sha256(text).hexdigest() for module, text in sources.items()}
    return digest(origin.version, framework_sha256(), library_versions(name), hashes)


def framework_sha256() -> str:
    """Hash oddkit's version, and the source of all its parts that a trial passes through."""
    hashes = {}
    for file in _FRAMEWORK.rglob("*.py"):
        module = file.relative_to(_FRAMEWORK).with_suffix("")
        if not any(module.is_relative_to(part) for part in _NO_BEARING_ON_SCORES):
            hashes[module.as_posix()] = hashlib.sha256(read_source(file)).hexdigest()
    return digest(version("oddkit"), hashes)


def build_sha256() -> str:
    """Hash the C library of a checkout, where it can change while the version does not.

    It is kept apart from the source, since the machines of a cluster each build their own.
    """
    if not is_editable(_FRAMEWORK):
        return ""
    files = sorted(file for suffix in ("*.so", "*.pyd") for file in _FRAMEWORK.rglob(suffix))
    return digest([hashlib.sha256(file.read_bytes()).hexdigest() for file in files])


def library_versions(name: str) -> dict[str, str]:
    """The version of each library that computes the detector's scores."""
    libraries = {module.partition(".")[0] for module in registry.get(name).requires}
    return {library: _version_of(library) for library in (*LIBRARIES, *sorted(libraries))}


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
