import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from heatlens.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data, which is not part of the repository."""
    if "HEATLENS_TEST_DATA" not in os.environ:
        pytest.skip("HEATLENS_TEST_DATA is not set")
    return Path(os.environ["HEATLENS_TEST_DATA"])


@pytest.fixture
def cli(capsys):
    """Run the command line in this process, and return its exit status, output and errors."""

    def run(*words):
        status = main([str(word) for word in words])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
