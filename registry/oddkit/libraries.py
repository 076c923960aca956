"""The versions of the libraries that compute a detector's scores."""

import contextlib
import functools
from importlib import metadata
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

# These read, prepare and check the rows of every detector.
_ALWAYS = ("numpy", "pandas", "pyarrow", "scikit-learn", "scipy")


def versions(detector_class: Any) -> dict[str, str]:
    """Return the version of oddkit's numerical libraries, of those in the detector's `requires`,
    and of all that these need in turn."""
    found = {name: _version(name) for name in _ALWAYS}
    waiting = [name for module in detector_class.requires for name in _providers(module)]
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in found:
            found[name] = _version(name)
            waiting += _requirements(name) if found[name] else ()
    return {name: version for name, version in sorted(found.items()) if version}


@functools.cache
def _version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return ""


def _providers(module: str) -> list[str]:
    """A module's distribution may have another name, as scikit-learn has."""
    top = module.partition(".")[0]
    return [top] if _version(top) else list(_distributions_by_module().get(top, ()))


_distributions_by_module = functools.cache(metadata.packages_distributions)


@functools.cache
def _requirements(distribution: str) -> list[str]:
    needed = []
    for line in metadata.requires(distribution) or ():
        with contextlib.suppress(InvalidRequirement):
            requirement = Requirement(line)
            if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
                needed.append(requirement.name)
    return needed
