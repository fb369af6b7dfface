"""`ordbench.run`: a study from its settings to its results."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ordbench.harness.processes import start_server
from ordbench.harness.study import make_study
from ordbench.harness.study_file import read_study_file

if TYPE_CHECKING:
    from ordbench.results import Results


def run(study: str | os.PathLike[str] | None = None, /, **settings: Any) -> "Results":
    """Run methods across data, sizes and seeds.

    Parameters
    ----------
    study : path, optional
        A study file, whose settings the keywords override.
    **settings
        The long options of `ordbench run`, with lists for lists. `plugins` may also hold
        estimators, `Method`, `Generator`, `Dataset` and `Metric` values, or a dict of
        them by name. `data` may be a DataFrame. Without `out`, nothing is stored.

    Examples
    --------
    >>> import ordbench
    >>> results = ordbench.run(plugins=["ovr", "newton-logistic"], sizes=[200], seeds=5)
    >>> results.table("fits").shape[0]
    10
    """
    checked = make_study(settings if study is None else read_study_file(Path(study), settings))
    start_server()  # first, so that its imports run beside those below

    from ordbench.harness.conduct import conduct
    from ordbench.report.progress import Progress
    from ordbench.report.stored import load_study
    from ordbench.results import Results, remove_report

    with Progress() as progress, conduct(checked, progress, remove_report) as store:
        progress.finish()
        results = Results(load_study(store), checked.out)
        if checked.out is not None and not checked.no_html:
            progress.note(f"Wrote {results.save_report(checked.out)}")
    return results
