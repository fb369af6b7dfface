"""The section about the study itself: how its fits ended, its settings and its provenance."""

import textwrap
from collections.abc import Iterator
from typing import Any

import tomli_w

from ordbench.analysis import failures
from ordbench.report.content import Alert, Block, Code, Fold, Heading, Note, Section, Table, Text
from ordbench.report.grid import Column, Grid
from ordbench.status import FAILED, SEPARATED
from ordbench.stored import StoredStudy

LONGEST_SETTINGS = 20_000  # characters; a study's own splits can run to megabytes


def _with_message(trouble: failures.Trouble) -> str:
    detail = textwrap.shorten(trouble.message, 240, placeholder=" ...")
    return f"{trouble.text} First: {detail}" if detail else trouble.text


def alerts(study: StoredStudy) -> list[Alert]:
    """Give what bears on the answer: whatever failed, or is missing."""
    failed = [each for each in failures.troubles(study) if each.status in FAILED]
    return list(map(Alert, [*failures.caveats(study), *map(_with_message, failed)]))


def summary(study: StoredStudy) -> Iterator[Block]:
    for trouble in failures.troubles(study):
        if trouble.status == SEPARATED and not study.datasets[trouble.first[0]].real:
            yield Note(trouble.text)
        elif trouble.status not in FAILED:
            yield Note(_with_message(trouble))


def page(study: StoredStudy) -> Iterator[Block]:
    yield Heading("The study")
    if troubles := failures.troubles(study):
        yield Fold("Fits that did not end ok", [Text(_with_message(each)) for each in troubles])
    settings = tomli_w.dumps(_without_none(study.settings))
    if len(settings) > LONGEST_SETTINGS:
        settings = f"{settings[:LONGEST_SETTINGS]}\n# study.resolved.toml has the rest"
    yield Fold("Settings", [Code(settings)])
    facts = {key.replace("_", " "): str(value) for key, value in study.provenance.items() if value}
    versions = study.provenance.get("versions", {})
    facts["versions"] = ", ".join(f"{name} {version}" for name, version in versions.items())
    columns = [Column("", list(facts)), Column("", list(facts.values()))]
    yield Fold("Provenance", [Table("", Grid(columns))])
    yield Note("For any table at full precision, run: ordbench report --table NAME --format csv")


def _without_none(value: Any) -> Any:
    """TOML has no null."""
    if isinstance(value, dict):
        return {key: _without_none(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return ["None" if each is None else _without_none(each) for each in value]
    return value


SECTION = Section(summary=summary, page=page)
