"""Reading YAML 1.2 into plain data that remembers its lines.

PyYAML parses. The values are built here from its events, because its own loader follows YAML 1.1,
lets a repeated key win silently and sets no limit on nesting or aliases.
"""

import json
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from oddkit.errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000
MAX_CHARACTERS = 10_000_000

Place = tuple[str | int, ...]

_SCALARS: tuple[tuple[re.Pattern[str], Callable[[str], Any]], ...] = (
    (re.compile("null|Null|NULL|~|"), lambda text: None),
    (re.compile("true|True|TRUE|false|False|FALSE"), lambda text: text.lower() == "true"),
    (re.compile("[-+]?[0-9]+"), int),
    (re.compile("0o[0-7]+|0x[0-9a-fA-F]+"), lambda text: int(text, 0)),
    (re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"), float),
    (re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)"), lambda text: math.inf),
)
_MAX_DIGITS = 400  # No float64 needs more, and Python converts long integers in quadratic time.
_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_CORE_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"null": type(None), "bool": bool, "int": int, "float": float | int}


@dataclass
class Node:
    """A value, its line, and its size once every alias in it is written out."""

    value: Any
    line: int
    children: dict[str | int, tuple[int, "Node"]] = field(default_factory=dict)
    values: int = 1
    characters: int = 0
    depth: int = 0


@dataclass(frozen=True)
class Document:
    """A config's data, able to say where each value came from."""

    data: Any
    path: Path | None = None
    root: Node | None = None

    def locate(self, place: Place) -> str:
        """Name the file and line of a value or, for data that no file holds, its keys."""
        if self.root is None:
            return "config" + "".join(f"[{key!r}]" for key in place)
        line, node = self.root.line, self.root
        for key in place:
            if key not in node.children:
                break
            line, node = node.children[key]
        return f"{self.path}, line {line}"

    def error(self, place: Place, cause: object) -> InputError:
        """Make the error for a fault in one value."""
        return InputError(f"{self.locate(place)}: {cause}")


def as_document(config: Mapping[str, Any]) -> Document:
    """Copy a config made in Python, turning its paths, ranges and arrays into plain data."""
    try:
        return Document(json.loads(json.dumps(config, default=_plain, allow_nan=False)))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"A config must be plain data: {error}.") from error


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else list(value)


def read_document(path: Path) -> Document:
    """Read a YAML file, or raise `InputError` with the line of the fault."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the config {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit for a config, {MAX_BYTES:,} bytes.")
    try:
        root = _Builder(path, yaml.parse(content, _PARSER)).document()
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_message(path, error, content)) from error
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text ({error.reason}). Save it as UTF-8."
        ) from error
    return Document(root.value, path, root)


def _syntax_message(path: Path, error: yaml.MarkedYAMLError, content: bytes) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    message = f"{path}, line {line}: not valid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line + 1 != line:
        message += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    nearby = b"".join(content.splitlines()[max(line - 2, 0) : line])
    if b"\t" in nearby:
        return f"{message}. Use spaces, not tabs."
    if "\N{NO-BREAK SPACE}".encode() in nearby:
        return f"{message}. Replace the no-break space, on this line or the last, with a space."
    if b"```" in nearby:
        return f"{message}. Remove the Markdown fence."
    if "quoted" in str(error.context) or "alias" in str(error.context):
        return f"{message}. Put text that holds \\ or starts with * in 'single quotes'."
    return f"{message}."


class _Builder:
    def __init__(self, path: Path, events: Iterator[Any]) -> None:
        self.path = path
        self.events = events
        self.anchors: dict[str, Node] = {}

    def document(self) -> Node:
        roots = []
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                root = self.node(next(self.events), depth=0)
                if root.value is not None:
                    roots.append(root)
            if len(roots) > 1:
                raise self.error(roots[1].line, "a second document starts here. Keep one.")
        if not roots:
            raise self.error(1, "the config is empty. It needs `datasets` and `detectors`.")
        return roots[0]

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}")

    def node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.error(line, f"the alias *{event.anchor} has no anchor before it.")
            node = self.anchors[event.anchor]
            self.check_depth(depth + node.depth, line)
            return node
        self.check_depth(depth, line)
        tag = (event.tag or "").removeprefix(_CORE_TAG)
        if tag not in ("", "!", "str", "seq", "map", *_TAGGED_TYPES):
            raise self.error(line, f"the tag {event.tag!r} is not allowed: a config is plain data.")
        if isinstance(event, yaml.ScalarEvent):
            node = Node(self.scalar(event, tag, line), line, characters=len(event.value))
        elif isinstance(event, yaml.SequenceStartEvent):
            node = self.sequence(line, depth + 1)
        else:
            node = self.mapping(line, depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def check_depth(self, depth: int, line: int) -> None:
        if depth > MAX_DEPTH:
            raise self.error(line, f"nested deeper than the limit, {MAX_DEPTH} levels.")

    def scalar(self, event: Any, tag: str, line: int) -> Any:
        text = value = event.value
        if tag in _TAGGED_TYPES or not (tag or event.style):
            convert = next((to for pattern, to in _SCALARS if pattern.fullmatch(text)), str)
            value = convert(text) if convert is str or len(text) < _MAX_DIGITS else math.inf
        if isinstance(value, int | float) and abs(value) > 1e308:
            raise self.error(line, f"{text[:30]} is not a finite number.")
        if not isinstance(value, _TAGGED_TYPES.get(tag, object)):
            raise self.error(line, f"{text[:30]!r} is not a valid !!{tag}.")
        if isinstance(value, str) and re.search("[\0\ud800-\udfff]", value):
            raise self.error(line, f"{text[:30]!r} holds an escape that is no character.")
        return value

    def sequence(self, line: int, depth: int) -> Node:
        node = Node([], line)
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            item, item_line = self.node(event, depth), event.start_mark.line + 1
            self.grow(node, item, item_line)
            node.children[len(node.value)] = (item_line, item)
            node.value.append(item.value)
        return node

    def mapping(self, line: int, depth: int) -> Node:
        node = Node({}, line)
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key, key_line = self.node(event, depth), event.start_mark.line + 1
            if isinstance(key.value, list | dict):
                raise self.error(key_line, "a key must be a name, not a list or a mapping.")
            name = str(key.value)
            if name in node.children:
                first = node.children[name][0]
                raise self.error(
                    key_line, f"duplicate key {name!r}: it is given twice, first on line {first}."
                )
            item = self.node(next(self.events), depth)
            self.grow(node, item, key_line)
            node.characters += key.characters
            node.children[name] = (key_line, item)
        self.merge(node)
        node.value = {name: item.value for name, (_, item) in node.children.items()}
        return node

    def merge(self, node: Node) -> None:
        """Apply `<<: *defaults`, which YAML 1.2 dropped and people still write."""
        if "<<" not in node.children:
            return
        line, merged = node.children.pop("<<")
        listed = isinstance(merged.value, list)
        for source in [item for _, item in merged.children.values()] if listed else [merged]:
            if not isinstance(source.value, dict):
                raise self.error(line, "`<<` takes a mapping, or a list of them.")
            for name, child in source.children.items():
                node.children.setdefault(name, child)

    def grow(self, node: Node, item: Node, line: int) -> None:
        node.values += item.values
        node.characters += item.characters
        node.depth = max(node.depth, item.depth + 1)
        if node.values > MAX_VALUES or node.characters > MAX_CHARACTERS:
            raise self.error(
                line,
                f"with its aliases written out, the config passes the limit of {MAX_VALUES:,} "
                f"values or {MAX_CHARACTERS:,} characters.",
            )
