"""The core works without the extra, and says what to install. These tests need no PyTorch."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from heatlens.learn import METHODS

INSTALL = 'pip install "heatlens[deep]"'
NETWORKS = ("cnn", "rnn", "unet", "autoencoder", "stacked-autoencoder", "pretrained")


@pytest.fixture
def bare(monkeypatch, tmp_path):
    """An installation without the extra, in a folder with a table and some images."""
    for name in ("torch", "safetensors", "transformers"):
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    rows = [f"{random.normal() + 5 * (row % 2):.3f},{random.normal():.3f},{'ab'[row % 2]}" for row in range(30)]
    Path("t.csv").write_text("\n".join(["x,y,kind", *rows]))
    for name in "ab":
        Path("images", name).mkdir(parents=True)
        Image.new("L", (20, 20)).save(f"images/{name}/1.png")


@pytest.mark.parametrize(
    "words",
    [
        "t.csv --target kind --method cnn",
        "t.csv --target kind --method rnn",
        "t.csv --method autoencoder",
        "t.csv --target kind --method knn --set reduce=stacked-autoencoder",
        "simulated --method unet",
        "images --method pretrained",
        "images --features pretrained",
    ],
)
def test_training_says_what_to_install(bare, cli, words):
    result = cli("train", *words.split(), "--out", "m.model")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert INSTALL in result.err
    assert not Path("m.model").exists()


@pytest.mark.parametrize("name", ["networks-1.model", "unet-1.model"])
def test_opening_a_network_says_what_to_install(bare, cli, name):
    result = cli("predict", Path(__file__).with_name(name), "t.csv", "--out", "p.csv")
    assert result.status == 2
    assert INSTALL in result.err


def test_methods_marks_what_needs_the_extra(bare, cli):
    lines = [line for line in cli("methods").out.splitlines() if line and line.split()[0] in METHODS]
    assert {line.split()[0] for line in lines if "[needs deep]" in line} == set(NETWORKS)
    for name in NETWORKS:
        assert "[needs deep]" in cli("methods", name).out


def test_learning_loads_no_pytorch_until_a_network_is_used():
    code = "import sys, heatlens.training; sys.exit(bool({'torch', 'transformers'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
