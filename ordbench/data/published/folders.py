"""Finds the data sets in a folder, by the names of their files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ordbench.data.formats import READERS, format_of
from ordbench.data.formats.compressed import SUFFIXES
from ordbench.exceptions import UsageError, listing

SIDE = re.compile(r"(?<![a-z])(train|test)(?:ing)?(?![a-z])", re.I)
SPLIT_FILE = re.compile(r"(?<![a-z])(masks?|splits?|folds?|partitions?|indices|index|idx)$", re.I)
NUMBERED = re.compile(r"(.*?)[-_. ]*(?:fold|split|partition|seed|run)?[-_. ]*(\d+)", re.I)
# ORCA holds the same partitions in several formats, each in a folder named for a program.
FORMAT_FOLDERS = ("matlab", "weka", "gpor", "nnep", "nnrank", "guide", "libsvm", "csv", "arff")
MAX_DEPTH = 5


class Found(NamedTuple):
    """One data set: training and test files in turn, or a table and any file of its splits."""

    name: str
    pairs: tuple[Path, ...] = ()
    table: Path | None = None
    splits: Path | None = None


def find_datasets(folder: Path) -> list[Found]:
    """List the data sets in a folder and below it, in the order of their names."""
    found = list(_search(folder, folder.resolve().name, 0))
    if any(each.pairs or each.splits for each in found):  # other tables describe these
        homes = {each.table.parent for each in found if each.table and each.splits}
        found = [
            each
            for each in found
            if not each.table or each.table.parent in homes or each.table.parent.name == each.name
        ]
    if not found:
        raise UsageError(
            "it holds no data set. Expected are files such as train_NAME.0 and test_NAME.0, or "
            "tables such as NAME.csv, with any splits in NAME.masks.json"
        )
    names = [each.name for each in found]
    for i, each in enumerate(found):
        if names.count(each.name) > 1:  # as under 5bins/ and 10bins/
            home = (each.table or each.pairs[0]).relative_to(folder).parent.parts
            above = [part for part in home if part not in (each.name, *FORMAT_FOLDERS)]
            found[i] = each._replace(name="-".join([*above, each.name]))
    return sorted(found, key=lambda each: each.name.casefold())


def _search(folder: Path, name: str, depth: int) -> Iterator[Found]:
    entries = sorted(each for each in folder.iterdir() if each.name[0] not in "._")
    files = [each for each in entries if each.is_file()]
    folders = {each.name: each for each in entries if each.is_dir() and depth < MAX_DEPTH}
    for program in FORMAT_FOLDERS:
        if program in folders and (inside := list(_search(folders[program], name, depth + 1))):
            yield from inside
            names = {each.name for each in inside}
            for other in (each for key, each in folders.items() if key not in FORMAT_FOLDERS):
                yield from (x for x in _search(other, other.name, depth + 1) if x.name not in names)
            return
    numbered = {
        int(match[2]): each
        for each in folders.values()
        if (match := NUMBERED.fullmatch(each.name)) and not match[1]
    }
    partitions = [(i, file) for i, each in numbered.items() for file in sorted(each.iterdir())]
    paired = list(_paired([*((None, file) for file in files), *partitions], name))
    yield from paired
    if not paired:
        yield from _tables(files, folder, name)
    for each in folders.values():
        if not (paired and each in numbered.values()):
            yield from _search(each, each.name, depth + 1)


def _stem(file: Path) -> str | None:
    """Give a table's name without its format, or None if the file is no table."""
    name = file.stem if file.suffix.lower() in SUFFIXES else file.name
    suffix = format_of(file)
    return Path(name).stem if suffix in READERS else name if suffix[1:].isdigit() else None


def _paired(files: list[tuple[int | None, Path]], folder_name: str) -> Iterator[Found]:
    """Match training files with test files. Each comes with its folder's number, if it has one."""
    datasets: dict[str, dict[int | None, dict[str, Path]]] = {}
    for number, file in files:
        stem = _stem(file) or ""
        side = _side(file, stem)
        if not side or SPLIT_FILE.search(stem):
            continue
        name = (stem[: side.start()].rstrip("-_. ") + stem[side.end() :]).strip("-_. ")
        match = NUMBERED.fullmatch(name)
        if match and number is None and name != folder_name:
            is_folders = name[: match.start(2)].rstrip("-_. ") == folder_name
            name, number = folder_name if is_folders else match[1], int(match[2])
        sides = datasets.setdefault(name, {}).setdefault(number, {})
        sides.setdefault(side[1].lower(), file)
    for name, partitions in datasets.items():
        alone = [
            file for sides in partitions.values() if len(sides) == 1 for file in sides.values()
        ]
        if len(alone) == len(partitions) and (None in partitions or not SIDE.match(alone[0].name)):
            continue  # a table that happens to have "test" in its name
        numbers = sorted(partitions, key=lambda number: -1 if number is None else number)
        if len(numbers) > 1 and numbers[0] is None:
            numbers.pop(0)  # a single split that is given beside the numbered ones
        _require_complete(name or folder_name, numbers, partitions)
        pairs = tuple(partitions[i][side] for i in numbers for side in ("train", "test"))
        if len(numbers) == 1 and (numbers[0] or 0) > 1:  # the number is part of the name
            name = SIDE.sub("", _stem(pairs[0]) or "").strip("-_. ")
        yield Found(name or folder_name, pairs)


def _side(file: Path, stem: str) -> re.Match[str] | None:
    """Find the word that says "train" or "test". A data set's own name may hold one too."""
    words = list(SIDE.finditer(stem))
    for word in words:
        others = ("test", "testing") if word[1].lower() == "train" else ("train", "training")
        names = [file.name[: word.start()] + other + file.name[word.end() :] for other in others]
        if any(file.with_name(name).exists() for name in names):
            return word
    return words[0] if words else None


def _require_complete(
    name: str, numbers: list[int | None], partitions: dict[int | None, dict[str, Path]]
) -> None:
    for number in numbers:
        if len(sides := partitions[number]) == 1:
            [(side, file)] = sides.items()
            other = "test" if side == "train" else "training"
            raise UsageError(f"{file.name} of {name} has no {other} file beside it")
    known = [number for number in numbers if number is not None]
    absent = sorted(set(range(min(known[0], 1), known[-1])) - set(known)) if known[1:] else []
    if absent:
        raise UsageError(f"{name} has partitions up to {known[-1]}, but not {listing(absent)}")


def _tables(files: list[Path], folder: Path, folder_name: str) -> Iterator[Found]:
    """Give each table, with its own file of splits, or else one that the folder shares."""
    stems = {file: file.stem if file.suffix in (".json", ".npy") else _stem(file) for file in files}
    split_files = {file: stem for file, stem in stems.items() if stem and SPLIT_FILE.search(stem)}
    tables = {
        file: stem
        for file in files
        if (stem := _stem(file))
        and file not in split_files
        and not re.match(r"readme|licen[cs]e|metadata", stem, re.I)
    }
    owners = {
        file: re.sub(r"[-_. ]*(train|test)?[-_. ]*$", "", SPLIT_FILE.sub("", stem), flags=re.I)
        for file, stem in split_files.items()
    }
    shared = [file for file, owner in owners.items() if not owner]
    shared += [file for file in [folder.resolve().parent / "train_masks.json"] if file.is_file()]
    for table, stem in tables.items():
        own = [file for file, owner in owners.items() if owner == stem] or shared
        name = folder_name if stem in ("data", "dataset", "table") else stem
        # Of a training and a test file, the test rows are the ones that must be exact.
        own.sort(key=lambda file: "test" not in file.name.lower())
        yield Found(name, table=table, splits=own[0] if own else None)
