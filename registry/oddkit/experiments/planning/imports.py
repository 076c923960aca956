"""Finding the helper modules that some code imports, without running any of it."""

import ast
import contextlib
import functools
import sys
from collections.abc import Collection, Mapping
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

_INSTALL_FOLDERS = {"site-packages", "dist-packages"}


class _Import(NamedTuple):
    """`from module import name as alias`. The name "*" stands for the whole module."""

    module: str
    name: str = "*"
    alias: str = ""


def read_source(file: Path) -> bytes:
    """A file's bytes. Line ends differ between the checkouts of a cluster's machines."""
    return file.read_bytes().replace(b"\r\n", b"\n") if file.is_file() else b""


def is_editable(path: Path) -> bool:
    """Whether code lies where its author edits it, and not where pip put it."""
    return _INSTALL_FOLDERS.isdisjoint(path.parts)


def helper_sources(sources: Mapping[str, bytes], own: Collection[str]) -> dict[str, bytes]:
    """The source of each module that these modules import, directly or not, by name.

    Imports are followed into the top-level packages `own`, and into code that is edited in place.
    """
    waiting = [
        wanted
        for module, source in sources.items()
        for wanted in _imports(source, getattr(sys.modules.get(module), "__package__", None))
    ]
    found, seen = {}, set()
    while waiting:
        wanted = waiting.pop()
        if wanted in seen:
            continue
        seen.add(wanted)
        module, name, _ = wanted
        if _file_of(f"{module}.{name}", own):
            waiting.append(_Import(f"{module}.{name}"))
        elif file := _file_of(module, own):
            source, is_package = read_source(file), file.stem == "__init__"
            imports = _imports(source, module if is_package else module.rpartition(".")[0])
            # A package that passes a name on may import every other detector too.
            passed_on = [item for item in imports if is_package and item.alias == name != "*"]
            waiting += passed_on or imports
            if not passed_on:
                found[module] = source
    return found


def _file_of(module: str, own: Collection[str]) -> Path | None:
    top, *rest = module.split(".")
    if top == "oddkit" or top in sys.stdlib_module_names:
        return None
    try:
        spec = find_spec(top)  # Given a dotted name, it would run the parent package.
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    stems = [Path(folder, *rest) for folder in spec.submodule_search_locations or ()]
    inside = [file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py"))]
    for file in inside if rest else [Path(spec.origin or "")]:
        if (top in own or is_editable(file)) and file.suffix == ".py" and file.is_file():
            return file
    return None


@functools.lru_cache(maxsize=256)
def _imports(source: bytes, package: str | None) -> list[_Import]:
    found: list[_Import] = []
    with contextlib.suppress(SyntaxError, ValueError):  # The trial that imports it will say so.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                found += [_Import(item.name, "*", item.asname or "") for item in node.names]
            elif isinstance(node, ast.ImportFrom):
                with contextlib.suppress(ImportError):
                    module = resolve_name("." * node.level + (node.module or ""), package)
                    found += [_Import(module, it.name, it.asname or it.name) for it in node.names]
    return found
