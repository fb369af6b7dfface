"""The tables of the SQLite store. Results are only ever added, so superseded ones remain."""

import itertools
import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ordbench import status
from ordbench.exceptions import UsageError
from ordbench.harness.storage.codec import FitRow, Record, ScoreRow

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"ordb")
COMMIT_SECONDS = 0.3
SCHEMA = f"""
BEGIN;
CREATE TABLE studies (
    id INTEGER PRIMARY KEY, settings TEXT NOT NULL, provenance TEXT NOT NULL, manifest TEXT NOT NULL
);
CREATE TABLE cells (id INTEGER PRIMARY KEY, key TEXT NOT NULL);
CREATE TABLE fits (
    id INTEGER PRIMARY KEY, study INTEGER NOT NULL, cell INTEGER NOT NULL, seed INTEGER NOT NULL,
    status TEXT NOT NULL, message TEXT, traceback TEXT, warnings TEXT, tuned TEXT,
    fit_seconds REAL, n_train NUMERIC, n_test NUMERIC, n_classes INTEGER,
    confusion BLOB, layout TEXT, estimates BLOB, checksums BLOB
);
CREATE TABLE predictions (
    id INTEGER PRIMARY KEY, cell INTEGER NOT NULL, seed INTEGER NOT NULL, answers BLOB NOT NULL
);
CREATE TABLE scorings (id INTEGER PRIMARY KEY, cell INTEGER NOT NULL, metrics TEXT NOT NULL);
CREATE TABLE scores (
    id INTEGER PRIMARY KEY, scoring INTEGER NOT NULL, seed INTEGER NOT NULL,
    scores BLOB NOT NULL, bayes BLOB, failures TEXT NOT NULL
);
CREATE TABLE importances (
    scoring INTEGER NOT NULL, seed INTEGER NOT NULL, metric TEXT NOT NULL, losses BLOB NOT NULL,
    PRIMARY KEY (scoring, metric, seed)
);
CREATE INDEX cells_by_key ON cells (key);
CREATE INDEX fits_by_cell ON fits (cell, seed, status);
CREATE INDEX predictions_by_cell ON predictions (cell, seed);
CREATE INDEX scorings_by_cell ON scorings (cell);
CREATE INDEX scores_by_scoring ON scores (scoring, seed);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
FIT_COLUMNS, SCORE_COLUMNS = ", ".join(FitRow._fields), ", ".join(ScoreRow._fields)

Rows = dict[str, list[tuple[Any, ...]]]  # by table


class Slot(NamedTuple):
    """Where a cell's rows are: its fits, and their scores on one list of metrics."""

    cell: int
    scoring: int


def insert(connection: sqlite3.Connection, rows: Rows) -> None:
    """Add rows to several tables, all or none."""
    with connection:
        for table, values in rows.items():
            marks = ", ".join("?" * len(values[0]))
            connection.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({marks})", values)


class Reader:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def study(self, number: int | None = None) -> tuple[Any, Any, Any]:
        """Give a study's settings, provenance and manifest; by default the latest's."""
        latest = self.last_id("studies")
        find = "SELECT settings, provenance, manifest FROM studies WHERE id = ?"
        rows = self._all(find, latest if number is None else number)
        if not rows:
            numbered = f"the studies here are numbered 1 to {latest}"
            raise UsageError(numbered if latest else "no study has begun here")
        settings, provenance, manifest = map(json.loads, rows[0])
        return settings, provenance, manifest

    def last_id(self, table: str) -> int:
        return self._all(f"SELECT max(rowid) FROM {table}")[0][0] or 0

    def cells_with(self, key: str) -> list[int]:
        """List the cells that share a key, newest first. They differ in what it cannot see."""
        return [row[0] for row in self._all("SELECT id FROM cells WHERE key = ?", key)][::-1]

    def scorings_of(self, cell: int) -> dict[int, list[str]]:
        """Give the keys of the metrics in each of a cell's scorings, newest first."""
        rows = self._all("SELECT id, metrics FROM scorings WHERE cell = ? ORDER BY id DESC", cell)
        return {scoring: json.loads(metrics) for scoring, metrics in rows}

    def end_fits(self, cell: int) -> dict[int, FitRow]:
        """Give a cell's oldest and newest completed fits by seed, or else such skipped ones."""
        for statuses in (status.COMPLETED, (status.SKIPPED,)):
            marks = ", ".join("?" * len(statuses))
            ends = f"SELECT min(id), max(id) FROM fits WHERE cell = ? AND status IN ({marks})"
            find = f"SELECT seed, {FIT_COLUMNS} FROM fits WHERE id IN (?, ?) ORDER BY id"
            if rows := self._all(find, *self._all(ends, cell, *statuses)[0]):
                return {seed: FitRow(*row) for seed, *row in rows}
        return {}

    def fits(self, cell: int, seeds: range, columns: str = FIT_COLUMNS) -> Iterator[Any]:
        """Yield the seed and some columns of each replicate's newest fit, in order of seed."""
        return self._newest("fits", "cell", cell, seeds, columns)

    def scores(self, scoring: int, seeds: range, columns: str = SCORE_COLUMNS) -> Iterator[Any]:
        return self._newest("scores", "scoring", scoring, seeds, columns)

    def predictions(self, cell: int, seeds: range, columns: str = "answers") -> Iterator[Any]:
        return self._newest("predictions", "cell", cell, seeds, columns)

    def importances(self, scoring: int, metric: str) -> dict[int, bytes]:
        find = "SELECT seed, losses FROM importances WHERE scoring = ? AND metric = ?"
        return dict(self._all(find, scoring, metric))

    def _newest(
        self, table: str, key: str, value: int, seeds: range, columns: str
    ) -> Iterator[Any]:
        # With max(), SQLite takes the other columns from the row that has the maximum.
        rows = self.connection.execute(
            f"SELECT seed, {columns}, max(id) FROM {table} "
            f"WHERE {key} = ? AND seed >= ? AND seed < ? GROUP BY seed ORDER BY seed",
            (value, seeds.start, seeds.stop),
        )
        return (row[:-1] for row in rows)

    def _all(self, query: str, *values: Any) -> list[Any]:
        return self.connection.execute(query, values).fetchall()


class Store(Reader):
    """Adds one study's results. New rows wait in memory until `save`.

    `sidestep` is called when another program's lock blocks a commit, and gives a connection to
    a copy that is free.
    """

    def __init__(
        self, connection: sqlite3.Connection, sidestep: Callable[[], sqlite3.Connection]
    ) -> None:
        super().__init__(connection)
        self._sidestep = sidestep
        self._unsaved: Rows = defaultdict(list)
        self._saved_at = time.monotonic()
        self._study = self.last_id("studies") + 1
        self._ids = {
            name: itertools.count(self.last_id(name) + 1) for name in ("cells", "scorings")
        }

    def set_study(self, settings: Any, provenance: Any, manifest: Any) -> None:
        """Record this study as the latest, or bring its record up to date."""
        texts = (json.dumps(each) for each in (settings, provenance, manifest))
        self._unsaved["studies"].append((self._study, *texts))

    def new_cell(self, key: str) -> int:
        self._unsaved["cells"].append((cell := next(self._ids["cells"]), key))
        return cell

    def new_scoring(self, cell: int, metrics: list[str]) -> int:
        scoring = next(self._ids["scorings"])
        self._unsaved["scorings"].append((scoring, cell, json.dumps(metrics)))
        return scoring

    def add(self, slot: Slot, seed: int, record: Record) -> None:
        if record.fit is not None:
            self._unsaved["fits"].append((None, self._study, slot.cell, seed, *record.fit))
        if record.scores is not None:
            self._unsaved["scores"].append((None, slot.scoring, seed, *record.scores))
        if record.predictions is not None:
            self._unsaved["predictions"].append((None, slot.cell, seed, record.predictions))

    def add_importance(self, scoring: int, seed: int, metric: str, losses: bytes) -> None:
        self._unsaved["importances"].append((scoring, seed, metric, losses))

    def save(self, only_if_due: bool = False) -> None:
        if only_if_due and time.monotonic() - self._saved_at < COMMIT_SECONDS:
            return
        try:
            insert(self.connection, self._unsaved)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            self.connection = self._sidestep()
            insert(self.connection, self._unsaved)
        self._unsaved, self._saved_at = defaultdict(list), time.monotonic()
