"""``heatlens methods``."""

import argparse
import math
import shutil
import textwrap
from collections.abc import Mapping
from typing import Any

from heatlens.cli.learning import load_training
from heatlens.errors import unknown

_BORROWED = ("n_neighbors", "metric")  # names from scikit-learn that knn also takes


def add_commands(commands: Any) -> None:
    """Add the command."""
    summary = "list the methods, or one method's settings"
    parser = commands.add_parser("methods", help=summary, description=f"{summary.capitalize()}.")
    parser.add_argument("name", nargs="?", metavar="NAME", help="a method, or a descriptor of images")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    load_training()
    from heatlens.learn.settings import listed_name

    if arguments.name:
        _describe(listed_name(arguments.name))
    else:
        _list()


def _list() -> None:
    from heatlens.features.images import DESCRIPTORS
    from heatlens.learn import CLUSTERERS, METHODS
    from heatlens.learn.pipelines import REDUCERS, SCALINGS
    from heatlens.training.kinds import DETECTORS

    sections = {
        "For train and compare (--method)": {n: f"{', '.join(m.tasks):<19}{_marked(m)}" for n, m in METHODS.items()},
        "For cluster (--method)": {name: each.summary for name, each in CLUSTERERS.items()},
        "For train with --boxes (--method)": DETECTORS,
        "To describe images (--features)": {name: _marked(each) for name, each in DESCRIPTORS.items()},
    }
    for title, entries in sections.items():
        print(title, *(f"  {name:<21}{text}" for name, text in entries.items()), "", sep="\n")
    print(f"Before any method:  --set scale={'|'.join(SCALINGS)}")
    print(f"                    --set reduce={'|'.join(REDUCERS)} --set components=N")
    print('For what needs deep:  pip install "heatlens[deep]"  (reduce=stacked-autoencoder does too)')
    print("For a method's own settings:  heatlens methods NAME")


def _describe(name: str) -> None:
    from heatlens.features.images import DESCRIPTORS, descriptor
    from heatlens.learn import CLUSTERERS, METHODS, Recipe
    from heatlens.training.kinds import DETECTORS

    if name in METHODS:
        method = METHODS[name]
        print(f"{name}: {_marked(method)}")
        for task in method.tasks:
            if make := getattr(method, task):
                _show(f"To {task}", _defaults(make(), method.aliases))
        _show("Built on", dict([method.members]) if method.members else {})
        _show("Searched", method.space(1000, 2))
        _show("Learns from at most", {"samples": most} if (most := Recipe(name).sampled_to) < math.inf else {})
    elif name in CLUSTERERS:
        print(f"{name}: {CLUSTERERS[name].summary}")
        _show("Settings", _defaults(CLUSTERERS[name].make(), CLUSTERERS[name].aliases) | {"k": "auto"})
    elif name in DETECTORS:
        print(f"{name}: {DETECTORS[name]}")
    elif name not in DESCRIPTORS:
        raise unknown("method", name, [*METHODS, *CLUSTERERS, *DETECTORS, *DESCRIPTORS])
    if name in DESCRIPTORS:
        print(f"--features {name}: {_marked(DESCRIPTORS[name])}")
        _show("Settings", {f"{name}.{key}": value for key, value in descriptor(name).get_params().items()})


def _marked(entry: Any) -> str:
    return entry.summary + (f" [needs {entry.extra}]" if entry.extra else "")


def _defaults(estimator: Any, aliases: Mapping[str, str]) -> dict[str, Any]:
    """Each setting's default, under the name that the manual uses."""
    from heatlens.learn.settings import open_settings

    names, values = open_settings(estimator, aliases), estimator.get_params()
    plain = {own: key for key, own in names.items() if key == own or key not in _BORROWED}
    return {plain[own]: values[own] for own in dict.fromkeys([*aliases.values(), *names.values()])}


def _show(label: str, settings: Mapping[str, Any]) -> None:
    from heatlens.learn.settings import written

    if settings:
        line, width = f"{label}: {written(settings)}", min(shutil.get_terminal_size().columns, 120)
        print(textwrap.fill(line, width, subsequent_indent="  ", break_on_hyphens=False))
