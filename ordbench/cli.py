"""The command line. Each command imports what it needs, so that --help is instant."""

import atexit
import contextlib
import gc
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

import ordbench
from ordbench.data.options import NEW_ROWS_OPTIONS, TableOptions
from ordbench.exceptions import Skip, UsageError
from ordbench.harness.study.settings import TABLE, Study, make_study
from ordbench.harness.study.study_file import read_study_file
from ordbench.options import Option, options_of
from ordbench.text import printable, write_utf8

DEFAULT_OUT = Path("ordbench-results")
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def options(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _joined(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
    return ",".join(values) if values else None


def _only(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
    # Two targets or two orders would be meant for two tables. Elsewhere the last value stands.
    if len(set(values)) > 1 and option.name in TABLE:
        raise UsageError(f"{option.opts[0]} is given twice; to vary it by table, use a study file")
    return values[-1] if values else None


def flags(settings: type, *names: str) -> Decorator:
    """Give a command the flags that a dataclass declares: those named, or all."""

    def flag(name: str, declared: Option) -> Decorator:
        callback = {"single": _only, "joined": _joined, "listed": None}[declared.repeats]
        value = {"metavar": declared.metavar, "multiple": True, "callback": callback}
        shape: dict[str, Any] = value if declared.metavar else {"is_flag": True}
        return click.option(f"--{name.replace('_', '-')}", help=declared.help, **shape)

    shown = {name: each for name, each in options_of(settings).items() if each.help}
    return options(*(flag(name, shown[name]) for name in names or shown))


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Keep the options that the user typed."""
    return {k: v for k, v in values.items() if v is not False and v is not None and v != ()}


def note(text: str) -> None:
    click.echo("\n".join(map(printable, text.split("\n"))), err=True)


@contextlib.contextmanager
def warnings_as_notes() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *where: note(f"Warning: {message}")
        yield


plugin_options = flags(Study, "plugins", "load")
stored_options = options(
    click.argument("folder", metavar="[DIR]", default=DEFAULT_OUT, type=Path),
    click.option("--dataset", metavar="NAME", help="Only this data set."),
    click.option("--method", metavar="NAME", help="Only this method."),
    click.option("--n", "--size", "n", type=int, help="Only this training size."),
)


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UsageError as error:
            click.echo(f"Error: {printable(error)}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("\nStopped. Finished fits are kept: the same command resumes.", err=True)
            ctx.exit(130)


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(ordbench.__version__, prog_name="ordbench")
def main() -> None:
    """Benchmark ordinal classifiers on simulated and real data."""


def start_server() -> None:
    """Let the workers' imports run beside this process's."""
    from ordbench.harness import preload
    from ordbench.harness.execution import processes

    processes.start_server(preload.PRELOAD)


def console() -> None:
    """Run the command line as a process of its own."""
    # Collecting garbage among the libraries' objects is a quarter of start-up and exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    write_utf8()
    main(windows_expand_args=False)  # or click would replace `--missing ?` with files' names


@main.command()
@click.argument("study", required=False, metavar="[STUDY.toml]", type=Path)
@flags(Study)
@flags(TableOptions)
def run(study: Path | None, **values: Any) -> None:
    """Run methods across data, sizes and seeds, and print who wins.

    Flags override the study file. The exit status is 1 if a fit ended in an error, a
    timeout or a crash, and 2 if the study could not start.
    """
    settings = given(values) if study is None else read_study_file(study, given(values))
    results = ordbench.run(**{"out": DEFAULT_OUT} | settings)
    click.echo(results, nl=False)
    sys.exit(0 if results.ok else 1)


@main.command()
@stored_options
@click.option("--metric", metavar="NAME", help="Only this metric; without --table, decide on it.")
@click.option("--parameter", metavar="NAME", help="Only this parameter, estimand or feature.")
@click.option("--table", metavar="NAME", help="One table, such as scores; the summary lists them.")
@click.option(
    "--format",
    "form",
    default="table",
    type=click.Choice(["table", "csv", "markdown", "latex", "html"]),
    help="CSV keeps full precision; the others round to the standard error.",
)
@click.option("--study", type=int, metavar="K", help="The folder's K-th run [the latest].")
def report(folder: Path, table: str | None, form: str, study: int | None, **only: Any) -> None:
    """Print a stored study's tables, or with --format html its whole report."""
    from ordbench.report.export import export
    from ordbench.results import read_results

    click.echo(export(read_results(folder, study), table, form, given(only)), nl=False)


@main.command()
@stored_options
@click.option("--seed", type=int, help="Only this replicate.")
@click.option("--pdb", "debug", is_flag=True, help="Open the debugger on an exception.")
def replay(folder: Path, debug: bool, **only: Any) -> None:
    """Run one fit again in the foreground: the first failed one that matches, else the first."""
    start_server()
    from ordbench.harness import refit
    from ordbench.report.export import narrowed
    from ordbench.results import read_results
    from ordbench.status import FAILED

    results = read_results(folder)
    fits = narrowed(results.table("fits"), given(only))
    if fits.empty:
        raise UsageError("no stored fit matches")
    fit = fits.iloc[fits.status.isin(FAILED).argmax()]
    what = f"{fit.method} on {fit.dataset}, n={fit.n}, seed {fit.seed}"
    click.echo(printable(f"Replaying {what}, stored as {fit.status}"), err=True)
    with warnings_as_notes():
        job = refit.job_of(results.study, folder, fit.dataset, fit.method)
    try:
        scores = refit.replay(job, fit.dataset, fit.method, int(fit.n), int(fit.seed))
    except Skip as reason:
        click.echo(printable(f"skipped: {reason}"))
        return
    except Exception as error:
        if debug and not isinstance(error, UsageError):
            import pdb
            import traceback

            traceback.print_exc()
            pdb.post_mortem()
        raise
    for name, value in scores.items():
        click.echo(printable(f"{name:24}{value!r}"))
    if any(abs(value - fit.get(name, value)) > 1e-9 for name, value in scores.items()):
        note("Warning: these are not the stored scores, so something behind the fit has changed")


@main.command()
@click.argument("folder", metavar="[DIR]", default=DEFAULT_OUT, type=Path)
@click.option("--data", "new", required=True, type=Path, metavar="FILE", help="The new rows.")
@click.option("--method", metavar="NAME", help="One of the study's methods [the suggested one].")
@click.option("--dataset", metavar="NAME", help="The table to fit, if the study has several.")
@flags(TableOptions, *NEW_ROWS_OPTIONS)
def predict(folder: Path, new: Path, method: str | None, dataset: str | None, **said: Any) -> None:
    """Refit a method on all the rows of the study's table, and predict new rows as CSV."""
    start_server()
    from ordbench.report.formats import as_csv
    from ordbench.results import read_results

    if not new.exists():  # said before the fit, which may be long
        raise UsageError(f"there is no file {new}")
    with warnings_as_notes(), contextlib.redirect_stdout(sys.stderr):
        model = read_results(folder).fit(method, dataset)
        rule = ", and predicting the median class" if model.decision == "median" else ""
        note(f"Using {model.method}, refitted on all rows{rule}")
        try:
            table = model.predict_table(new, **given(said))
        except UsageError as error:
            raise UsageError(f"{new}: {error}") from None
    click.echo(as_csv(table), nl=False)


@main.command("list")
@plugin_options
def list_plugins(plugins: tuple[str, ...], load: tuple[str, ...]) -> None:
    """Show the methods, generators, data sets and metrics, with their parameters."""
    from ordbench.catalogue import catalogue

    click.echo(catalogue(make_study({"plugins": plugins, "load": load}), note), nl=False)


@main.command()
@plugin_options
def check(plugins: tuple[str, ...], load: tuple[str, ...]) -> None:
    """Test plugins against their contract: those named, else those loaded, else all."""
    from ordbench.testing import outcomes

    counts = dict.fromkeys(("passed", "warned", "failed", "skipped"), 0)
    for label, results in outcomes(list(plugins), list(load)):
        failed = any(each.verdict == "failed" for each in results)
        passed = [each.check for each in results if each.verdict == "passed"]
        click.echo(printable(f"{'FAIL' if failed else 'ok  '} {label}: {', '.join(passed)}"))
        for each in results:
            counts[each.verdict] += 1
            if each.verdict != "passed":
                click.echo(printable(f"       {each.check} {each.verdict}: {each.reason}"))
    click.echo("Checks: " + ", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    sys.exit(1 if counts["failed"] else 0)


@main.command()
@click.argument("name")
def new(name: str) -> None:
    """Write an installable plugin package in the folder NAME, with a working method."""
    from ordbench.scaffold import write_package

    method = write_package(Path(name))
    folder = name if Path(name).is_absolute() else f"./{name}"
    click.echo(
        f"Wrote {folder}. Next:\n  pip install -e {folder}\n  ordbench check --plugins {method}\n"
        f"  ordbench run --plugins {method},newton-logistic"
    )
