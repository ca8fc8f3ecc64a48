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


@pytest.fixture(scope="session")
def film():
    """Return a function that films a thick, sound plate from its closed form: float64 frames, and their times."""
    import numpy as np

    def make(count=120, shape=(40, 48), fps=10.0, start=0.93, pulse=0.0, noise=0.02, seed=0, times=None):
        rng = np.random.default_rng(seed)
        times = np.arange(count) / fps if times is None else times
        age = np.maximum(times - start, 0)
        if pulse:
            curve = 2 * (np.sqrt(age) - np.sqrt(np.maximum(age - pulse, 0))) / pulse
        else:
            curve = np.where(age > 0, 1 / np.sqrt(age + (age == 0)), 0)
        y, x = np.mgrid[: shape[0], : shape[1]]
        lamps = 8 * (1 + 0.2 * np.cos(np.pi * (x + 0.5) / shape[1]) * np.cos(np.pi * (y + 0.5) / shape[0]))
        cold = 20 + 0.1 * rng.standard_normal(shape)
        return cold + curve[:, None, None] * lamps + noise * rng.standard_normal((len(times), *shape)), times

    return make
