"""Names scenarios by the factors that tell them apart, which is shorter than by their labels."""

from collections.abc import Sequence

from ordbench.analysis.factors import level_text, varied
from ordbench.report.grid import Column
from ordbench.stored import StoredStudy

DATA, SIZE = "data set", "n"


def coordinates(study: StoredStudy) -> dict[str, dict[str, str]]:
    """Give each data set's plugin and its level of each factor, as text, by label."""
    found = varied(study.datasets.values(), "dataset")
    return {
        label: {DATA: dataset.name if found else label}
        | {
            each.name: level_text(each.levels[label]) if label in each.levels else "default"
            for each in found
        }
        for label, dataset in study.datasets.items()
    }


def varying(study: StoredStudy, places: Sequence[tuple[str, int]]) -> dict[str, list[str]]:
    """Give each factor's levels at these data sets and sizes. One that is constant is left out."""
    known = coordinates(study)
    rows = [known[dataset] | {SIZE: f"{n:,}"} for dataset, n in places]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return {name: cells for name, cells in columns.items() if len(set(cells)) > 1}


def stub(study: StoredStudy, places: Sequence[tuple[str, int]]) -> list[Column]:
    return [Column(name, cells, name == SIZE) for name, cells in varying(study, places).items()]


def titles(study: StoredStudy, places: Sequence[tuple[str, int]], without: str = "") -> list[str]:
    """Give each place a short title from all the factors but one, in the form of a spec."""
    columns = {name: cells for name, cells in varying(study, places).items() if name != without}
    return [
        ",".join(
            cells[i]
            if name == DATA
            else f"{name}={cells[i].replace(',', '') if name == SIZE else cells[i]}"
            for name, cells in columns.items()
        )
        for i in range(len(places))
    ]


def shared(places: Sequence[tuple[str, int]]) -> str:
    """Name the data set and the size, where all places have the same."""
    datasets, sizes = (set(each) for each in zip(*places, strict=True))
    dataset, n = places[0]
    return f" on {dataset}" * (len(datasets) == 1) + f" with {n:,} rows" * (len(sizes) == 1)
