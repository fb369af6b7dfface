"""`ordbench.run`. Importing this is cheap, so that the fork server can start at once."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ordbench.harness.execution.processes import start_server
from ordbench.harness.preload import PRELOAD
from ordbench.harness.study.settings import make_study
from ordbench.harness.study.study_file import read_study_file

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
    start_server(PRELOAD)  # first, so that its imports run beside this process's

    from ordbench.workflow import run_study

    return run_study(checked)
