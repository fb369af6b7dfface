"""The SQLite store. Rows are only ever added, so superseded results remain.

It uses a rollback journal: commits are batched, so WAL would gain little, and it fails
on the network file systems where clusters keep results.
"""

import contextlib
import json
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ordbench._arrays import Array
from ordbench.exceptions import UsageError
from ordbench.harness.job import FAILED, Record

FILE_NAME = "results.sqlite"
FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"ordb")
COMMIT_SECONDS = 0.3
SCHEMA = f"""
BEGIN;
CREATE TABLE studies (
    id INTEGER PRIMARY KEY, settings TEXT NOT NULL, provenance TEXT NOT NULL, manifest TEXT NOT NULL
);
CREATE TABLE cells (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE);
CREATE TABLE fits (
    id INTEGER PRIMARY KEY, study INTEGER NOT NULL, cell INTEGER NOT NULL, seed INTEGER NOT NULL,
    status TEXT NOT NULL, message TEXT, traceback TEXT, warnings TEXT, tuned TEXT,
    fit_seconds REAL, n_train INTEGER, n_test INTEGER, n_classes INTEGER,
    scores BLOB, bayes BLOB, confusion BLOB, layout TEXT, estimates BLOB
);
CREATE INDEX fits_by_cell ON fits (cell, seed, status);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
COLUMNS = ", ".join(Record._fields)
INSERT = (
    f"INSERT INTO fits (study, cell, seed, {COLUMNS}) VALUES (?, ?, ?{', ?' * len(Record._fields)})"
)
CELL = "cell = (SELECT id FROM cells WHERE key = ?) AND seed < ?"


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._study = 0
        self._unsaved: list[tuple[Any, ...]] = []
        self._saved_at = time.monotonic()

    def begin_study(self, settings: Any, provenance: Any, manifest: Any) -> list[int]:
        """Record a study as the latest, and give the numbers of its cells."""
        keys = [(cell["key"],) for cell in manifest["cells"]]
        texts = [json.dumps(each) for each in (settings, provenance, manifest)]
        with self.connection:
            self.connection.executemany("INSERT OR IGNORE INTO cells (key) VALUES (?)", keys)
            added = self.connection.execute("INSERT INTO studies VALUES (NULL, ?, ?, ?)", texts)
        self._study = added.lastrowid or 0
        find = "SELECT id FROM cells WHERE key = ?"
        return [self.connection.execute(find, key).fetchone()[0] for key in keys]

    def finished(self, key: str, seeds: int) -> Array:
        """Mark the seeds of a cell that need not be run again."""
        rows = self.connection.execute(
            f"SELECT seed FROM fits WHERE {CELL} AND status NOT IN {FAILED}", (key, seeds)
        )
        done = np.zeros(seeds, bool)
        done[np.fromiter((seed for (seed,) in rows), np.int64)] = True
        return done

    def add(self, cell: int, seed: int, record: Record) -> None:
        self._unsaved.append((self._study, cell, seed, *record))

    def save(self, only_if_due: bool = False) -> None:
        if only_if_due and time.monotonic() - self._saved_at < COMMIT_SECONDS:
            return
        if self._unsaved:
            with self.connection:
                self.connection.executemany(INSERT, self._unsaved)
        self._unsaved, self._saved_at = [], time.monotonic()

    def study(self, number: int | None = None) -> tuple[Any, Any, Any]:
        """Give a study's settings, provenance and manifest; by default the latest's."""
        (latest,) = self.connection.execute("SELECT max(id) FROM studies").fetchone()
        row = self.connection.execute(
            "SELECT settings, provenance, manifest FROM studies WHERE id = ?",
            (latest if number is None else number,),
        ).fetchone()
        if row is None:
            raise UsageError(
                f"the studies here are numbered 1 to {latest}"
                if latest
                else "no study has begun here"
            )
        return json.loads(row[0]), json.loads(row[1]), json.loads(row[2])

    def rows(self, key: str, seeds: int) -> Iterator[tuple[Any, ...]]:
        """Yield the seed and the record of each replicate's newest row, in order of seed."""
        newest = f"SELECT max(id) AS id, seed FROM fits WHERE {CELL} GROUP BY seed"
        return self.connection.execute(
            f"SELECT newest.seed, {COLUMNS} FROM ({newest}) AS newest JOIN fits USING (id) "
            "ORDER BY newest.seed",
            (key, seeds),
        )


@contextlib.contextmanager
def writing(folder: Path | None) -> Iterator[Store]:
    """Open a folder's store, or with None a temporary one, and keep other runs out."""
    with _explained(folder, "write to"), contextlib.ExitStack() as stack:
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            # A database of its own makes a lock that works wherever the store does,
            # and that the system drops if the process is killed.
            lock = stack.enter_context(
                contextlib.closing(sqlite3.connect(folder / ".lock", timeout=0))
            )
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise UsageError(
                    f"another run is using {folder}; wait for it, or choose another --out"
                ) from None
        connection = sqlite3.connect("" if folder is None else folder / FILE_NAME, timeout=600)
        stack.callback(connection.close)
        if connection.execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,):
            connection.executescript(SCHEMA)
        _require_format(connection, folder)
        store = Store(connection)
        stack.callback(store.save)
        yield store


@contextlib.contextmanager
def reading(folder: Path) -> Iterator[Store]:
    if not (folder / FILE_NAME).is_file():
        raise UsageError(f"there are no results in {folder}; make some with `ordbench run`")
    # Not read-only: the journal that a killed run left must be rolled back.
    with (
        _explained(folder, "read"),
        contextlib.closing(sqlite3.connect(folder / FILE_NAME, timeout=60)) as db,
    ):
        _require_format(db, folder)
        yield Store(db)


def _require_format(connection: sqlite3.Connection, folder: Path | None) -> None:
    if connection.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise UsageError(f"{FILE_NAME} in {folder} holds no ordbench results")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version != FORMAT_VERSION:
        raise UsageError(
            f"the results in {folder} have format {version}, and this ordbench reads format "
            f"{FORMAT_VERSION}; upgrade ordbench"
        )


@contextlib.contextmanager
def _explained(folder: Path | None, verb: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        why = getattr(error, "strerror", None) or str(error)
        if any(word in why for word in ("full", "space", "quota", "I/O", "too large")):
            why += ". If the disk is full, make room and run again: saved fits are kept"
        raise UsageError(f"cannot {verb} {folder or 'temporary storage'}: {why}") from error
