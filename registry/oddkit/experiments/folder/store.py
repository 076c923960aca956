"""Trials and their scores in one SQLite file, where a write happens whole or not at all."""

import json
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from oddkit.experiments.trials import Labels, Outcome, Result

_TABLES = """
PRAGMA page_size = 16384;
BEGIN;
CREATE TABLE IF NOT EXISTS splits (split TEXT PRIMARY KEY, y BLOB, test_in_train REAL);
CREATE TABLE IF NOT EXISTS cells (
    cell TEXT PRIMARY KEY, split TEXT, status TEXT, message TEXT,
    fit_seconds REAL, score_seconds REAL, shared_seconds REAL, scores BLOB
);
CREATE TABLE IF NOT EXISTS documents (name TEXT PRIMARY KEY, json TEXT);
COMMIT;
"""
_ADDED_IN_FORMAT_2 = ("peak_mb REAL", "threads INTEGER", "processor TEXT")


class Store:
    """The file `cells.sqlite` of a run folder."""

    def __init__(self, path: Path, create: bool = False) -> None:
        # Even a reader opens it "rw" where it may, to roll back what a killed run left half done.
        uri = f"{path.resolve().as_uri()}?mode={'rwc' if create else 'rw'}"
        self._database = sqlite3.connect(uri, uri=True, timeout=60)
        try:
            self._database.execute("PRAGMA trusted_schema = OFF")
            if create:
                self._database.executescript(_TABLES)
                self._add_columns()
        except sqlite3.Error:
            self.close()
            raise

    def _add_columns(self) -> None:
        present = {row[1] for row in self._database.execute("PRAGMA table_info(cells)")}
        for column in _ADDED_IN_FORMAT_2:
            if column.split()[0] not in present:
                self._database.execute(f"ALTER TABLE cells ADD COLUMN {column}")

    def close(self) -> None:
        """Release the file."""
        self._database.close()

    def is_sound(self) -> bool:
        """Whether SQLite finds the file undamaged."""
        return self._database.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]

    def add(self, results: Iterable[Result]) -> None:
        """Store results, all or none."""
        with self._database as database:
            for result in results:
                if isinstance(result, Labels):
                    values = (result.split, result.y.tobytes(), result.test_in_train)
                    database.execute("INSERT OR IGNORE INTO splits VALUES (?, ?, ?)", values)
                elif isinstance(result, Outcome):
                    database.execute(f"REPLACE INTO cells VALUES (?{', ?' * 10})", result)

    def forget(self, trials: Iterable[str]) -> None:
        """Delete results, so that an interrupted rerun leaves none of the old ones in use."""
        with self._database as database:
            database.executemany("DELETE FROM cells WHERE cell = ?", [(key,) for key in trials])

    def settled(self, timeout: float | None) -> set[str]:
        """The trials not to run again: those with scores, and those that had this long already."""
        query = (
            "SELECT cell FROM cells WHERE status = 'ok' OR status = 'timeout' AND fit_seconds >= ?"
        )
        return {trial for (trial,) in self._database.execute(query, (timeout,))}

    def outcome(self, trial: str) -> Outcome | None:
        """How a trial last ended, if it has."""
        row = self._database.execute("SELECT * FROM cells WHERE cell = ?", (trial,)).fetchone()
        return Outcome(*row) if row else None

    def labels(self, split: str) -> Labels:
        """The labels of a split on which some trial has scores."""
        query = "SELECT y, test_in_train FROM splits WHERE split = ?"
        y, test_in_train = self._database.execute(query, (split,)).fetchone()
        labels = np.frombuffer(y, np.uint8).astype(np.int64)
        labels.flags.writeable = False
        return Labels(split, labels, test_in_train)

    def write_documents(self, **documents: Any) -> None:
        """Store JSON documents, all or none."""
        with self._database as database:
            texts = [(name, json.dumps(document)) for name, document in documents.items()]
            database.executemany("REPLACE INTO documents VALUES (?, ?)", texts)

    def read_documents(self) -> dict[str, Any]:
        """The JSON documents, by name."""
        rows = self._database.execute("SELECT name, json FROM documents")
        return {name: json.loads(text) for name, text in rows}
