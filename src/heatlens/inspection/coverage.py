"""What a recording covered, and what to change where it fell short."""

from dataclasses import dataclass

import cv2
import numpy as np

from heatlens.decay.bad_pixels import dilated
from heatlens.detect.images import blur_within
from heatlens.inspection.analysis import Analysis
from heatlens.io.labels import NOT_INSPECTED
from heatlens.physics.planning import FRAMES_BEFORE_ONSET, LENGTH, SHALLOWEST_SHARE
from heatlens.report.result import Detectable

WEAK_RISE = 8  # in standard deviations of a pixel's noise, left at the end of the recording
SOFT_EDGE = 0.4  # of the heat just inside; at a part's own edge, less is left a few pixels out
ENOUGH_SHARE = 0.5  # of the thickness: a recording that cannot see this deep is inconclusive


@dataclass(frozen=True, eq=False)
class Coverage:
    """How deep, how small and how much of the region a recording could see.

    Attributes
    ----------
    detectable, deepest_mm, shallowest_mm, not_inspected
        As in `heatlens.report.result.Result`.
    thickness_time
        The thickness squared over the diffusivity, where that is known.
    seen_share
        Of the thickness, where that is known.
    hidden
        The pixels of the part, or of the region asked for, that were not inspected.
    """

    detectable: tuple[Detectable, ...]
    deepest_mm: float | None
    shallowest_mm: float | None
    not_inspected: dict[str, int]
    thickness_time: float | None
    seen_share: float | None
    hidden: np.ndarray


def find_coverage(analysis: Analysis) -> Coverage:
    """Put the detector's reach into millimetres, and count what was left out."""
    contrast, reach, pixel_mm = analysis.findings.contrast, analysis.findings.reach, analysis.setup.pixel_mm
    root = contrast.diffusivity.value**0.5 if contrast.diffusivity else None
    sizes = [
        float(size) if np.isfinite(size) and not analysis.timeline.rescaled else None for size in reach.diameters_px
    ]
    detectable = tuple(
        Detectable(depth**2, root and depth * root, size, size and pixel_mm and size * pixel_mm)
        for depth, size in zip(reach.depths.tolist(), sizes, strict=True)
    )
    wall = analysis.setup.thickness_mm / root if root and analysis.setup.thickness_mm else contrast.wall

    missed = analysis.region & (analysis.findings.classes == NOT_INSPECTED)
    decay = analysis.decay
    spoilt = missed & dilated(decay.saturated | decay.dead) if decay else np.zeros_like(missed)
    causes = {
        "outside the region of interest": ~analysis.region,
        "saturated or dead": spoilt,
        "not heated, or off the part": missed & ~spoilt,
    }
    # With no region given, whatever stayed cold beyond a sharp edge is taken to be beside the part.
    hidden = spoilt | _unlit(analysis, missed) if analysis.region.all() else missed
    return Coverage(
        detectable,
        root and reach.deepest * root,
        root and reach.shallowest * root,
        {cause: int(pixels.sum()) for cause, pixels in causes.items() if pixels.any()},
        wall and wall**2,
        wall and reach.deepest / wall,
        hidden,
    )


def _unlit(analysis: Analysis, missed: np.ndarray) -> np.ndarray:
    """Return the pixels that were missed where the heating fades away, and the part itself shows no edge."""
    inner, outer = ~missed & dilated(missed, 3), dilated(~missed, 6) & ~dilated(~missed, 3)
    if not outer.any():
        return np.zeros_like(missed)
    decay, swing = analysis.decay, analysis.swing
    heat = np.nan_to_num(swing.amplitude) if swing else np.ptp(decay.rise, axis=0) if decay else np.zeros(missed.shape)
    fading = outer & (blur_within(heat, outer, 3) > SOFT_EDGE * blur_within(heat, inner, 3))
    fading &= blur_within(heat, outer, 3) > 1.5 * np.percentile(heat[missed], 5)  # and goes on fading
    return missed & dilated(fading, 8)


def widest_patch_px(pixels: np.ndarray) -> float:
    """Return the diameter of a circle with the area of the largest patch of `pixels`."""
    areas = cv2.connectedComponentsWithStats(pixels.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return float(2 * np.sqrt(areas.max(initial=0) / np.pi))


def advise(analysis: Analysis, coverage: Coverage, time_unit: str) -> tuple[str, ...]:
    """Say what to change in the next recording."""
    timeline, heating, wall = analysis.timeline, analysis.timeline.heating, coverage.thickness_time
    length, advice = float(timeline.ages[timeline.frames[-1]]), []
    if heating.frequency:
        if wall and (coverage.seen_share or 0) < ENOUGH_SHARE:
            advice.append(f"To see deeper, heat at about {4 / (np.pi * wall):.2g} Hz, harder, or for more cycles.")
        return tuple(advice)
    if wall and length < LENGTH * wall / 2:
        advice.append(
            f"Too short: record for {LENGTH * wall:.3g} {time_unit} after the heating starts, not {length:.3g}."
        )
    period = float(np.median(np.diff(timeline.ages)))
    needed = wall and SHALLOWEST_SHARE**2 * wall / FRAMES_BEFORE_ONSET
    if needed and period > 2 * needed:
        rate = f"at {1 / needed:.3g} Hz" if time_unit == "s" else f"{period / needed:.2g} times as fast"
        advice.append(f"Too slow to tell shallow flaws from marks: record {rate} or more.")
    if timeline.rescaled:
        return (*advice, "Export temperatures or raw counts, not a picture with automatic contrast.")
    level = timeline.survey.level
    rise = level[-1] - level[0] if timeline.has_cold else np.ptp(level)
    if rise < WEAK_RISE * timeline.survey.noise:
        advice.append(
            "Too weak: the heat fades into the camera's noise. Use more energy, nearer lamps or a longer pulse."
        )
    if len(timeline.saturated) > 3 or "saturated or dead" in coverage.not_inspected:
        advice.append("Saturated: use less energy, a shorter exposure or the camera's next temperature range.")
    if not timeline.has_cold:
        advice.append("Start recording a second or so before the heating, so that the cold level is measured.")
    return tuple(advice)
