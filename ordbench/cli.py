"""The command line. Each command imports what it needs, so that --help is instant."""

import atexit
import functools
import gc
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ordbench import __version__
from ordbench.data.options import TableOptions
from ordbench.exceptions import Skip, UsageError
from ordbench.options import options_of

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
    if len(set(values)) > 1:
        raise UsageError(f"--{option.name} is given twice; to vary it by table, use a study file")
    return values[0] if values else None


# By default click keeps the last of a repeated option, and drops the rest without a word.
listed = functools.partial(click.option, multiple=True, callback=_joined)
single = functools.partial(click.option, multiple=True, callback=_only)


def flags_of(settings: type) -> Decorator:
    """Give a command the flags that a dataclass declares."""
    callbacks = {"refused": _only, "joined": _joined, "listed": None}
    return options(
        *(
            click.option(
                f"--{name.replace('_', '-')}",
                help=each.help,
                **(
                    {"metavar": each.metavar, "multiple": True, "callback": callbacks[each.repeats]}
                    if each.metavar
                    else {"is_flag": True}
                ),
            )
            for name, each in options_of(settings).items()
            if each.help
        )
    )


plugin_options = options(
    click.option(
        "--plugins",
        multiple=True,
        metavar="SPEC",
        help='"all", or comma-separated names or module:Class, with any parameters in brackets: '
        '"ovr[alpha=1],latent[n_features=[2,20]]".',
    ),
    click.option("--load", multiple=True, metavar="FILE.py", help="Load plugins from a file."),
)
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
            from ordbench.text import printable

            click.echo(f"Error: {printable(error)}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("\nStopped. Finished fits are kept: the same command resumes.", err=True)
            ctx.exit(130)


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="ordbench")
def main() -> None:
    """Benchmark ordinal classifiers on simulated and real data."""


def console() -> None:
    """Run the command line as a process of its own."""
    # Collecting garbage among the libraries' objects is a quarter of start-up and exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    main()


@main.command()
@click.argument("study", required=False, metavar="[STUDY.toml]", type=Path)
@plugin_options
@listed("--sizes", metavar="N,N", help="Training rows [200,1000,5000; a table whole].")
@click.option("--seeds", metavar="N", help="Run replicates 0 to N-1 [30].")
@click.option("--test-size", metavar="N", help="Simulated test rows [2000].")
@click.option("--data", multiple=True, metavar="FILE", help="A CSV, TSV, Excel or Parquet table.")
@flags_of(TableOptions)
@click.option("--jobs", metavar="N", help="Worker processes [all available cores].")
@click.option("--timeout", type=float, metavar="SECONDS", help="The limit for one fit [1800].")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this dask.distributed scheduler.")
@click.option("--out", metavar="DIR", help="Store and resume results here [ordbench-results].")
@click.option("--no-html", is_flag=True, help="Do not write report.html and its figures.")
def run(study: Path | None, **flags: Any) -> None:
    """Run methods across data, sizes and seeds, and print who wins.

    Flags override the study file. The exit status is 1 if a fit ended in an error, a
    timeout or a crash, and 2 if the study could not start.
    """
    from ordbench import running
    from ordbench.harness.study_file import read_study_file

    settings = {
        key: value for key, value in flags.items() if value is not False and value not in (None, ())
    }
    if study is not None:
        settings = read_study_file(study, settings)
    results = running.run(**{"out": DEFAULT_OUT} | settings)
    click.echo(results, nl=False)
    sys.exit(0 if results.ok else 1)


@main.command()
@stored_options
@click.option("--metric", metavar="NAME", help="Only this metric.")
@click.option(
    "--table",
    metavar="NAME",
    help="fits, scores, comparison, ranks, confusion, outcomes, estimates, recovery or direction.",
)
@click.option(
    "--format",
    "form",
    default="table",
    type=click.Choice(["table", "csv", "markdown", "latex", "html"]),
    help="CSV keeps full precision; the others round to the Monte Carlo error.",
)
@click.option("--study", type=int, metavar="K", help="The folder's K-th run [the latest].")
def report(folder: Path, table: str | None, form: str, study: int | None, **only: Any) -> None:
    """Print a stored study's tables, or with --format html its whole report."""
    from ordbench.report.export import export
    from ordbench.results import read_results

    only = {key: value for key, value in only.items() if value is not None}
    click.echo(export(read_results(folder, study), table, form, only), nl=False)


@main.command()
@stored_options
@click.option("--seed", type=int, help="Only this replicate.")
@click.option("--pdb", "debug", is_flag=True, help="Open the debugger on an exception.")
def replay(folder: Path, debug: bool, **only: Any) -> None:
    """Run one fit again in the foreground: the first failed one that matches, else the first."""
    from ordbench.harness.job import FAILED
    from ordbench.harness.replay import replay
    from ordbench.report.export import narrowed
    from ordbench.results import read_results
    from ordbench.text import printable

    fits = narrowed(
        read_results(folder).table("fits"), {k: v for k, v in only.items() if v is not None}
    )
    if fits.empty:
        raise UsageError("no stored fit matches")
    fit = fits.iloc[fits.status.isin(FAILED).argmax()]
    what = f"{fit.method} on {fit.dataset}, n={fit.n}, seed {fit.seed}"
    click.echo(printable(f"Replaying {what}, stored as {fit.status}"), err=True)
    try:
        scores = replay(folder, fit.dataset, fit.method, int(fit.n), int(fit.seed))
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
        click.echo(f"{name:24}{value!r}")


@main.command("list")
@plugin_options
def list_plugins(plugins: tuple[str, ...], load: tuple[str, ...]) -> None:
    """Show the methods, generators, data sets and metrics, with their parameters."""
    from ordbench.catalogue import catalogue

    click.echo(catalogue(list(plugins), list(load)), nl=False)


@main.command()
@plugin_options
def check(plugins: tuple[str, ...], load: tuple[str, ...]) -> None:
    """Test plugins against their contract: those named, else those loaded, else all."""
    from ordbench.testing import outcomes
    from ordbench.text import printable

    counts = dict.fromkeys(("passed", "failed", "skipped"), 0)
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
