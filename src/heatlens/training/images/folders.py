"""A folder of images as samples: a subfolder is a class."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np

from heatlens.errors import InputError
from heatlens.io.images import ImageFiles, read_image
from heatlens.learn import UNLABELLED, Samples
from heatlens.learn.samples import Label
from heatlens.text import listed
from heatlens.training.images.describing import Describer
from heatlens.training.tables import MOST_CLASSES

_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}


@dataclass(frozen=True, eq=False)
class Described:
    """The images of a folder that could be read, with a row of `x` for each."""

    files: ImageFiles
    describer: Describer
    x: np.ndarray = field(repr=False)
    notes: Sequence[str] = ()

    @property
    def source(self) -> str:
        """The folder's name."""
        return self.files.root.resolve().name


def described(files: ImageFiles, describer: Describer, only: Sequence[str] = ()) -> Described:
    """Describe each image. One that cannot be read is left out, with a note."""
    describer = describer if describer.area_px else describer.sized_for(files.paths)
    x, faults = describer.describe(files.paths, only)
    if not len(x):
        raise InputError(f"no image in {files.root} can be used: {faults[0]}")
    names = tuple(name for index, name in enumerate(files.names) if index not in faults)
    notes = [f"Left out, as no images: {listed(files.strays)}."] * bool(files.strays)
    unread = [why.replace(Path(files.names[index]).name, files.names[index], 1) for index, why in faults.items()]
    notes += [f"Left out: {listed(unread, 5, '; ')}."] * bool(faults)
    return Described(ImageFiles(files.root, names), describer, x, notes)


def require_classes(files: ImageFiles, one_class: bool = False) -> None:
    """Refuse a folder whose subfolders are not classes."""
    folders = {folder.casefold() for folder in map(_class_of, files.names) if folder}
    if len(folders) > 1 and folders <= _SPLITS:
        raise InputError(
            f"the subfolders of {files.root} are parts of a split, not classes; give the training part as the data, "
            "and the other with --test"
        )
    if len(folders) < 2 and not one_class:
        raise InputError(
            f"{files.root} needs a subfolder of images for each class, and has {len(folders) or 'none'}; "
            "to find things in images, use train with --boxes"
        )
    if len(folders) > MOST_CLASSES:
        raise InputError(f"{files.root} has {len(folders)} subfolders; Heatlens takes up to {MOST_CLASSES} classes")


def class_codes(names: Sequence[str], known: Sequence[Label] = ()) -> tuple[np.ndarray, tuple[Label, ...]]:
    """Return the class index of each file, and the classes: the `known` ones, then any others, in any letter case."""
    classes = {str(label).casefold(): label for label in known}
    for folder in filter(None, map(_class_of, names)):
        classes.setdefault(folder.casefold(), folder)
    index = {key: code for code, key in enumerate(classes)}
    return np.array([index.get(_class_of(name).casefold(), UNLABELLED) for name in names]), tuple(classes.values())


def samples_of(images: Described, group: str | None, seed: int) -> tuple[Samples, list[str]]:
    """Return the images as samples, and notes on them. With no subfolders, all are sound."""
    names, notes = images.files.names, list(images.notes)
    y, classes = class_codes(names)
    if not classes:
        y, classes = np.zeros(len(y), int), ("sound",)
    if loose := [name for name, code in zip(names, y, strict=True) if code == UNLABELLED]:
        notes.append(f"In no class's folder, and so not scored: {listed(loose)}.")
    notes += [
        f"Class {classes[code]!r} has one image. It scores 0, since it is unknown while held out."
        for code, count in Counter(y[y != UNLABELLED].tolist()).items()
        if count == 1
    ]
    twins = _twins(images)
    if copies := len(twins) - len(np.unique(twins)):
        notes.append(f"Copies of other images: {copies}. None was scored by a model that had learned its copy.")
    groups, extractor = groups_of(names, group), images.describer.assembly(seed)
    return Samples(images.x, y, classes=classes, groups=groups, extractor=extractor, twins=twins), notes


def _twins(images: Described) -> np.ndarray:
    """One number for all the copies of an image. Only images with equal descriptions are read again to make sure."""
    keys = [hash(b"".join(each.tobytes() for each in row)) for row in images.x]
    counts, paths = Counter(keys), images.files.paths
    keys = [hash(read_image(path).tobytes()) if counts[key] > 1 else key for key, path in zip(keys, paths, strict=True)]
    first: dict[int, int] = {}
    return np.array([first.setdefault(key, index) for index, key in enumerate(keys)])


def _class_of(name: str) -> str:
    return name.partition("/")[0].strip() if "/" in name else ""


def groups_of(names: Sequence[str], group: str | None) -> np.ndarray | None:
    """Return each image's group: its "folder" within its class's, or the "prefix" before its name's last underscore."""
    if group is None:
        return None
    if group.lower() == "folder":
        keys = ["/".join(PurePosixPath(name).parts[1:-1]) for name in names]
    elif group.lower() == "prefix":
        keys = [Path(name).stem.rpartition("_")[0] or Path(name).stem for name in names]
    else:
        raise InputError(f"images are grouped by 'folder' or by 'prefix', not by {group!r}")
    distinct, groups = np.unique(keys, return_inverse=True)
    if len(distinct) < 2:
        raise InputError(f"grouped by {group}, all the images are in one group, so none can be held out")
    return groups
