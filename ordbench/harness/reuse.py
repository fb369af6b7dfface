"""Finds each cell's place in the store, by rerunning stored replicates where its key is not proof.

storage/staleness.py says why, and compares the results.
"""

from collections.abc import Callable, Iterable

from ordbench.exceptions import listing
from ordbench.harness.storage.codec import FitRow, Record
from ordbench.harness.storage.staleness import find_scoring, same_fit
from ordbench.harness.storage.store import Slot, Store
from ordbench.harness.study.job import CLASS_SHARES, Fit
from ordbench.harness.study.plan import Cell, Plan

Run = Callable[[list[Fit]], dict[Fit, Record]]


def find_slots(
    cells: Iterable[Cell], plan: Plan, store: Store, run: Run, note: Callable[[str], None]
) -> dict[Cell, Slot]:
    """Give each cell the stored rows that still hold, or a new and empty place."""
    own_metrics = all(each.built_in or each.name in plan.study.trust for each in plan.job.metrics)
    stored: dict[Cell, dict[int, dict[Fit, FitRow]]] = {}  # for each candidate, the fits to rerun
    for cell in cells:
        own_fit = plan.job.built_in(cell.source, cell.method)
        certain = plan.trusted(cell) or (own_fit and own_metrics)
        stored[cell] = {
            number: {} if certain else _reruns(cell, number, store, own_fit)
            for number in store.cells_with(plan.keys.of(cell))
        }
    candidates = (each for numbers in stored.values() for each in numbers.values())
    today = run(list(dict.fromkeys(fit for reruns in candidates for fit in reruns)))

    slots: dict[Cell, Slot] = {}
    changed: list[Fit] = []
    for cell, numbers in stored.items():
        differing: list[Fit] = []
        for number, reruns in numbers.items():
            differing = [
                f for f, row in reruns.items() if (now := today[f].fit) and not same_fit(row, now)
            ]
            if not differing:
                scores = {fit.seed: row for fit in reruns if (row := today[fit].scores)}
                slots[cell] = Slot(number, find_scoring(store, number, plan.keys.metrics, scores))
                break
        else:
            changed += differing[:1]
            number = store.new_cell(plan.keys.of(cell))
            slots[cell] = Slot(number, store.new_scoring(number, plan.keys.metrics))
    _explain(changed, today, plan, run, note)
    return slots


def _reruns(cell: Cell, number: int, store: Store, only_scores: bool) -> dict[Fit, FitRow]:
    """Give the tasks that check a cell. Its predictions serve if only scores are in doubt."""
    found = {}
    for seed, row in store.end_fits(number).items():
        kept = dict(store.predictions(number, range(seed, seed + 1))) if only_scores else {}
        found[Fit(cell.source, cell.n, seed, cell.method, kept.get(seed))] = row
    return found


def _explain(
    changed: Iterable[Fit],
    today: dict[Fit, Record],
    plan: Plan,
    run: Run,
    note: Callable[[str], None],
) -> None:
    """Say why rows are not reused. A second rerun tells a change from chance."""
    by_method: dict[int, list[Fit]] = {}
    for fit in changed:
        if fit.method != CLASS_SHARES:
            by_method.setdefault(fit.method, []).append(fit)
    again = run([fits[0] for fits in by_method.values()])
    for method, fits in by_method.items():
        label = plan.job.methods[method].label
        where = listing(dict.fromkeys(plan.job.sources[fit.source].label for fit in fits), 3)
        first, second = today[fits[0]].fit, again[fits[0]].fit
        if first and second and not same_fit(first, second):
            note(
                f"{label} on {where} does not repeat itself, so its stored fits cannot be checked "
                f"and are run again. Seed it from random_state, or reuse them with --trust {label}"
            )
        else:
            note(f"{label} on {where} no longer gives its stored results, so it is run again")
