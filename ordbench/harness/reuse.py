"""Finds each cell's place in the store, by rerunning a stored replicate where its key is not proof.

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
Candidates = dict[int, tuple[int, FitRow] | None]  # stored cells, with the first fit of each


def find_slots(
    cells: Iterable[Cell], plan: Plan, store: Store, run: Run, note: Callable[[str], None]
) -> dict[Cell, Slot]:
    """Give each cell the stored rows that still hold, or a new and empty place."""
    own_metrics = all(each.built_in or each.name in plan.study.trust for each in plan.job.metrics)
    stored: dict[Cell, Candidates] = {}
    reruns: dict[tuple[Cell, int], Fit] = {}
    for cell in cells:
        stored[cell] = {
            each: store.first_fit(each) for each in store.cells_with(plan.keys.of(cell))
        }
        own_fit = plan.job.built_in(cell.source, cell.method)
        for number, first in stored[cell].items():
            if first and not plan.trusted(cell) and not (own_fit and own_metrics):
                seeds = range(first[0], first[0] + 1)
                answers = dict(store.predictions(number, seeds)).get(first[0]) if own_fit else None
                reruns[cell, number] = Fit(cell.source, cell.n, first[0], cell.method, answers)
    today = run(list(dict.fromkeys(reruns.values())))

    slots: dict[Cell, Slot] = {}
    changed: dict[Cell, Fit] = {}
    for cell, candidates in stored.items():
        for number, first in candidates.items():
            rerun, check = reruns.get((cell, number)), None
            if rerun is not None and first is not None:
                record = today[rerun]
                if record.fit is not None and not same_fit(first[1], record.fit):
                    changed.setdefault(cell, rerun)
                    continue
                check = None if record.scores is None else (rerun.seed, record.scores)
            slots[cell] = Slot(number, find_scoring(store, number, plan.keys.metrics, check))
            changed.pop(cell, None)
            break
        else:
            number = store.new_cell(plan.keys.of(cell))
            slots[cell] = Slot(number, store.new_scoring(number, plan.keys.metrics))
    _explain(changed.values(), today, plan, run, note)
    return slots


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
