"""Unpacks a compressed file, so that the reader of its format can open it."""

import bz2
import contextlib
import gzip
import lzma
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from ordbench.data.formats.sheet import require_size
from ordbench.exceptions import UsageError, listing

OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}
SUFFIXES = (*OPENERS, ".zip")


@contextlib.contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """Give a temporary copy of the one file inside, with that file's suffix."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            with _opened(path) as (name, source):
                copy = Path(folder, "table" + Path(name).suffix)
                with copy.open("wb") as target:
                    while block := source.read(1 << 24):
                        require_size(target.tell() + len(block))
                        target.write(block)
        except (
            OSError,
            EOFError,
            RuntimeError,
            zlib.error,
            lzma.LZMAError,
            zipfile.BadZipFile,
        ) as error:
            raise UsageError(f"cannot unpack it as {path.suffix} ({error})") from error
        yield copy


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[str, Any]]:
    if path.suffix.lower() != ".zip":
        with OPENERS[path.suffix.lower()](path) as source:
            yield path.stem, source
        return
    with zipfile.ZipFile(path) as archive:
        files = [each.filename for each in archive.infolist() if not each.is_dir()]
        names = [name for name in files if not Path(name).name.startswith(".")]  # macOS adds some
        if len(names) != 1:
            raise UsageError(
                f"it holds {len(names)} files ({listing(names, 5)}); unzip it, and name the table"
            )
        with archive.open(names[0]) as source:
            yield names[0], source
