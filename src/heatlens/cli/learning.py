"""The commands train, compare, cluster and predict."""

import argparse
import gc
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from heatlens.cli.learning_options import OPTIONS, add_learning_options, learning_options
from heatlens.cli.options import SEED
from heatlens.errors import InputError
from heatlens.output import require_replaceable
from heatlens.text import counted, flag

_UNLABELLED = ("ignore", "keep", "features")
_LABELLED = (*_UNLABELLED, "target", "task", "group", "folds", "cost", "false_alarm_rate", "sound", "labels", "class")
_DATA = "a table (CSV, xlsx, Parquet), a folder of images, a recording, or a manifest of recordings"


def add_commands(commands: Any) -> None:
    """Add the four commands."""
    train = _command(commands, "train", _train, "learn from a table, images or recordings, and score the model")
    train.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the model file to write")
    train.add_argument("--method", default="auto", metavar="NAME", help="see 'heatlens methods' (default: auto)")
    train.add_argument("--report", type=Path, metavar="FILE", help="where the report goes (default: MODEL.html)")
    train.add_argument("--no-report", action="store_true", help="write no report")
    add_learning_options(train, *_LABELLED, "test", "boxes")

    compare = _command(commands, "compare", _compare, "rank methods on the same held-out samples")
    compare.add_argument("--out", type=Path, metavar="DIR", help="a folder, .html or .csv (default: DATA-comparison)")
    methods = "see 'heatlens methods'; or 'all' (default: nine usual ones)"
    compare.add_argument("--method", "--methods", action="append", default=[], metavar="NAME,NAME", help=methods)
    add_learning_options(compare, *_LABELLED)

    cluster = _command(commands, "cluster", _cluster, "find groups among rows, images or pixels, with no labels")
    cluster.add_argument("--out", type=Path, metavar="DIR", help="a folder, .html or .csv (default: DATA-clusters)")
    cluster.add_argument("--method", default="kmeans", metavar="NAME", help="see 'heatlens methods' (default: kmeans)")
    cluster.add_argument("-k", "--clusters", type=int, metavar="N", help="the number of clusters (default: the best)")
    add_learning_options(cluster, *_UNLABELLED)

    predict = commands.add_parser("predict", help="apply a model to new data", description="Apply a model to new data.")
    predict.add_argument("model", type=Path, metavar="MODEL", help="a file from 'heatlens train'")
    predict.add_argument("data", type=Path, metavar="DATA", help="of the kind that the model learned from")
    predict.add_argument("--out", type=Path, required=True, metavar="FILE.csv", help="gets a row for each input")
    add_learning_options(predict, "min_score")
    predict.set_defaults(run=_predict)


def _command(commands: Any, name: str, run: Any, summary: str) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        name,
        help=summary,
        description=f"{summary.capitalize()}.",
        usage=f"%(prog)s DATA{' --out MODEL' * (name == 'train')} [options]",
    )
    parser.add_argument("data", type=Path, metavar="DATA", help=_DATA)
    parser.add_argument("--set", **OPTIONS["set"])
    parser.add_argument("--seed", **SEED)
    parser.set_defaults(run=run)
    return parser


def load_training() -> ModuleType:
    """Import `heatlens.training`. Collecting garbage among so many new modules would take a quarter of the time."""
    if "heatlens.training" not in sys.modules:
        gc.disable()
        try:
            import heatlens.training  # noqa: F401
        finally:
            gc.freeze()
            gc.enable()
    return sys.modules["heatlens.training"]


def _train(arguments: argparse.Namespace) -> None:
    training = load_training()
    from heatlens.learn.storage import require_model_path

    report = arguments.report or arguments.out.with_name(arguments.out.name + ".html")
    require_model_path(arguments.out)
    _require_apart(report, arguments.data, arguments.test, arguments.labels, arguments.out)
    model = training.train(arguments.data, method=arguments.method, **learning_options(arguments))
    model.save(arguments.out)
    print(model, f"Model: {arguments.out}", sep="\n", flush=True)
    if not arguments.no_report:
        model.report(report)
        print(f"Report: {report}")


def _compare(arguments: argparse.Namespace) -> None:
    out = _result_path(arguments, "comparison")
    comparison = load_training().compare(arguments.data, methods=arguments.method, **learning_options(arguments))
    _show(comparison, out)
    print(f"For a model of the first, run train with --method {comparison.evaluations[0].recipe.method} --out MODEL")


def _cluster(arguments: argparse.Namespace) -> None:
    out, cluster = _result_path(arguments, "clusters"), load_training().cluster
    _show(cluster(arguments.data, arguments.method, arguments.clusters, **learning_options(arguments)), out)


def _show(result: Any, out: Path) -> None:
    print(result, flush=True)
    result.save(out)
    print(f"Report: {out / 'report.html'}\nTable: {out / result.TABLE}" if out.is_dir() else f"Wrote {out}")


def _predict(arguments: argparse.Namespace) -> None:
    out = arguments.out
    _require_apart(out, arguments.data, arguments.model)
    if out.suffix.lower() in (".xlsx", ".xls", ".parquet", ".tsv"):
        raise InputError(f"predictions are written as CSV; name a .csv file, not {out}")
    model, options = load_training().load_model(arguments.model), learning_options(arguments)
    from heatlens.training.files import write_csv

    for name in options:
        if not (model.KIND == "boxes" if name == "min_score" else hasattr(model, "revise")):
            kind = "boxes" if name == "min_score" else "recordings"
            raise InputError(f"{flag(name)} is for {kind}, and {arguments.model.name} is no model of those")
    if model.KIND == "boxes":
        options["marked"] = marked = out.with_name(f"{out.stem}-marked")
        if marked.resolve().is_relative_to(arguments.data.resolve()):
            raise InputError(
                f"the marked pictures would lie among the images; choose an --out outside {arguments.data}"
            )
    predictions = model.predict(arguments.data, **options)
    write_csv(out, predictions)
    if model.KIND == "boxes":
        print(
            f"Wrote {(predictions['prediction'] != '').sum()} boxes in {predictions['file'].nunique()} images to {out}"
        )
        print(f"Marked pictures: {marked}", *(f"Not searched: {why}" for why in predictions["reason"] if why), sep="\n")
        return
    print(f"Wrote {counted(len(predictions), 'prediction')} to {out}")
    if getattr(model, "classes", ()):
        print(
            ", ".join(
                f"{name or 'unreadable'}: {n}"
                for name, n in predictions["prediction"].astype(str).value_counts().items()
            )
        )
    if count := predictions["unfamiliar"].sum():
        print(f"Unlike the training data, so less to be trusted: {count} of them (see the column 'unfamiliar')")


def _result_path(arguments: argparse.Namespace, what: str) -> Path:
    out = arguments.out or Path(f"{arguments.data.resolve().stem}-{what}")
    _require_apart(out, arguments.data)
    if out.suffix.lower() not in (".html", ".csv"):
        require_replaceable(out)
    return out


def _require_apart(output: Path, *others: Path | None) -> None:
    if any(other and other.resolve() == output.resolve() for other in others):
        raise InputError(f"{output} is also named for another purpose, and would be overwritten; choose another name")
