"""The words and numbers of the report."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from heatlens.detect.indications import Indication
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED, SUBSURFACE, SURFACE
from heatlens.report.page import NOT_KNOWN, number, percent
from heatlens.report.result import Result, Verdict

Facts = list[tuple[str, str]]

_NO_LIMITS = "No acceptance limits were given, so the part is neither accepted nor rejected."
VERDICTS: dict[Verdict, tuple[str, str, str]] = {
    "indications": ("Indications found", "", _NO_LIMITS),
    "none-found": ("No indications found", "", _NO_LIMITS),
    "accept": ("Accepted", "good", "Judged by the limits given for this inspection."),
    "reject": ("Rejected", "bad", "Judged by the limits given for this inspection."),
    "inconclusive": ("Inconclusive", "warn", "This recording cannot show whether the part is fit for use."),
}
"""The heading, tone and meaning of each verdict."""

MOST_METADATA = 24  # some cameras write hundreds of entries; result.json has them all
LONGEST_VALUE = 300
_UNSHOWABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SETTINGS = {
    "material": ("Material", ""),
    "thickness_mm": ("Thickness", "mm"),
    "diffusivity": ("Diffusivity", "mm²/s"),
    "pixel_mm": ("Pixel size", "mm"),
    "fps": ("Frame rate", "Hz"),
    "lock_in_hz": ("Lock-in frequency", "Hz"),
    "roi": ("Region of interest", ""),
    "reference": ("Reference part", ""),
    "max_diameter_mm": ("Diameter limit", "mm"),
}


def shown(value: Any, longest: int = LONGEST_VALUE) -> str:
    """Return a user's text, cut to length, without what cannot be saved or would turn other text round."""
    text = str(value)
    return _UNSHOWABLE.sub("\ufffd", text if len(text) <= longest else text[: longest - 1] + "…")


def css_text(value: Any, longest: int) -> str:
    """Return a user's text for the inside of a CSS string, with every character escaped."""
    return "".join(f"\\{ord(character):06x}" for character in shown(value, longest))


def length_unit(result: Result) -> str:
    """Return the unit of the report's places and sizes."""
    return "mm" if result.settings.get("pixel_mm") else "px"


def length(result: Result, pixels: float) -> str:
    """Format a length in the report's unit, to about a tenth of a pixel."""
    pixel = result.settings.get("pixel_mm") or 1
    return number(pixels * pixel, f".{max(0, round(1 - math.log10(pixel)))}f")


def depth(millimetres: float | None) -> str:
    """Format a depth to a hundredth of a millimetre, or to two digits if it is less than a tenth."""
    return number(millimetres, ".2g" if millimetres and millimetres < 0.1 else ".2f")


def share(result: Result, pixels: int) -> str:
    """Format pixels as a share of the frame, never rounding some to none or to all."""
    part = pixels / result.classes.size
    if 0 < part < 0.001:
        return f"under {percent(0.001)}"
    return percent(min(part, 0.999)) if 0 < part < 1 else percent(part, 0)


def cells(result: Result, one: Indication) -> dict[str, str]:
    """Return the text of an indication's row in the table."""
    area = one.area_mm2 or one.area_px
    return {
        "class": shown(one.class_name, 60),
        "x": length(result, one.x_px),
        "y": length(result, one.y_px),
        "diameter": length(result, one.diameter_px),
        "diameter_range": " to ".join(length(result, end) for end in one.diameter_interval_px or ()),
        "extent": f"{length(result, one.length_px)} × {length(result, one.width_px)}",
        "area": number(area, ".0f" if area >= 100 else "#.3g"),
        "depth": depth(one.depth_mm),
        "depth_range": " to ".join(map(depth, one.depth_interval_mm or ())),
        "contrast": number(100 * one.contrast, "+.1f"),
        "snr": number(one.snr, ".0f"),
    }


def flaws(result: Result) -> list[Indication]:
    """Return the indications that are not surface marks."""
    return [one for one in result.indications if one.class_name != CLASS_NAMES[SURFACE]]


def headlines(result: Result) -> Facts:
    """Return the few numbers that stand under the verdict."""
    inspected = int(np.count_nonzero(result.classes != NOT_INSPECTED))
    if not inspected:
        return []
    found = flaws(result)
    standard = all(one.class_name == CLASS_NAMES[SUBSURFACE] for one in found)  # a model's own class may lie anywhere
    facts = [("Under the surface" if standard else "Flaws", str(len(found)))]
    if found:
        widest = max(found, key=lambda one: one.diameter_px)
        facts.append(
            ("Widest of them", f"{'≥ ' * widest.at_edge}{length(result, widest.diameter_px)} {length_unit(result)}")
        )
    facts.append(("Surface marks", str(len(result.indications) - len(found))))
    if result.deepest_mm:
        facts.append(("Depth seen", f"{depth(result.deepest_mm)} mm"))
    return [*facts, ("Frame inspected", share(result, inspected))]


def recording_facts(result: Result) -> Facts:
    """Describe the input."""
    recording = result.recording
    facts = [
        ("Name", shown(recording["name"])),
        ("Format", shown(recording["format"] or NOT_KNOWN)),
        ("Frames", f"{recording['frames']:,}" + ("" if recording["complete"] else ", from a file that was cut short")),
        ("Frame size", f"{recording['columns']} × {recording['rows']} px"),
        ("Frame rate", _amount(recording["fps"], "Hz") if recording["fps"] else "not known"),
        ("Values", "°C" if recording["unit"] == "degC" else "counts"),
    ]
    if result.settings.get("pixel_mm"):
        sides = (length(result, recording[side]) for side in ("columns", "rows"))
        facts.insert(4, ("Field of view", " × ".join(sides) + " mm"))
    return facts


def metadata_facts(result: Result) -> Facts:
    """Return the first of what the file says about itself."""
    entries = list(result.recording["metadata"].items())
    facts = [(shown(key, 60), _amount(value)) for key, value in entries[:MOST_METADATA]]
    more = len(entries) - MOST_METADATA
    return [*facts, ("…", f"{more:,} more in result.json")] if more > 0 else facts


def settings_facts(result: Result) -> Facts:
    """Return what the user gave. A setting that has no name here is shown by its keyword."""
    names = _SETTINGS | {
        key: (key.replace("_", " ").capitalize(), "") for key in result.settings if key not in _SETTINGS
    }
    return [
        (shown(label), _amount(result.settings[key], unit))
        for key, (label, unit) in names.items()
        if result.settings.get(key) is not None
    ]


def preparation_facts(result: Result) -> Facts:
    """Return what was found from the data, leaving out each trouble that the recording did not have."""
    found, clock = result.preparation, result.time_unit
    if not found:
        return []
    left_out = [f"{found[key]} {kind}" for kind in ("saturated", "held", "torn") if found.get(key := f"{kind}_frames")]
    noise = found.get("noise") and _rough(found["noise"], "K" if result.recording["unit"] == "degC" else "counts")
    diffusivity = found.get("diffusivity") and _rough(found["diffusivity"], "mm²/s")
    facts = {
        "Heating": _heating(found, clock),
        "Cold frames": found.get("cold_frames") or "none",
        "Frames used": found.get("frames_used"),
        "Frames left out": ", ".join(left_out),
        "Shutter freezes": found.get("shutter_freezes"),
        "Dead pixels": found.get("dead_pixels"),
        "Drift": found.get("drift_px") and _rough(found["drift_px"], "px"),
        "Camera noise": noise,
        "Diffusivity used": diffusivity and f"{diffusivity} ({found['diffusivity_source']})",
    }
    return [(label, str(value)) for label, value in facts.items() if value]


def _heating(found: Mapping[str, Any], clock: str) -> str:
    kind, start = found["heating"], found["heating_start"]
    if kind == "lock-in":
        return f"lock-in at {_rough(found['lock_in_frequency'], 'Hz' if clock == 's' else 'cycles a frame')}"
    lasting = f" of {_rough(found['heating_duration'], clock)}" if kind == "pulse" else ""
    return f"{kind}{lasting}, {_rough(abs(start), clock)} {'before' if start < 0 else 'after'} the first frame"


def _rough(value: float, unit: str) -> str:
    return f"{number(value)} {unit}"


def _amount(value: Any, unit: str = "") -> str:
    return f"{number(value, '.6g') if isinstance(value, float) else shown(value)} {unit}".rstrip()
