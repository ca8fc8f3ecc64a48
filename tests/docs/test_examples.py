"""Every example in the manual and the README is run: a page's blocks in order, in one empty folder.

| Block           | Is |
| python          | Run. A page's blocks share their names |
| sh, console     | Run, a line at a time. After ``<!-- exit N -->``, each must end with that status |
| toml, csv, json | Read by the reader that it is for. A pyproject.toml's entry points are installed |
| text            | Output or a diagram |

A block after a line that ends in "`NAME`:" is also saved as NAME.
conftest.py has the stand-ins for the files that they name.
"""

import ast
import configparser
import importlib
import json
import re
import shlex
import textwrap
import tomllib
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import heatlens
from heatlens.cli import make_parser
from heatlens.io.tables import read_table
from heatlens.simulation import read_scene

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"(?:`(?P<name>[^`\n]+)`:\n\n|<!-- exit (?P<status>\d) -->\n\n)?^ *```(?P<kind>\w*)\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)
SHELL = ("sh", "console")
VERDICTS = (0, 3, 4)

# These commands go through the real argument parser, and no further.
PARSED_ONLY = {
    r"^heatlens view": "it opens a window; tests/viewer works one",
    r"--scheduler": "it needs a cluster",
    r"--method pretrained|--features pretrained": "it downloads a backbone",
    r"^heatlens train simulated": "it takes minutes",
    r"--offset 0 0": "it needs views of that size",
}
# These run with more options at their end, to be quick.
SHORTENED = {
    r"^heatlens (train|compare)": "--folds 2",
    r"--method (unet|cnn|rnn|\S*autoencoder)": "--set epochs=1",
    r"^heatlens simulate.*--plates": "--plates 2",
    r"^heatlens pod --scene": "--plates 1 --workers 1",
    r"--watch": "--settle-s 0.1 --idle-s 0.5",
}
# These programs are not Heatlens. The files, folders and extras that such a line names must be in the repository.
OTHER_PROGRAMS = r"(\S*python3?|pip|source|apt-get|xvfb-run|dask|mkdocs|\.ci/run)( |$)"
NEEDS = {r"--method (unet|cnn|rnn|\S*autoencoder)|gfrp\.model": "torch"}
# The names that an example leaves to its reader.
GIVEN = {
    "x": np.random.default_rng(0).normal(size=(40, 3)) + np.arange(40)[:, None] % 2,
    "y": np.arange(40) % 2,
    "plate": np.arange(40) // 10,
    "new_x": np.zeros((2, 3)),
}


def blocks(page):
    return list(BLOCK.finditer(page.read_text(encoding="utf-8")))


def commands(block):
    """Return the words of each command in a block."""
    lines = re.split(r"\n|&&", block["code"].replace("\\\n", " ")) if block["kind"] in SHELL else ()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def check_other_program(line):
    assert re.match(OTHER_PROGRAMS, line), f"what runs this? {line}"
    assert "heatlens[" not in line, f"Heatlens is installed from its folder: {line}"
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for names in re.findall(r"\.\[(.+?)\]", line):
        assert set(names.split(",")) <= set(extras), line
    for path in re.findall(r"\b(?:benchmarks|examples|tests|docs)/\S+", line):
        assert (ROOT / path).exists(), line


def run_command(words, statuses, page, provide, cli):
    if words[0].startswith("--"):  # options alone, which are for train
        words = ["heatlens", "train", "readings.csv", "--target", "gas", "--out", "gas.model", "--no-report", *words]
    program, *arguments = words
    line = " ".join([Path(program).name if program.endswith("heatlens") else program, *arguments])
    if not line.startswith("heatlens "):
        return check_other_program(line)
    make_parser().parse_args(arguments)
    if any(re.search(pattern, line) for pattern in PARSED_ONLY):
        return None
    for pattern, module in NEEDS.items():
        if re.search(pattern, line) and not find_spec(module):
            pytest.skip(f"the rest of the page needs {module}")
    inputs = (word.split("=")[-1] for before, word in zip(words, arguments, strict=False) if before != "--out")
    provide(page.name, inputs)
    more = [word for pattern, options in SHORTENED.items() if re.search(pattern, line) for word in options.split()]
    done = cli(*arguments, *more)
    assert done.status in statuses, f"{line}\n{done.out}{done.err}"
    return None


def run_python(code, names, page, provide):
    tree = ast.parse(code)
    provide(page.name, (node.value for node in ast.walk(tree) if isinstance(getattr(node, "value", None), str)))
    exec(compile(tree, f"an example in {page.name}", "exec"), names)


def read_file(kind, code, path):
    if kind == "json":
        return json.loads(code)
    if kind == "csv":
        return read_table(path).names
    tables = tomllib.loads(code)
    if "project" in tables:
        return install(tables["project"])
    return read_scene(path) if "plate" in tables else read_procedure(path, tables)


def install(project):
    """Leave in the working folder, which is on the path, what pip would for a project's entry points."""
    (folder := Path(f"{project['name'].replace('-', '_')}-{project['version']}.dist-info")).mkdir()
    (folder / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    (points := configparser.ConfigParser()).read_dict(project["entry-points"])
    with (folder / "entry_points.txt").open("w") as file:
        points.write(file)
    importlib.invalidate_caches()
    return points.sections()


def read_procedure(path, tables):
    if "setup" not in tables:  # a part of one
        path.write_text(f"setup = {{pixel_mm = 1}}\n{path.read_text(encoding='utf-8')}", encoding="utf-8")
    return heatlens.load_procedure(path)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page, provide, cli):
    names = {"__name__": "__main__", **GIVEN}
    for block in blocks(page):
        kind, name, code = block["kind"], block["name"], textwrap.dedent(block["code"])
        file = Path(name if name and name.endswith({"python": ".py"}.get(kind, f".{kind}")) else f"example.{kind}")
        file.write_text(code, encoding="utf-8")
        if kind == "python":
            run_python(code, names, page, provide)
        elif kind in SHELL:
            for words in commands(block):
                run_command(words, [int(block["status"])] if block["status"] else VERDICTS, page, provide, cli)
        elif kind in ("toml", "csv", "json"):
            assert read_file(kind, code, file)
        else:
            assert kind == "text", f"say what language this block is in:\n{code}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_stands_outside_a_fence(page):
    assert not re.findall(r"\n\n {4,}(?:heatlens|import) .*", BLOCK.sub("", page.read_text(encoding="utf-8")))


def test_each_exception_is_still_needed():
    text = "\n".join(" ".join(words) for page in PAGES for block in blocks(page) for words in commands(block))
    assert [pattern for pattern in PARSED_ONLY if not re.search(pattern, text, re.M)] == []


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: heatlens\.(\S+)", (ROOT / "docs/reference.md").read_text(encoding="utf-8"), re.M)
    assert set(heatlens.__all__) - {"__version__", *listed} == set()
