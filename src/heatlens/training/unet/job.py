"""Train a U-Net on simulated plates or on a user's own, from nothing or from an earlier U-Net."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from heatlens.errors import InputError, unknown
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED, SOUND, SUBSURFACE
from heatlens.learn import Recipe, read_model
from heatlens.learn.deep import Segmenter
from heatlens.learn.deep.base import require_extra
from heatlens.learn.settings import open_settings, written
from heatlens.training.kinds import kind_of
from heatlens.training.labels import codes_in, labels_of
from heatlens.training.lessons import conditions_of
from heatlens.training.manifest import entries_of, name_of
from heatlens.training.unet.examples import Example, kept_apart, recorded_examples, simulated_examples
from heatlens.training.unet.model import UNetModel
from heatlens.training.unet.reading import segmentation_of
from heatlens.training.unet.results import Scored, UNetTraining
from heatlens.training.unet.simulated import Bench

SIMULATED = "simulated"
"""The word that stands for DATA, to learn from plates that are simulated on the spot."""

FINE_TUNING = {"epochs": 20, "learning_rate": 0.002}  # gently, so that a few labels do not undo what many plates taught
FEW_PLATES = 20  # with fewer, the labels that scored the network are too precious not to learn from afterwards
_BENCH = tuple(each.name for each in fields(Bench))


def is_simulated(data: Any) -> bool:
    """Tell whether DATA is the word for simulated plates, and not a file of that name."""
    return isinstance(data, str | Path) and str(data).lower() == SIMULATED and not Path(data).is_file()


def train_unet(
    data: Any,
    recipe: Recipe,
    group: str | None = None,
    test: Any = None,
    labels: Any = None,
    class_names: Mapping[int, str] | None = None,
    **options: Any,
) -> UNetModel:
    """Train on a manifest, on one recording with its `labels`, or on `SIMULATED` plates; and score beside the detector.

    The recipe's settings are the network's, those of a `Bench`, and ``start``: the file of a U-Net to fine-tune.
    `options` are those of `heatlens.inspect`; for simulated plates, they add to the bench.
    """
    require_extra("unet")
    began, settings = perf_counter(), dict(recipe.settings)
    if recipe.costs or recipe.false_alarm_rate:
        raise InputError("unet calls the likeliest class, and takes neither costs nor a false-alarm rate")
    start = _start(settings.pop("start")) if "start" in settings else None
    bench = {key: settings.pop(key) for key in _BENCH if key in settings}
    network = _network(settings, start, recipe.seed)
    names = dict(start.class_names if start else CLASS_NAMES)
    if is_simulated(data):
        if labels is not None or group or options.keys() - set(_BENCH):
            raise InputError(f"simulated plates make their own labels and groups, and take only {', '.join(_BENCH)}")
        source, examples = "simulated plates", simulated_examples(Bench(**dict(options) | bench), recipe.seed)
    elif bench:
        raise InputError(f"--set {next(iter(bench))} describes plates to simulate; give '{SIMULATED}' as the data")
    else:
        source, (examples, names) = name_of(data), _recorded(data, options, labels, class_names, group, names)
    _require_learnable(examples)

    learned, watched, scored, held_out = kept_apart(examples, recipe.seed)
    if test is not None:
        learned, held_out = learned + scored, name_of(test)
        scored, tested_names = _recorded(test, {} if is_simulated(data) else options, None, class_names, None, names)
        if new := [name for code, name in tested_names.items() if code not in names]:
            raise InputError(f"{held_out} has a class that the training data lacks: {new[0]!r}")
    codes = list(names)
    begin = (start.network, _nearest(start, examples, codes)) if start else None

    def fit(some: Sequence[Example]) -> None:
        plates, development = ([each.plate(codes) for each in those] for those in (some, watched or some))
        network.fit(plates, development, len(codes), begin)

    fit(learned)
    result = Scored(scored, [_answer(network, each, codes) for each in scored], names)
    if len(examples) < FEW_PLATES and test is None and scored:
        fit(learned + scored)

    notes = _notes(result, is_simulated(data), len(examples) < FEW_PLATES and not start)
    given = {**(options if is_simulated(data) else {}), **recipe.settings} | (
        {"start": Path(recipe.settings["start"]).name} if start else {}
    )
    conditions = conditions_of([each.conditions for each in examples])
    if start:
        conditions = {key: sorted({*own, *start.file.details["conditions"][key]}) for key, own in conditions.items()}
    summary = {"settings": given, "seed": recipe.seed, "conditions": conditions, "samples": len(examples)}
    summary |= {"held_out": held_out, "scores": result.scores, "notes": notes}
    losses = network.loss_curve_, network.development_curve_
    facts = [
        ("Method", f"unet {written(given)}"),
        ("Plates", str(len(examples))),
        ("Held out", held_out),
        ("Epochs", f"{len(losses[0])}, of which the best was number {np.argmin(losses[1]) + 1}"),
        ("Time", f"{perf_counter() - began:.0f} s"),
        ("Seed", str(recipe.seed)),
    ]
    return UNetModel.of(network, names, summary, UNetTraining(source, facts, result, losses, notes))


def _start(path: str) -> UNetModel:
    file = read_model(path)
    if file.kind != UNetModel.KIND:
        raise InputError(f"{path} is not a U-Net, so there is nothing in it to fine-tune")
    return UNetModel(file)


def _network(settings: Mapping[str, Any], start: UNetModel | None, seed: int) -> Segmenter:
    """Return the unfitted network. A wrong setting is refused now, and not after minutes of simulation."""
    known = open_settings(Segmenter(), {})
    for key in settings.keys() - known.keys():
        raise unknown("unet setting", key, [*known, "start", *_BENCH])
    if start and "layers" in settings:
        raise InputError("a fine-tuned network keeps the layers of its start; leave out layers")
    usual = FINE_TUNING | {"layers": start.network.layers} if start else {}
    network = Segmenter(random_state=seed).set_params(**usual | dict(settings))
    network.require_trainable(layers=network.layers)
    return network


def _recorded(
    data: Any,
    options: Mapping[str, Any],
    labels: Any,
    class_names: Mapping[int, str] | None,
    group: str | None,
    known: Mapping[int, str],
) -> tuple[list[Example], dict[int, str]]:
    kind, data = kind_of(data)
    if kind not in ("manifest", "recording"):
        raise InputError(f"unet learns from recordings only: a manifest, one recording, or the word '{SIMULATED}'")
    entries = entries_of(kind, data, options, labels, group=group)
    images, names = labels_of(entries, class_names, known)
    return recorded_examples(entries, images), names


def _require_learnable(examples: Sequence[Example]) -> None:
    codes = {code for each in examples for code in codes_in(each.labels)} - {NOT_INSPECTED}
    if SOUND not in codes or len(codes) < 2:
        raise InputError("unet needs labels of sound material and of at least one other class, on inspected pixels")


def _nearest(start: UNetModel, examples: Sequence[Example], codes: Sequence[int]) -> list[int]:
    """Return the start's output for each class: for a new one, that which it most often gives to its pixels."""
    old, votes = len(start.classes), np.zeros((len(codes), len(start.classes)))
    for images, labels in (each.plate(codes) for each in examples if len(codes) > old):
        np.add.at(votes, labels[labels >= old], start.network.predict_proba(images)[:, labels >= old].T)
    return [*range(old), *(1 + int(row[1:].argmax()) if row.any() else SUBSURFACE for row in votes[old:])]


def _answer(network: Segmenter, example: Example, codes: Sequence[int]) -> np.ndarray:
    answers = network.predict_proba(example.images)
    return segmentation_of(answers, codes, example.window, example.detected != NOT_INSPECTED).classes


def _notes(scored: Scored, simulated: bool, scant: bool) -> list[str]:
    overlap = scored.scores.get("iou")
    wanted = {
        "These scores are of simulated plates. Try the model on a real plate with known flaws.": simulated,
        "So few plates rarely suffice: train on 'simulated' first, then fine-tune with --set start=MODEL.": (
            scant and not simulated
        ),
        "No flaw could be held out, so the model is not scored; label four or more.": overlap is None,
        "The network's IoU on held-out flaws is below 0.5. Do not rely on it.": overlap is not None and overlap < 0.5,
    }
    return [note for note, applies in wanted.items() if applies]
