"""The commands train, compare, cluster, predict and methods."""

import argparse
import shutil
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from heatlens.cli import boxes
from heatlens.cli.teaching_recordings import add_recording_options, learned_from, recording_options
from heatlens.errors import InputError, unknown
from heatlens.output import require_replaceable

MOST_RULES_PRINTED = 40


def add_commands(commands: Any) -> None:
    """Add this module's commands."""
    train = _command(commands, "train", _train, "learn to predict a column, and score it on held-out rows")
    train.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the model file to write")
    train.add_argument("--method", default="auto", metavar="NAME", help="see 'heatlens methods' (default: auto)")
    train.add_argument("--test", type=Path, metavar="DATA", help="also score the finished model on this table")
    train.add_argument("--boxes", type=Path, metavar="PATH", help="learn to find what these VOC or COCO boxes mark")
    train.add_argument("--report", type=Path, metavar="FILE", help="where the report goes (default: MODEL.html)")
    train.add_argument("--no-report", action="store_true", help="write no report")
    _add_learning_options(train)

    compare = _command(commands, "compare", _compare, "rank methods on the same held-out rows")
    compare.add_argument("--out", type=Path, metavar="DIR", help="a folder, .html or .csv (default: DATA-comparison)")
    compare.add_argument("--method", "--methods", action="append", default=[], metavar="NAME", help="repeat; or 'all'")
    _add_learning_options(compare)

    cluster = _command(commands, "cluster", _cluster, "find groups in data that has no labels")
    cluster.add_argument("--out", type=Path, metavar="DIR", help="a folder, .html or .csv (default: DATA-clusters)")
    cluster.add_argument("--method", default="kmeans", metavar="NAME", help="see 'heatlens methods' (default: kmeans)")
    cluster.add_argument("-k", "--clusters", type=int, metavar="N", help="the number of clusters (default: the best)")

    predict = commands.add_parser("predict", help="apply a model to new data")
    predict.add_argument("model", type=Path, metavar="MODEL", help="a file from 'heatlens train'")
    predict.add_argument(
        "data", type=Path, metavar="DATA", help="a table with the model's columns, images, or recordings"
    )
    predict.add_argument("--out", type=Path, required=True, metavar="FILE.csv", help="gets a row for each input")
    add_recording_options(predict, labelled=False)
    predict.add_argument("--min-score", type=float, metavar="P", help="for boxes: report all down to this probability")
    predict.set_defaults(run=_predict)

    methods = commands.add_parser("methods", help="list the methods, or one method's settings")
    methods.add_argument("name", nargs="?", metavar="NAME")
    methods.set_defaults(run=_methods)


def _command(commands: Any, name: str, run: Any, summary: str) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="a table, a folder of images, a manifest, or a recording"
    )
    _repeated(parser, "--set", "KEY=VALUE", "a setting of the method; VALUE,VALUE searches among them")
    _repeated(parser, "--ignore", "COLUMN", "leave this column out")
    _repeated(parser, "--keep", "COLUMN", "use this column, though it looks like an identifier or the target")
    _repeated(parser, "--features", "NAME,NAME", "the descriptors of images (default: chosen for you)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the same seed gives the same result")
    add_recording_options(parser, labelled=name != "cluster")
    parser.set_defaults(run=run)
    return parser


def _add_learning_options(parser: argparse.ArgumentParser) -> None:
    _repeated(parser, "--target", "COLUMN", "the column to predict; repeat for several numbers")
    parser.add_argument("--group", metavar="COLUMN", help="hold out rows that share this batch or part together")
    parser.add_argument("--task", choices=("classify", "regress"), help="default: follows from the target")
    parser.add_argument("--folds", type=int, default=5, metavar="N", help="the number of held-out parts (default: 5)")
    _repeated(parser, "--cost", "TRUE:CALLED=COST", "the cost of one kind of error; the others cost 1")
    parser.add_argument("--false-alarm-rate", type=float, metavar="SHARE", help="of sound samples, such as 0.01")
    parser.add_argument("--sound", metavar="CLASS", help="the class that has no fault")


def _repeated(parser: argparse.ArgumentParser, flag: str, metavar: str, text: str) -> None:
    parser.add_argument(flag, action="append", default=[], metavar=metavar, help=text)


def _train(arguments: argparse.Namespace) -> None:
    from heatlens.learn.storage import require_model_path
    from heatlens.training import train

    report = arguments.report or arguments.out.with_name(arguments.out.name + ".html")
    require_model_path(arguments.out)
    _require_apart(report, arguments.data, arguments.test, arguments.labels, arguments.out)
    model = train(arguments.data, **_picked(arguments, "method", "test", "boxes"), **_learning_options(arguments))
    model.save(arguments.out)
    (boxes.summarise if model.KIND == "boxes" else _summarise)(model)
    print(f"Model: {arguments.out}")
    if not arguments.no_report:
        model.report(report)
        print(f"Report: {report}")


def _summarise(model: Any) -> None:
    from heatlens.learn.scores import HEADLINE

    details = model.file.details
    if model.KIND == "images":
        print(f"Learned {len(model.classes)} classes from {details['samples']} images, by {', '.join(model.features)}")
    elif model.KIND != "table":
        print(learned_from(model))
    else:
        columns = model.features[0] if len(model.features) == 1 else f"{len(model.features)} columns"
        print(f"Learned {', '.join(model.predictor.targets)} from {columns}, in {details['samples']} rows")
    print(f"Method: {model.method}")
    print(f"Held out ({details['held_out']}): {_scores(model.scores) or 'no flaw'}")
    if model.KIND == "unet":  # it has neither folds nor rules
        print(*model.notes, sep="\n", end="\n" * bool(model.notes))
        return
    headline = HEADLINE["classify" if model.predictor.classes else "regress"]
    print(f"Worst fold: {_scores({headline: min(details['by_fold'])})}")
    if details["test_scores"]:
        print(f"Test set: {_scores(details['test_scores'])}")
    if len(rules := model.rules) > MOST_RULES_PRINTED:
        rules = [f"{len(rules)} rules; the report lists them"]
    for line in (*rules, *model.notes):
        print(line)


def _compare(arguments: argparse.Namespace) -> None:
    from heatlens.report.learning.tables import ranking
    from heatlens.training import compare

    out = _result_path(arguments, "comparison")
    methods = [name for names in arguments.method for name in names.split(",")]
    comparison = compare(arguments.data, methods=methods, **_learning_options(arguments))
    print(f"Held out: {comparison.evaluations[0].held_out}")
    header, rows = ranking(comparison.evaluations)
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for name, *cells in (header, *rows):
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
    comparison.save(out)
    print(*comparison.notes, f"Wrote {out}", sep="\n")


def _cluster(arguments: argparse.Namespace) -> None:
    from heatlens.training import cluster

    out = _result_path(arguments, "clusters")
    found = cluster(arguments.data, arguments.method, arguments.clusters, **_shared_options(arguments))
    found.save(out)
    sizes, silhouette = found.clustering.sizes, found.clustering.silhouette
    members = "pixels" if hasattr(found, "curves") else "rows"
    print(f"{len(sizes)} clusters, of {', '.join(map(str, sizes))} {members}; silhouette {silhouette:.2f}")
    print(*found.notes, f"Wrote {out}", sep="\n")


def _predict(arguments: argparse.Namespace) -> None:
    from heatlens.training import load_model
    from heatlens.training.results import csv_text, write_text

    _require_apart(arguments.out, arguments.data, arguments.model)
    if arguments.out.suffix.lower() in (".xlsx", ".xls", ".parquet", ".tsv"):
        raise InputError(f"predictions are written as CSV; name a .csv file, not {arguments.out}")
    model, options = load_model(arguments.model), recording_options(arguments)
    if options and not hasattr(model, "revise"):
        raise InputError(f"{next(iter(options))} is for recordings, and {arguments.model.name} is no model of those")
    if model.KIND == "boxes":
        boxes.predict(model, arguments)
        return
    if arguments.min_score is not None:
        raise InputError(f"--min-score is for boxes, and {arguments.model.name} finds none")
    predictions = model.predict(arguments.data, **options)
    write_text(arguments.out, csv_text(predictions))
    print(f"Wrote {len(predictions)} predictions to {arguments.out}")
    if count := predictions["unfamiliar"].sum():
        print(f"Unlike the training data, so less to be trusted: {count} of them (see the column 'unfamiliar')")


def _methods(arguments: argparse.Namespace) -> None:
    from heatlens.features.images import DESCRIPTORS
    from heatlens.learn import CLUSTERERS, METHODS
    from heatlens.learn.pipelines import REDUCERS, SCALINGS

    if arguments.name:
        _describe(arguments.name.lower())
        return
    entries = [(name, ", ".join(method.tasks), _marked(method)) for name, method in METHODS.items()]
    for name, tasks, summary in entries + [(name, "cluster", entry.summary) for name, entry in CLUSTERERS.items()]:
        print(f"{name:<21}{tasks:<19}{summary}")
    for name, each in DESCRIPTORS.items():
        print(f"{name:<21}{'describe images':<19}{_marked(each)}")
    for name, summary in boxes.DETECTORS.items():
        print(f"{name:<21}{'find in images':<19}{summary}")
    print(f"\nBefore any method:  --set scale={'|'.join(SCALINGS)}")
    print(f"                    --set reduce={'|'.join(REDUCERS)} --set components=N")
    print('For what needs deep:  pip install "heatlens[deep]"  (reduce=stacked-autoencoder does too)')
    print("For a method's own settings:  heatlens methods NAME")


def _marked(entry: Any) -> str:
    return entry.summary + (f" [needs {entry.extra}]" if getattr(entry, "extra", None) else "")


def _describe(name: str) -> None:
    from heatlens.features.images import DESCRIPTORS, descriptor
    from heatlens.learn import CLUSTERERS, METHODS
    from heatlens.learn.settings import open_settings, written

    def show(label: str, words: Sequence[str]) -> None:
        width = min(shutil.get_terminal_size().columns, 120)
        print(textwrap.fill(f"{label}: {'  '.join(words)}", width, subsequent_indent="  ", break_on_hyphens=False))

    if name in boxes.DETECTORS:
        print(f"{name}: {boxes.DETECTORS[name]}")
        return
    if name in DESCRIPTORS:
        print(f"{name}: {_marked(DESCRIPTORS[name])}")
        defaults = descriptor(name).get_params()
        show("Settings", [written({f"{name}.{key}": value}) for key, value in defaults.items()] or ["none"])
        return
    if name not in METHODS and name not in CLUSTERERS:
        raise unknown("method", name, [*METHODS, *CLUSTERERS])
    entry: Any = METHODS.get(name) or CLUSTERERS[name]
    print(f"{name}: {_marked(entry)}")
    for task in ("classify", "regress", "make"):
        if make := getattr(entry, task, None):
            values = make().get_params() | ({entry.aliases["k"]: "auto"} if task == "make" else {})
            plain = {own: key for key, own in open_settings(make(), entry.aliases).items()}
            show(f"To {task.replace('make', 'cluster')}", [written({key: values[own]}) for own, key in plain.items()])
    if name in METHODS:
        if entry.members:
            show("Built on", [written(dict([entry.members]))])
        show("Searched", [written({key: values}) for key, values in entry.space(1000, 2).items()] or ["nothing"])


def _shared_options(arguments: argparse.Namespace) -> dict[str, Any]:
    from heatlens.learn.settings import parse_settings

    options = _picked(arguments, "ignore", "keep", "seed", "features") | recording_options(arguments)
    return {"settings": parse_settings(arguments.set), **options}


def _learning_options(arguments: argparse.Namespace) -> dict[str, Any]:
    options = _picked(arguments, "target", "group", "task", "folds", "false_alarm_rate", "sound")
    return {**_shared_options(arguments), **options, "costs": dict(map(_cost, arguments.cost))}


def _picked(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names}


def _cost(text: str) -> tuple[tuple[str, str], float]:
    try:
        pair, cost = text.rsplit("=", 1)
        true, called = pair.split(":", 1)
        return (true.strip(), called.strip()), float(cost)
    except ValueError:
        raise InputError(f"a cost is written TRUE:CALLED=COST, as in crack:sound=20, not {text!r}") from None


def _result_path(arguments: argparse.Namespace, what: str) -> Path:
    out = arguments.out or Path(f"{arguments.data.stem}-{what}")
    _require_apart(out, arguments.data)
    if out.suffix.lower() not in (".html", ".csv"):
        require_replaceable(out)
    return out


def _require_apart(output: Path, *others: Path | None) -> None:
    if any(other and other.resolve() == output.resolve() for other in others):
        raise InputError(f"{output} is also named for another purpose, and would be overwritten; choose another name")


def _scores(scores: dict[str, float]) -> str:
    from heatlens.report.learning.tables import score_pairs

    return ", ".join(f"{label} {text}" for label, text in score_pairs(scores))
