"""From a network's probabilities to a class map, and from that to indications."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from heatlens.decay.bad_pixels import dilated
from heatlens.detect import Findings, Indication, Region, Setup
from heatlens.detect.findings import numbered
from heatlens.detect.images import Window, resized
from heatlens.detect.measuring import fitted, outlined
from heatlens.features.decay_stack import is_mark
from heatlens.inspection.patches import covered, patches_of
from heatlens.io.labels import NOT_INSPECTED, SOUND, SUBSURFACE, SURFACE
from heatlens.training.labels import flawed

LEAST_PIXELS = 4
LEAST_PEAK = 0.8  # somewhere in a patch; one that only just passes an even chance is noise
CALLED_SHARE = 0.25  # a patch with less than this under the detector's calls is one that it did not see


@dataclass(frozen=True, eq=False)
class Segmentation:
    """What the network alone makes of a frame.

    Attributes
    ----------
    classes
        The code of each pixel.
    chances
        (classes, rows, columns) probabilities, in the order of `codes`, and 0 where nothing was inspected.
    """

    classes: np.ndarray = field(repr=False)
    chances: np.ndarray = field(repr=False)
    codes: Sequence[int]


def segmentation_of(answers: np.ndarray, codes: Sequence[int], window: Window, inspected: np.ndarray) -> Segmentation:
    """Place a network's probabilities in the frame. Each patch takes one class, and specks are dropped."""
    chances = np.zeros((len(codes), *inspected.shape), np.float32)
    chances[:, *window] = [resized(image, inspected[window].shape) * inspected[window] for image in answers]
    classes = np.where(inspected, SOUND, NOT_INSPECTED).astype(np.uint8)
    # Kinds of flaw are summed, so that a flaw of doubtful kind is not lost to sound material.
    families = np.array([chances[SOUND], chances[SURFACE], chances[SUBSURFACE:].sum(axis=0)])
    likeliest = families.argmax(axis=0)
    for family in (SURFACE, SUBSURFACE):
        for patch in patches_of(likeliest == family):
            own = chances[:, *patch.window][:, patch.mask]
            if own.shape[1] >= LEAST_PIXELS and 1 - own[SOUND].min() > LEAST_PEAK:
                index = SURFACE if family == SURFACE else SUBSURFACE + own[SUBSURFACE:].sum(axis=1).argmax()
                classes[patch.window][patch.mask] = codes[index]
    return Segmentation(classes, chances, codes)


def revised(findings: Findings, seen: Segmentation, names: Mapping[int, str], setup: Setup) -> Findings:
    """Return the detector's calls under the network's names, with the patches that only the network sees.

    No call is dropped. Those that the network confirms have a ``confidence`` among their measures, and its own
    patches have ``network_only`` too.
    """
    classes, shape = seen.classes.copy(), seen.classes.shape
    under = dilated(covered([call.region for call in findings.indications if not is_mark(call)], shape))
    calls = [_named(call, seen, names, under) for call in findings.indications]
    own = []
    for code in set(seen.codes) - {SOUND}:
        called = covered([call.region for call in calls if is_mark(call) == (code == SURFACE)], shape)
        for patch in patches_of(seen.classes == code):
            if called[patch.window][patch.mask].mean() < CALLED_SHARE:
                snr = float(np.nanmax(np.abs(findings.score[patch.window][patch.mask])))
                found = outlined(names[code], patch, snr, findings, setup.pixel_mm)
                own.append(replace(found, measures={"confidence": _chance(seen, code, patch), "network_only": 1.0}))
    for call in sorted(calls, key=is_mark):
        if "confidence" not in call.measures:
            pixels, code = classes[call.region.window], SURFACE if is_mark(call) else SUBSURFACE
            pixels[call.region.mask & (pixels < code)] = code
    buried = fitted([one for one in own if not is_mark(one)], findings, setup)
    return replace(findings, indications=numbered([*calls, *filter(is_mark, own), *buried]), classes=classes)


def _named(call: Indication, seen: Segmentation, names: Mapping[int, str], under: np.ndarray) -> Indication:
    """A flaw never becomes a mark, and a mark does not take the class of a flaw `under` it."""
    window, mask = call.region.window, call.region.mask
    codes = seen.classes[window]
    fitting = (codes == SURFACE) | (flawed(codes) & (codes != SUBSURFACE) & ~under[window])
    agreed = mask & (fitting if is_mark(call) else flawed(codes))
    if not agreed.any():
        return call
    code = int(np.bincount(codes[agreed]).argmax())
    confidence = _chance(seen, code, Region(window, agreed))
    return replace(call, class_name=names[code], measures=call.measures | {"confidence": confidence})


def _chance(seen: Segmentation, code: int, region: Region) -> float:
    return float(seen.chances[seen.codes.index(code)][region.window][region.mask].mean())
