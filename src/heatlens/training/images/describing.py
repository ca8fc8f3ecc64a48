"""Which descriptors a job uses, and their descriptions of files."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from heatlens.errors import InputError, unknown
from heatlens.features.images import DESCRIPTORS, Descriptor, descriptor
from heatlens.features.images.assembly import Assembly
from heatlens.features.images.base import BATCH, prepared
from heatlens.io.images import as_image
from heatlens.learn import Feature, Predictor, Recipe
from heatlens.learn.settings import listed_name, tidy
from heatlens.learn.threads import in_threads
from heatlens.training.model import unless_damaged

Picture = Path | np.ndarray

SURFACE = ("lbp", "bands", "histogram", "texture", "edges", "fourier", "colour")
LAYOUT = ("hog",)
TONES = ("histogram", "colour")
AUTO_CHOICES = (SURFACE, TONES, LAYOUT, SURFACE + LAYOUT)
"""What a surface is like; its brightness and colour alone; where things lie in the frame; or all of these."""
OF_METHOD: dict[str, dict[str, dict[str, Any]]] = {
    "cnn": {"pixels": {"size": 64, "colour": True}},
    "pretrained": {"pretrained": {}},
}
"""The descriptors, with their settings, that a method takes in place of the automatic choice."""
LARGEST_AREA_PX = 384**2  # a larger image is scaled down to this, unless the setting side says otherwise
SIZED_FROM = 15  # images, whose median size the others are scaled to
CHECK_TOLERANCE = 0.05  # of the test card's description; another processor's rounding moves a few pixels between bins


@dataclass(frozen=True)
class Describer:
    """Descriptors by name, each with its settings, and the area to which images are first scaled."""

    settings: Mapping[str, Mapping[str, Any]]
    choices: Sequence[Sequence[str]]
    area_px: float | None = None

    @classmethod
    def asked(cls, features: Iterable[str], settings: Mapping[str, Any], *methods: str) -> tuple[Self, dict[str, Any]]:
        """Return what the user asked for, and the settings that are left for the method. ``lbp.radii`` is lbp's."""
        names = [listed_name(name) for each in features for name in re.split(r"[\s,+]+", each) if name]
        presets = {name: own for method in methods for name, own in OF_METHOD.get(method, {}).items()}
        if "rnn" in methods:
            raise InputError("rnn reads decays and other curves; for images, use cnn")
        if methods and set(methods) <= OF_METHOD.keys():
            if set(names) - {"auto", *presets}:
                raise InputError(f"{methods[0]} has its own view of images; give --features to another method")
            choices = [tuple(presets)]
        elif names in ([], ["auto"]):
            choices = list(AUTO_CHOICES)
        else:
            names = [each for name in names for each in (SURFACE if name == "auto" else [name])]
            choices = [tuple(dict.fromkeys(names))]
        own = {name: dict(presets.get(name, {})) for choice in (*choices, presets) for name in choice}
        if strangers := [name for name in own if name not in DESCRIPTORS]:
            raise unknown("descriptor", strangers[0], DESCRIPTORS)
        rest = {}
        for (key, value), given in zip(tidy(settings).items(), settings.values(), strict=True):
            name, _, setting = ("pretrained.backbone" if key == "backbone" else key).partition(".")
            if name in own and setting:
                own[name][setting] = given if isinstance(given, str) else value  # a path keeps its capitals
            elif name in DESCRIPTORS and setting:
                raise InputError(f"{key} is a setting of {name}; add it to --features")
            else:
                rest[key] = given
        side = rest.pop("side", None)
        if side is not None and not (isinstance(side, int) and 16 <= side <= 4096):
            raise InputError(f"side must be a whole number of pixels from 16 to 4096, not {side}")
        describer = cls(own, choices, side and side**2)
        describer.check()  # a wrong setting is refused before any image is read
        return describer, rest

    @cached_property
    def descriptors(self) -> dict[str, Descriptor]:
        """The descriptors themselves."""
        return {name: descriptor(name, **settings) for name, settings in self.settings.items()}

    def sized_for(self, paths: Sequence[Path]) -> Self:
        """Return this with the median area of some images, unless it has an area."""
        some = [_read(path) for path in paths[:: -(-len(paths) // SIZED_FROM)]]
        areas = [image.shape[0] * image.shape[1] for image in some if not isinstance(image, str)]
        return replace(self, area_px=self.area_px or min(float(np.median(areas or [np.inf])), LARGEST_AREA_PX))

    def assembly(self, seed: int, method: str = "") -> Assembly:
        """Return the unfitted step from descriptions to a matrix."""
        named = [tuple(OF_METHOD[method])] if method in OF_METHOD else self.choices
        choices = [[list(self.settings).index(name) for name in choice] for choice in named]
        return Assembly([each.encoder(seed) for each in self.descriptors.values()], choices)

    def shaped(self, recipe: Recipe) -> Recipe:
        """Return a recipe that, if it is for a cnn, knows the shape of its pictures."""
        if recipe.method != "cnn":
            return recipe
        size, colour = (self.settings["pixels"][key] for key in ("size", "colour"))
        return replace(recipe, settings={**recipe.settings, "shape": [size, size, 3 if colour else 1]})

    def used(self, assembly: Assembly) -> list[str]:
        """Return the descriptors that a fitted assembly chose."""
        return [list(self.settings)[index] for index in assembly.chosen_]

    def features(self, assembly: Assembly) -> tuple[Feature, ...]:
        """Return the columns of a fitted assembly's matrix."""
        return tuple(
            Feature(f"{name}: {part}")
            for name, width in zip(self.used(assembly), assembly.widths_, strict=True)
            for part in self.descriptors[name].names() or range(1, width + 1)
        )

    def named(self, predictor: Predictor) -> Predictor:
        """Return a predictor whose features have the descriptors' names for them."""
        return replace(predictor, features=self.features(predictor.extractor))

    def describe(self, pictures: Sequence[Picture], only: Sequence[str] = ()) -> tuple[np.ndarray, dict[int, str]]:
        """Return the (images, descriptors) descriptions of those that can be read, and why the others cannot."""
        descriptors = self.descriptors

        def of_batch(start: int) -> tuple[np.ndarray, dict[int, str]]:
            images, faults = [], {}
            for index, picture in enumerate(pictures[start : start + BATCH], start):
                if isinstance(image := _read(picture), str):
                    faults[index] = image
                else:
                    images.append(prepared(image, self.area_px))
            described = np.empty((len(images), len(descriptors)), object)
            for column, (name, each) in enumerate(descriptors.items()):
                if images and name in (only or descriptors):
                    described[:, column] = np.fromiter(each.describe_all(images), object)
            return described, faults

        done = in_threads(of_batch, range(0, len(pictures), BATCH), "Describing images" * (len(pictures) > 4 * BATCH))
        return np.concatenate([each for each, _ in done]), {k: v for _, faults in done for k, v in faults.items()}

    def check(self, only: Sequence[str] = ()) -> dict[str, list[float]]:
        """Return a little of each descriptor's answer for a made-up image, by which a change in it shows."""
        rows, columns = np.mgrid[:96, :96] / 96
        waves = np.sin(40 * rows * columns) + np.cos(31 * (rows - 0.3) ** 2 + 57 * (columns - 0.6) ** 2)
        card = np.dstack([0.5 + 0.2 * waves, 0.5 + 0.15 * waves, 0.3 + 0.3 * rows]).astype(np.float32)
        answers = {name: self.descriptors[name].describe_all([card])[0] for name in only or self.descriptors}
        return {name: np.atleast_2d(each).mean(axis=0)[:256].tolist() for name, each in answers.items()}

    def stored(self, only: Sequence[str] = ()) -> dict[str, Any]:
        """Return this as plain values, with every setting spelt out, since a later release may change a default."""
        settings = {name: each.get_params() for name, each in self.descriptors.items()}
        return {"settings": settings, "choices": self.choices, "area_px": self.area_px, "check": self.check(only)}

    def weights(self) -> dict[str, bytes]:
        """Return the safetensors of each descriptor that is a network."""
        return {name: each.weights() for name, each in self.descriptors.items() if hasattr(each, "weights")}

    @classmethod
    def restored(cls, stored: Mapping[str, Any], weights: Mapping[str, bytes]) -> Self:
        """Undo `stored` and `weights`, and verify that the descriptors still answer as they did."""
        with unless_damaged():
            describer = cls(dict(stored["settings"]), list(stored["choices"]), min(float(stored["area_px"]), 4096**2))
            for name, each in describer.descriptors.items():
                if hasattr(each, "restore"):
                    each.restore(weights[name])
            for name, now in describer.check(list(stored["check"])).items():
                then = np.array(stored["check"][name], float)
                if len(now) != len(then) or np.linalg.norm(now - then) > CHECK_TOLERANCE * np.linalg.norm(then):
                    raise InputError(f"{name} no longer describes images as it did for this model; train it again")
        return describer


def _read(picture: Picture) -> np.ndarray | str:
    """An image, or why there is none."""
    try:
        return as_image(picture)
    except InputError as error:
        return str(error)
