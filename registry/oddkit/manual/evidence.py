"""How well each detector did: leaderboards and records, from the summaries of runs."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jsonschema
import numpy as np

from oddkit.errors import InputError
from oddkit.reports import opened, summaries, wording
from oddkit.reports.standings import comparisons

FOLDER = "evidence"  # Among a site's pages: summaries, and `design.json`.
DESIGN = "design.json"
MOST_NAMED = 3
Board = dict[str, Any]


@dataclass(frozen=True)
class Evidence:
    """Each protocol's leaderboard, and by detector, which tables guided its design."""

    boards: list[Board] = field(default_factory=list)
    design: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_site(cls, pages: Path) -> "Evidence":
        """Read what a folder of pages holds."""
        files = sorted((pages / FOLDER).glob("*.json"))
        boards = [board for path in files if path.name != DESIGN for board in _read(path)]
        design = pages / FOLDER / DESIGN
        return cls(boards, json.loads(design.read_bytes()) if design in files else {})

    def records(self, detector: str) -> list[tuple[Board, dict[str, Any]]]:
        """Each entry of a detector, with the data sets on which it does best and worst."""
        return [
            (board, entry | _extremes(board, entry))
            for board in self.boards
            for entry in board["entries"]
            if entry["detector"] == detector
        ]


def store(results: Sequence[str | os.PathLike[str]], pages: Path) -> None:
    """Put the summary of run folders and of summary files among a site's pages."""
    files = [Path(path) for path in results if Path(path).is_file()]
    folders = [path for path in results if Path(path) not in files]
    summary = summaries.to_json(comparisons(opened(folders)) if folders else [])
    summary["protocols"] += [board for path in files for board in _read(path)]
    (pages / FOLDER).mkdir()
    (pages / FOLDER / summaries.FILE).write_text(json.dumps(summary), "utf-8")


def figure(value: float | None, kind: str = "mean") -> str:
    """A summary's `mean`, `rank`, `seconds` or `megabytes` in words."""
    value = np.nan if value is None else value
    if kind in ("mean", "rank"):
        return wording.number(value, 3 if kind == "mean" else 2)
    return wording.duration(value) if kind == "seconds" else wording.megabytes(value)


def _extremes(board: Board, entry: dict[str, Any]) -> dict[str, list[str]]:
    """By its place among the others, since a raw figure only says how easy a data set is."""
    columns = (board["datasets"], entry["values"], entry["ranks"], board["best"], board["ran"])
    ran = [row for row in zip(*columns, strict=True) if None not in row]
    ran.sort(key=lambda row: (row[2] / row[4], row[3] - row[1], -row[1]))
    worded = [f"{name} ({value:.3f}, place {rank:g} of {of})" for name, value, rank, _, of in ran]
    shown = min(MOST_NAMED, len(ran) // 2)
    return {"best": worded[: shown or 1], "worst": worded[::-1][:shown]}


def _read(path: Path) -> list[Board]:
    try:
        summary = json.loads(path.read_bytes())
        jsonschema.validate(summary, summaries.SCHEMA)
    except (OSError, ValueError, RecursionError, jsonschema.ValidationError) as error:
        cause = getattr(error, "message", str(error))[:200]
        raise InputError(
            f"{path} is neither a run folder nor a {summaries.FILE} that this oddkit reads: {cause}"
        ) from error
    return summary["protocols"]
