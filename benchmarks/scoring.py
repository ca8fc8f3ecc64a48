"""Hold one inspection against a plate's truth, and name the cause of each thing that it got wrong."""

from dataclasses import dataclass

import numpy as np

import heatlens
from heatlens.detect.reach import REFERENCE_STRENGTH
from heatlens.inspection.known import match
from heatlens.io.labels import SUBSURFACE, SURFACE
from heatlens.physics.materials import material

BAD_DEPTH = 0.2
FAINT_SNR = 20


@dataclass(frozen=True)
class Pair:
    """A true flaw, and the figures of the call that found it. NaN is a figure that was not given."""

    flaw: dict
    snr: float
    depths: tuple[float, float, float]  # the value and the ends of its interval
    diameters: tuple[float, float, float]


@dataclass(frozen=True)
class Score:
    about: dict
    pairs: list[Pair]
    misses: list[tuple[str, dict]]
    false_calls: list[tuple[str, dict]]
    marks: tuple[int, int, int]  # found, true and false
    pixels: tuple[int, int]  # subsurface in both the result and the truth, and in either


def score(plate, given=("diffusivity", "thickness_mm")):
    """Inspect a plate with default settings, knowing its pixel size and whatever else is `given`."""
    known, about = plate.truth["setup"] | plate.truth["about"], plate.truth["about"]
    flaws, marks = (
        [one for one in plate.truth["features"] if (one["kind"] == "mark") == is_mark] for is_mark in (0, 1)
    )
    try:
        setup = {key: known[key] for key in ("pixel_mm", *given)}
        found = heatlens.inspect(plate.recording, reference=plate.reference, **setup)
    except heatlens.InputError as error:
        misses = [(f"The plate was refused: {str(error).partition(';')[0]}", flaw) for flaw in flaws]
        return Score(about, [], misses, [], (0, len(marks), 0), (0, int((plate.classes == SUBSURFACE).sum())))
    calls, spots = ([one for one in found.indications if one.class_name == name] for name in ("subsurface", "surface"))
    hits, marks_hit = _hits(flaws, calls, known), _hits(marks, spots, known)
    marks_found = sum(hit is not None for hit in marks_hit)
    called, true = found.classes == SUBSURFACE, plate.classes == SUBSURFACE
    return Score(
        about,
        [_pair(flaw, calls[hit]) for flaw, hit in zip(flaws, hits, strict=True) if hit is not None],
        [(_why_missed(flaw, found, marks, known), flaw) for flaw, hit in zip(flaws, hits, strict=True) if hit is None],
        [
            (_why_false(call, plate, known), call.row() | call.measures)
            for number, call in enumerate(calls)
            if number not in hits
        ],
        (marks_found, len(marks), len(spots) - marks_found),
        (int((called & true).sum()), int((called | true).sum())),
    )


def bad_depths(one):
    """Yield the cause of each depth that is far off."""
    for pair in one.pairs:
        if abs(pair.depths[0] / pair.flaw["depth_mm"] - 1) > BAD_DEPTH:
            causes = {
                "Lock-in heating": one.about["heating"] == "lock-in",
                f"A faint flaw, with an SNR under {FAINT_SNR}": pair.snr < FAINT_SNR,
                "Water or metal": pair.flaw["kind"] in ("water", "metal"),
                "Glare, translucency, or no cold frames": one.about["trouble"]
                in ("afterglow", "translucent", "late-start"),
                "Ribs or steps": one.about["trouble"] in ("ribs", "steps"),
            }
            yield _first(causes), pair


def _hits(features, calls, known):
    places = [(one["x"], one["y"], one["diameter_mm"] / known["pixel_mm"]) for one in features]
    return match(places, [(one.x_px, one.y_px) for one in calls])


def _pair(flaw, call):
    depths = (call.depth_mm, *call.depth_interval_mm) if call.depth_mm else (np.nan,) * 3
    return Pair(flaw, call.snr, depths, (call.diameter_mm, *call.diameter_interval_mm))


def _why_missed(flaw, found, marks, known):
    depth, place = flaw["depth_mm"], (round(flaw["y"]), round(flaw["x"]))
    depths = [np.sqrt(row.time * known["diffusivity"]) for row in found.detectable] or [0]
    smallest = np.interp(depth, depths, [row.diameter_mm or 1e9 for row in found.detectable] or [1e9], right=1e9)
    above = depth / 1000 / (known["diffusivity"] * material(known["material"]).heat_capacity)
    marked = any(_gap_mm(mark, flaw["x"], flaw["y"], known) < flaw["diameter_mm"] / 2 for mark in marks)
    causes = {
        "Inside the outline of another call": found.classes[place] == SUBSURFACE,
        "Called a surface mark": found.classes[place] == SURFACE and not marked,
        "Smaller or deeper than the report says can be found": flaw["diameter_mm"] < smallest,
        "Tighter than the gap that the report's limits are for": flaw["kind"] in ("delamination", "insert")
        and flaw["resistance_m2k_w"] < REFERENCE_STRENGTH * above,
        "Under a mark": marked,
    }
    return _first(causes)


def _why_false(call, plate, known):
    near = {
        one["kind"] == "mark"
        for one in plate.truth["features"]
        if _gap_mm(one, call.x_px, call.y_px, known) < 2 * known["pixel_mm"]
    }
    causes = {
        "On or beside a true flaw": False in near,
        "On a mark": True in near,
        "At the edge of the part or the view": call.at_edge,
        "Glare, or no cold frames": known["trouble"] in ("afterglow", "late-start", "8-bit"),
    }
    return _first(causes)


def _gap_mm(feature, x, y, known):
    return np.hypot(feature["x"] - x, feature["y"] - y) * known["pixel_mm"] - feature["length_mm"] / 2


def _first(causes):
    return next((cause for cause, holds in causes.items() if holds), "Other")
