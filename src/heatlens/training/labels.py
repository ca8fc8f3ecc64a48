"""The label images of recordings, brought into one code."""

import os
from collections.abc import Mapping, Sequence

import numpy as np

from heatlens.errors import InputError
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED, SUBSURFACE, code_of, read_classes
from heatlens.training.manifest import Entry


def labels_of(
    entries: Sequence[Entry], given: Mapping[int, str] | None = None, known: Mapping[int, str] = CLASS_NAMES
) -> tuple[list[np.ndarray], dict[int, str]]:
    """Read the label images into one code, which extends the `known` one. Classes of one name are one class.

    `given` names codes, in place of the names in the files.
    """
    names, images = dict(known), []
    for entry in entries:
        with entry.blamed():
            if entry.labels is None:
                how = "name a label image in the column 'labels'" if entry.place else "give --labels"
                raise InputError(f"{entry.name} has no labels; {how}")
            codes, own = (
                read_classes(entry.labels) if isinstance(entry.labels, str | os.PathLike) else (entry.labels, {})
            )
            images.append(recoded(codes, own | dict(given or {}), names))
    return images, names


def recoded(labels: np.ndarray, own: Mapping[int, str], names: dict[int, str]) -> np.ndarray:
    """Return labels whose codes have their `own` names in the code of `names`, to which new classes are added."""
    labels, table = np.asarray(labels), np.arange(256, dtype=np.uint8)
    if labels.ndim != 2 or labels.dtype.kind not in "uib" or not 0 <= labels.min() <= labels.max() <= NOT_INSPECTED:
        raise InputError("labels are whole numbers from 0 to 255, in (rows, columns)")
    labels = labels.astype(np.uint8, copy=False)
    for code in codes_in(labels):
        if code == NOT_INSPECTED and code not in own:
            continue
        name = " ".join(str(own.get(code, "")).split()) or CLASS_NAMES.get(code, f"class {code}")
        table[code] = shared = code_of(name, names, code)
        names.setdefault(shared, name)
    return table[labels]


def codes_in(labels: np.ndarray) -> list[int]:
    """Return the codes that occur in a label image, in rising order."""
    return np.flatnonzero(np.bincount(labels.ravel())).tolist()


def flawed(classes: np.ndarray) -> np.ndarray:
    """Return the pixels of a class map that are of the class subsurface, or of a user's own."""
    return (classes >= SUBSURFACE) & (classes != NOT_INSPECTED)


def require_frame_size(image: np.ndarray, shape: tuple[int, ...], what: str, name: str) -> None:
    """Refuse an image that is not the size of a frame."""
    if image.shape != shape:
        own, wanted = (" x ".join(map(str, each[::-1])) for each in (image.shape, shape))
        raise InputError(f"{what} are {own} pixels, but the frames of {name} are {wanted}")
