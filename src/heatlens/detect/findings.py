"""From a contrast to what an inspector is told: a class for each pixel, and a list of indications."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from heatlens.decay.bad_pixels import dilated
from heatlens.detect.contrast import Contrast
from heatlens.detect.flaw import DEPTH, GAIN, STRENGTH, Flaw
from heatlens.detect.images import resized
from heatlens.detect.indications import Indication, Region, measure
from heatlens.detect.pursuit import MOST_FLAWS, Pursuit
from heatlens.detect.reach import Reach, find_reach
from heatlens.detect.setup import Setup
from heatlens.detect.shapes import SIZE, X, Y
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED, SOUND, SUBSURFACE, SURFACE
from heatlens.recording.tiles import one_blas_thread

NINETY = 1.645  # standard deviations to either side
SINK_DOUBT = 0.13  # in the depth of water or metal, whose own thickness and conduction are not fitted
SIZE_DOUBT = 0.04  # of the forward model itself, on simulated plates
VAGUE_DEPTH = 0.4  # a depth less certain than this, as a share of itself, is not given


@dataclass(frozen=True, eq=False)
class Findings:
    """All that detection found. Images are the size of a frame, with NaN where nothing was inspected.

    Attributes
    ----------
    indications
        Subsurface ones first, then from the top of the frame down. Subsurface ones carry these `measures`:
        ``log_resistance`` (over that of the material above), ``hollow`` (1 where a hole fits better than a gap),
        ``hollow_evidence`` (by how much, from -1 to 1), ``log_gain`` (contrast over the model's), ``depth_share`` (of
        the thickness), ``log_aspect`` (radius over the distance heat spreads on its way up) and ``misfit``.
    classes
        The code of each pixel, as in `heatlens.io.labels`.
    score
        The best filter's output at each pixel, in standard deviations of the noise.
    residual
        (bins, rows, columns): the contrast less its background, 0 on sound material, at ``contrast.ages``.
    reach
        What would have been found.
    contrast
        What all this was found in, with the sound plate's properties.
    """

    indications: tuple[Indication, ...]
    classes: np.ndarray
    score: np.ndarray
    residual: np.ndarray
    reach: Reach
    contrast: Contrast
    warnings: tuple[str, ...]
    crowded: bool

    def in_frame(self, image: np.ndarray) -> np.ndarray:
        """Return an image of the contrast's window as one of the whole frame."""
        return _in_frame(image, self.contrast, self.classes.shape)


def find_indications(contrast: Contrast, shape: tuple[int, ...], setup: Setup) -> Findings:
    """Find, fit and measure the flaws and marks in the contrast of a frame of this `shape`."""
    with one_blas_thread():
        pursuit = Pursuit(contrast)
        root = contrast.diffusivity and np.sqrt(contrast.diffusivity.value)
        reach = find_reach(contrast, pursuit.levels, root / setup.pixel_mm if root and setup.pixel_mm else None)
    residual = pursuit.left + pursuit.explained
    inspected = np.zeros(shape, bool)
    inspected[contrast.window] = contrast.mask

    flaws = [
        found for group in _joined(pursuit.flaws) if (found := describe(group, contrast, residual, inspected, setup))
    ]
    marks = [
        measure(
            CLASS_NAMES[SURFACE],
            Region(mark.window, mark.mask).moved(contrast.window),
            inspected,
            snr=mark.snr,
            contrast=mark.contrast,
            pixel_mm=setup.pixel_mm,
        )
        for mark in contrast.marks
    ]
    marks = [mark for mark in marks if not any(_shows_through(flaw, mark, contrast) for flaw in pursuit.flaws)]
    classes = np.where(inspected, SOUND, NOT_INSPECTED).astype(np.uint8)
    for code, some in ((SURFACE, marks), (SUBSURFACE, flaws)):
        for indication in some:
            classes[indication.region.window][indication.region.mask] = code
    warnings = list(contrast.warnings)
    if pursuit.crowded:
        warnings.append(f"Only the {MOST_FLAWS} strongest subsurface indications are listed; there are more.")
    return Findings(
        numbered([*flaws, *marks]),
        classes,
        _in_frame(pursuit.score(), contrast, shape),
        residual,
        reach,
        contrast,
        tuple(warnings),
        pursuit.crowded,
    )


def numbered(indications: list[Indication]) -> tuple[Indication, ...]:
    """Return the indications in the report's order, with ids from 1."""
    ordered = sorted(indications, key=lambda one: (one.class_name == CLASS_NAMES[SURFACE], one.y_px, one.x_px))
    return tuple(replace(one, id=number) for number, one in enumerate(ordered, 1))


def describe(
    group: list[Flaw], contrast: Contrast, residual: np.ndarray, inspected: np.ndarray, setup: Setup
) -> Indication | None:
    """Return a fitted flaw and its lobes as one indication, or None if it lies outside what was inspected."""
    flaw, *lobes = group
    assert flaw.errors is not None
    margin = max((np.hypot(*(lobe.values - flaw.values)[[X, Y]]) + 2 * lobe.radius for lobe in lobes), default=0)
    window, fineness = flaw.window(margin + 2, contrast.mask.shape), int(np.clip(48 / flaw.radius, 1, 8))
    inside = contrast.mask[window]
    fine = np.any([one.template.radius_squared(one.values, window, fineness) < 1 for one in group], axis=0)
    if lobes:
        bridge = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (4 * fineness + 1,) * 2)
        fine = cv2.morphologyEx(fine.view(np.uint8), cv2.MORPH_CLOSE, bridge).view(bool)
    fine &= dilated(inside).repeat(fineness, axis=0).repeat(fineness, axis=1)
    cover = resized(fine, inside.shape) * inside
    if cover.sum() < 1:
        return None
    mask = cover >= min(0.5, cover.max())
    curve = contrast.telling(residual[:, *window][:, mask].mean(axis=1))
    found = measure(
        CLASS_NAMES[SUBSURFACE],
        Region(window, mask).moved(contrast.window),
        inspected,
        fine=fine,
        snr=flaw.snr,
        contrast=float(curve.min() if flaw.cools else curve.max()),
        pixel_mm=setup.pixel_mm,
        measures=_measures(flaw, contrast),
    )
    found = replace(
        found,
        diameter_interval_px=_interval(
            found.diameter_px, np.hypot(1.3 * flaw.errors[SIZE], SIZE_DOUBT + contrast.scale_doubt / 4)
        ),
    )
    if contrast.diffusivity is None:
        return found
    doubts = (
        flaw.errors[DEPTH],
        contrast.depth_doubt,
        contrast.diffusivity.doubt / 2,
        SINK_DOUBT * flaw.cools,
        0.2 * min(flaw.misfit, 1) * (flaw.snr > 30),  # a clear flaw that fits badly is not what the model takes it for
        0.3 * min(contrast.earliest / flaw.depth**2, 1) ** 2,  # its onset came before the first picture
    )
    doubt = float(np.linalg.norm(doubts))
    if doubt > VAGUE_DEPTH or (flaw.cools and contrast.periodic):  # a wave cannot tell thin metal from deep water
        return found
    depth = flaw.depth * float(np.sqrt(contrast.diffusivity.value))
    low, high = _interval(depth, doubt)
    limit = setup.thickness_mm or np.inf
    return replace(found, depth_mm=min(depth, limit), depth_interval_mm=(min(low, limit), min(high, limit)))


def _joined(flaws: list[Flaw]) -> list[list[Flaw]]:
    """Group each flaw, largest first, with the lobes that its own outline was too simple to take in."""
    groups: list[list[Flaw]] = []
    for flaw in sorted(flaws, key=lambda one: -one.radius):
        home = next((group for group in groups if any(_is_lobe(flaw, other) for other in group)), None)
        if home is None:
            groups.append([flaw])
        else:
            home.append(flaw)
    return groups


def _is_lobe(small: Flaw, large: Flaw) -> bool:
    if np.hypot(*(small.values - large.values)[[X, Y]]) > 6 * large.radius + small.radius:
        return False
    assert small.errors is not None
    gap = np.abs(np.subtract.outer(small.template.placed(small.values), large.template.placed(large.values))).min()
    level = abs(np.log(small.depth / large.depth)) < 0.2 + 2 * small.errors[DEPTH] and small.cools == large.cools
    slight = small.radius < large.radius / 3
    alike = slight or abs(np.log(min(small.strength, 2) / min(large.strength, 2))) < 1
    return bool(level and alike and gap < 0.7 + 0.03 * large.radius + 1.5 * slight)


def _shows_through(flaw: Flaw, mark: Indication, contrast: Contrast) -> bool:
    """Say whether a mark is only a flaw that was already showing in the picture of the surface."""
    x, y = mark.x_px - contrast.window[1].start, mark.y_px - contrast.window[0].start
    if contrast.periodic:  # a wave has no early picture
        return flaw.covers(x, y)
    centred = np.hypot(x - flaw.values[X], y - flaw.values[Y]) < 1 + flaw.radius / 4
    showing = (-2 if flaw.cools else 2) * np.exp(-(flaw.depth**2) / contrast.earliest)
    return bool(centred and mark.diameter_px < 3 * flaw.radius and showing / mark.contrast > 0.25)


def _interval(value: float, doubt: float) -> tuple[float, float]:
    return float(value * np.exp(-NINETY * doubt)), float(value * np.exp(NINETY * doubt))


def _measures(flaw: Flaw, contrast: Contrast) -> dict[str, float]:
    return {
        "log_resistance": float(min(flaw.values[STRENGTH], 5)),
        "hollow": float(flaw.kind == "hole"),
        "hollow_evidence": flaw.hollow_evidence,
        "log_gain": float(flaw.values[GAIN]),
        "depth_share": flaw.depth / contrast.slab.thickness,
        "log_aspect": float(np.log(flaw.radius / flaw.blur_px)),
        "misfit": flaw.misfit,
    }


def _in_frame(image: np.ndarray, contrast: Contrast, shape: tuple[int, ...]) -> np.ndarray:
    frame = np.full((*image.shape[:-2], *shape), np.nan, np.float32)
    frame[..., *contrast.window] = np.where(contrast.mask, image, np.nan)
    return frame
