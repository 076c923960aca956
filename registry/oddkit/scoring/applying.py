"""Scoring a table with a fitted model, a batch at a time. A table in memory is one batch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from oddkit.errors import InputError
from oddkit.findings import Batch, Departure, Rows, Scores, Survey, WholeTable
from oddkit.findings.scores import SpooledScores
from oddkit.gate import Breakage, Tally, find_shifts
from oddkit.models import Model
from oddkit.scoring.leaders import Leaders
from oddkit.sorting import Spool
from oddkit.tables import Preparation, Table, TableReader, TypedTable


class Scored(NamedTuple):
    """A table with its scores.

    Attributes:
        rows: The table.
        scores: Each row's own score.
        judged: The same, with the broken columns set aside so that they flood nothing.
        survey: What was noted on the way.
        breakage: The broken columns.
        notes: What became of a later table's columns.
    """

    rows: Rows
    scores: Scores
    judged: Scores
    survey: Survey
    breakage: Breakage = Breakage()
    notes: Sequence[str] = ()


class Prepared(NamedTuple):
    """Some rows, and by column those among them that depart from a constant."""

    batch: Batch
    departures: Mapping[str, np.ndarray]

    @classmethod
    def of(
        cls, table: Table, preparation: Preparation, typed: TypedTable | None = None
    ) -> "Prepared":
        """Prepare the rows, unless their `typed` table is at hand."""
        rows = np.arange(table.start, table.start + len(table))
        typed, departures = preparation.examine(table, typed)
        return cls(Batch(rows, table, typed), departures)

    def sound(self, preparation: Preparation, breakage: Breakage) -> "Prepared":
        """The rows without what the broken columns say."""
        table, broken = self.batch.table, breakage.columns
        if broken:
            sources = preparation.sources(table)
            hidden = {sources[name] for name in broken}
            marked = {name: own for name, own in table.marked.items() if name not in hidden}
            table = replace(table, marked=marked)
        departures = {name: own for name, own in self.departures.items() if name not in broken}
        typed = self.batch.typed.without(breakage.misleading)
        return Prepared(Batch(self.batch.rows, table, typed), departures)

    def described(self, preparation: Preparation, training: str = "training rows") -> Batch:
        """The batch, with the departures in words."""
        if not self.departures:
            return self.batch
        table, columns = self.batch.table, {column.name: column for column in preparation.columns}
        sources = preparation.sources(table)
        departures = [
            Departure(
                name, own, table.text(own, sources[name]), columns[name].describe_usual(training)
            )
            for name, own in self.departures.items()
        ]
        return replace(self.batch, departures=departures)

    def scores(self, model: Model) -> np.ndarray:
        """Each row's score."""
        scores = model.detector.outlier_score(model.prepared(self.batch.typed))
        return model.raised(scores, self.departures.values())


@dataclass(frozen=True, eq=False)
class StreamedTable:
    """A table that is read again for each pass."""

    reader: TableReader
    preparation: Preparation
    breakage: Breakage
    length: int
    kept: Sequence[Batch]
    on_progress: Callable[[float], object]

    @property
    def name(self) -> str:
        """The file's."""
        return self.reader.name

    def __len__(self) -> int:
        return self.length

    def batches(self) -> Iterator[Batch]:
        """Runs of rows, in the table's order."""
        for table in _tables(self.reader, self.on_progress):
            prepared = Prepared.of(table, self.preparation).sound(self.preparation, self.breakage)
            yield prepared.described(self.preparation)


def of_training_rows(name: str, table: Table, model: Model, typed: TypedTable | None) -> Scored:
    """The table that the model has just been fitted on."""
    batch = Prepared.of(table, model.preparation, typed).described(model.preparation, "rows")
    scores, survey = Scores(model.outlier_scores_), Survey(model.preparation)
    survey.add(batch)
    return Scored(WholeTable(name, batch), scores, scores, survey)


def apply_whole(name: str, table: Table, model: Model) -> Scored:
    """Score a table in memory."""
    preparation = model.preparation
    prepared, tally, survey = (
        Prepared.of(table, preparation),
        Tally(preparation),
        Survey(preparation),
    )
    tally.add(*prepared)
    breakage = find_shifts(preparation, tally)
    scores, judged, batch = _score(prepared, model, breakage)
    survey.add(batch)
    own = Scores(scores)
    sound = own if judged is scores else Scores(judged)
    return Scored(WholeTable(name, batch), own, sound, survey, breakage, tally.notes())


def apply_streamed(
    reader: TableReader, model: Model, on_progress: Callable[[float], object], is_gate: bool
) -> Scored:
    """Score a table of any size. Unless `is_gate`, the model is of this table, and nothing breaks.

    Which columns have broken is known only at the end. The first batch nearly always tells, and
    where it does not, the table is scored again.
    """
    preparation, assumed = model.preparation, None if is_gate else Breakage()
    while True:
        tally, survey, leaders = Tally(preparation), Survey(preparation), Leaders()
        scores, judged = Spool(np.float64), Spool(np.float64)
        for table in _tables(reader, on_progress):
            prepared = Prepared.of(table, preparation)
            tally.add(*prepared)
            assumed = find_shifts(preparation, tally) if assumed is None else assumed
            own, sound, batch = _score(prepared, model, assumed)
            survey.add(batch)
            leaders.add(batch, sound)
            scores.append(own)
            if assumed.shifts:
                judged.append(sound)
        if assumed is None or not len(scores):
            raise InputError("it has column names but no rows.")
        breakage = find_shifts(preparation, tally) if is_gate else assumed
        if (breakage.columns, breakage.misleading) == (assumed.columns, assumed.misleading):
            break
        assumed = breakage
    rows = StreamedTable(reader, preparation, breakage, len(scores), leaders.batches(), on_progress)
    ranked = SpooledScores(scores)
    without = SpooledScores(judged) if len(judged) else ranked
    return Scored(rows, ranked, without, survey, breakage, tally.notes())


def _tables(reader: TableReader, on_progress: Callable[[float], object]) -> Iterator[Table]:
    for table in reader.batches():
        yield table
        on_progress(table.progress)
        pa.default_memory_pool().release_unused()  # Or it keeps about 50 MB more.


def _score(
    prepared: Prepared, model: Model, breakage: Breakage
) -> tuple[np.ndarray, np.ndarray, Batch]:
    """The rows' own scores, and their scores and their batch without the broken columns."""
    scores, sound = prepared.scores(model), prepared.sound(model.preparation, breakage)
    is_same = not breakage.misleading and len(sound.departures) == len(prepared.departures)
    return scores, scores if is_same else sound.scores(model), sound.described(model.preparation)
