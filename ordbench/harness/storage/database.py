"""Opens the store's file, for one run to write or for anyone to read.

It uses a rollback journal, because WAL fails on the network file systems where clusters keep
results. So a reader that keeps a query open blocks every commit. A run does not wait for it: it
goes on in a copy, which replaces the store's content as soon as a run finds the store free.
A migration is made in such a copy too, so that it cannot damage the original.
"""

import contextlib
import itertools
import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from ordbench.exceptions import UsageError
from ordbench.harness.storage.migrations import MIGRATIONS, adopt_files
from ordbench.harness.storage.store import APPLICATION_ID, FORMAT_VERSION, SCHEMA, Reader, Store

FILE_NAME = "results.sqlite"
COPIES = "results.newer-*.sqlite"  # the highest number holds everything
WAIT_SECONDS = 3  # for another program's lock; SQLite does not heed Ctrl-C meanwhile


@contextlib.contextmanager
def writing(folder: Path | None, note: Callable[[str], None]) -> Iterator[Store]:
    """Open a folder's store, or with None a temporary one, and keep other runs out."""
    with _explained(folder, "write to"), contextlib.ExitStack() as stack:

        def connect(path: Path | str) -> sqlite3.Connection:
            connection = sqlite3.connect(path, timeout=WAIT_SECONDS)
            stack.callback(connection.close)
            return connection

        def sidestep() -> sqlite3.Connection:
            assert folder is not None  # nobody else can open a temporary store
            note(f"Another program is reading {folder / FILE_NAME}, so the run goes on in a copy")
            return connect(_write_copy(folder, lambda copy: _copy(store.connection, copy)))

        if folder is None:
            store = Store(_created(connect("")), sidestep)
        else:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_only_run(folder))
            _upgrade(folder)
            stack.callback(_merge_copies, folder, note)
            store = Store(connect(_newest(folder)), sidestep)
        try:
            yield store
        finally:
            store.save()


@contextlib.contextmanager
def reading(folder: Path) -> Iterator[Reader]:
    """Open a folder's store, of any released format. This needs no write access."""
    if not _newest(folder).is_file():
        raise UsageError(f"there are no results in {folder}; make some with `ordbench run`")
    with _explained(folder, "read"), contextlib.ExitStack() as stack:
        # Not read-only where it need not be: a killed run's journal must be rolled back.
        address = f"{_newest(folder).resolve().as_uri()}?mode=rw"
        connection = sqlite3.connect(address, timeout=10 * WAIT_SECONDS, uri=True)
        stack.callback(connection.close)
        if (version := _format(connection, folder)) < FORMAT_VERSION:
            old, connection = connection, sqlite3.connect("")
            stack.callback(connection.close)
            MIGRATIONS[version](old, _created(connection))
        yield Reader(connection)


def _created(connection: sqlite3.Connection) -> sqlite3.Connection:
    connection.executescript(SCHEMA)
    return connection


def _upgrade(folder: Path) -> None:
    """Leave the folder with a store of today's format."""
    with contextlib.closing(sqlite3.connect(_newest(folder), timeout=WAIT_SECONDS)) as connection:
        if connection.execute("SELECT count(*) FROM sqlite_master").fetchall() == [(0,)]:
            _created(connection)
        if (version := _format(connection, folder)) < FORMAT_VERSION:
            adopt_files(connection, folder)
            _write_copy(folder, lambda copy: MIGRATIONS[version](connection, _created(copy)))
    _merge_copies(folder, lambda text: None)


def _format(connection: sqlite3.Connection, folder: Path) -> int:
    if connection.execute("PRAGMA application_id").fetchall() != [(APPLICATION_ID,)]:
        raise UsageError(f"{FILE_NAME} in {folder} holds no ordbench results")
    [(version,)] = connection.execute("PRAGMA user_version").fetchall()
    if version != FORMAT_VERSION and version not in MIGRATIONS:
        raise UsageError(
            f"the results in {folder} have format {version}, and this ordbench reads formats up "
            f"to {FORMAT_VERSION}; upgrade ordbench"
        )
    return version


def _copies(folder: Path) -> list[Path]:
    return sorted(folder.glob(COPIES.replace("*", "[0-9]" * 4)))


def _newest(folder: Path) -> Path:
    return [folder / FILE_NAME, *_copies(folder)][-1]


def _write_copy(folder: Path, fill: Callable[[sqlite3.Connection], None]) -> Path:
    """Make the next copy, which appears under its name only once it is whole."""
    names = (folder / COPIES.replace("*", f"{number:04}") for number in itertools.count(1))
    last = _copies(folder)[-1:]
    path = next(name for name in names if [name] > last)
    partial = path.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(partial)) as copy:
        copy.execute("PRAGMA journal_mode = OFF")
        fill(copy)
    os.replace(partial, path)
    return path


def _copy(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    def give_up_if_locked(code: int, remaining: int, total: int) -> None:
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise BlockingIOError("another program has the store locked")

    source.backup(target, progress=give_up_if_locked)


def _merge_copies(folder: Path, note: Callable[[str], None]) -> None:
    """Put the newest copy's content in the store, if nobody is reading it."""
    if not (copies := _copies(folder)):
        return
    with (
        contextlib.closing(sqlite3.connect(copies[-1])) as newest,
        contextlib.closing(sqlite3.connect(folder / FILE_NAME, timeout=0.2)) as main,
    ):
        try:
            _copy(newest, main)
        except BlockingIOError:
            note(f"The results are in {copies[-1]} until a run finds {FILE_NAME} free")
            return
    for copy in copies:  # oldest first, so that the newest counts until it is the last
        copy.unlink()


@contextlib.contextmanager
def _only_run(folder: Path) -> Iterator[None]:
    # A database of its own makes a lock that works wherever the store does, and that the
    # system drops if the process is killed.
    with contextlib.closing(sqlite3.connect(folder / ".lock", timeout=0)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or _lacks_locks(folder):
                raise
            raise UsageError(
                f"another run is using {folder}; wait for it, or choose another --out"
            ) from None
        yield


@contextlib.contextmanager
def _explained(folder: Path | None, verb: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        why = getattr(error, "strerror", None) or str(error)
        if folder and isinstance(error, sqlite3.OperationalError) and _lacks_locks(folder):
            why = (
                "its file system gives no file locks, which keep results from being damaged. "
                "Use a folder on a local disk, or have this one mounted with locks"
            )
        elif any(word in why for word in ("full", "space", "quota", "I/O", "too large")):
            why += ". If the disk is full, make room and run again: saved fits are kept"
        raise UsageError(f"cannot {verb} {folder or 'temporary storage'}: {why}") from error


def _lacks_locks(folder: Path) -> bool:
    """Try to lock a new file. SQLite reports a missing lock service as a busy or failing disk."""
    try:
        with (
            tempfile.TemporaryDirectory(dir=folder) as private,
            contextlib.closing(sqlite3.connect(Path(private, "lock"), timeout=0)) as lock,
        ):
            lock.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        return error.sqlite_errorname.endswith(("BUSY", "LOCK"))
    except OSError:
        pass
    return False
