"""Parameter schemas from defaults and a docstring in NumPy's style.

    alpha : float in (0, 1), optional (default=0.1)
        The regulariser. It prevents overflow.

gives `{"type": "number", "minimum": 0, "maximum": 1, "description": "The regulariser."}`.
Docstrings are often loose, so a schema allows whatever either the words or the default suggest,
and the estimator refuses the rest.
"""

import math
import re
from typing import Any

from oddkit.detector.parameters import Schema

_WORDS = {
    "integer": r"int|integer",
    "number": r"float|number",
    "string": r"str|string",
    "boolean": r"bool|boolean",
    "array": r"list|tuple|array|ndarray|sequence",
    "object": r"dict",
    "null": r"none",
}
_KINDS = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}
_CONTAINERS = {list: "array", tuple: "array", dict: "object"}
_SECTION = re.compile(r"^ *([A-Z][\w ]*?) *\n *-{3,} *$", re.MULTILINE)
_CHOICE = re.compile(r"""['"]([\w+.-]+)['"]""")
_MORE_TYPE = re.compile(r" *(\(?default|optional|\{)")
_SENTENCE_END = re.compile(r"(?<!\b[ie]\.[eg]\.)(?<=\.) ")
_RANGE = re.compile(r"float in [(\[]([\d.]+), *([\d.]+)[)\]]")


def is_plain(value: Any) -> bool:
    """Whether a default can be declared as it is: a JSON value that cannot be changed in place."""
    return type(value) in _KINDS and not (isinstance(value, float) and not math.isfinite(value))


def introduction(doc: str) -> list[str]:
    """The paragraphs before the first section, as plain text."""
    paragraphs = re.split(r"\n\s*\n", _SECTION.split(doc)[0])
    texts = [_plain(text) for text in paragraphs if not text.lstrip().startswith("..")]
    return [text for text in texts if text]


def documented(doc: str) -> dict[str, tuple[str, str]]:
    """Each entry of the Parameters section: the words about its type, and its first sentence."""
    _, *parts = _SECTION.split(doc)
    section = dict(zip(parts[::2], parts[1::2], strict=True)).get("Parameters", "")
    found = {}
    for name, kind, body in re.findall(
        r"^ ?(\w+) *:(.*)\n((?:(?:  .*)?\n)*)", section + "\n", re.M
    ):
        lines = body.strip().split("\n\n")[0].split("\n")
        while lines and (kind.count("{") > kind.count("}") or _MORE_TYPE.match(lines[0])):
            kind += lines.pop(0)
        sentence = _SENTENCE_END.split(_plain(" ".join(lines)))[0].rstrip(":")
        found[name] = re.sub(r"optional|\(?default *[=:]? *\S*", "", kind).strip(" ,"), sentence
    return found


def schema(default: Any, words: str, sentence: str) -> Schema | None:
    """A parameter's schema; None if no config could give it a value, as for an estimator."""
    choices = _CHOICE.findall(words)
    rest = _CHOICE.sub("", words).lower()
    kinds = {kind for kind, word in _WORDS.items() if re.search(rf"\b({word})\b", rest)}
    kinds.update(["string"] if choices else [])
    if own := (_KINDS | _CONTAINERS).get(type(default)):
        kinds.add(own)
    if not words and default is None:
        kinds = set(_WORDS)
    elif not words and own == "integer":  # As in `gamma=1`, where 0.5 would do as well.
        kinds.add("number")
    if kinds <= {"null"}:
        return None
    if not is_plain(default):
        sentence += f" Null stands for {default!r}." if own else " Null keeps the estimator's own."
        default = None
        kinds.add("null")
    limits: Schema = {}
    if kinds == {"string"} and len(choices) > 1 and default in choices:
        limits["enum"] = choices
    if kinds == {"number"} and (match := _RANGE.search(words)):
        low, high = map(float, match.groups())
        limits = {"minimum": low, "maximum": high} if low <= default <= high else {}
    if "number" in kinds:
        kinds.discard("integer")
    types = [kind for kind in _WORDS if kind in kinds]
    described = {"default": default, "description": sentence.strip()}
    return {"type": types if len(types) > 1 else types[0], **described, **limits}


def _plain(text: str) -> str:
    """One line, without reStructuredText's roles or the sentences that only point elsewhere."""
    text = re.sub(
        r"(See|Read more in)[^.]*?:(cite|ref):`[^`]*`[^.]*\.?", "", " ".join(text.split())
    )
    text = re.sub(r" ?\(?:cite:`[^`]*`\)?", "", text)
    return " ".join(re.sub(r":\w+:`~?", "`", text).replace("``", "`").split())
