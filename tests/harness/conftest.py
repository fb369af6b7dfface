import re

import pytest

import ordbench


@pytest.fixture
def ran(capsys):
    """Run into one folder, and count the fits that were not reused."""

    def ran(**settings):
        capsys.readouterr()
        defaults = {"plugins": "ovr", "sizes": [80], "seeds": 3, "test_size": 50, "jobs": 1}
        ran.results = ordbench.run(**defaults | {"out": "out", "no_html": True} | settings)
        ran.notes = capsys.readouterr().err
        return int(re.search(r"Ran (\d+) fits", ran.notes)[1])

    return ran
