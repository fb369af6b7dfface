"""Takes a study from its settings to its results: plan, fit, analyse, report."""

import functools
from collections.abc import Callable
from pathlib import Path

from ordbench.harness.planning.dependencies import own_code
from ordbench.harness.planning.planner import make_plan
from ordbench.harness.session import Session, open_session
from ordbench.harness.storage.files import OwnFiles
from ordbench.harness.study.plan import Plan, digest
from ordbench.harness.study.settings import Study
from ordbench.harness.study.study_file import RESOLVED, study_text
from ordbench.report.progress import Progress
from ordbench.results import PAGE, Results
from ordbench.stored import StoredStudy


def run_study(study: Study) -> Results:
    with Progress() as progress:
        plan = make_plan(study, progress.note)
        begin = functools.cache(lambda: _replace_files(plan, {}, progress.note))
        with open_session(plan, progress, begin) as session:
            session.fill(plan.cells)
            stored = session.load()
            if study.until_mcse or study.power:
                from ordbench.analysis.steering import requests

                while session.extend(requests(stored)):
                    stored = session.load()
            progress.finish()
            if not study.no_html and _measure_importance(session, stored):
                stored = session.load()
            if study.out is not None:
                _report(plan, study.out, session, stored, progress.note)
    return Results(stored, study.out, plan.job)


def _measure_importance(session: Session, stored: StoredStudy) -> bool:
    """Find which columns matter to each table's suggested method. Say if any has one."""
    from ordbench.analysis.conclusions import suggested

    measured = False
    for label, dataset in stored.datasets.items():
        if dataset.real and (method := suggested(stored, label)):
            n = max(cell.n for cell in stored.cells if cell.dataset == label and cell.n_classes)
            session.measure_importance(label, method, n)
            measured = True
    return measured


def _report(
    plan: Plan, folder: Path, session: Session, stored: StoredStudy, note: Callable[[str], None]
) -> None:
    """Write the page and its figures, unless those in the folder already show these results."""
    stamp = digest(session.stamp(), own_code("*.py", ()), own_code("*.jinja", ()))
    if plan.study.no_html:
        _replace_files(plan, {}, note)
    elif held := OwnFiles(folder).hold(stamp):
        note(f"Nothing has changed, so {next(p for p in held if p.suffix == '.html')} is kept")
    else:
        from ordbench.report import page

        note(f"Wrote {_replace_files(plan, page.files(stored), note, stamp)[PAGE]}")


def _replace_files(
    plan: Plan, report: dict[str, bytes], note: Callable[[str], None], stamp: str = ""
) -> dict[str, Path]:
    """Write the study file and any report, so that no older report stands beside them."""
    if plan.study.out is None:
        return {}
    files = OwnFiles(plan.study.out)
    files.remove_report()
    paths = files.write(report | {RESOLVED: study_text(plan.settings).encode()}, stamp)
    for name, path in paths.items():
        if path != (usual := plan.study.out / name):
            note(f"{usual} is not as ordbench wrote it, so it is left alone; see {path.name}")
    return paths
