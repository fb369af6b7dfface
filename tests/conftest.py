import importlib.metadata
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

from ordbench.cli import main


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Work in an empty folder, blind to whatever plugins are installed here."""
    real = importlib.metadata.entry_points

    def entry_points(**query):
        points = real(**query)
        if query.get("group") != "ordbench":
            return points
        return [each for each in points if each.dist.locate_file("").is_relative_to(tmp_path)]

    monkeypatch.setattr(importlib.metadata, "entry_points", entry_points)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    yield
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__") if hasattr(module, "__dict__") else "").startswith(
            str(tmp_path)
        ):
            del sys.modules[name]


@pytest.fixture
def write():
    def write(name, text):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        importlib.invalidate_caches()
        return path

    return write


@pytest.fixture
def cli():
    """Run a command in this process, and check its exit status."""

    def cli(*arguments, status=0):
        result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return cli


@pytest.fixture
def spawn():
    """Start a command as a process of its own."""
    started = []

    def spawn(*arguments, **options):
        process = subprocess.Popen(
            [sys.executable, "-m", "ordbench", *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # a console of its own
            env=os.environ | {"ORDBENCH_TEST_MARK": os.getcwd()},
            **options,
        )
        started.append(process)
        return process

    yield spawn
    for process in started:
        with process:
            process.kill()
