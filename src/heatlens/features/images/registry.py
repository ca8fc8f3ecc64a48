"""The descriptors by name. An entry's module is imported only when it is used."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from heatlens.errors import InputError, unknown
from heatlens.features.images.base import Descriptor


@dataclass(frozen=True)
class Entry:
    """One descriptor.

    Attributes
    ----------
    home
        Its class, as ``module:Class``. A module that starts with a dot is in this package.
    extra
        The extra of Heatlens that it needs, if any.
    presets
        Settings that differ from the class's own defaults.
    """

    name: str
    summary: str
    home: str
    extra: str | None = None
    presets: Mapping[str, Any] = field(default_factory=dict)


_ENTRIES = (
    Entry("hog", "Histograms of oriented gradients: where edges lie and how they run", ".hog:Hog"),
    Entry("hog-classic", "HOG on a 128 x 64 window with 8 x 8 cells", ".hog:Hog", presets={"rows": 128, "cell": 8}),
    Entry("lbp", "Local binary patterns at several radii: fine texture", ".patterns:BinaryPatterns"),
    Entry("sift", "SIFT points, counted as a bag of visual words", ".sift:Sift"),
    Entry("haar", "Haar wavelets: contrasts between neighbouring rectangles", ".haar:Haar"),
    Entry("histogram", "Mean, deviation, skew, energy and entropy of the brightness", ".tones:Histogram"),
    Entry("colour", "Strength and spread of colour, and the share of each hue", ".tones:Colour"),
    Entry("texture", "Co-occurrence of grey levels at several distances", ".patterns:Cooccurrence"),
    Entry("edges", "How many edges there are, how strong, and in which directions", ".structure:Edges"),
    Entry("bands", "Contrast at each scale, and its dark and bright extremes", ".structure:Bands"),
    Entry("fourier", "The spectrum's power by frequency and by direction", ".structure:Fourier"),
    Entry("pixels", "The image itself, made small and optionally sharpened", ".tones:Pixels"),
    Entry("shape", "The outline of the object that stands out most", ".silhouette:Silhouette"),
    Entry("pretrained", "What a Hugging Face backbone sees", "heatlens.learn.deep.backbone:Pretrained", "deep"),
)
DESCRIPTORS = {entry.name: entry for entry in _ENTRIES}


def descriptor(name: str, **settings: Any) -> Descriptor:
    """Return a descriptor by name.

    Examples
    --------
    >>> import numpy as np
    >>> descriptor("hog-classic").fit_transform([np.eye(200)]).shape
    (1, 3780)
    """
    if name not in DESCRIPTORS:
        raise unknown("descriptor", name, DESCRIPTORS)
    entry = DESCRIPTORS[name]
    module, _, kind = entry.home.partition(":")
    try:
        made = getattr(import_module(module, __package__), kind)(**entry.presets)
    except ModuleNotFoundError as error:
        if entry.extra is None:
            raise
        raise InputError(f'{name} needs an extra; install it with: pip install "heatlens[{entry.extra}]"') from error
    for key in settings.keys() - made.get_params().keys():
        if not made.get_params():
            raise InputError(f"the descriptor {name} has no settings")
        raise unknown(f"{name} setting", key, made.get_params())
    return made.set_params(**settings)
