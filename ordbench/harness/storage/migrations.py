"""Copies a store of an earlier format into an empty one of today's, leaving the old unchanged."""

import base64
import contextlib
import functools
import itertools
import json
import sqlite3
from pathlib import Path
from typing import Any

import numpy as np

from ordbench._arrays import Array
from ordbench.exceptions import UsageError
from ordbench.harness.storage import codec
from ordbench.harness.storage.files import OwnFiles
from ordbench.harness.storage.store import Rows, insert
from ordbench.harness.study.specs import Spec, parse_specs
from ordbench.harness.study.study_file import RESOLVED, study_text

CHUNK = 5_000  # rows held at once


def from_format_1(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    """Each cell gets one scoring, of the same number."""
    cell_of = dict(old.execute("SELECT key, id FROM cells"))
    studies = [
        (number, settings, provenance, json.dumps(_manifest(json.loads(manifest), cell_of)))
        for number, settings, provenance, manifest in old.execute("SELECT * FROM studies")
    ]
    cells = [(cell, key) for key, cell in cell_of.items()]
    scorings = [(cell, cell, "[]") for cell in cell_of.values()]
    _insert(new, {"studies": studies, "cells": cells, "scorings": scorings})
    fits = old.execute("SELECT * FROM fits")
    while chunk := list(itertools.islice(fits, CHUNK)):
        rows: Rows = {"fits": [], "scores": []}
        for *kept, scores, bayes, confusion, layout, estimates in chunk:
            if confusion is not None:
                confusion = codec.pack_counts(*np.frombuffer(confusion, "<i4").reshape(-1, 2).T)
            if layout:
                layout, places = _estimate_places(layout)
                estimates = np.append(codec.unpack_floats(estimates), [0, np.nan])[places].tobytes()
            rows["fits"].append((*kept, confusion, layout, estimates, None))
            if scores is not None:
                number, _, cell, seed = kept[:4]
                rows["scores"].append((number, cell, seed, scores, bayes, ""))
        _insert(new, rows)


def _insert(connection: sqlite3.Connection, rows: Rows) -> None:
    insert(connection, {table: values for table, values in rows.items() if values})


def _manifest(old: dict[str, Any], cell_of: dict[str, int]) -> dict[str, Any]:
    def named(described: dict[str, Any]) -> dict[str, Any]:
        spec = Spec(described["label"], {})
        with contextlib.suppress(UsageError):  # the label of an object or a file can be any text
            spec = next((each for each in parse_specs(spec.name) if each.label == spec.name), spec)
        return described | spec._asdict()

    cells: list[dict[str, Any]] = [
        {"source": cell["source"], "n": cell["n"], "method": cell["method"]}
        | {"seeds": [0, cell["seeds"]], "slot": [cell_of[cell["key"]]] * 2}
        for cell in old["cells"]
    ]
    labels = [method["label"] for method in old["methods"]]
    shares = [cell | {"method": -1} for cell in cells if labels[cell["method"]] == "class-prior"]
    return old | {
        "methods": [named(method) for method in old["methods"]],
        "datasets": [named(dataset) for dataset in old["datasets"]],
        "cells": cells + shares,
    }


@functools.cache
def _estimate_places(old_layout: str) -> tuple[str, Array]:
    """Give the new layout, and where each of its numbers was. -2 stands for 0, and -1 for NaN."""
    p, m, rows, true_rows, same_link = map(int, old_layout.split())
    sizes = [rows * p, rows * p, m, m, rows, rows, true_rows * p, m, true_rows, true_rows]
    coef, coef_se, cuts, cuts_se, centre, spread, *truth = np.split(
        np.arange(sum(sizes)), np.cumsum(sizes[:-1])
    )
    comparable = 0 < true_rows <= rows
    true_coef, true_cuts, true_centre, true_spread = truth if comparable else [[-1]] * 4
    parts = [np.resize(true_coef, rows * p), np.resize(true_cuts, m), coef, cuts, coef_se, cuts_se]
    parts.append(np.full(rows * p + m, -2))
    if comparable:
        parts += [centre, spread, np.resize(true_centre, rows), np.resize(true_spread, rows)]
    layout = codec.Layout(rows, p, m, (), 4, comparable and bool(same_link), comparable, False)
    return codec.layout_text(layout), np.concatenate(parts)


def adopt_files(old: sqlite3.Connection, folder: Path) -> None:
    """Record the files that format 1's last run wrote, of which it kept no list.

    Each is known by its content, so that one which the user has put in its place is left alone.
    """

    def content(path: Path) -> bytes:
        return path.read_bytes() if path.is_file() else b""

    own, page = [], folder / "report.html"
    last = "SELECT settings, provenance FROM studies ORDER BY id DESC LIMIT 1"
    for settings, provenance in old.execute(last).fetchall():
        if content(folder / RESOLVED) == study_text(json.loads(settings)).encode():
            own.append(folder / RESOLVED)
        text = content(page)
        if f"<th>started</th><td>{json.loads(provenance)['started']}</td>".encode() not in text:
            continue
        own.append(page)
        for svg in (folder / "figures").glob("*.svg"):
            if b'base64,%b"' % base64.b64encode(content(svg)) in text:
                pdf = svg.with_suffix(".pdf")  # was written just before the page
                written_then = pdf.is_file() and pdf.stat().st_mtime <= page.stat().st_mtime
                own += [svg, pdf] if written_then else [svg]
    OwnFiles(folder).adopt(own)


MIGRATIONS = {1: from_format_1}
